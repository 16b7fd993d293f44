"""`python -m hylo_gym` is the `hylo-gym` command."""

from hylo_gym.cli import main

raise SystemExit(main())

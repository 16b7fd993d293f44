#!/usr/bin/env bash
# Builds the virtualenvs of the other learning libraries in $1, each with this checkout.
set -euo pipefail
venvs=$(realpath -m "$1")
cd "$(dirname "$0")/../.."
rm -rf "$venvs"

create() { uv venv --quiet "$venvs/$1" --python "$(command -v python)"; }
install() { uv pip install --quiet --python "$venvs/$1" "${@:2}"; }

# LeRobot holds NumPy, torch and PyAV at our floors, so these tests cover those too.
create rl
install rl --editable ".[sb3,video,lerobot]" rl_zoo3 skrl torchrl

# RLlib pins Gymnasium 1.2.2. The second command replaces that, as docs/libraries.md says.
create rllib
install rllib "ray[rllib]>=2.61" torch
install rllib --editable .

"""Building and adopting the virtualenvs in which other people's simulators run."""

#!/usr/bin/env bash
# Builds a virtualenv in $1 for each set of learning libraries whose pins agree, with this checkout.
set -euo pipefail
venvs=$(realpath -m "$1")
cd "$(dirname "$0")/../.."
rm -rf "$venvs"

install() { uv pip install --quiet --python "$venvs/$1/bin/python" "${@:2}"; }

uv venv --quiet "$venvs/rl" --python "$(command -v python)"
install rl --constraint constraints.txt --editable ".[sb3]" rl_zoo3 skrl torchrl

# RLlib pins an old Gymnasium.
uv venv --quiet "$venvs/rllib" --python "$(command -v python)"
install rllib --constraint constraints.txt --editable . "ray[rllib]" torch

# LeRobot needs Python 3.12. conda-forge has a torch for it that is not gigabytes of CUDA.
micromamba create --quiet --yes --prefix "$venvs/lerobot" --channel conda-forge \
  python=3.12 pytorch-cpu=2.13.0 'torchvision=0.28=cpu*'
install lerobot --editable ".[lerobot]"

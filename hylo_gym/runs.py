"""The folder of a training run: `model.zip` in Stable-Baselines3's format, and `run.json`."""

import itertools
import json
import re
from pathlib import Path
from typing import Any

from hylo_core import ConfigError
from hylo_core.files import write_whole
from hylo_gym.versions import package_versions

FORMAT_VERSION = 1
MODEL_FILE, RECORD_FILE = "model.zip", "run.json"


def claim_folder(out: Path | None, environment: str) -> Path:
    """Return an empty folder that is now this run's alone: `out`, or the next one under `runs/`."""
    if out is not None:
        if _claim(out):
            return out
        raise ConfigError(f"{out} is already in use, and a run never overwrites. Choose another.")
    name = re.sub(r"[^\w.-]", "_", re.split(r"[/:]", environment)[-1])
    folders = (Path("runs", f"{name}_{number}") for number in itertools.count(1))
    return next(filter(_claim, folders))


def _claim(folder: Path) -> bool:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        return False
    folder.mkdir(parents=True, exist_ok=True)
    try:
        (folder / RECORD_FILE).touch(exist_ok=False)  # atomic, so two runs can't both win
    except FileExistsError:
        return False
    return True


def write_record(folder: Path, record: dict[str, Any]) -> None:
    """Write `run.json`, whole or not at all."""
    versions = package_versions("stable-baselines3", "torch")
    text = json.dumps({"format": FORMAT_VERSION, **record, "versions": versions}, indent=2)
    write_whole(folder / RECORD_FILE, text)

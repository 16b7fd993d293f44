"""The folder of a training run: `model.zip` in Stable-Baselines3's format, and `run.json`."""

import contextlib
import hashlib
import itertools
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, NonNegativeInt, ValidationError
from pydantic_core import to_jsonable_python

from hylo_core import ConfigError
from hylo_core.formats.files import HIDDEN, naming_failures, sole_writer, write_whole
from hylo_core.protocol.errors import field_problems
from hylo_core.remote.placement import Placement
from hylo_gym.policies.kept_models import with_models_replaced
from hylo_gym.policies.makers import Maker
from hylo_gym.runtimes.versions import package_versions

MODEL_FILE, RECORD_FILE = "model.zip", "run.json"
BUFFER_FILE, CURVE_FILE, LOG_FOLDER = "replay_buffer.pkl", "curve.png", "tensorboard"
# Keywords that a run doesn't keep: cores and servers change, and a token is secret.
OF_THE_MACHINE = frozenset({*Placement.model_fields, "threads"} - {"runtime"})
_IN_THE_FOLDER = "$RUN/"  # begins the path of a model that the run keeps, so the folder can move


class HeldOut(BaseModel):
    episodes: int
    success_rate: float | None  # None without a success rule
    sim_errors: int  # failures. Format 1 left them out of the rate
    mean_return: float | None = None
    return_interval: tuple[float, float] | None = None


class Record(BaseModel):
    """`run.json`."""

    format: Literal[1, 2] = 2
    environment: str
    algorithm: Literal["PPO", "SAC", "DAGGER", "BC"]
    seed: int
    tasks: str | None = None  # "all", or a task file
    tasks_digest: str | None = None
    recipe: dict[str, Any]
    schedule: dict[NonNegativeInt, dict[str, Any]] = {}  # params, by the step from which they hold
    wrappers: list[Maker] = []
    callbacks: list[Maker] = []
    callback_objects: list[str] = []  # the classes of those that were given ready-made
    steps: int = 0
    training_seconds: float = 0
    interrupted: bool = False
    curve: list[tuple[int, float]] = []  # success in training, by steps
    returns: list[tuple[int, float]] = []
    sim_errors: int = 0  # episodes of training that diverged
    commonest_sim_error: str | None = None
    heldout: HeldOut | None = None
    versions: dict[str, str] = {}

    def settings(self) -> dict[str, Any]:
        return self.model_dump(
            include={
                "environment",
                "algorithm",
                "seed",
                "tasks_digest",
                "tasks",
                "recipe",
                "schedule",
                "wrappers",
                "callbacks",
                "callback_objects",
            }
        )


@contextlib.contextmanager
def claim_folder(out: Path | None, new: Record) -> Iterator[tuple[Path, Record]]:
    """Yield a folder that is now this job's alone, `out` or the next under `runs/`, and its record.

    If `out` holds the same run, unfinished, that is its record. Otherwise it is `new`.
    """
    name = re.sub(r"[^\w.-]", "_", re.split(r"[/:]", new.environment)[-1])
    numbered = (Path("runs", f"{name}_{number}") for number in itertools.count(1))
    for folder in [out] if out else numbered:
        with contextlib.ExitStack() as held:
            try:
                record = _claim(held, folder, new, may_resume=bool(out))
            except ConfigError:
                if out:
                    raise
                continue
            yield folder, record
            return


def _claim(held: contextlib.ExitStack, folder: Path, new: Record, may_resume: bool) -> Record:
    in_use = f"{folder} is already in use, and a run never overwrites. Choose another."
    if folder.is_file():
        raise ConfigError(in_use)
    with naming_failures(folder):
        folder.mkdir(parents=True, exist_ok=True)
    held.enter_context(sole_writer(folder / RECORD_FILE))
    if not (folder / RECORD_FILE).exists():
        if any(not each.name.startswith(HIDDEN) for each in folder.iterdir()):
            raise ConfigError(in_use)
        return new
    earlier = read_record(folder)
    if not earlier.steps:  # it failed before it had learnt anything
        return new
    if earlier.heldout:
        raise ConfigError(in_use)
    # A kept model's name says nothing of what it holds.
    is_same = earlier.settings() == new.settings() and _IN_THE_FOLDER not in str(new.recipe)
    if not (may_resume and is_same):
        raise ConfigError(f"{in_use} To go on with it: hylo-gym train --resume {folder}")
    return earlier


def digest_of(tasks: str | None) -> str | None:
    if tasks is None or tasks == "all":
        return None
    return hashlib.sha256(Path(tasks).read_bytes()).hexdigest()[:16]


def store_keywords(keywords: Mapping[str, Any], factory: Any, folder: Path) -> dict[str, Any]:
    """Return the env's keywords as JSON. Each robot, object and MjSpec is saved in `folder`."""
    numbers = itertools.count(1)

    def save(archive: bytes) -> str:
        from hylo_envs.robots.bundles import unpack  # which imports MuJoCo

        model = unpack(archive, folder / f"model_{next(numbers)}")
        return _IN_THE_FOLDER + model.relative_to(folder).as_posix()

    def as_json(value: Any) -> Any:
        if type(value).__name__ == "MjSpec":
            name = f"model_{next(numbers)}.mjz"  # an archive, with its meshes
            (spec := value.copy()).encode(str(folder / name), spec.compile())
            return _IN_THE_FOLDER + name
        return dict(value) if isinstance(value, BaseModel) else to_jsonable_python(value)

    try:
        return json.loads(
            json.dumps(with_models_replaced(keywords, factory, save), default=as_json)
        )
    except ValueError as error:
        raise ConfigError(
            f"A run stores its env's keywords as JSON. {error}. Register the env with that keyword."
        ) from error


def read_keywords(folder: Path) -> dict[str, Any]:
    """Undo `store_keywords`."""
    text = json.dumps(read_record(folder).recipe["keywords"])
    return json.loads(text.replace(f'"{_IN_THE_FOLDER}', json.dumps(f"{folder.absolute()}/")[:-1]))


def write_record(folder: Path, record: Record) -> None:
    """Write `run.json`, whole or not at all."""
    record.versions = package_versions("stable-baselines3", "torch")
    write_whole(folder / RECORD_FILE, record.model_dump_json(indent=2))


def read_record(folder: Path) -> Record:
    try:
        return Record.model_validate_json((folder / RECORD_FILE).read_bytes())
    except ValidationError as error:
        raise ConfigError(
            f"{folder} is no run of format 1 or 2: {field_problems(error)}"
        ) from error

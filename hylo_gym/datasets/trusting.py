"""The env of a recording. A stranger's file is data, so it has nothing imported or opened."""

from collections.abc import Mapping
from typing import Any

from hylo_core import Episodes, RecordingError
from hylo_core.batch.factories import Factory
from hylo_core.batch.trust import names_code, names_file, offered_keywords
from hylo_gym.config import EnvConfig
from hylo_gym.datasets.opening import RecordingFile
from hylo_gym.policies.kept_models import with_models_unpacked
from hylo_gym.registry import entries

OF_THE_VIEW = (
    "cameras",
    "obs_mode",
    "renderer",
)  # they name no file or code, and change no episode
_FIXED = (
    "task",
    "params",
    "reward_weights",
    "max_episode_steps",
    "terminate_on_success",
    "render_mode",
    "autoreset_mode",
)


def config_of(
    file: RecordingFile, id: Factory | None, given: Mapping[str, Any], trust: bool
) -> EnvConfig:
    """Return the env that `file` names, or `id`, with the keywords `given` over the file's own."""
    origin = file.origin
    if id is None and not trust and origin.id not in {*entries.ids, *entries.names}:
        raise _refusal(file, f"the env {origin.id!r:.200}, which isn't registered. Name the env")
    entry = entries.resolve(origin.id if id is None else id)
    EnvConfig.parse(entry, given).refuse("A replay has the recording's episodes", *_FIXED)
    registered = EnvConfig.parse(entry, {}).identity()
    stored = {
        name: value
        for name, value in origin.plan.keywords.items()
        if name not in _FIXED and (name, value) not in registered.items()
    }
    if given.get("cameras"):
        stored.pop("obs_mode", None)
    if given.get("obs_mode") == "state":
        stored.pop("cameras", None)
    harmless = {*OF_THE_VIEW, *offered_keywords(entry.load()), *given}
    if not trust and (others := stored.keys() - harmless):
        what = f"the keyword {min(others)!r:.80}, which might open code or a file. Give it yourself"
        raise _refusal(file, what)
    stored = {name: value for name, value in stored.items() if name not in given}
    return EnvConfig.parse(entry, with_models_unpacked(stored, origin.plan.models) | dict(given))


def check_tasks(file: RecordingFile, config: EnvConfig, batch: Episodes) -> None:
    """Call it before an untrusted file's first reset."""
    own_tasks = config.tasks(batch)
    for task in file.origin.plan.tasks:
        if names_code(task, own_tasks) or names_file(task, own_tasks):
            raise _refusal(file, f"code or a file, in its task {task.id!r:.80}. Leave it unopened")


def _refusal(file: RecordingFile, what: str) -> RecordingError:
    return RecordingError(f"{file.path} names {what} or, if you trust it, pass --trust.")

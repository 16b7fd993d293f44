"""Running stored actions again, and saying where and why the result differs."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hylo_core import Layout, RecordingError, TaskInstance
from hylo_core.formats.snapshots import fingerprints_agree
from hylo_core.protocol.state_keys import without_calibration
from hylo_gym.config import EnvConfig
from hylo_gym.datasets.database import Database, Place
from hylo_gym.datasets.digests import Digests, Script
from hylo_gym.datasets.header import this_platform
from hylo_gym.datasets.opening import RecordingFile, open_env
from hylo_gym.datasets.step_recorder import StepRecorder
from hylo_gym.datasets.stored import StoredEpisode, ending_bits
from hylo_gym.policies.kept_models import portable_identity
from hylo_gym.runtimes.versions import package_versions


class Difference(NamedTuple):
    step: int  # the first that differs. 0 is the reset
    what: tuple[str, ...]
    why: str
    ends_alike: bool  # it still ends on the same step, and in the same way

    def __str__(self) -> str:
        when = f"step {self.step}" if self.step else "the reset"
        return f"It differs at {when}, in {', '.join(self.what)}. {self.why}"

    def as_error(self, task: TaskInstance) -> RecordingError:
        return RecordingError(
            f"Episode {task.episode_index} of {task.spec.id} didn't replay. {self}"
        )


class Simulation:
    """An env that plays the episodes of `file` again, `slots` at a time, and records them anew."""

    def __init__(
        self, file: RecordingFile, config: EnvConfig, slots: int, keeps_images: bool | None
    ) -> None:
        self._file, self._config, self.batch = file, config, open_env(file, config, slots)
        self.batch.ending, self.close = file.origin.ending, self.batch.close
        if not self.batch.spec().capabilities.seedable:
            self.close()
            raise RecordingError(f"{file.origin.plan.environment} can't play an episode again.")
        self._recorder = StepRecorder(self.batch, config, keeps_images)
        precision = np.float32 if isinstance(file, Database) else np.float64
        self._digests = Digests(Layout(without_calibration(self.batch.spec())), precision)

    def run(self, places: Iterable[Place]) -> Iterator[tuple[StoredEpisode, Difference | None]]:
        for scripts in itertools.batched(
            self._scripts(places), self.batch.batch_size, strict=False
        ):
            yield from self._side_by_side(scripts)

    def _scripts(self, places: Iterable[Place]) -> Iterator[Script]:
        if not isinstance(self._file, Database):
            yield from self._file.scripts(places)
            return
        for each in self._file.read(places):
            digests = self._digests(each["observation"], each["reward"], each["ending"])
            yield Script(each.episode, each["action"], digests)

    def _side_by_side(
        self, scripts: Sequence[Script]
    ) -> list[tuple[StoredEpisode, Difference | None]]:
        batch = self.batch
        filled = [scripts[slot % len(scripts)] for slot in range(batch.batch_size)]
        lengths = np.array([each.episode.length for each in filled])
        actions = np.zeros((lengths.max() + 1, len(filled), *filled[0].actions.shape[1:]))
        for slot, each in enumerate(filled):
            actions[: len(each.actions), slot] = each.actions
        first = batch.reset_batch([self._file.origin.task_of(each.episode) for each in filled])
        digests = [self._digests(first.state.flat, np.zeros(len(filled)), 0)]
        for step, row in enumerate(actions[1:]):
            result = batch.step_batch(row, np.flatnonzero(lengths > step))
            ending = ending_bits(result.terminated, result.truncated, result.success)
            digests.append(self._digests(result.observation.state.flat, result.reward, ending))
        found = np.stack(digests, axis=1)
        return [
            (
                self._recorder.cut(slot, each.episode._replace(length=int(batch.steps[slot]))),
                self._difference(found[slot, : len(each.digests)] != each.digests),
            )
            for slot, each in enumerate(scripts)
        ]

    def _difference(self, differs: np.ndarray) -> Difference | None:
        if not differs.any():
            return None
        step = int(differs.any(axis=1).argmax())
        what = tuple(np.compress(differs[step], self._digests.names).tolist())
        return Difference(step, what, self._why(), not differs[:, -1].any())

    def _why(self) -> str:
        plan, spec = self._file.origin.plan, self.batch.spec()
        then = {"the platform": self._file.origin.platform, **plan.versions, **plan.keywords}
        now = {"the platform": this_platform(), **package_versions(), "environment": spec.version}
        now |= portable_identity(self._config)[0]
        changes = [
            f"{name} was {then[name]} and is {now[name]}"
            for name in then
            if name in now and name != "cameras" and str(then[name]) != str(now[name])
        ]
        if not fingerprints_agree(plan.fingerprint, fingerprint := self.batch.fingerprint()):
            changes.insert(
                0, f"the model's fingerprint was {plan.fingerprint} and is {fingerprint}"
            )
        if changes:
            return f"Since the recording: {'; '.join(changes)}."
        return (
            "The model and the versions are the same, so the task's code, a keyword or the "
            "processor has changed, or the simulator isn't deterministic."
        )

"""Running stored actions again, and saying where and why the result differs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hylo_core import RecordingError, TaskArray, TaskInstance
from hylo_core.formats.snapshots import fingerprints_agree
from hylo_gym.config import EnvConfig
from hylo_gym.datasets.digests import Digests
from hylo_gym.datasets.file import Header, StoredEpisode, this_platform
from hylo_gym.interfaces.observations import ObservationFormat
from hylo_gym.rollouts.episode_table import Verdict
from hylo_gym.runtimes.versions import package_versions
from hylo_wrappers.trees import stack, take


class Difference(NamedTuple):
    step: int  # the first that differs. 0 is the reset
    what: tuple[str, ...]
    why: str

    def __str__(self) -> str:
        when = f"step {self.step}" if self.step else "the reset"
        return f"It differs at {when}, in {', '.join(self.what)}. {self.why}"


@dataclass(frozen=True)
class Trajectory:
    """An episode of T steps. `observations` has T + 1 rows, and each other array T."""

    task: TaskInstance
    instruction: str
    outcome: Verdict  # as recorded
    observations: Any
    actions: np.ndarray
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    success: np.ndarray
    difference: Difference | None


class Replayer:
    """An env for the episodes under `header`."""

    def __init__(self, header: Header, config: EnvConfig, slots: int) -> None:
        self._header, self._config, self.batch = header, config, config.open(slots)
        self.batch.ending, self.close = header.ending, self.batch.close
        self._digests, spec = Digests(self.batch.layout), self.batch.spec()
        now, then = (self._digests.names, spec.action.shape), (header.digests, header.action_shape)
        if now != then:
            self.close()
            raise RecordingError(
                f"The recording has the state keys {then[0][:-2]} and actions of shape {then[1]}, "
                f"and this env has {now[0][:-2]} and {now[1]}."
            )
        self.format = ObservationFormat(self.batch, config)

    def replay(self, episodes: Sequence[StoredEpisode]) -> list[Trajectory]:
        """Run up to a batch of episodes side by side."""
        batch, plan = self.batch, self._header.plan
        filled = [episodes[slot % len(episodes)] for slot in range(batch.batch_size)]
        lengths = np.array([each.episode.length for each in filled])
        stored = np.zeros((lengths.max() + 1, len(filled)), episodes[0].steps.dtype)
        for slot, each in enumerate(filled):
            stored[: len(each.steps), slot] = each.steps
        tasks = [
            TaskArray.from_split(plan.tasks[task], plan.split, np.array([number]))[0]
            for (task, number, *_), _ in filled
        ]
        first = batch.reset_batch(tasks)
        seen, digests, outcomes = [self.format(first)], [self._digests.of_reset(first)], []
        for step, actions in enumerate(stored["action"][1:]):
            result = batch.step_batch(actions, np.flatnonzero(lengths > step))
            seen.append(self.format(result.observation))
            digests.append(self._digests.of_step(result))
            flags = {name: getattr(result, name) for name in ("terminated", "truncated", "success")}
            outcomes.append({"rewards": result.reward, **flags})
        observations, differs = stack(seen), np.stack(digests) != stored["digests"]
        columns = stack(outcomes)
        # Index arrays copy. A view would keep the whole batch in memory.
        return [
            Trajectory(
                tasks[slot],
                first.instruction[slot] or tasks[slot].spec.instruction,
                episode.outcome,
                take(observations, (np.arange(episode.length + 1), slot)),
                steps["action"][1:].copy(),
                difference=self._difference(differs[: episode.length + 1, slot]),
                **take(columns, (np.arange(episode.length), slot)),
            )
            for slot, (episode, steps) in enumerate(episodes)
        ]

    def _difference(self, differs: np.ndarray) -> Difference | None:
        if not differs.any():
            return None
        step = int(differs.any(axis=1).argmax())
        what = tuple(np.compress(differs[step], self._digests.names).tolist())
        return Difference(step, what, self._why())

    def _why(self) -> str:
        plan, spec = self._header.plan, self.batch.spec()
        then = {"the platform": self._header.platform, **plan.versions, **plan.keywords}
        now = {"the platform": this_platform(), **package_versions(), "environment": spec.version}
        now |= self._config.identity()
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

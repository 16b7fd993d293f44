"""The kit finds a task's mistake, and names the line that has the word `blame` beside it."""

import inspect

import numpy as np
import pytest

from hylo_core.conformance import check
from hylo_envs.tasks.planar.planar_reach import PlanarReach


class NanForHalfTheActions(PlanarReach):
    def reward(self, state, outcome, actions):
        terms = super().reward(state, outcome, actions)
        terms["time"] = np.sqrt(actions[:, 0])  # blame
        return terms


class NanAtABound(PlanarReach):
    def reward(self, state, outcome, actions):
        terms = super().reward(state, outcome, actions)
        terms["time"] = np.log(1.0 - actions[:, 0])  # blame
        return terms


class NanInTheState(PlanarReach):
    def observe(self):  # blame
        state = super().observe()
        return state | {"joint_vel": np.where(self.steps[:, None] > 30, np.nan, state["joint_vel"])}


class PushesLateAndUnseeded(PlanarReach):
    def act(self, actions):
        super().act(actions)
        if (due := self.steps == 40).any():
            self.physics.qvel[due] += np.random.normal(size=2)  # blame


class MakesItsOwnGenerator(PlanarReach):
    def start(self, slots, params, random):
        super().start(slots, params, random)
        self.physics.qvel[slots] = np.random.default_rng().normal()  # blame


class GivesAShapeAsSize(PlanarReach):
    def start(self, slots, params, random):
        random.uniform(size=(len(slots), 25))  # blame


class CountsInObserve(PlanarReach):
    def setup(self):
        super().setup()
        self.seen = self.array("seen", 2)

    def observe(self):
        self.seen += 1  # blame
        return super().observe() | {"joint_vel": self.seen}


class CountsInObserveAndShowsItLate(PlanarReach):
    def setup(self):
        super().setup()
        self.seen = self.array("seen", 1)

    def observe(self):
        self.seen += 1  # blame
        return super().observe() | {"joint_vel": self.physics.qvel * (self.seen < 5000)}


class RunsAtAnOddRate(PlanarReach):  # blame
    control_hz = 33


class KeepsItsOwnState(PlanarReach):
    def setup(self):
        super().setup()
        self.last = np.zeros((self.batch_size, 2))

    def act(self, actions):
        self.last = 0.5 * (self.last + actions)  # blame
        super().act(self.last)


@pytest.mark.filterwarnings("ignore:invalid value", "ignore:divide by zero")
@pytest.mark.parametrize(
    ("task", "words"),
    [
        (NanForHalfTheActions, "the reward term 'time' is not finite"),
        (NanAtABound, "the reward term 'time' is not finite"),
        (CountsInObserveAndShowsItLate, "in observe, changes 'seen'"),
        (RunsAtAnOddRate, "Set control_hz to"),
        (NanInTheState, "the state key 'joint_vel' is not finite"),
        (PushesLateAndUnseeded, "self.noise(name)"),
        (MakesItsOwnGenerator, "the episode's seed doesn't decide"),
        (GivesAShapeAsSize, "size=25 gives the shape (k, 25)"),
        (CountsInObserve, "in observe, changes 'seen'"),
        (KeepsItsOwnState, "keeps state in self.last"),
    ],
)
def test_each_failure_names_the_mistake_and_its_line(task, words):
    lines, first = inspect.getsourcelines(task)
    line = first + next(index for index, text in enumerate(lines) if "# blame" in text)
    failures = check(task, task.tasks[:1]).failures
    assert 0 < len(failures) < 5
    for failure in failures:
        assert words in str(failure)
        assert f"{__file__}:{line}," in failure.fix

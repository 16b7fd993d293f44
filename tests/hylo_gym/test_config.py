"""Every entry point reads its keywords through EnvConfig, so they all agree."""

import contextlib
import json
import re
import shutil
from pathlib import Path

import gymnasium as gym
import mujoco
import numpy as np
import pytest

import hylo_gym
from hylo_core import BoxSpace, ConfigError, EnvDetails, HyloError, Observation, ObservationSpec
from hylo_envs.tasks.point.point_reach import PointReach
from hylo_gym.cli import main, serve
from hylo_gym.config import KEYWORDS
from hylo_gym.envs import PANDA
from hylo_gym.keyed import handle
from hylo_gym.policies import runs
from hylo_gym.registry.entries import configure, gym_spec
from tests import toys
from tests.verdicts import assert_conforms

POINT = "hylo/PointReach-v0"
# A value for every keyword. Those that would start another process are tested in tests/hylo_core.
GIVEN = {
    "task": 0,
    "params": {"goal": [0.1, 0.2]},
    "reward_weights": {"distance": 2},
    "max_episode_steps": 3,
    "terminate_on_success": False,
    "obs_mode": "dict",
    "cameras": {"top": [36, 36]},
    "render_mode": "rgb_array",
    "autoreset_mode": "NextStep",
    "reward_info": True,
    "backend": "cpu",
    "renderer": "batch",
    "threads": 1,
    "worker_timeout": 10,
    "runtime_variables": {"A": "b"},
    "engine": "process",
    "ray_socket": True,
    "ray_options": {"num_cpus": 1},
    "token": "secret",
    "token_env": "TOKEN",
    "ca_file": "ca.pem",
    "workers": 0,
    "runtime": 5,
    "default_runtime": 5,
    "url": [],
    "command": [],
}
NEVER_VALID = {
    "ray_options",
    "token",
    "token_env",
    "ca_file",
    "workers",
    "runtime",
    "default_runtime",
    "url",
    "command",
}
PARAMS = {"params", "reward_weights"}
OF_GYMNASIUM = {*PARAMS, "task", "obs_mode", "render_mode", "autoreset_mode"}
SMALL = {
    "steps": 4,
    "slots": 2,
    "rollout_steps": 2,
    "batch_size": 4,
    "epochs": 1,
    "held_out_episodes": 1,
}


def replay(**keywords):
    hylo_gym.record(POINT, "expert", 1, out="r")
    return list(hylo_gym.Replay("r", **keywords))


def launch_a_server(**keywords):
    class Options:
        environment = POINT

    Options.keywords = keywords
    return serve._launch(Options, check=False)


def command(name, *arguments):
    def run(**keywords):
        with contextlib.redirect_stderr(open("errors", "w")) as errors, errors:  # noqa: PTH123
            status = main([name, POINT, *arguments, "--keywords", json.dumps(keywords)])
        if status:
            raise ConfigError(Path("errors").read_text())

    return run


# Each entry point, and the keywords that make no sense for it.
ENTRY_POINTS = {
    "make": (lambda **k: gym.make(POINT, **k).reset(), {"autoreset_mode"}),
    "make_vec": (lambda **k: gym.make_vec(POINT, 2, **k).reset(), set()),
    "make_vec_env": (lambda **k: hylo_gym.sb3.make_vec_env(POINT, 2, **k).reset(), set()),
    "make_native": (lambda **k: hylo_gym.make_native(POINT, **k), OF_GYMNASIUM),
    "tasks": (lambda **k: hylo_gym.tasks(POINT, **k), set()),
    "describe": (lambda **k: hylo_gym.describe(POINT, **k), set()),
    "expert": (lambda **k: hylo_gym.expert(POINT, **k), set()),
    "evaluate": (lambda **k: hylo_gym.evaluate(POINT, "expert", 1, **k), set()),
    "record": (lambda **k: hylo_gym.record(POINT, "expert", 1, out="r", **k), set()),
    "play": (lambda **k: hylo_gym.play(POINT, "expert", 1, video="v.mp4", size=16, **k), set()),
    "train": (lambda **k: hylo_gym.sb3.train(POINT, settings=SMALL, **k), {"autoreset_mode"}),
    "Replay": (
        replay,
        OF_GYMNASIUM - {"obs_mode", "reward_weights"}
        | {"max_episode_steps", "terminate_on_success"},
    ),
    "serve": (launch_a_server, OF_GYMNASIUM | {"max_episode_steps"}),
    "check": (command("check"), OF_GYMNASIUM - PARAMS | {"max_episode_steps"}),
    "eval": (command("eval", "--policy", "idle", "--episodes", "1"), set()),
}


@pytest.mark.parametrize("entry_point", ENTRY_POINTS)
def test_each_keyword_is_accepted_or_refused_by_name(entry_point, monkeypatch):
    call, senseless = ENTRY_POINTS[entry_point]
    assert GIVEN.keys() == KEYWORDS.keys()
    monkeypatch.setattr(PointReach, "renderers", ("batch",))  # it draws by itself, so it has none
    home = Path.cwd()
    for name, value in (GIVEN | {"obs_mod": "dict"}).items():
        (home / name).mkdir()
        monkeypatch.chdir(home / name)
        if name == "obs_mod":
            with pytest.raises(HyloError, match="Did you mean 'obs_mode'"):
                call(obs_mod=value)
        elif name in senseless | NEVER_VALID:
            with pytest.raises(HyloError, match=rf"\b{name}\b"):
                call(**{name: value})
        else:
            call(**{name: value})


def test_the_identity_leaves_out_only_what_changes_no_result():
    valid = {name: value for name, value in GIVEN.items() if name not in NEVER_VALID}
    assert configure("hylo/PickCube-v0", valid | {"control_mode": "joint_pos"}).identity() == {
        "task": 0,
        "params": {"goal": [0.1, 0.2]},
        "reward_weights": {"distance": 2},
        "max_episode_steps": 3,
        "terminate_on_success": False,
        "obs_mode": "dict",
        "cameras": {"top": [36, 36]},
        "renderer": "batch",
        "backend": "cpu",
        "control_mode": "joint_pos",
    }


class Bossy(PointReach):
    def __init__(self, preset=None, command=None, threads=None):
        self.given = preset, command, threads


def test_a_task_keeps_the_keywords_that_it_names():
    env = gym.make(gym_spec(Bossy), preset="easy", command="walk", threads=1)
    assert env.unwrapped.native.batch.simulator.task.given == ("easy", "walk", 1)
    assert isinstance(env.observation_space, gym.spaces.Box)


class DepthCamera(toys.Counter):
    """It declares an image by itself, and not of RGB bytes. It words each episode's instruction."""

    def spec(self):
        seen = ObservationSpec(state={"robot.total": (1,)}, cameras={"depth": (2, 3, 1)})
        return super().spec().model_copy(update={"observation": seen, "action": BoxSpace.unit(1)})

    def details(self):
        return EnvDetails(image_dtypes={"depth": "float32"})

    def reset(self, task):
        super().reset(task)
        self.instruction = f"Count from {task.seed}."
        return self.observe()

    def step(self, action):
        return super().step(action).model_copy(update={"observation": self.observe()})

    def observe(self):
        depth = np.full((2, 3, 1), self.total[0], np.float32)
        return Observation(
            state={"robot.total": self.total}, images={"depth": depth}, instruction=self.instruction
        )


@pytest.mark.parametrize("place", [{}, {"workers": 2}])
def test_an_image_that_the_env_declares_is_observed_in_its_own_dtype(place):
    spec = gym_spec("tests.hylo_gym.test_config:DepthCamera")
    with contextlib.closing(gym.make_vec(spec, 2, **place)) as envs:
        observations = envs.reset(seed=[25, 50])[0]
        assert observations in envs.observation_space
        assert observations["depth"].dtype == np.float32
        assert observations["depth"][:, 0, 0, 0].tolist() == [0.25, 0.5]


def test_the_conformance_kit_checks_an_images_declared_dtype(capsys):
    untestable = "success", "horizon", "privileged_state", "render", "action_labels"
    batches = "batch_size", "batch_against_single"

    class Exact(DepthCamera):
        def snapshot(self):
            return json.dumps([self.total[0], self.instruction]).encode()

        def restore(self, blob):
            self.total[0], self.instruction = json.loads(blob)

    class Undeclared(Exact):
        def details(self):
            return EnvDetails()

    hylo_gym.register("exact", Exact)
    hylo_gym.register("undeclared", Undeclared)
    assert_conforms("exact", untestable + batches)
    assert main(["check", "undeclared"]) == 1
    assert "'depth' is float32, not uint8" in capsys.readouterr().out


def test_relayrl_gives_a_policy_each_episodes_own_instruction():
    told = []

    def policy(observations, starts, instructions):
        told.append(instructions)
        return np.zeros((len(starts), 1))

    handle(gym.make_vec(gym_spec(DepthCamera), 2)).run_environment(policy, seed=7)
    assert told == [["Count from 7.", "Count from 8."]] * 10


def test_a_run_keeps_a_robot_that_was_given_as_a_spec():
    spec = mujoco.MjSpec.from_file(str(PANDA.mjcf))
    spec.joint("joint1").range = (-1, 1)
    robot, keywords = dict(PANDA) | {"mjcf": spec}, {"control_mode": "joint_pos"}
    run = hylo_gym.sb3.train("hylo/ArmReach-v0", settings=SMALL, robot=robot, **keywords)
    moved = shutil.move(run, "moved")
    hylo_gym.sb3.resume(moved, 8)
    kept = runs.read_keywords(Path(moved))
    assert hylo_gym.describe("hylo/ArmReach-v0", **kept).spec.action.high[0] == 1
    assert hylo_gym.evaluate("hylo/ArmReach-v0", moved, 1).counted == 1
    assert not re.search("runs/", Path(moved, "run.json").read_text())

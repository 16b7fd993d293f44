import functools
import re
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

import hylo_gym
from hylo_core import ConfigError, Predicate, SeedInit, TaskError
from hylo_core.server import runtimes
from hylo_envs.upstream.libero.files import read_pickled_array
from hylo_gym.wrappers import ActionChunks
from tests.hylo_envs.upstream import checks
from tests.hylo_envs.upstream.checks import episode, step
from tests.rollouts import assert_same, play

pytestmark = pytest.mark.upstream
direct = checks.direct_fixture("libero")
SUITES = {"spatial": 220, "object": 280, "goal": 300, "10": 520, "90": 400}
CAMERAS = "agentview", "robot0_eye_in_hand"
STOVE_AND_DRAWER = (
    "KITCHEN_SCENE4_put_the_black_bowl_in_the_bottom_drawer_of_the_cabinet_and_close_it"
)


@functools.cache
def tasks(suite):
    return hylo_gym.tasks(f"libero.{suite}")


@pytest.fixture(scope="module")
def env():
    with hylo_gym.make_native("libero.object") as made:
        yield made


def make_direct(direct, task, side=0):
    direct("make", suite=task.id.split("/")[0], name=task.params["bddl"], side=side)


def assert_equal_state(state, theirs, base):
    assert_same(state["joint_pos"], theirs["robot0_joint_pos"])
    assert_same(state["joint_vel"], theirs["robot0_joint_vel"])
    assert_same(state["finger_pos"], theirs["robot0_gripper_qpos"])
    assert (state["eef_pos"] == theirs["robot0_eef_pos"] - base).all()
    assert (state["eef_quat"] == theirs["robot0_eef_quat"]).all()


@pytest.mark.parametrize("suite", SUITES)
def test_the_tasks_are_liberos_own(suite, direct):
    listed, objects = tasks(suite), set()
    assert len(listed) == (90 if suite == "90" else 10)
    assert gym.spec(f"hylo/Libero{suite.title()}-v0").max_episode_steps == SUITES[suite]
    files = next(Path(runtimes.find("libero").python).parents[1].glob("lib/*/*/libero/libero"))
    for task in listed:
        where = {"suite": f"libero_{suite}", "name": task.params["bddl"]}
        problem = direct("problem", **where)
        atoms = [atom.split() for atom in re.findall(r"\(([^()]+)\)", task.success.expr.lower())]
        assert (task.success.kind, atoms) == ("expr", problem["goal"])
        assert task.success.expr.count("(") == task.success.expr.count(")")
        assert (task.init.count, task.max_steps) == (50, SUITES[suite])
        assert re.fullmatch("[a-z ]+", task.instruction)
        assert task.params["bddl"].endswith(task.instruction.replace(" ", "_"))
        file = files / "init_files" / where["suite"] / f"{where['name']}.pruned_init"
        assert_same(read_pickled_array(file), direct("init_states", **where))
        objects.update(problem["objects"])
    described = hylo_gym.describe(f"libero.{suite}")
    assert {key.rpartition("_")[0] for key in described.details.privileged} == objects
    assert not described.details.privileged.keys() & described.spec.observation.state.keys()


def test_it_conforms():
    checks.assert_conforms("libero.goal", tasks("goal")[7:8], settling_steps=2)


def test_a_used_env_gives_the_states_and_frames_of_a_new_libero(direct):
    task = next(task for task in tasks("10") if task.params["bddl"] == STOVE_AND_DRAWER)
    with hylo_gym.make_native("libero.10", cameras=dict.fromkeys(CAMERAS, (128, 128))) as env:
        actions = checks.wiggles(env, 4)
        env.reset(episode(task, 1))
        play(env, actions)
        ours = [env.reset(episode(task, 53)), *(step(env, a).observation for a in actions)]
        objects = env.privileged_state()
    make_direct(direct, task, side=128)
    theirs = [direct("start", seed=53, episode=3), *(s[0] for s in direct("play", actions=actions))]
    for one, other in zip(ours, theirs, strict=True):
        assert_equal_state(one.state, other, theirs[0]["base"])
        for camera in CAMERAS:
            assert_same(one.images[camera], other[f"{camera}_image"][::-1])
    bowl = "akita_black_bowl_1_pos"
    assert (objects[bowl] == theirs[-1][bowl] - theirs[0]["base"]).all()
    assert not objects["moka_pot_1_pos"].any()  # it is in other scenes


def test_a_start_from_the_seed_is_liberos_own_placement(env, direct):
    task = tasks("object")[0]
    make_direct(direct, task)
    theirs = direct("start", seed=5)
    assert_equal_state(env.reset(episode(task, 5, init=SeedInit())).state, theirs, theirs["base"])
    assert (env.privileged_state()["basket_1_pos"] == theirs["basket_1_pos"] - theirs["base"]).all()


def soup_to_basket(env):
    def policy(state):
        soup, basket = (env.privileged_state()[f"{n}_1_pos"] for n in ("alphabet_soup", "basket"))
        for place, height, gripper, steps in (
            *((soup, 0.15, -1, 35), (soup, 0.01, -1, 25), (soup, 0.01, 1, 12), (soup, 0.25, 1, 25)),
            *((basket, 0.28, 1, 50), (basket, 0.18, 1, 15), (basket, 0.18, -1, 20)),
        ):
            for _ in range(steps):
                way = (place + np.array((0, 0, height)) - state["eef_pos"]) / 0.05
                state = yield np.array([*way.clip(-1, 1), 0, 0, 0, gripper])

    return policy


def test_a_script_succeeds_on_liberos_own_step_and_a_grasp_restores_elsewhere(env, direct):
    task = episode(tasks("object")[0])
    actions, results = checks.run_policy(env, env.reset(task), soup_to_basket(env))
    assert (results[-1].success, results[-1].terminated, results[-1].reward) == (True, True, 1.0)
    make_direct(direct, task.spec)
    base, theirs = direct("start", seed=0, episode=0)["base"], direct("play", actions=actions)
    assert [bool(done) for *_, done in theirs] == [result.success for result in results]
    assert_equal_state(results[-1].observation.state, theirs[-1][0], base)
    env.reset(task)
    play(env, actions[:85])
    with hylo_gym.make_native("libero.object") as other:
        other.restore(env.snapshot())
        assert_same(*(each.render("agentview", width=64, height=48) for each in (env, other)))
        assert_same(play(other, actions[85:]), [result.model_dump() for result in results[85:]])


def test_idling_is_truncated_even_past_liberos_own_limit(env):
    checks.assert_idling_is_truncated(env, episode(tasks("object")[0], max_steps=1005))


@pytest.mark.parametrize(
    "check",
    [
        checks.assert_hand_labels_are_honest,
        checks.assert_gripper_is_honest,
        functools.partial(checks.assert_upright, camera="agentview"),
        checks.assert_divergence_is_reported,
    ],
)
def test_the_spec_tells_the_truth(env, check):
    check(env, episode(tasks("object")[0]))
    assert not list(Path().iterdir())


def test_resets_reach_all_fifty_init_states_and_chunks_change_nothing(direct):
    stored = direct("init_states", suite="libero_spatial", name=tasks("spatial")[3].params["bddl"])
    keywords = {"task": 3, "settling_steps": 0, "obs_mode": "dict"}
    with gym.make("hylo/LiberoSpatial-v0", **keywords) as env:
        starts = [env.reset(seed=None if k else 48)[0]["joint_pos"] for k in range(50)]
        assert_same(np.array(starts), np.roll(stored[:, 1:8], -48, axis=0).astype(np.float32))
    actions = np.random.default_rng(0).uniform(-1, 1, (8, 7))
    with gym.make("hylo/LiberoSpatial-v0", cameras={"agentview": (32, 32)}, **keywords) as env:
        env.reset(seed=0)
        one_by_one = [env.step(action) for action in actions][-1][0]
        chunked = ActionChunks(env, 8)
        chunked.reset(seed=0)
        assert_same(chunked.step(actions)[0], one_by_one)


def state_vector(theirs):
    turn = Rotation.from_quat(theirs["robot0_eef_quat"]).as_rotvec()
    if theirs["robot0_eef_quat"][3] < 0:  # the scripts keep angles beyond pi
        turn *= 1 - 2 * np.pi / np.linalg.norm(turn)
    return np.concatenate([theirs["robot0_eef_pos"], turn, theirs["robot0_gripper_qpos"]])


@pytest.mark.parametrize(
    ("preset", "side", "seeds", "keys"),
    [
        ("openpi", 256, [7, None, None], ("image", "wrist_image")),
        ("openvla", 256, [0, None, None], ("image",)),
        ("lerobot", 360, [None, 1002], ("image", "image2")),
    ],
)
def test_a_preset_gives_the_third_episode_of_its_script(preset, side, seeds, keys, direct):
    task = next(task for task in tasks("10") if task.params["bddl"] == STOVE_AND_DRAWER)
    make_direct(direct, task, side)
    for seed in seeds:
        direct("start", seed=seed, episode=2, settling_steps=0)
    ((theirs, _, _),) = direct("play", actions=[[0.3] * 6 + [1]])
    with hylo_gym.make_native("libero.10", preset=preset, settling_steps=0) as env:
        for number in (4, 2):  # out of order
            env.reset(episode(task, number))
        ours = step(env, [0.3] * 6 + [0.2 if preset == "openvla" else 1]).observation
    assert ours.state["state"] == pytest.approx(state_vector(theirs), abs=1e-9)
    assert (tuple(ours.images), ours.instruction) == (keys, task.instruction)
    for key, camera in zip(keys, CAMERAS, strict=False):
        turned, size = (
            Image.fromarray(theirs[f"{camera}_image"][::-1, ::-1]),
            ours.images[key].shape,
        )
        if preset == "openvla":  # TensorFlow isn't here, and its JPEG moves most values a little
            plain = np.asarray(turned.resize((224, 224), Image.Resampling.LANCZOS), int)
            assert 0.3 < np.abs(ours.images[key] - plain).mean() < 2
        else:
            assert size[0] == {"openpi": 224, "lerobot": 360}[preset]
            assert_same(
                ours.images[key], np.array(turned.resize(size[:2], Image.Resampling.BILINEAR))
            )


def test_lerobots_longer_horizon_is_never_cut():
    described = hylo_gym.describe("hylo/LiberoSpatialLeRobot-v0")
    assert {task.max_steps for task in described.tasks} == {280}
    assert described.observation_space["image2"].shape == (360, 360, 3)
    env = gym.make("hylo/LiberoSpatial-v0", preset="lerobot", settling_steps=0)
    with env:
        env.reset()
        batch = env.unwrapped.native.batch
        assert batch.horizon_of(batch.tasks[0].spec) == 280
        assert "TimeLimit" not in str(env)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"params": {"bddl": "../../secret"}}, r"Unknown params\['bddl'\]"),
        ({"params": {"bdl": "x"}}, "Did you mean 'bddl'"),
        ({"success": Predicate(kind="expr", expr="(On a b)")}, "decides success"),
    ],
)
def test_what_it_cannot_honour_is_refused(env, change, message):
    with pytest.raises(TaskError, match=message):
        env.reset(episode(tasks("object")[0], **change))


def test_mistakes_in_setting_it_up_are_named():
    with pytest.raises(ConfigError, match="Did you mean 'openpi'"):
        hylo_gym.make_native("libero.goal", preset="open_pi")
    variables = {"HYLO_LIBERO_ASSETS": "nowhere"}
    env = hylo_gym.make_native("libero.goal", runtime_variables=variables)
    with env, pytest.raises(ImportError, match="meshes aren't in nowhere"):
        env.reset(episode(tasks("goal")[0]))

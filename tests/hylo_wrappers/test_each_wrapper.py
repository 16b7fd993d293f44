"""What each wrapper is for."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_checker import check_env

import hylo_core as hylo
import hylo_gym
from hylo_gym import wrappers as w
from hylo_gym.registry.entries import gym_spec
from tests.rollouts import REACH, assert_same, random_actions, task_of
from tests.toys import COUNTER, Rocket


def counter(**keywords):
    return gym.make(gym_spec(COUNTER), **keywords)


def push(env, *amounts):
    env.reset(seed=0)
    return [env.step([amount]) for amount in amounts]


def test_tasks_come_in_turn_on_autoresets_and_can_be_observed():
    envs = gym.make_vec(REACH, 2, max_episode_steps=1, autoreset_mode="SameStep")
    envs = w.TaskSampler(envs, observe_task=True)
    envs.reset(seed=0)
    steps = [envs.step(np.zeros((2, 2))) for _ in range(3)]
    assert [step[4]["task_index"].tolist() for step in steps] == [[1, 0], [0, 1], [1, 0]]
    observations, info = steps[0][0], steps[0][4]
    assert observations[0, [6, 7, 11, 12]] == pytest.approx([0.35, 0.2, 0, 1])
    assert info["final_obs"][0][11:].tolist() == [1, 0]
    foreign = task_of(REACH, id="foreign")
    assert envs.reset(options={"task": foreign})[1]["task_index"].tolist() == [-1, -1]


def test_weights_can_change_during_training():
    venv = hylo_gym.sb3.make_vec_env(REACH, 4000, seed=0, wrappers=[w.TaskSampler])
    for weights, share in (([1, 3], 0.75), ([1, 0], 0), ([0, 1], 1)):
        venv.env_method("set_weights", weights)
        venv.reset()
        drawn = [info["task_index"] for info in venv.reset_infos]
        assert np.mean(drawn) == pytest.approx(share, rel=0.03)
    for bad in ([1], [0, 0], [-1, 2], [np.nan, 1]):
        with pytest.raises(hylo.ConfigError, match="weights"):
            venv.set_attr("weights", bad)


def test_an_evaluation_split_keeps_its_numbering():
    env = w.TaskSampler(gym.make(REACH), [0], split="heldout")
    env.reset(seed=3)
    assert env.unwrapped.task.model_dump(exclude={"spec"}) == {
        "seed": 20_003,
        "episode_index": 3,
        "split": "heldout",
    }
    env.reset()
    assert env.unwrapped.task.seed == 20_000 + env.unwrapped.task.episode_index


def test_success_counts_once_it_has_held():
    steps = push(w.SuccessRule(counter(), hold_steps=3), 1, 1, 1, 0, -1, 1, 0, 0)
    assert (
        [step[2] for step in steps]
        == [step[4]["success"] for step in steps]
        == [False] * 7 + [True]
    )


def test_success_once_and_at_the_end_are_told_apart_and_cleared():
    env = w.RecordSuccess(counter(terminate_on_success=False))
    keys = ("success_once", "success_at_end", "steps_to_success")
    *early, last = push(env, 1, 1, 0, 1, -1, 0, 0, 0, 0, 0)
    assert [last[4][key] for key in keys] == [True, False, 4]
    assert "success_once" not in early[-1][4]
    assert [push(env, *[0] * 10)[-1][4][key] for key in keys] == [False, False, -1]


def test_rewards_are_sparse_or_the_users_own():
    assert [step[1] for step in push(w.RewardFunction(counter()), 1, 1, 1)] == [0, 0, 1]
    doubled = w.RewardFunction(counter(), lambda step: 2 * step.observation[:, 0])
    assert [step[1] for step in push(doubled, 1, 1)] == [2, 4]
    with pytest.raises(hylo.ConfigError, match=r"shape \(1,\)"):
        push(w.RewardFunction(counter(), lambda step: step.observation), 1)


def test_compute_reward_agrees_with_step_and_with_success():
    envs, expert = w.GoalConditioned(gym.make_vec(REACH, 256)), hylo_gym.expert(REACH)
    envs.reset(seed=0)
    for _ in range(25):
        seen, rewards, _, _, info = envs.step(expert(envs.unwrapped.native.observe().state))
    envs.reset()
    recomputed = envs.compute_reward(seen["achieved_goal"], seen["desired_goal"], [{}] * 256)
    assert recomputed.tolist() == rewards.tolist() == info["success"].tolist()
    assert rewards.any()
    check_env(w.GoalConditioned(gym.make(REACH)))


@pytest.mark.parametrize(("id_", "key"), [(REACH, "target"), ("hylo/PointReach-v0", "goal")])
def test_nothing_derived_from_the_goal_stays_in_the_observation(id_, key):
    env = w.GoalConditioned(gym.make(id_))
    tasks = [task_of(id_, params={key: goal}) for goal in ([0.3, -0.3], [-0.2, 0.1])]
    one, other = (env.reset(options={"task": task})[0] for task in tasks)
    assert_same(one["observation"], other["observation"])
    assert other["desired_goal"] == pytest.approx([-0.2, 0.1])


def test_a_hidden_or_undeclared_goal_is_refused():
    with pytest.raises(hylo.CapabilityError, match="hides"):
        w.GoalConditioned(gym.make("hylo/PointReachLandmark-v0")).reset(seed=0)
    with pytest.raises(hylo.CapabilityError, match="no goal"):
        w.GoalConditioned(counter())


def test_privileged_keys_go_where_they_are_sent():
    env = w.PrivilegedObservation(gym.make(REACH), ["target_pos"])
    observation, info = env.reset(seed=0)
    truth = env.unwrapped.native.privileged_state()["target_pos"].astype(np.float32)
    assert_same([observation["privileged"], env.state()], [truth, truth])
    assert env.state() in env.state_space
    assert "privileged" not in info
    observation, info = w.PrivilegedObservation(gym.make(REACH), into="info").reset(seed=0)
    assert (observation.shape, info["privileged"].shape) == ((11,), (4,))
    with pytest.raises(hylo.ConfigError, match="Did you mean 'target_pos'"):
        w.PrivilegedObservation(gym.make(REACH), ["target"])


def test_the_asymmetric_actor_cannot_read_privileged_state_and_the_critic_does():
    venv = hylo_gym.sb3.make_vec_env(REACH, 8, seed=0, wrappers=[w.PrivilegedObservation])
    PPO(hylo_gym.sb3.AsymmetricPolicy, venv, n_steps=32, seed=0).learn(512).save("model")
    model, seen = PPO.load("model"), venv.reset()
    scrambled = seen | {"privileged": seen["privileged"][::-1] * np.float32(50)}
    actions = model.predict(seen, deterministic=True)[0]
    for other in (scrambled, seen["observation"], {"observation": seen["observation"]}):
        assert_same(model.predict(other, deterministic=True)[0], actions)
    tensors = {key: torch.tensor(values, requires_grad=True) for key, values in seen.items()}
    _, values, log_likelihoods = model.policy(tensors)
    log_likelihoods.sum().backward()
    assert tensors["privileged"].grad is None
    values.sum().backward()
    assert tensors["privileged"].grad.any()


def test_actions_by_name_in_any_order():
    env, plain = w.NamedActions(gym.make(REACH)), gym.make(REACH)
    assert_same(env.reset(seed=0), plain.reset(seed=0))
    assert_same(env.step({"elbow": 0.25, "shoulder": [-1]}), plain.step([-1, 0.25]))
    for action, message in (
        ({"elbow": 0}, r"lacks \['shoulder'\]"),
        ({"elbow": 0, "sholder": 0}, "Did you mean 'shoulder'"),
        ({"elbow": [0, 0], "shoulder": 0}, "'elbow' to have shape"),
        ({"elbow": np.nan, "shoulder": 0}, "'elbow' of slot 0"),
    ):
        with pytest.raises(hylo.ActionError, match=message):
            env.step(action)


def test_actions_by_component_gather_their_labels():
    class Arm(Rocket):
        action = hylo.BoxSpace.unit(3)
        action_labels = ("base/x", "gripper", "base/yaw")

    env = w.NamedActions(gym.make(gym_spec(Arm)), by="component")
    assert env.transform_action({"gripper": 3, "base": [1, 2]}).tolist() == [1, 3, 2]


def test_discrete_actions_cover_the_grid_and_train_with_dqn():
    env = w.DiscreteActions(gym.make(REACH))
    assert env.actions.tolist() == [[a, b] for a in (-1, 0, 1) for b in (-1, 0, 1)]
    assert env.action_masks().all()
    assert DQN("MlpPolicy", env, learning_starts=16).learn(64).num_timesteps == 64
    for bad in (-1, 9, 1.5, [1]):
        with pytest.raises(hylo.ActionError, match="0 to 8"):
            env.step(bad)
    with pytest.raises(hylo.ConfigError, match="pass a table"):
        w.DiscreteActions(gym.make(REACH), bins=1000)


def test_a_chunk_equals_its_steps_and_stops_at_the_end():
    env, plain = w.ActionChunks(gym.make(REACH, max_episode_steps=10), 4), gym.make(REACH)
    actions = random_actions(REACH, 12)
    assert_same(env.reset(seed=0), plain.reset(seed=0))
    steps = [plain.step(action) for action in actions[:10]]
    for first in (0, 4, 8):
        observation, reward, _, truncated, _ = env.step(actions[first : first + 4])
        assert_same(observation, steps[first : first + 4][-1][0])
        assert reward == pytest.approx(sum(step[1] for step in steps[first : first + 4]))
        assert truncated == (first == 8)


def test_a_nan_late_in_a_chunk_moves_nothing():
    env = w.ActionChunks(gym.make(REACH), 2)
    env.reset(seed=0)
    before = env.unwrapped.native.snapshot()
    with pytest.raises(hylo.ActionError, match="elbow"):
        env.step([[1, 1], [1, np.nan]])
    assert env.unwrapped.native.snapshot() == before


def test_gymnasiums_autoreset_below_begins_a_new_episode():
    env = gym.wrappers.Autoreset(counter(max_episode_steps=3))
    env = w.RewardFunction(w.RecordSuccess(env), lambda step: np.ones(1))
    steps = push(env, 1, 1, 1, 0, 0, 0, 0)
    assert [step[1] for step in steps] == [1, 1, 1, 0, 1, 1, 1]
    assert [steps[end][4]["steps_to_success"] for end in (2, 6)] == [3, -1]


@pytest.mark.parametrize(
    ("wrap", "message"),
    [
        (lambda env: w.SuccessRule(env, terminate="no"), "True, False or None"),
        (lambda env: w.RewardFunction(env, "sparse"), "Leave it out"),
        (lambda env: w.DiscreteActions(env, mask=np.ones(9, bool)), "must be a function"),
        (lambda env: w.DiscreteActions(env, actions=np.zeros((0, 2))), "table"),
        (lambda env: w.TaskSampler(env, weights={"fixed": 1}), "order of the tasks"),
        (lambda env: w.RecordSuccess(gym.wrappers.vector.DictInfoToList(env)), "on last"),
    ],
)
def test_mistaken_arguments_are_refused_at_once(wrap, message):
    with pytest.raises(hylo.ConfigError, match=message):
        wrap(gym.make_vec(REACH, 2))


def test_refusing_a_foreign_async_env_leaves_its_workers_alive():
    envs = gym.make_vec("CartPole-v1", 1, "async")
    with pytest.raises(hylo.ConfigError, match="not a hylo-gym environment"):
        w.RecordSuccess(envs)
    envs.reset(seed=0)
    envs.close()


def test_lerobot_gets_the_robot_apart_from_the_scene_and_an_answer_for_each_slot():
    plain, envs = (gym.make_vec("hylo/PickCube-v0", 2, cameras={"front": (8, 8)}) for _ in "ab")
    envs = hylo_gym.wrappers.LeRobotObservation(envs)
    assert (envs.call("_max_episode_steps"), envs.call("render_mode")) == ([100] * 2, [None] * 2)
    (seen, _), (expected, info) = envs.reset(seed=0), plain.reset(seed=0)
    flat = np.hstack([values for key, values in expected.items() if key != "front"])
    assert np.array_equal(seen["agent_pos"], flat[:, :25])
    assert np.array_equal(seen["environment_state"], flat[:, 25:])
    assert np.array_equal(seen["pixels"]["front"], expected["front"])
    assert envs.call("task_description") == list(info["instruction"])

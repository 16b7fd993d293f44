"""DAgger, behaviour cloning, a Dataset of windows, starting from a run, and ONNX."""

import json
from functools import partial

import gymnasium as gym
import numpy as np
import onnx
import pytest
import torch
from onnx.reference import ReferenceEvaluator
from stable_baselines3 import PPO

import hylo_gym
from hylo_core import ConfigError
from hylo_gym.cli import main
from hylo_gym.policies.runs import read_record
from hylo_gym.policies.saved_models import load_model
from hylo_gym.sb3 import resume, train
from hylo_gym.wrappers import PrivilegedObservation

POINT, REACH = "hylo/PointReach-v0", "hylo/PlanarReach-v0"
QUICK = {
    "steps": 3200,
    "slots": 32,
    "rollout_steps": 25,
    "updates": 80,
    "layers": [32, 32],
    "learning_rate": 0.02,
    "held_out_episodes": 50,
}
CLONING = {"steps": 400_000, "layers": [32, 32], "learning_rate": 0.02, "held_out_episodes": 50}


def rate(run):
    return read_record(run).heldout.success_rate


def test_dagger_learns_from_the_expert_and_its_run_is_like_any_other():
    run = train(POINT, "dagger", settings=QUICK)
    assert rate(run) > 0.9
    assert PPO.load(run / "model.zip").predict(gym.make(POINT).reset()[0])[0].shape == (2,)
    assert read_record(resume(run, steps=4000)).steps == 4000


def test_a_teacher_sees_through_its_own_wrappers():
    privileged = partial(PrivilegedObservation, keys=["goal"])
    teacher = train(POINT, "dagger", settings=QUICK, wrappers=[privileged])
    assert rate(train(POINT, "dagger", seed=1, settings=QUICK | {"teacher": teacher})) > 0.9
    assert rate(train(POINT, "dagger", settings=QUICK | {"teacher": "idle"})) < 0.1


def test_with_cameras_the_student_sees_only_its_sensors():
    settings = QUICK | {"steps": 800, "updates": 2, "held_out_episodes": 1}
    run = train(REACH, "dagger", settings=settings, cameras={"top": (16, 16)}, max_episode_steps=5)
    seen = set(PPO.load(run / "model.zip").observation_space)
    assert seen == {"top", "joint_pos", "joint_vel", "eef_pos"}


@pytest.mark.parametrize("chunk", [1, 3])
def test_bc_clones_a_recording(chunk):
    hylo_gym.record(POINT, "expert", 2000, out="demos.hylo", split="train")
    run = train(POINT, "bc", settings=CLONING | {"demos": "demos.hylo", "chunk": chunk})
    assert rate(run) > 0.9
    assert hylo_gym.evaluate(POINT, run, 50).success_rate == rate(run)


def test_demonstrations_of_other_actions_are_refused_before_a_folder_is_made(tmp_path):
    hylo_gym.record("hylo/ArmReach-v1", "expert", 1, out="demos.hylo", control_mode="joint_vel")
    with pytest.raises(ConfigError, match="other actions"):
        train("hylo/ArmReach-v1", "bc", settings={"demos": "demos.hylo"})
    with pytest.raises(ConfigError, match="demos"):
        train("hylo/ArmReach-v1", "bc")
    assert not (tmp_path / "runs").exists()


def test_ppo_starts_from_a_trained_policy():
    student = str(train(POINT, "dagger", settings=QUICK))
    few = ["--set", "steps=512", "slots=32", "learning_rate=1e-5", "held_out_episodes=50"]
    assert main(["train", POINT, "--init", student, "--out", "tuned", *few]) == 0
    assert hylo_gym.evaluate(POINT, "tuned", 50).success_rate > 0.9
    with pytest.raises(ConfigError, match="other observations"):
        train(REACH, settings={"init": student})


def test_a_dataset_has_windows_that_stay_within_an_episode():
    hylo_gym.record(POINT, "expert", 3, out="demos.hylo")
    with hylo_gym.Replay("demos.hylo", obs_mode="dict") as replay:
        first, second, third = replay
    dataset, start = (
        hylo_gym.Dataset("demos.hylo", history=2, chunk=3, obs_mode="dict"),
        len(first.actions),
    )
    assert np.array_equal(dataset[start]["observations"]["pos"], second.observations["pos"][[0, 0]])
    assert np.array_equal(dataset[1]["observations"]["pos"], first.observations["pos"][:2])
    assert np.array_equal(dataset[start - 2]["actions"], first.actions[[-2, -1, -1]].astype("f4"))
    assert dataset[start - 2]["is_padding"].tolist() == [False, False, True]
    actions = np.concatenate([each.actions for each in (first, second, third)])
    assert dataset.statistics()["actions"]["std"].numpy() == pytest.approx(
        actions.std(axis=0), rel=1e-5
    )


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:This DataLoader will create")
def test_a_dataset_works_in_a_loaders_workers():
    hylo_gym.record(REACH, "expert", 2, out="demos.hylo")
    dataset = hylo_gym.Dataset("demos.hylo", cameras={"top": (8, 8)})
    loader = torch.utils.data.DataLoader(dataset, 7, num_workers=1, multiprocessing_context="spawn")
    images = torch.cat([batch["observations"]["top"] for batch in loader])
    assert images.shape == (len(dataset), 1, 8, 8, 3)
    assert dataset.statistics()["observations"]["top"]["mean"] == pytest.approx(
        images.float().mean((0, 1, 2, 3)), rel=1e-4
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algorithm", "settings", "keywords"),
    [
        ("ppo", {"steps": 512, "slots": 64, "standardise": True}, {}),
        ("sac", {"steps": 64, "random_steps": 32}, {}),
        ("dagger", QUICK | {"steps": 800, "updates": 5}, {"cameras": {"top": (16, 20)}}),
    ],
)
def test_an_onnx_file_acts_as_the_policy_does_and_says_what_its_numbers_mean(
    algorithm, settings, keywords
):
    run = train(REACH, algorithm, settings=settings | {"held_out_episodes": 1}, **keywords)
    assert main(["export", str(run), "--onnx", "policy.onnx"]) == 0
    graph, model = onnx.load("policy.onnx"), load_model(run / "model.zip")
    seen = gym.make_vec(REACH, 5, **keywords, obs_mode="sensors" if keywords else None).reset(
        seed=0
    )[0]
    (actions,) = ReferenceEvaluator(graph).run(None, seen if keywords else {"observation": seen})
    assert actions == pytest.approx(model.predict(seen, deterministic=True)[0], abs=1e-4)
    about = json.loads(graph.metadata_props[0].value)
    assert (about["action_labels"], about["units"]["joint_pos"]) == (["shoulder", "elbow"], "rad")

"""A scripted model behind vla-eval's own server, and behind openpi's own codec."""

import pytest

import hylo_gym
from hylo_core import ConfigError, EnvironmentFault
from hylo_core.server import runtimes
from tests.hylo_envs.upstream import checks
from tests.rollouts import REACH
from tests.toys import COUNTER

pytestmark = pytest.mark.upstream
direct = checks.direct_fixture("vlaeval")


def lengths(policy, **keywords):
    report = hylo_gym.evaluate(COUNTER, policy, 5, num_envs=2, **keywords)
    assert report.success_rate == 1
    return {episode.length for episode in report.episodes}


def test_vla_evals_server_hands_out_its_own_chunks(direct):
    address = "vlaeval+" + direct("serve_vlaeval")
    assert lengths(address) == lengths(address, replan=2) == {4}  # 1, 1, 0.5, 0.5


PICK, SMALL = "hylo/PickCube-v1", {"wrist": (16, 16), "front": (16, 16)}


def picking(direct, **declared):
    columns = hylo_gym.describe(PICK).layout
    layout = {key: [each.start, each.stop] for key, each in columns.items()}
    return "vlaeval+" + direct("serve_picking", layout=layout, **declared)


def test_a_model_scores_the_same_at_every_replan_and_with_either_gripper(direct):
    def played(address, replan):
        report = hylo_gym.evaluate(
            PICK, address, 4, cameras=SMALL, replan=replan, max_episode_steps=50
        )
        return [(episode.outcome, episode.length) for episode in report.episodes]

    closing, opening = picking(direct), picking(direct, gripper="GRIPPER_CLOSE_NEG")
    first = played(closing, None)
    assert [outcome for outcome, _ in first].count("success") >= 2  # it never turns the hand
    for replan in range(1, 13):
        assert played(closing if replan % 2 else opening, replan) == first


def test_a_missing_camera_and_an_undefined_gripper_are_refused(direct):
    with pytest.raises(ConfigError, match="none for 'wrist_image'"):
        hylo_gym.evaluate(PICK, picking(direct), 1, cameras={"front": (16, 16)})
    with pytest.raises(ConfigError, match="which end closes"):
        hylo_gym.evaluate(PICK, picking(direct, gripper="GRIPPER_01"), 1, cameras=SMALL)


def test_openpis_chunks_are_cut_to_replan(direct):
    address = "openpi+" + direct("serve_openpi", path=str(runtimes.home() / "extras" / "openpi"))
    assert [lengths(address, replan=k) for k in (1, 2, 3)] == [{5}, {4}, {3}]
    with pytest.raises(ConfigError, match="Say with replan"):
        lengths(address)
    with pytest.raises(EnvironmentFault, match="unknown prompt"):
        hylo_gym.evaluate(REACH, address, 1)

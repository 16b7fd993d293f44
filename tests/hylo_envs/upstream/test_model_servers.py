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
    with pytest.raises(ConfigError, match="must divide the server's chunk_size"):
        lengths(address, replan=3)


def test_openpis_chunks_are_cut_to_replan(direct):
    address = "openpi+" + direct("serve_openpi", path=str(runtimes.home() / "extras" / "openpi"))
    assert [lengths(address, replan=k) for k in (1, 2, 3)] == [{5}, {4}, {3}]
    with pytest.raises(ConfigError, match="Say with replan"):
        lengths(address)
    with pytest.raises(EnvironmentFault, match="unknown prompt"):
        hylo_gym.evaluate(REACH, address, 1)

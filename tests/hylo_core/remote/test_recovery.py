"""A worker that dies, hangs or is cut off costs time, and nothing else."""

import contextlib
import random
import socket
import threading
import time
import warnings
from contextlib import closing
from pathlib import Path

import gymnasium as gym
import numpy as np
import psutil
import pytest

import hylo_gym
from hylo_core import Action, EnvironmentFault, RecoveryWarning
from tests.hylo_core.remote.servers import FRAGILE, child_servers, served
from tests.rollouts import REACH, assert_same, play, random_actions, task_of

POINT = "hylo/PointReach-v0"


def run_beside_undisturbed(id_, disturb, is_done, **place):
    """Call `disturb(envs, step)` before each step, and return the warnings."""
    settings = {"num_envs": 6, "max_episode_steps": 150, "autoreset_mode": "SameStep"}
    actions, step = random_actions(id_, 997, 6), 0
    with (
        closing(gym.make_vec(id_, **settings)) as calm,
        closing(gym.make_vec(id_, **settings, **place)) as envs,
        warnings.catch_warnings(record=True, action="always", category=RecoveryWarning) as warned,
    ):
        assert_same(envs.reset(seed=1), calm.reset(seed=1))
        while not is_done(step):
            disturb(envs, step)
            assert_same(envs.step(actions[step % 997]), calm.step(actions[step % 997]))
            step += 1
    assert warned
    return [str(warning.message) for warning in warned]


@pytest.mark.parametrize("kills", [4, pytest.param(100, marks=pytest.mark.slow)])
def test_random_kills_change_nothing(kills):
    chance, timers = random.Random(0), []

    def disturb(envs, step):
        # From a timer, so that it lands anywhere in a step or a reset. The next kill waits for it.
        if step % 40 == 0 and len(timers) < kills:
            victim = chance.choice(child_servers())
            timers.append(threading.Timer(chance.uniform(0, 0.005), victim.kill))
            timers[-1].start()
        elif step % 40 == 35:
            timers[-1].join()

    warned = run_beside_undisturbed(REACH, disturb, lambda step: step == 40 * kills, workers=2)
    assert len(warned) == kills
    assert all("exit code -9" in warning for warning in warned)


def test_a_worker_that_is_killed_again_as_it_restarts_changes_nothing():
    def kill_twice():
        first = child_servers()
        first[0].kill()
        while not (new := set(child_servers()) - set(first)):
            time.sleep(0.005)
        new.pop().kill()

    killer = threading.Thread(target=kill_twice)

    def disturb(envs, step):
        if step == 100:
            killer.start()

    run_beside_undisturbed(POINT, disturb, lambda n: n > 100 and not killer.is_alive(), workers=1)


def test_a_stopped_worker_changes_nothing():
    def disturb(envs, step):
        if step == 100:
            child_servers()[0].suspend()

    warned = run_beside_undisturbed(POINT, disturb, lambda n: n == 200, workers=2, worker_timeout=1)
    assert ["gave no answer in 1 s" in warning for warning in warned] == [True]


def test_a_dropped_connection_and_a_restarted_server_change_nothing():
    with contextlib.ExitStack() as servers:
        url = servers.enter_context(served(POINT))
        port = int(url.rpartition(":")[2])

        def disturb(envs, step):
            if step == 50:
                ours = [c for c in psutil.Process().net_connections() if c.raddr[1:] == (port,)]
                with socket.fromfd(ours[0].fd, socket.AF_INET, socket.SOCK_STREAM) as connection:
                    connection.shutdown(socket.SHUT_RDWR)
            elif step == 100:
                servers.close()
                servers.enter_context(served(POINT, port))

        warned = run_beside_undisturbed(POINT, disturb, lambda step: step == 200, url=url)
    assert ["lost its connection" in warning for warning in warned] == [True, True]


def test_a_restored_snapshot_and_a_finished_slot_survive_a_kill():
    actions = random_actions(POINT, 9, 2)

    def story(disturb, **place):
        with closing(hylo_gym.make_native(POINT, 2, **place)) as batch:
            batch.reset_batch([task_of(POINT, 1), task_of(POINT, 2, max_steps=2)])
            list(map(batch.step_batch, actions[:3]))
            blobs = batch.snapshot_batch([0])
            list(map(batch.step_batch, actions[3:6]))
            batch.restore_batch(blobs, [0])
            disturb()
            return batch.snapshot_batch(), list(map(batch.step_batch, actions[6:]))

    with pytest.warns(RecoveryWarning):
        assert_same(story(lambda: child_servers()[0].kill(), workers=1), story(lambda: None))


@pytest.mark.parametrize(
    ("keywords", "why"),
    [({"drifts": True}, "its replay differed"), ({"seedable": False}, "can't replay")],
)
def test_what_cannot_be_replayed_ends_as_a_sim_error_on_that_worker_alone(keywords, why):
    with closing(hylo_gym.make_native(FRAGILE, 4, workers=2, **keywords)) as batch:
        batch.reset_batch([task_of(FRAGILE)] * 4)
        before = batch.step_batch(np.full((4, 1), 0.5)).observation.state.flat
        min(child_servers(), key=lambda child: child.pid).kill()
        with pytest.warns(RecoveryWarning):
            result = batch.step_batch(np.full((4, 1), 0.5))
        lost = result.truncated
        assert lost.tolist() in ([True, True, False, False], [False, False, True, True])
        assert [why in error for error in result.info["sim_error"]] == lost.tolist()
        assert_same(result.observation.state.flat, before + 0.5 * ~lost[:, None])
        with pytest.raises(EnvironmentFault, match="no state to save"):
            batch.snapshot_batch()
        batch.reset_batch([task_of(FRAGILE)] * 2, np.flatnonzero(lost))
        assert not batch.step_batch(np.zeros((4, 1))).truncated.any()


def test_a_real_robot_is_never_moved_unasked():
    with hylo_gym.make_native(FRAGILE, workers=1, real_robot=True, log="calls") as env:
        env.reset(task_of(FRAGILE))
        play(env, [[0.5], [0.5]])
        child_servers()[0].kill()
        with pytest.warns(RecoveryWarning, match="end with sim_error"):
            result = env.step(Action(data=[0.5]))
        assert result.truncated
        assert "exit code -9" in result.info["sim_error"]
        assert Path("calls").read_text().split() == ["reset", "step", "step"]


@pytest.mark.filterwarnings("ignore::hylo_core.RecoveryWarning")
def test_repeated_failure_raises_with_the_exit_code_and_stderr():
    with hylo_gym.make_native(FRAGILE, workers=1) as env:
        for _ in range(2):
            env.reset(task_of(FRAGILE))
            assert "so did its replay" in play(env, [[0.5], [-1]])[1]["info"]["sim_error"]
        env.reset(task_of(FRAGILE))
        with pytest.raises(EnvironmentFault, match=r"(?s)Worker 0 .*exit code 7.*has melted"):
            play(env, [[0.5], [-1]])


def test_losses_with_good_episodes_between_them_are_not_repeated_failure():
    with hylo_gym.make_native(FRAGILE, workers=1, seedable=False) as env:
        for _ in range(4):
            env.reset(task_of(FRAGILE))
            assert play(env, [[1]] * 3)[-1]["success"]
            env.reset(task_of(FRAGILE))
            with pytest.warns(RecoveryWarning):
                assert play(env, [[-1]])[-1]["truncated"]


def test_a_server_that_cannot_start_says_why_at_once():
    Path("doomed.py").write_text("import os; print('no licence'); os._exit(3)")
    hylo_gym.register("doomed", "doomed.py:Env")
    with pytest.raises(EnvironmentFault, match=r"(?s)exit code 3.*no licence"):
        hylo_gym.make_native("doomed", workers=1)

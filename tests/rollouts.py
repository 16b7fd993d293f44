"""Playing episodes through each interface, and comparing the results byte for byte."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

import hylo_gym
from hylo_core import Action, TaskInstance
from hylo_core.batch.factories import choose_task
from hylo_gym.registry import entries as registry

POSIX = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals, fork or limits")
REACH = "hylo/PlanarReach-v0"
OUR_IDS = [id_ for id_ in registry.ids if id_.startswith("hylo/")]
UPSTREAM_IDS = [id_ for id_ in OUR_IDS if "default_runtime" in registry.ids[id_].keywords]
BUILTIN_IDS = [id_ for id_ in OUR_IDS if id_ not in UPSTREAM_IDS]
BUILTIN_NAMES = sorted({registry.ids[id_].name for id_ in BUILTIN_IDS})


def task_of(id_, seed=7, split="train", **changes):
    spec = choose_task(tuple(hylo_gym.tasks(id_)), registry.resolve(id_).task)
    spec = type(spec)(**{**dict(spec), **changes})
    return TaskInstance(spec=spec, seed=seed, episode_index=seed, split=split)


def held_out(id_, policy, episodes=1000, **keywords):
    """Return a column for each thing that an evaluation says of its episodes."""
    rows = hylo_gym.evaluate(id_, policy, episodes, **keywords).episodes
    outcomes, lengths = (np.array([row[column] for row in rows]) for column in (2, 4))
    return SimpleNamespace(
        success=outcomes == "success", sim_error=outcomes == "sim_error", lengths=lengths
    )


def random_actions(id_, *shape, seed=0):
    """Return float32 actions, so that every interface reads the same numbers."""
    space = hylo_gym.describe(id_).action_space
    uniform = np.random.default_rng(seed).uniform(space.low, space.high, (*shape, *space.shape))
    return uniform.astype(np.float32)


def flat(observation):
    return np.concatenate([np.ravel(values) for values in observation.state.values()])


def play(env, actions):
    """Step a native env until its episode or the actions end. Return every result as a dict."""
    results = []
    for action in actions:
        results.append(env.step(Action(data=action)).model_dump())
        if results[-1]["terminated"] or results[-1]["truncated"]:
            break
    return results


def assert_same(left, right, where="result"):
    """Assert equal structure, types, dtypes and bytes."""
    assert type(left) is type(right), f"{where}: {type(left)} and {type(right)}"
    if hasattr(left, "__dataclass_fields__"):
        assert_same(vars(left), vars(right), where)
    elif hasattr(left, "keys"):
        assert left.keys() == right.keys(), where
        for key in left:
            assert_same(left[key], right[key], f"{where}[{key!r}]")
    elif isinstance(left, list | tuple) or getattr(left, "dtype", None) == np.dtype(object):
        assert len(left) == len(right), where
        for index, (one, other) in enumerate(zip(left, right, strict=True)):
            assert_same(one, other, f"{where}[{index}]")
    elif isinstance(left, np.ndarray):
        assert (left.dtype, left.shape) == (right.dtype, right.shape), where
        assert left.tobytes() == right.tobytes(), f"{where}: {left} and {right}"
    else:
        assert left == right, where


def arrays_in(tree):
    if isinstance(tree, np.ndarray) and tree.dtype != object:
        yield tree
    elif hasattr(tree, "__dataclass_fields__"):
        yield from arrays_in(vars(tree))
    elif hasattr(tree, "values"):
        yield from arrays_in(list(tree.values()))
    elif isinstance(tree, list | tuple | np.ndarray):
        for branch in tree:
            yield from arrays_in(branch)

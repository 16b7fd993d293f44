"""A Stable-Baselines3 model as a policy."""

import json
import re
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.save_util import load_from_pkl
from stable_baselines3.common.vec_env import VecEnvWrapper, VecFrameStack, VecNormalize

from hylo_core import ConfigError
from hylo_core.batch.factories import load
from hylo_wrappers.history import Stack

# By the module of the policy's class. Any algorithm that shares a policy predicts alike.
_ALGORITHMS = {
    "stable_baselines3.common.policies": "stable_baselines3:PPO",
    "hylo_gym.sb3.asymmetric_policy": "stable_baselines3:PPO",
    "hylo_gym.learning.asymmetric_policy": "stable_baselines3:PPO",
    "stable_baselines3.sac.policies": "stable_baselines3:SAC",
    "stable_baselines3.td3.policies": "stable_baselines3:TD3",
    "sb3_contrib.common.recurrent.policies": "sb3_contrib:RecurrentPPO",
}
_NORMALISER_FIELDS = ("norm_obs", "obs_rms", "clip_obs", "epsilon")
_GIVE_STATISTICS = (
    "Without those statistics it may not see what it learnt from. Save them beside it "
    'with venv.save("vecnormalize.pkl"), or load it with that env and pass the model.'
)


def keywords_for(model: BaseAlgorithm) -> dict[str, Any]:
    """Return what gives a flat model flat observations, from an env that has images too."""
    return {} if isinstance(model.observation_space, spaces.Dict) else {"obs_mode": "state"}


class ModelPolicy:
    """Deterministic. It carries a recurrent state, and normalises as the model's training did."""

    def __init__(
        self, model: BaseAlgorithm, normaliser: Any = None, is_a_run: bool = False
    ) -> None:
        self._model, self._normaliser = model, normaliser or model.get_vec_normalize_env()
        self._layers = _layers_of(model.get_env()) if normaliser is None else [normaliser]
        self._state: Any = None
        self.keywords = keywords_for(model)
        if not (self._normaliser or is_a_run):
            _check_needs_no_statistics(model)

    def weights(self) -> tuple[Any, ...]:
        """Return all that decides its actions."""
        statistics = [getattr(self._normaliser, name, None) for name in _NORMALISER_FIELDS]
        return self._model, statistics

    def __call__(self, observations: Any, starts: np.ndarray, instructions: Any = ()) -> np.ndarray:
        for layer in self._layers:
            if isinstance(layer, Stack):
                layer.push(observations, True, starts)
                observations = layer.read()
            else:
                _check_shapes(observations, layer.observation_space)
                observations = layer.normalize_obs(observations)
        _check_shapes(observations, self._model.observation_space)
        state = None if np.all(starts) else self._state
        try:
            actions, self._state = self._model.predict(
                observations, state, starts, deterministic=True
            )
        except (ValueError, AssertionError) as error:
            raise ConfigError(f"The model was trained on other observations. {error}") from error
        return actions


def _layers_of(venv: Any) -> list[Any]:
    """Return what stood between a model and its env's observations, innermost first."""
    layers: list[Any] = []
    while isinstance(venv, VecEnvWrapper):
        if isinstance(venv, VecNormalize):
            layers.insert(0, venv)
        elif isinstance(venv, VecFrameStack):
            stacked, single = (spaces.flatdim(each.observation_space) for each in (venv, venv.venv))
            layers.insert(0, Stack(stacked // single))
        venv = venv.venv
    return layers


def _check_shapes(observations: Any, space: spaces.Space[Any]) -> None:
    if isinstance(space, spaces.Dict) != isinstance(observations, dict):
        return  # the model's own error says so
    for key, part in space.items() if isinstance(space, spaces.Dict) else [(..., space)]:
        given = observations.get(key) if isinstance(observations, dict) else observations
        if given is not None and (wanted := spaces.flatdim(part)) != (size := np.size(given[0])):
            steps, rest = divmod(wanted, size)
            stacked = (
                f" If it was trained under VecFrameStack, pass --history {steps}, or "
                f"wrappers=[functools.partial(History, steps={steps})], or the model with its env."
            )
            raise ConfigError(
                f"The model was trained on other observations: {wanted} values, where this env "
                f"gives {size}.{'' if rest else stacked}"
            )


def normaliser_of(file: Path) -> Path | None:
    """Return the `VecNormalize` that was saved with a model, or with a checkpoint."""
    own = file.with_name(re.sub(r"(\d+_steps)?\.zip$", r"vecnormalize_\1.pkl", file.name))
    if own != file and own.exists():
        return own
    others = sorted(each.name for each in file.parent.glob("*[vV]ec*[nN]ormalize*.pkl"))
    if others not in ([], ["vecnormalize.pkl"], ["vec_normalize.pkl"]):
        raise ConfigError(
            f"It is unclear which of {others} belongs to {file}. Put the model in a folder of its "
            "own, with that file as vecnormalize.pkl if it has one."
        )
    return file.with_name(others[0]) if others else None


def load_model(file: Path, env: Any = None, device: Any = "cpu") -> Any:
    try:
        with zipfile.ZipFile(file) as archive:
            module = json.loads(archive.read("data"))["policy_class"]["__module__"]
    except (zipfile.BadZipFile, KeyError, ValueError) as error:
        raise ConfigError(f"{file} is no Stable-Baselines3 model.") from error
    if module not in _ALGORITHMS:
        raise ConfigError(
            f"{file} has a policy from {module}. Load it yourself, and pass the model."
        )
    try:
        return load(_ALGORITHMS[module]).load(file, env, device=device)
    except ValueError as error:
        raise ConfigError(f"{file} can't be loaded: {error}") from error


def load_policy(file: Path, is_a_run: bool = False) -> ModelPolicy:
    """Load a model, with any `VecNormalize` that was saved beside it. Both are pickles."""
    model, saved = load_model(file), normaliser_of(file)
    return ModelPolicy(model, load_from_pkl(saved) if saved else None, is_a_run)


def _check_needs_no_statistics(model: BaseAlgorithm) -> None:
    if isinstance(model, OnPolicyAlgorithm):
        if model._last_original_obs is not None:  # which it keeps only under a VecNormalize
            raise ConfigError(f"This model was trained under a VecNormalize. {_GIVE_STATISTICS}")
    elif model.get_env() is None and _may_have_been_normalised(model):
        raise ConfigError(
            f"This model may have been trained under a VecNormalize. {_GIVE_STATISTICS} If it had "
            "none, pass it loaded with the env that it was trained on: SAC.load(file, env)."
        )


def _may_have_been_normalised(model: BaseAlgorithm) -> bool:
    """An off-policy model keeps two observations: raw and normalised, or else successive ones.

    Successive ones share what didn't change, such as a goal. Normalising changes every value of
    a key, and may be limited to some keys.
    """
    pair: list[Any] = [model._last_original_obs, model._last_obs]
    if pair[0] is None or pair[1] is None:
        return False
    keys = pair[0].keys() if isinstance(pair[0], dict) else [...]
    vectors = [(pair[0][key], pair[1][key]) for key in keys if pair[0][key].dtype.kind == "f"]
    return any(one.any() and not ((one == other) & (one != 0)).any() for one, other in vectors)

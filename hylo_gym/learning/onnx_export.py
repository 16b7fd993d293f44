"""A run's policy as one ONNX file, for a robot that has neither Python nor hylo-gym."""

import contextlib
import json
import os
import warnings
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3.common.preprocessing import is_image_space

from hylo_core import ConfigError
from hylo_core.formats.files import creating
from hylo_core.protocol.errors import require
from hylo_gym.interfaces.vector_env import VectorEnv
from hylo_gym.policies import runs
from hylo_gym.policies.saved_models import keywords_for, load_model
from hylo_gym.registry.entries import configure
from hylo_wrappers.description import Description, describe

_FLAT = "observation"


def to_onnx(run: str | os.PathLike[str], path: str | os.PathLike[str]) -> Path:
    """Write the run's deterministic policy, which takes observations as the env gives them."""
    onnx, folder = require("onnx", "onnx"), Path(run)
    require("onnxscript", "onnx")
    if not (folder / runs.MODEL_FILE).is_file():
        raise ConfigError(f"ONNX is for the folder of a run, and {run} has no {runs.MODEL_FILE}.")
    model = load_model(folder / runs.MODEL_FILE)
    record = runs.read_record(folder)
    seen = _describe_env(record, keywords_for(model) | runs.read_keywords(folder))
    space: Any = seen.observation_space
    inputs: dict[str, Any] = dict(space) if isinstance(space, gym.spaces.Dict) else {_FLAT: space}
    example = [torch.from_numpy(np.zeros((2, *each.shape), each.dtype)) for each in inputs.values()]
    with creating(path, "an export") as partial, warnings.catch_warnings(action="ignore"):
        program: Any = torch.onnx.export(
            _Actor(model, inputs).eval(),
            (example,),
            input_names=list(inputs),
            output_names=["action"],
            dynamic_shapes=([{0: "batch"} for _ in inputs],),
            verbose=False,
        )
        graph = program.model_proto
        onnx.helper.set_model_props(graph, {"hylo": json.dumps(_meaning(seen, record))})
        partial.write_bytes(graph.SerializeToString())
    return Path(path)


class _Actor(torch.nn.Module):
    """What Stable-Baselines3's `predict` does around its network."""

    def __init__(self, model: Any, inputs: dict[str, Any]) -> None:
        super().__init__()
        self.policy, self._inputs, space = model.policy, inputs, model.action_space
        self._is_flat = not isinstance(model.observation_space, gym.spaces.Dict)
        self._low, self._high = torch.tensor(space.low), torch.tensor(space.high)

    def forward(self, values: list[torch.Tensor]) -> torch.Tensor:
        seen = {
            key: each.permute(0, 3, 1, 2) if is_image_space(space) else each
            for (key, space), each in zip(self._inputs.items(), values, strict=True)
        }
        policy, given = self.policy, seen[_FLAT] if self._is_flat else seen
        if policy.squash_output:  # SAC's
            share = (policy.actor.get_action_dist_params(given)[0].tanh() + 1) / 2
            return self._low + share.reshape(-1, *self._low.shape) * (self._high - self._low)
        mean = policy.action_net(policy.mlp_extractor.forward_actor(policy.extract_features(given)))
        return mean.reshape(-1, *self._low.shape).clamp(self._low, self._high)


def _describe_env(record: runs.Record, keywords: dict[str, Any]) -> Description:
    config = configure(record.environment, keywords)
    with contextlib.closing(VectorEnv(1, config)) as bare:
        envs: Any = bare
        for maker in record.wrappers:
            envs = maker.load()(envs)
        described = describe(envs)
    if not isinstance(described.action_space, gym.spaces.Box):
        raise ConfigError("Only a policy with continuous actions can be written as ONNX.")
    return described


def _meaning(seen: Description, record: runs.Record) -> dict[str, Any]:
    spec = seen.spec
    return {
        "environment": record.environment,
        "wrappers": [each.model_dump() for each in record.wrappers],
        "control_hz": spec.control_hz,
        "state": spec.observation.state,
        "units": spec.observation.units,
        "columns": {key: [part.start, part.stop] for key, part in seen.layout.items()},
        "action_labels": seen.action_labels,
        "action": spec.action.model_dump(mode="json"),
    }

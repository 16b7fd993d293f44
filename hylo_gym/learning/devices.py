"""Choosing where the networks learn: on a GPU only if this model is quicker there."""

import copy
import time
from collections.abc import Callable
from typing import Any

import torch
from gymnasium.vector.utils import create_empty_array
from stable_baselines3 import PPO, SAC

from hylo_core import ConfigError

_ROUNDS = 5
_CLEAR_LEAD = 0.8  # of the processor's time, so that timing noise can't change a seeded run


def build_on(wanted: str, build: Callable[[torch.device], PPO | SAC]) -> PPO | SAC:
    """Build a model on the device `wanted` or, for "auto", on the quicker of CPU and GPU."""
    if wanted != "auto":
        try:
            torch.zeros(1, device=wanted).item()
        except (RuntimeError, AssertionError, ImportError) as error:  # torch raises all three
            reason = str(error).splitlines()[0]
            raise ConfigError(f"torch can't use the device {wanted!r} here: {reason}") from error
        return build(torch.device(wanted))
    processor, gpu = torch.device("cpu"), torch.device("cuda")
    model = build(processor)
    if not torch.cuda.is_available():
        return model
    is_quicker = seconds_on(gpu, model) < _CLEAR_LEAD * seconds_on(processor, model)
    return build(gpu if is_quicker else processor)  # again, since the timing drew random numbers


def seconds_on(device: torch.device, model: PPO | SAC) -> float:
    """Time the networks' share of one step of the batch: acting once, and its part of an update."""
    policy = copy.deepcopy(model.policy).to(device)
    if isinstance(model, PPO):
        updates = model.n_epochs * model.n_envs / model.batch_size
    else:
        updates = model.gradient_steps
    acted_on: Any = create_empty_array(model.observation_space, model.n_envs)
    learnt_from: Any = create_empty_array(model.observation_space, model.batch_size)
    rounds = []
    for _ in range(_ROUNDS):
        began = time.perf_counter()
        policy.predict(acted_on)
        acted = time.perf_counter()
        loss = policy._predict(policy.obs_to_tensor(learnt_from)[0]).sum()
        loss.backward()  # type: ignore[no-untyped-call]
        next(policy.parameters()).cpu()  # waits for the GPU
        rounds.append(acted - began + updates * (time.perf_counter() - acted))
    return min(rounds)  # the first round starts CUDA

"""A policy behind vla-eval's model server."""

import itertools
import time
from typing import Any

import numpy as np

from hylo_core import EnvironmentFault
from hylo_gym.policies.servers.base import ModelServer
from hylo_gym.policies.servers.vlaeval_specs import Inputs, declared_action
from hylo_wrappers.adapt_actions import AdaptActions
from hylo_wrappers.description import describe

RAW = "#raw"  # after an address: the user's word that the model was made for this very env


class VlaEval(ModelServer):
    """Its server doesn't say when it will run the model, so every request has a real frame."""

    array_keys = ("__ndarray__", "data", "dtype", "shape")
    may_keep_chunks = True

    def __init__(self, url: str) -> None:
        super().__init__(url.removesuffix(RAW))
        self._is_raw, self._numbers = url.endswith(RAW), itertools.count(1)
        self._in_an_episode: set[int] = set()

    def greet(self, slot: int) -> Any:
        return self._ask(slot, "hello", {"harness_version": "hylo-gym", "protocol_version": 1})

    def fit(self, envs: Any) -> Any:
        hello, env = self.introduction(), describe(envs)
        self._inputs = Inputs(hello, env, self._is_raw)
        source = None if self._is_raw else declared_action(hello, env.spec.action)
        return AdaptActions(envs, source) if source else envs

    def infer(self, slot: int, seen: dict[str, np.ndarray], starts: bool, instruction: str) -> Any:
        self.connect(slot)
        if starts:
            if slot in self._in_an_episode:
                self._tell(slot, "episode_end", {})
            self._in_an_episode.add(slot)
            self._tell(slot, "episode_start", {"task": {"name": instruction}})
        payload = {"task_description": instruction, **self._inputs(seen)}
        return self._ask(slot, "observation", payload)["actions"]

    def _tell(self, slot: int, kind: str, payload: Any) -> None:
        header = {"type": kind, "seq": next(self._numbers), "timestamp": time.time()}
        self.send(slot, {**header, "payload": payload})

    def _ask(self, slot: int, kind: str, payload: Any) -> Any:
        self._tell(slot, kind, payload)
        if (reply := self.receive(slot))["type"] == "error":
            raise EnvironmentFault(f"The model server at {self._url} raised: {reply['payload']}")
        return reply["payload"]

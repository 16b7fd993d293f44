"""A policy behind openpi's server."""

import os
from typing import Any

import numpy as np

from hylo_gym.policies.servers.base import ModelServer


class OpenPi(ModelServer):
    array_keys = (b"__ndarray__", b"data", b"dtype", b"shape")

    def headers(self) -> dict[str, str]:
        key = os.environ.get("OPENPI_API_KEY")
        return {"Authorization": f"Api-Key {key}"} if key else {}

    def greet(self, slot: int) -> Any:
        return self.receive(slot)  # its metadata

    def infer(self, slot: int, seen: dict[str, np.ndarray], starts: bool, instruction: str) -> Any:
        self.connect(0)  # it keeps no state, so one connection serves all slots
        self.send(0, {**{f"observation/{k}": v for k, v in seen.items()}, "prompt": instruction})
        return self.receive(0)["actions"]

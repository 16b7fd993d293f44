"""Policies behind openpi's and vla-eval's model servers. Each slot is one request."""

import contextlib
import itertools
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from hylo_core import ConfigError, EnvironmentFault
from hylo_core.protocol.errors import require

_TIMEOUT = 600.0  # s. A model's first answer may wait for its compilation


class ModelServer(ABC):
    array_keys: ClassVar[tuple[Any, ...]]  # of the map that holds an array

    def __init__(self, url: str) -> None:
        self._url, self._msgpack = url, require("msgpack", "remote")
        self._resources = contextlib.ExitStack()
        self._connections: dict[int, Any] = {}
        self.close = self._resources.close
        self._replan = 1

    def replanning(self, steps: int | None) -> Self:
        """Expect to be asked only every so many steps."""
        self._replan = steps or 1
        return self

    @abstractmethod
    def infer(self, slot: int, seen: dict[str, np.ndarray], starts: bool, instruction: str) -> Any:
        """Return one slot's action, or chunk of them."""

    @abstractmethod
    def greet(self, slot: int) -> Any:
        """Begin a new connection, and return what the server says of itself."""

    def introduction(self) -> Any:
        with self._naming_failures():
            self.connect(0)
        return self._introduction

    def __call__(self, observations: Any, starts: np.ndarray, instructions: Sequence[Any]) -> Any:
        keyed = observations if isinstance(observations, Mapping) else {"state": observations}
        with self._naming_failures():
            return np.stack(
                [
                    self.infer(slot, {key: rows[slot] for key, rows in keyed.items()}, *each)
                    for slot, each in enumerate(zip(starts.tolist(), instructions, strict=True))
                ]
            )

    @contextlib.contextmanager
    def _naming_failures(self) -> Iterator[None]:
        errors = require("websockets.exceptions", "remote")
        try:
            yield
        except (OSError, errors.WebSocketException) as error:
            raise EnvironmentFault(f"The model server at {self._url} failed: {error}") from error

    def connect(self, slot: int) -> None:
        if slot not in self._connections:
            connect = require("websockets.sync.client", "remote").connect
            link = connect(self._url, compression=None, max_size=None, ping_interval=None)
            self._connections[slot] = self._resources.enter_context(link)
            self._introduction = self.greet(slot)

    def send(self, slot: int, message: Any) -> None:
        def encode(array: np.ndarray) -> dict[Any, Any]:
            parts = True, array.tobytes(), array.dtype.str, array.shape
            return dict(zip(self.array_keys, parts, strict=True))

        self._connections[slot].send(self._msgpack.packb(message, default=encode))

    def receive(self, slot: int) -> Any:
        def decode(node: dict[Any, Any]) -> Any:
            if self.array_keys[0] not in node:
                return node
            _, data, dtype, shape = map(node.get, self.array_keys)
            return np.frombuffer(data or b"", dtype).reshape(shape)  # which refuses objects

        frame = self._connections[slot].recv(_TIMEOUT)
        if isinstance(frame, str):
            raise EnvironmentFault(f"The model server at {self._url} raised:\n{frame}")
        return self._msgpack.unpackb(frame, object_hook=decode)


class OpenPi(ModelServer):
    array_keys = (b"__ndarray__", b"data", b"dtype", b"shape")

    def greet(self, slot: int) -> Any:
        return self.receive(slot)  # its metadata

    def infer(self, slot: int, seen: dict[str, np.ndarray], starts: bool, instruction: str) -> Any:
        self.connect(0)  # it keeps no state, so one connection serves all slots
        self.send(0, {**{f"observation/{k}": v for k, v in seen.items()}, "prompt": instruction})
        return self.receive(0)["actions"]


class VlaEval(ModelServer):
    """Its server keeps each session's chunk, and hands out one action at a time."""

    array_keys = ("__ndarray__", "data", "dtype", "shape")

    def __init__(self, url: str) -> None:
        super().__init__(url)
        self._numbers = itertools.count(1)
        self._in_an_episode: set[int] = set()

    def greet(self, slot: int) -> Any:
        return self._ask(slot, "hello", {"harness_version": "hylo-gym", "protocol_version": 1})

    def infer(self, slot: int, seen: dict[str, np.ndarray], starts: bool, instruction: str) -> Any:
        self.connect(slot)
        if starts:
            if slot in self._in_an_episode:
                self._tell(slot, "episode_end", {})
            self._in_an_episode.add(slot)
            self._tell(slot, "episode_start", {"task": {"name": instruction}})
        images = {key: value for key, value in seen.items() if value.ndim == 3}
        vectors = [value.ravel() for key, value in seen.items() if key not in images]
        state = np.concatenate(vectors or [np.empty(0)])
        # Its models differ on which of the two names they read.
        payload = {
            "images": images,
            "task_description": instruction,
            "state": state,
            "states": state,
        }
        first = self._ask(slot, "observation", payload)["actions"]
        if self._replan == 1 or np.ndim(first) > 1:
            return first
        try:  # Within a chunk it reads no observation. Beyond one, an empty one makes it fail.
            rest = [self._ask(slot, "observation", {})["actions"] for _ in range(self._replan - 1)]
        except EnvironmentFault as error:
            raise ConfigError(f"replan must divide the server's chunk_size. {error}") from error
        return [first, *rest]

    def _tell(self, slot: int, kind: str, payload: Any) -> None:
        header = {"type": kind, "seq": next(self._numbers), "timestamp": time.time()}
        self.send(slot, {**header, "payload": payload})

    def _ask(self, slot: int, kind: str, payload: Any) -> Any:
        self._tell(slot, kind, payload)
        if (reply := self.receive(slot))["type"] == "error":
            raise EnvironmentFault(f"The model server at {self._url} raised: {reply['payload']}")
        return reply["payload"]


def open_model_server(address: str) -> ModelServer:
    """Take such as "openpi+ws://host:8000"."""
    kind, _, url = address.partition("+")
    if kind not in ("openpi", "vlaeval"):
        raise ConfigError(f"A model server is openpi+ws://… or vlaeval+ws://…, not {address}.")
    return (OpenPi if kind == "openpi" else VlaEval)(url)

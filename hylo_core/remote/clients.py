"""Talking to a server in the batch extension, whether or not it knows that."""

import json
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Protocol

from hylo_core.batch.lifting import LiftedEnvironments
from hylo_core.protocol import errors
from hylo_core.protocol.errors import ConfigError, EnvironmentFault
from hylo_core.remote.plain_environment import PlainEnvironment
from hylo_core.server import frames
from hylo_core.server.batch_methods import BatchMethods
from hylo_core.server.link import Link, LinkError
from hylo_core.server.wire import PROTOCOL, Fields

_START_TIMEOUT = 60.0  # s, at least: importing a simulator takes longer than stepping it


@dataclass(frozen=True)
class Server:
    """How to reach a server, again and again. `keywords` are those that it wasn't launched with."""

    name: str
    connect: Callable[[], Link]
    keywords: Mapping[str, Any]
    timeout: float


class Client(Protocol):
    """A request and its reply are separate calls, so that several servers work at once."""

    description: Fields  # the reply to `open`

    def send(self, request: Fields) -> None: ...

    def receive(self) -> Fields: ...

    def close(self) -> None: ...


def open_client(server: Server, link: Link, batch_size: int) -> Client:
    """Open `batch_size` slots over a new `link`. If that fails, the link is closed."""
    try:
        extensions = _read_hello(server, link)
        if {"batch", "binary"} <= extensions:
            return BatchClient(server, link, batch_size)
        return PlainClient(server, link, batch_size, extensions)
    except BaseException:
        link.close()
        raise


def _read_hello(server: Server, link: Link) -> set[str]:
    line = link.receive(max(server.timeout, _START_TIMEOUT))
    try:
        hello = json.loads(line)
        version = hello["hello"]
    except KeyError, TypeError, ValueError:
        version = line
    if version != PROTOCOL or version is line:
        raise EnvironmentFault(
            f"{server.name} said hello as {version!r:.200}, and this client speaks {PROTOCOL!r}."
        )
    extensions = hello.get("extensions")
    return set(map(str, extensions)) if isinstance(extensions, list) else set()


class BatchClient:
    """For a server with the batch and binary extensions."""

    def __init__(self, server: Server, link: Link, batch_size: int) -> None:
        self._link, self._name = link, server.name
        self._timeout = max(server.timeout, _START_TIMEOUT)
        self.send({"method": "open", "batch_size": batch_size, "keywords": server.keywords})
        self.description = self.receive()
        self._timeout = server.timeout

    def send(self, request: Fields) -> None:
        self._link.send(frames.pack(request), self._timeout)

    def receive(self) -> Fields:
        message: Any = self._link.receive(self._timeout)
        try:
            reply = frames.unpack(message)
        except (TypeError, ValueError) as error:
            raise LinkError(f"sent {message!r:.200} in place of a frame") from error
        if "error" in reply:
            raise self._error(reply)
        return reply

    def _error(self, reply: Fields) -> Exception:
        """One of our errors keeps its class and words. Any other is the environment's fault."""
        kind = getattr(errors, reply["type"], None)
        if isinstance(kind, type) and issubclass(kind, errors.HyloError):
            return kind(reply["error"])
        summary = f"{self._name} raised {reply['type']}: {reply['error']}"
        return EnvironmentFault(f"{summary}\n\n{reply['traceback']}")

    def close(self) -> None:
        self._link.close()


class PlainClient:
    """For any other server: a connection for each slot, lifted to a batch on a thread here."""

    def __init__(self, server: Server, link: Link, batch_size: int, extensions: set[str]) -> None:
        if server.keywords:
            raise ConfigError(
                f"{server.name} speaks plain {PROTOCOL}, which can't carry the keywords "
                f"{list(server.keywords)}. Set them where it is launched."
            )
        self._links, self._thread = [link], ThreadPoolExecutor(1, "hylo-client")
        try:
            for _ in range(batch_size - 1):
                self._links.append(server.connect())
            for other in self._links[1:]:
                _read_hello(server, other)
            envs = [PlainEnvironment(each, server.timeout, extensions) for each in self._links]
            self._methods = BatchMethods(LiftedEnvironments(envs))
            self.description = self._methods.describe(envs[0].tasks())
        except BaseException:
            self.close()
            raise

    def send(self, request: Fields) -> None:
        arguments = dict(request)
        method = getattr(self._methods, arguments.pop("method"))
        self._reply: Future[Fields] = self._thread.submit(method, **arguments)

    def receive(self) -> Fields:
        return self._reply.result()

    def close(self) -> None:
        for link in self._links:
            link.close()
        self._thread.shutdown(wait=False)

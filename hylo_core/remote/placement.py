"""The keywords that move an environment out of this process, and the pool that they ask for."""

import functools
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, model_validator

from hylo_core.checks import MAX_BATCH_SIZE, check_count
from hylo_core.contracts import Contract
from hylo_core.cores import CORES_VARIABLE, usable_cores
from hylo_core.episodes import Episodes
from hylo_core.errors import ConfigError, field_problems
from hylo_core.factories import Factory
from hylo_core.remote.child import Child
from hylo_core.remote.clients import Server
from hylo_core.remote.launch import Launch, as_json, launch_of, reference_to
from hylo_core.remote.pool import Pool
from hylo_core.remote.ray_link import RayLink
from hylo_core.remote.ray_resources import Actors
from hylo_core.remote.websocket_link import WebSocketLink

MAX_WORKERS = 4096


class Placement(Contract):
    """Where the slots run. docs/remote.md and docs/ray.md describe each field."""

    runtime: str | Path | None = None
    default_runtime: str | None = None  # for when no runtime, url or command is given
    runtime_variables: dict[str, str] = {}
    url: str | Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    command: Annotated[tuple[str | Path, ...], Field(min_length=1)] | None = None
    workers: int | None = Field(default=None, ge=1, le=MAX_WORKERS)
    engine: Literal["process", "ray"] = "process"
    worker_timeout: float = Field(default=300.0, gt=0, le=1e6)
    token: str | None = Field(default=None, repr=False)
    token_env: str | None = None
    ca_file: Path | None = None
    ray_options: dict[str, Any] = {}
    ray_socket: bool = True

    @model_validator(mode="after")
    def _one_place(self) -> Placement:
        if sum(map(bool, (self.url, self.command, self.runtime or self.engine == "ray"))) > 1:
            raise ValueError("url and command each name a server, so go with no runtime or engine")
        if not self.url and (self.token or self.token_env or self.ca_file):
            raise ValueError("token, token_env and ca_file are for a url")
        if (self.ray_options or not self.ray_socket) and self.engine != "ray":
            raise ValueError('ray_options and ray_socket are for engine="ray"')
        if self.workers and self.workers < len(self.urls):
            raise ValueError(f"{len(self.urls)} urls need at least as many workers")
        return self

    @property
    def urls(self) -> tuple[str, ...]:
        return (self.url,) if isinstance(self.url, str) else self.url or ()

    @property
    def is_elsewhere(self) -> bool:
        return any((self.runtime, self.url, self.command, self.workers, self.engine == "ray"))

    @classmethod
    def split(cls, keywords: Mapping[str, Any]) -> tuple[Placement, dict[str, Any]]:
        """Return the placement among `keywords`, and the rest, which are the factory's."""
        own = {k: v for k, v in keywords.items() if k in cls.model_fields and v is not None}
        if "default_runtime" in own and not own.keys() & {"runtime", "url", "command"}:
            own["runtime"] = own["default_runtime"]
        try:
            placement = cls(**own)
        except ValidationError as error:
            raise ConfigError(f"{field_problems(error)}.") from None  # its text shows the token
        return placement, {k: v for k, v in keywords.items() if k not in cls.model_fields}


def make_remote_batch(
    factory: Factory, batch_size: int, placement: Placement, keywords: Mapping[str, Any]
) -> Episodes:
    """Return a BatchedEnvironment whose slots run where `placement` says."""
    batch_size = check_count("batch_size", batch_size, MAX_BATCH_SIZE)
    rebuild = functools.partial(_open_pool, factory, batch_size, placement, keywords)
    return Episodes(rebuild(), rebuild)


def _open_pool(
    factory: Factory, batch_size: int, placement: Placement, keywords: Mapping[str, Any]
) -> Pool:
    count, timeout = (
        min(batch_size, placement.workers or len(placement.urls) or 1),
        placement.worker_timeout,
    )
    if placement.engine == "ray":
        return Pool(_ray_servers(factory, count, placement, keywords), batch_size)
    servers = []
    for index in range(count):
        name, asked = f"Worker {index}", as_json(keywords)
        if placement.urls:
            url = placement.urls[index % len(placement.urls)]
            name = f"{name} at {url.split('?')[0].rpartition('@')[2]}"  # without any password
            ca_file = str(placement.ca_file) if placement.ca_file else None
            connect: Any = functools.partial(WebSocketLink, url, _token(placement), ca_file)
        elif placement.command:
            launch = Launch(tuple(map(str, placement.command)), str(Path.cwd()), {})
            connect = functools.partial(Child, launch)
        else:
            share = {CORES_VARIABLE: str(max(1, usable_cores() // count))}
            variables = {**share, **placement.runtime_variables}
            launch, asked = launch_of(factory, keywords, placement.runtime, variables), {}
            connect = functools.partial(Child, launch)
        servers.append(Server(name, connect, asked, timeout))
    return Pool(servers, batch_size)


def _ray_servers(
    factory: Factory, count: int, placement: Placement, keywords: Mapping[str, Any]
) -> list[Server]:
    launch_of(factory, keywords)  # only for its refusals: each node writes its own command
    actors = Actors(count, placement.ray_options)
    actors.check_room()
    settings = {
        "factory": reference_to(factory),
        "keywords": as_json(keywords),
        "python": str(placement.runtime) if placement.runtime else None,
        "variables": {CORES_VARIABLE: str(actors.cores), **placement.runtime_variables},
    }
    connect = functools.partial(RayLink, actors, json.dumps(settings), placement.ray_socket)
    return [Server(f"Worker {i}", connect, {}, placement.worker_timeout) for i in range(count)]


def _token(placement: Placement) -> str | None:
    return read_token(placement.token_env) if placement.token_env else placement.token


def read_token(variable: str) -> str:
    token = os.environ.get(variable, "").strip()
    if not token:
        raise ConfigError(f"The environment variable {variable} must hold a token, and is empty.")
    return token

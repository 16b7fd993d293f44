"""A pool: the servers that a Placement asks for, as one Simulator."""

import contextlib
import functools
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from hylo_core.batch.cores import CORES_VARIABLE, usable_cores
from hylo_core.batch.factories import Factory
from hylo_core.batch.group import Group
from hylo_core.batch.simulator import Simulator
from hylo_core.protocol.errors import EnvironmentFault
from hylo_core.remote.clients import Server
from hylo_core.remote.placement import Placement, read_token
from hylo_core.remote.ray_link import RayLink
from hylo_core.remote.ray_resources import Actors
from hylo_core.remote.simulator import RemoteSimulator
from hylo_core.remote.websocket_link import WebSocketLink
from hylo_core.remote.worker import Worker
from hylo_core.server.child import Child
from hylo_core.server.launch import Launch, as_json, launch_of, reference_to
from hylo_core.server.link import LinkError


def open_pool(
    factory: Factory, batch_size: int, keywords: Mapping[str, Any], placement: Placement
) -> Simulator:
    """Spread the slots over the servers as evenly as they go."""
    count = min(batch_size, placement.workers or len(placement.urls) or 1)
    find_servers = _ray_servers if placement.engine == "ray" else _servers
    servers = find_servers(factory, count, placement, keywords)
    sizes = np.diff(np.arange(count + 1) * batch_size // count).tolist()
    with contextlib.ExitStack() as on_failure:
        links = []
        for server in servers:  # all of them first, so that they start up at the same time
            try:
                links.append(on_failure.enter_context(contextlib.closing(server.connect())))
            except LinkError as error:
                raise EnvironmentFault(error.explain(server.name)) from error
        members = [
            on_failure.enter_context(contextlib.closing(RemoteSimulator(Worker(*each))))
            for each in zip(servers, links, sizes, strict=True)
        ]
        on_failure.pop_all()
    return Group(members) if count > 1 else members[0]


def _servers(
    factory: Factory, count: int, placement: Placement, keywords: Mapping[str, Any]
) -> list[Server]:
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
            launch, asked = launch_of(factory, keywords, placement.interpreter, variables), {}
            connect = functools.partial(Child, launch)
        servers.append(Server(name, connect, asked, placement.worker_timeout))
    return servers


def _ray_servers(
    factory: Factory, count: int, placement: Placement, keywords: Mapping[str, Any]
) -> list[Server]:
    launch_of(factory, keywords)  # only for its refusals: each node writes its own command
    actors = Actors(count, placement.ray_options)
    actors.check_room()
    settings = {
        "factory": reference_to(factory),
        "keywords": as_json(keywords),
        "python": str(placement.interpreter) if placement.interpreter else None,
        "variables": {CORES_VARIABLE: str(actors.cores), **placement.runtime_variables},
    }
    connect = functools.partial(RayLink, actors, json.dumps(settings), placement.ray_socket)
    return [Server(f"Worker {i}", connect, {}, placement.worker_timeout) for i in range(count)]


def _token(placement: Placement) -> str | None:
    return read_token(placement.token_env) if placement.token_env else placement.token

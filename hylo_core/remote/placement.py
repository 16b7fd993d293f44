"""The keywords that move an environment out of this process."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from hylo_core.protocol.contracts import Contract
from hylo_core.protocol.errors import ConfigError

MAX_WORKERS = 4096


class Placement(Contract):
    """Where the slots run. The docstring of each field is its line in docs/keywords.md."""

    model_config = Contract.model_config | ConfigDict(use_attribute_docstrings=True)

    workers: int | None = Field(default=None, ge=1, le=MAX_WORKERS)
    """Spread the slots over that many servers, which step at the same time."""
    runtime: str | Path | None = None
    """Run under another Python: a runtime's name, an interpreter or a virtualenv's folder."""
    default_runtime: str | None = None
    """For `register`: the runtime to use when no `runtime`, `url` or `command` is given."""
    runtime_variables: dict[str, str] = {}
    """Environment variables to add for the servers' processes."""
    url: str | Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    """Run on a WebSocket server, or on each of a list. It needs the `remote` extra."""
    token_env: str | None = None
    """The name of the environment variable that holds the server's token."""
    token: str | None = Field(default=None, repr=False)
    """The token itself. Prefer `token_env`, because tools log an env's keywords."""
    ca_file: Path | None = None
    """The certificate to trust for a `wss://` url, if the system doesn't trust it."""
    command: Annotated[tuple[str | Path, ...], Field(min_length=1)] | None = None
    """Start any Hylo server on stdio, as in `["ssh", "lab", "hylo-gym", "serve", name]`."""
    worker_timeout: float = Field(default=300.0, gt=0, le=1e6)
    """The seconds that one call may take. Starting up always gets at least 60."""
    engine: Literal["process", "ray"] = "process"
    """`"ray"` makes the workers Ray actors."""
    ray_options: dict[str, Any] = {}
    """What to pass to each Ray actor's `.options()`."""
    ray_socket: bool = True
    """`False` sends every message to a Ray actor as an actor call, and not over a socket."""

    @model_validator(mode="after")
    def _one_place(self) -> Self:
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
    def names_a_server(self) -> bool:
        """Whether the server was set up by someone else, and so has its own factory."""
        return bool(self.url or self.command)

    @property
    def interpreter(self) -> str | Path | None:
        """The runtime that our own servers start under, or None for this Python."""
        return None if self.names_a_server else self.runtime or self.default_runtime

    @property
    def is_elsewhere(self) -> bool:
        return any((self.interpreter, self.names_a_server, self.workers, self.engine == "ray"))


def read_token(variable: str) -> str:
    token = os.environ.get(variable, "").strip()
    if not token:
        raise ConfigError(f"The environment variable {variable} must hold a token, and is empty.")
    return token

"""What a client needs of a transport."""

from typing import Protocol

from hylo_core.protocol.errors import EnvironmentFault
from hylo_core.server.wire import Message

CLOSE = '{"id": 0, "method": "close", "args": {}}'


class LinkError(EnvironmentFault):
    """A server died, hung or went out of reach. `summary` completes "The server …"."""

    def __init__(self, summary: str, stderr: str = "") -> None:
        super().__init__(summary, stderr)
        self.summary, self.stderr = summary, stderr

    def __str__(self) -> str:
        return self.explain("The server")

    def explain(self, subject: str) -> str:
        tail = f" The end of its stderr:\n{self.stderr}" if self.stderr else ""
        return f"{subject} {self.summary}.{tail}"


class Link(Protocol):
    """One connection to a server. Timeouts are in seconds. After a `LinkError`, only close it."""

    def send(self, message: Message, timeout: float) -> None: ...

    def receive(self, timeout: float) -> Message: ...

    def close(self) -> None:
        """End the connection, and the server too if it is ours. It never raises."""

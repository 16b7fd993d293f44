"""A link to a child process, on its standard streams. The child never outlives the client."""

import contextlib
import math
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from typing import Any, cast

from hylo_core.protocol.errors import ConfigError
from hylo_core.server.launch import Launch
from hylo_core.server.link import CLOSE, LinkError
from hylo_core.server.streams import Reader, write_message
from hylo_core.server.wire import Message

_STDERR_BYTES = 4000
_WATCH_PERIOD, _GRACE = 0.1, 5.0  # s
_PIPE_BYTES = 2**20
# So that Ctrl-C is for the client alone, and a kill for all of the child's descendants.
if sys.platform == "win32":
    _OWN_GROUP: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
else:
    _OWN_GROUP: dict[str, Any] = {"start_new_session": True}


class Child:
    """Reads and writes block. A watchdog ends them by killing the child, on any platform."""

    def __init__(self, launch: Launch, is_abandoned: Callable[[], bool] = lambda: False) -> None:
        lifeline, self._lifeline = os.pipe()
        try:
            self._process: Any = subprocess.Popen(
                launch.command,
                cwd=launch.folder,
                env=launch.environ(),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=[lifeline] if sys.platform == "linux" else [],
                **_OWN_GROUP,
            )
        except OSError as error:
            os.close(self._lifeline)
            raise ConfigError(f"{launch.command[0]!r} can't be started: {error}") from error
        else:
            _tune_pipes(self._process, lifeline)
        finally:
            os.close(lifeline)
        self._reader, self._has_group = Reader(cast(Any, self._process.stdout)), True
        self._owner, self._is_abandoned = os.getpid(), is_abandoned
        self._deadline, self._timed_out, self._is_busy = math.inf, False, True
        self._stderr = b""
        self._closing = threading.Event()
        self._threads = [
            threading.Thread(target=job, name="hylo-child", daemon=True)
            for job in (self._forward_stderr, self._watch)
        ]
        for thread in self._threads:
            thread.start()

    def send(self, message: Message, timeout: float | None) -> None:
        self._is_busy = True
        self._deadline = time.monotonic() + (timeout or math.inf)
        try:
            write_message(self._process.stdin, message)
        except OSError, ValueError:
            raise self._failure(timeout) from None
        self._deadline = math.inf

    def receive(self, timeout: float | None) -> Message:
        self._deadline = time.monotonic() + (timeout or math.inf)
        try:
            message = self._reader.read()
        except EOFError, OSError, ValueError:
            raise self._failure(timeout) from None
        self._deadline, self._is_busy = math.inf, False
        return message

    def close(self) -> None:
        if self._closing.is_set() or os.getpid() != self._owner:  # a fork's copy leaves it alone
            return
        self._closing.set()
        process = self._process
        try:
            if not self._is_busy:  # let it close its environment
                with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                    write_message(process.stdin, CLOSE)
                    process.stdin.close()
                    process.wait(_GRACE)
        finally:
            self._kill()
            os.close(self._lifeline)
            for pipe in (process.stdin, process.stdout):
                with contextlib.suppress(OSError):
                    pipe.close()
            for thread in {*self._threads} - {threading.current_thread()}:
                thread.join(1)

    def _failure(self, timeout: float | None) -> LinkError:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(1)  # for its own exit code, if it is on its way out
        self._kill()
        self._threads[0].join(1)
        code, stderr = self._process.returncode, self._stderr.decode(errors="replace").strip()
        if self._timed_out:
            return LinkError(f"gave no answer in {timeout:g} s (worker_timeout)", stderr)
        cause = f" ({signal.strsignal(-code)})" if code < 0 else ""
        return LinkError(f"ended with exit code {code}{cause}", stderr)

    def _watch(self) -> None:
        waited_since = time.monotonic()
        while not self._closing.wait(_WATCH_PERIOD):
            # After a long gap it was we who were suspended, so the child gets another period.
            waited_since, was_awake = time.monotonic(), time.monotonic() - waited_since < 1
            self._timed_out = was_awake and waited_since > self._deadline
            # A descendant of a dead child may still hold its pipes open.
            has_died = self._process.poll() is not None
            if self._timed_out or has_died or (self._is_busy and self._is_abandoned()):
                self._kill()
                return

    def _kill(self) -> None:
        if sys.platform == "win32":
            if self._process.poll() is None:  # a virtualenv's python.exe only starts the real one
                tree = ["taskkill", "/F", "/T", "/PID", str(self._process.pid)]
                subprocess.run(tree, capture_output=True, check=False)
        elif self._has_group:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._has_group = False  # its number may be given to another process
        self._process.wait()

    def _forward_stderr(self) -> None:
        with self._process.stderr as stream:
            while chunk := stream.read1():
                self._stderr = (self._stderr + chunk)[-_STDERR_BYTES:]
                with contextlib.suppress(OSError, ValueError):  # ours may be closed
                    print(chunk.decode(errors="replace"), end="", file=sys.stderr, flush=True)


def _tune_pipes(process: Any, lifeline: int) -> None:
    """Elsewhere, a child ends when it reads the end of its stdin, so not while it hangs."""
    if sys.platform == "linux":
        import fcntl

        # When our end of the lifeline closes, however we die, the kernel kills the child's group.
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -process.pid)
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
        with contextlib.suppress(OSError):  # images then cross in one write
            fcntl.fcntl(process.stdout, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)

"""Starting real `hylo-gym serve` processes, and watching them."""

import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil

from hylo_core.formats import codec
from hylo_core.protocol import json_form
from tests.hylo_core.server.plain_client import Pipes, WebSocket

POINT = "hylo/PointReach-v0"
UNRULY = f"{Path(__file__).with_name('unruly.py')}:Unruly"
COMMAND = sys.executable, "-m", "hylo_gym", "serve"
TRANSPORTS = "stdio", "websocket"


@contextlib.contextmanager
def serving(folder, *arguments, **variables):
    """Yield the process, whose stderr goes to a file of that name in `folder`."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        (folder / "stderr").open("wb") as stderr,
        psutil.Popen(
            [*COMMAND, *arguments], cwd=folder, env=os.environ | variables, stderr=stderr, **pipes
        ) as process,
    ):
        try:
            process.folder = folder
            if "--port" in arguments:
                process.url = process.stdout.readline().decode().split()[-1]
            yield process
        finally:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()


@contextlib.contextmanager
def connected(folder, environment, transport):
    """Yield a client of a new server, which is its `process`."""
    if transport == "stdio":
        with serving(folder, environment) as process:
            yield Pipes(process)
    else:
        with serving(folder, environment, "--port", "0") as process, WebSocket(process.url) as link:
            link.process = process
            yield link


def ask_text(client, method, **arguments):
    """Return the result, or raise `RefusedError`."""
    reply = client.ask(method, **json_form.to_json(arguments))
    if not reply["ok"]:
        raise RefusedError(reply["error"])
    return json_form.from_json(reply["result"])


def ask_binary(client, method, **arguments):
    reply = codec.unpack(client.exchange(codec.pack({"method": method, **arguments})))
    if "error" in reply:
        raise RefusedError(f"{reply['type']}: {reply['error']}")
    return reply


class RefusedError(Exception):
    pass


def task_on(client, seed=7, **changes):
    return {"spec": client.call("tasks")[0] | changes, "seed": seed}


def wait_until(condition, seconds=10):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def have_ended(processes):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                return False
    return True


@contextlib.contextmanager
def growing_at_most(process, megabytes):
    """Check the peak memory of a server and each of its children, where Linux tells it."""

    def peak(each):
        return int(Path(f"/proc/{each.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1e3

    family = [process, *process.children()] if sys.platform == "linux" else []
    before = list(map(peak, family))
    yield
    assert all(peak(each) - was < megabytes for each, was in zip(family, before, strict=True))

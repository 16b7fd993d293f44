"""Serve an environment to Hylo clients, on standard input and output or on a WebSocket."""

import argparse
import contextlib
import copy
import os
import signal
import ssl
import subprocess
import sys
import threading
from pathlib import Path
from typing import IO

from hylo_core import ConfigError
from hylo_core.remote.placement import read_token
from hylo_core.server import stdio_server
from hylo_core.server.launch import Launch, launch_of
from hylo_core.server.websocket_server import WebSocketServer
from hylo_core.server.wire import MAX_CONNECTIONS, PORT
from hylo_gym.cli.arguments import add_environment, add_keywords, positive_integer
from hylo_gym.registry.entries import configure


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_environment(parser)
    add_keywords(parser)
    parser.add_argument(
        "--port", type=_port, nargs="?", const=PORT, help=f"use a WebSocket; {PORT} if left empty"
    )
    parser.add_argument("--host", help="default: 127.0.0.1. Any but loopback needs a token")
    parser.add_argument("--token-env", metavar="VARIABLE", help="holds the token that clients need")
    parser.add_argument("--tls-cert", type=Path, metavar="PEM", help="serve wss:// with this chain")
    parser.add_argument("--tls-key", type=Path, metavar="PEM", help="if it is in another file")
    parser.add_argument(
        "--max-connections", type=positive_integer, metavar="N", help=f"default: {MAX_CONNECTIONS}"
    )


def _port(text: str) -> int:
    if not text.isdigit() or int(text) >= 2**16:
        raise argparse.ArgumentTypeError(f"a port is from 0 (any free one) to 65535, not {text}")
    return int(text)


def run(options: argparse.Namespace) -> int:
    stdin, stdout = stdio_server.claim_streams()  # an environment may print as it is imported
    network = options.host, options.token_env, options.tls_cert, options.tls_key
    if options.port is None and not any((*network, options.max_connections)):
        return _serve_stdio(_launch(options, check=False), stdin, stdout)
    stdin.close()
    launch = _launch(options, check=True)
    server = WebSocketServer(
        launch,
        options.host or "127.0.0.1",
        PORT if options.port is None else options.port,
        token=read_token(options.token_env) if options.token_env else None,
        tls=_tls(options.tls_cert, options.tls_key),
        max_connections=options.max_connections or MAX_CONNECTIONS,
    )
    # As a container is stopped. On a thread, since `close` waits for `serve_forever` to return.
    signal.signal(signal.SIGTERM, lambda *_: threading.Thread(target=server.close).start())
    with contextlib.closing(server), stdout:
        stdout.write(os.fsencode(f"Serving {options.environment} at {server.url}\n"))
        stdout.flush()
        server.serve_forever()
    return 0


def _serve_stdio(launch: Launch, requests: IO[bytes], replies: IO[bytes]) -> int:
    """Become the server, so that whatever ends this process leaves none behind."""
    if sys.platform != "win32":  # whose exec starts another process, and doesn't wait for it
        os.dup2(requests.fileno(), 0)
        os.dup2(replies.fileno(), 1)
        os.execve(launch.command[0], launch.command, launch.environ())
    return subprocess.call(launch.command, stdin=requests, stdout=replies, env=launch.environ())


def _launch(options: argparse.Namespace, check: bool) -> Launch:
    config = configure(options.environment, options.keywords)
    config.refuse_gymnasium_keywords("A server")
    config.refuse("A server's clients choose the horizon", "max_episode_steps")
    place = config.placement
    if place.names_a_server or place.workers or place.engine == "ray":
        raise ConfigError("A server takes no url, command, workers or engine: its clients do.")
    if check:  # so that a mistake shows now, and not at the first connection
        copy.replace(config, placement=place.model_copy(update={"workers": 1})).open(1).close()
    keywords = config.factory_keywords() | {"terminate_on_success": config.terminate_on_success}
    variables = place.runtime_variables
    return launch_of(config.entry.factory, keywords, place.interpreter, variables, is_private=False)


def _tls(certificate: Path | None, key: Path | None) -> ssl.SSLContext | None:
    if not (certificate or key):
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(certificate or "", key)
    except OSError as error:
        raise ConfigError(f"--tls-cert and --tls-key can't be loaded: {error}") from error
    return context

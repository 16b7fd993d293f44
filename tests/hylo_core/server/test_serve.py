"""The server as a process: who may connect, and what is left when it ends."""

import json
import shutil
import signal
import socket
import ssl
import subprocess

import pytest

from hylo_core import ConfigError
from hylo_core.formats import codec
from hylo_core.server import wire
from hylo_core.server.launch import launch_of
from hylo_core.server.websocket_server import WebSocketServer
from tests.hylo_core.server.plain_client import BINARY, WebSocket
from tests.hylo_core.server.servers import (
    POINT,
    TRANSPORTS,
    UNRULY,
    connected,
    have_ended,
    serving,
    task_on,
    wait_until,
)


def send_reset(client, **params):
    task = task_on(client, params=params)
    client.send(json.dumps({"method": "reset", "args": {"task": task}}))


def hang(client, server):
    (server.folder / "hanging").unlink(missing_ok=True)
    send_reset(client, hang=True)
    wait_until((server.folder / "hanging").exists)


@pytest.fixture
def server(client_of):
    return client_of(UNRULY, "websocket").process


def connect(server):
    """Return a new connection, and the child that serves it."""
    others = set(server.children())
    return WebSocket(server.url), set(server.children()) - others


def test_it_listens_on_loopback_alone(server):
    listening = [each for each in server.net_connections() if each.status == "LISTEN"]
    assert [f"ws://127.0.0.1:{each.laddr.port}" for each in listening] == [server.url]
    assert listening[0].laddr.ip == "127.0.0.1"


@pytest.mark.parametrize("host", ["0.0.0.0", "0", "::"])
def test_another_address_needs_a_token(host, monkeypatch):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it would bind"))
    with pytest.raises(ConfigError, match="--token-env"):
        WebSocketServer(launch_of(UNRULY, {}), host, 0)


def test_a_server_that_never_served_closes_twice():
    server = WebSocketServer(launch_of(UNRULY, {}), port=0)
    server.close()
    server.close()


def test_an_empty_token_is_a_mistake_of_one_line(tmp_path):
    with serving(tmp_path, POINT, "--port=0", "--token-env", "SECRET", SECRET=" ") as process:
        assert process.wait(30) == 1
    [line] = (tmp_path / "stderr").read_text().splitlines()
    assert "SECRET must hold a token" in line


@pytest.mark.parametrize("origin", ["https://page.example", "null", "http://127.0.0.1"])
def test_a_web_page_is_refused(server, origin):
    with WebSocket(server.url, [f"Origin: {origin}"]) as client:
        assert client.status == 403


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs the openssl command")
def test_a_server_with_tls_a_token_and_room_for_one(tmp_path):
    certify = """openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1
        -keyout key.pem -out cert.pem -subj /CN=test -addext subjectAltName=IP:127.0.0.1"""
    subprocess.run(certify.split(), check=True, capture_output=True)
    options = (
        "--port 0 --token-env SECRET --tls-cert cert.pem --tls-key key.pem --max-connections 1"
    )
    tls, token = ssl.create_default_context(cafile="cert.pem"), ["Authorization: Bearer ab?"]
    with serving(tmp_path, POINT, *options.split(), SECRET="ab?") as server:
        assert server.url.startswith("wss://127.0.0.1:")
        for given in (None, "Bearer", "Bearer ab", "Bearer ab?c", "Bearer abé", "ab?"):
            with WebSocket(server.url, [f"Authorization: {given}"] if given else [], tls) as client:
                assert client.status == 401
        assert not server.children()
        with WebSocket(server.url, token, tls) as first, WebSocket(server.url, token, tls) as late:
            assert late.ending == (1013, "This server is at its limit of 1 connections.")
            assert len(server.children()) == 1
            with WebSocket(f"{server.url}/healthz", tls=tls) as probe:
                assert probe.status == 200
            assert first.call("close") is None
        with WebSocket(server.url, token, tls) as client:
            assert client.call("spec")


@pytest.mark.parametrize("message", ['{"method": "close"}', codec.pack({"method": "close"})])
def test_close_ends_the_connection_and_its_child(server, message):
    client, children = connect(server)
    with client:
        assert client.exchange(message) in (
            '{"id": null, "ok": true, "result": null}',
            b"\2\0\0\0{}",
        )
        assert client.receive() is None
        assert client.ending[0] == 1000
        assert have_ended(children)


def test_a_message_that_is_too_large_is_refused_before_it_is_sent(server):
    with WebSocket(server.url) as client:
        client.announce(BINARY, wire.MAX_MESSAGE_BYTES + 1)
        assert client.receive() is None
        assert client.ending[0] == 1009


def test_a_crash_ends_one_connection_and_says_how(server, client_of):
    with WebSocket(server.url) as client:
        send_reset(client, crash=True)
        assert client.receive() is None
        assert client.ending == (1011, "its process ended with exit code 3")
    assert client_of(UNRULY, "websocket").call("spec")


def test_a_client_that_leaves_frees_a_child_that_hangs(server):
    client, children = connect(server)
    with client:
        hang(client, server)
        assert not have_ended(children)
    wait_until(lambda: have_ended(children))


@pytest.mark.parametrize("transport", TRANSPORTS)
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=lambda number: number.name)
def test_a_signal_leaves_no_process_behind(tmp_path, transport, number):
    with connected(tmp_path, UNRULY, transport) as client:
        server = client.process
        hang(client, server)
        children = server.children(recursive=True)
        server.send_signal(number)
        code = server.wait(5)
        wait_until(lambda: have_ended(children), 2)
    terminated = 0 if transport == "websocket" else -signal.SIGTERM
    assert code == (130 if number == signal.SIGINT else terminated)
    assert "Traceback" not in (tmp_path / "stderr").read_text()


def test_a_client_that_has_stopped_reading_does_not_keep_the_server_running(tmp_path):
    with connected(tmp_path, UNRULY, "websocket") as client:
        send_reset(client, ballast=2**24)
        client.stream.read(1)
        client.process.terminate()
        assert client.process.wait(8) == 0

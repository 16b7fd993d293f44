"""A client for both transports that uses the standard library alone, and none of our code."""

import base64
import json
import socket
import struct
from urllib.parse import urlsplit

TEXT, BINARY, CLOSE, PING, PONG = 1, 2, 8, 9, 10


def array(values):
    data = base64.b64encode(struct.pack(f"<{len(values)}d", *values)).decode()
    return {"__nd__": True, "dtype": "<f8", "shape": [len(values)], "b64": data}


def values(node):
    assert node["dtype"] == "<f8"
    return struct.unpack(f"<{node['shape'][0]}d", base64.b64decode(node["b64"]))


class Client:
    """`receive` returns text or bytes, or None once the server has ended the connection."""

    number = 0

    def exchange(self, message):
        self.send(message)
        return self.receive()

    def ask(self, method, **arguments):
        self.number += 1
        request = {"id": self.number, "method": method, "args": arguments}
        reply = json.loads(self.exchange(json.dumps(request)))
        assert reply["id"] == self.number
        return reply

    def call(self, method, **arguments):
        reply = self.ask(method, **arguments)
        assert reply.keys() == {"id", "ok", "result"}, reply["traceback"]
        return reply["result"]


class Pipes(Client):
    def __init__(self, process):
        self.process = process
        self.hello = self.receive()

    def send(self, message):
        if isinstance(message, str):
            self.write(message.encode() + b"\n")
        else:
            self.write(b"\0" + struct.pack("<I", len(message)) + message)

    def write(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def receive(self):
        stream = self.process.stdout
        first = stream.read(1)
        if first == b"\0":
            return stream.read(*struct.unpack("<I", stream.read(4)))
        return (first + stream.readline()).decode() or None


class WebSocket(Client):
    def __init__(self, url, headers=(), tls=None):
        address = urlsplit(url)
        self.socket = socket.create_connection((address.hostname, address.port), timeout=30)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_hostname=address.hostname)
        self.stream, self.ending = self.socket.makefile("rb"), None
        lines = [f"GET {address.path or '/'} HTTP/1.1", f"Host: {address.netloc}", *headers]
        lines += ["Upgrade: websocket", "Connection: Upgrade", "Sec-WebSocket-Version: 13"]
        lines += ["Sec-WebSocket-Key: " + base64.b64encode(bytes(16)).decode(), "", ""]
        self.socket.sendall("\r\n".join(lines).encode())
        self.status = int(self.stream.readline().split()[1])
        while self.stream.readline().strip():
            pass
        self.hello = self.receive() if self.status == 101 else None

    def send(self, message, kind=BINARY):
        kind, data = (TEXT, message.encode()) if isinstance(message, str) else (kind, message)
        self.announce(kind, len(data))
        self.socket.sendall(data)

    def announce(self, kind, size):
        if size < 126:
            length = bytes([128 | size])
        else:
            length = (
                struct.pack(">BH", 254, size) if size < 2**16 else struct.pack(">BQ", 255, size)
            )
        self.socket.sendall(bytes([128 | kind]) + length + bytes(4))  # a mask that changes nothing

    def receive(self):
        first, size = self.stream.read(2)
        if size >= 126:
            size = int.from_bytes(self.stream.read(2 if size == 126 else 8), "big")
        kind, data = first & 15, self.stream.read(size)
        if kind == PING:
            self.send(data, PONG)
            return self.receive()
        if kind == CLOSE:
            self.ending = int.from_bytes(data[:2], "big"), data[2:].decode()
            return None
        return data.decode() if kind == TEXT else data

    def close(self):
        self.stream.close()
        self.socket.close()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

import contextlib

import pytest

from tests.hylo_core.server.servers import POINT, TRANSPORTS, UNRULY, connected


@pytest.fixture(scope="module")
def client_of(tmp_path_factory):
    """Servers are slow to start, so a file's tests share them. Each test gets a new environment.

    No longer than that: an idle client misses its pings, and other tests count our children.
    """
    clients = {}
    with contextlib.ExitStack() as stack:

        def find(*key):
            if key not in clients:
                clients[key] = stack.enter_context(connected(tmp_path_factory.mktemp("s"), *key))
            clients[key].call("open")
            return clients[key]

        yield find


@pytest.fixture(params=TRANSPORTS)
def point(request, client_of):
    return client_of(POINT, request.param)


@pytest.fixture(params=TRANSPORTS)
def unruly(request, client_of):
    return client_of(UNRULY, request.param)

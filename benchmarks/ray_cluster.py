"""A Ray cluster on this machine that talks to no other, for the benchmarks and the tests."""

import contextlib
import os
import secrets
import tempfile
from collections.abc import Iterator
from typing import Any
from unittest import mock

_VARIABLES = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_AUTO_CONNECT": "0",  # a stray call must not start a cluster of its own
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too: use loopback, and seek no route out
}


@contextlib.contextmanager
def local_cluster(**head: Any) -> Iterator[Any]:
    """Start a head node, and join it. Yield the `ray.cluster_utils.Cluster`."""
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        private = {"RAY_TMPDIR": folder, "RAY_AUTH_TOKEN": secrets.token_hex()}
        stack.enter_context(mock.patch.dict(os.environ, _VARIABLES | private))
        import ray
        from ray.cluster_utils import Cluster

        for name, replacement in {
            # This process asks the clouds' metadata addresses where it is, even with the
            # dashboard and usage reporting off.
            "ray._private.node.Node.start_api_server": lambda *_, **__: None,
            # With no accelerator to look for, nothing asks them about TPUs.
            "ray._private.accelerators.get_all_accelerator_resource_names": set,
            "ray._private.ray_constants.ENABLE_RAY_CLUSTER": False,  # if Ray was imported earlier
        }.items():
            stack.enter_context(mock.patch(name, replacement))  # raises if Ray renames it
        cluster = Cluster()
        stack.callback(cluster.shutdown)
        add_node(cluster, no_monitor=True, **head)
        stack.callback(ray.shutdown)
        ray.init(cluster.address, logging_level="error")
        yield cluster


def add_node(cluster: Any, **settings: Any) -> Any:
    return cluster.add_node(node_ip_address="127.0.0.1", include_dashboard=False, **settings)

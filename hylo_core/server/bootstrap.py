"""The script that a child server starts from, under an interpreter that may not have hylo-gym.

Its one argument is the JSON that `hylo_core.server.launch` writes.
"""

from __future__ import annotations

import contextlib
import importlib.util
import json
import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class Lender:
    """Finds the modules that the client lends, and nothing else that is installed beside them."""

    def __init__(self, files: dict[str, str]) -> None:
        self._files = files

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        file = self._files.get(name)
        return importlib.util.spec_from_file_location(name, file) if file else None


def lend(files: dict[str, str]) -> None:
    sys.meta_path.insert(0, Lender(files))
    # A task file imports `hylo_gym.envs` and may register itself. The rest needs Gymnasium.
    package = sys.modules["hylo_gym"] = ModuleType("hylo_gym")
    vars(package).update(__path__=[], register=lambda *arguments, **keywords: None)


def main(launch: dict[str, Any]) -> None:
    del sys.path[0]  # this folder, whose modules would shadow others
    sys.path[:0] = launch["path_before"]
    sys.path += launch["path_after"]
    if launch["lent"]:
        lend(launch["lent"])
    from hylo_core.batch.factories import load
    from hylo_core.server import dispatcher, stdio_server
    from hylo_core.server.wire import LOADING

    streams = stdio_server.claim_streams()
    # Now, so that a pool's servers import their simulator at the same time.
    os.environ[LOADING] = "1"
    with contextlib.suppress(Exception):  # the first request raises it again, and reports it
        load(launch["factory"])
        del os.environ[LOADING]
    served = dispatcher.Dispatcher(
        launch["factory"], launch["keywords"], is_private=launch["is_private"]
    )
    stdio_server.serve(served, *streams)


if __name__ == "__main__":
    main(json.loads(sys.argv.pop()))

"""Calls the scripts in `direct/`, which drive a simulator the usual way, in its runtime."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

import numpy as np

from hylo_core.protocol import json_form
from hylo_core.server import runtimes

_SCRIPTS = Path(__file__).with_name("direct")


class Direct:
    """Arguments and results are JSON values and arrays. No hylo-gym code runs on the other side."""

    def __init__(self, name: str, script: str | None = None) -> None:
        runtime = runtimes.find(name)
        if runtime is None:
            raise LookupError(f"There is no runtime {name}. `make test-upstream` builds it.")
        self._process = subprocess.Popen(
            [runtime.python, _SCRIPTS / "serve.py", f"usual_{script or name}"],
            env=os.environ | runtime.variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def __call__(self, function: str, **arguments: Any) -> Any:
        assert self._process.stdin
        assert self._process.stdout
        request = json.dumps([function, arguments], default=np.ndarray.tolist)
        print(request, file=self._process.stdin, flush=True)
        return json_form.from_json(json.loads(self._process.stdout.readline()))

    def close(self) -> None:
        self._process.communicate()

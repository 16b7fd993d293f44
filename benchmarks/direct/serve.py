"""Answers each line of `[function, arguments]` with that function of the module in argv."""

import base64
import importlib
import json
import os
import sys

import numpy as np


def encode(value):
    array = np.asarray(value)
    data = base64.b64encode(array.tobytes()).decode()
    return {"__nd__": True, "dtype": array.dtype.str, "shape": array.shape, "b64": data}


replies = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)  # the simulators print
module = importlib.import_module(sys.argv[1])
for line in sys.stdin:
    function, arguments = json.loads(line)
    reply = json.dumps(getattr(module, function)(**arguments), default=encode)
    print(reply, file=replies, flush=True)

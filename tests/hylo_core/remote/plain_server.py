"""A server that knows only v0.1, as Hylo's own do. It neither clips nor enforces a horizon."""

import array
import base64
import json
import math
import sys

SPEC = {
    "name": "plain.line",
    "version": "1",
    "observation": {"state": {"x": [1]}},
    "action": {"shape": [1], "low": [-1], "high": [math.inf]},
    "control_hz": 10,
    "capabilities": {"snapshot": True, "render": True, "privileged_state": True},
    "workspace": {},
}
FIELDS = {"task": {"spec", "seed", "episode_index", "split"}, "action": {"data", "meta"}}


def encode(x):
    data = base64.b64encode(array.array("d", [x])).decode()
    return {"__nd__": True, "dtype": "<f8", "shape": [1], "b64": data}


class Line:
    def spec(self):
        return SPEC

    def reset(self, task):
        self.x = task["seed"] % 10
        return {"state": {"x": encode(self.x)}, "instruction": task["spec"]["instruction"]}

    def step(self, action):
        self.x += array.array("d", base64.b64decode(action["data"]["b64"]))[0]
        if self.x > 100:
            raise ValueError("off the end")
        seen = {"state": {"x": encode(self.x)}}
        return {"observation": seen, "reward": None, "terminated": False, "truncated": False}

    def privileged_state(self):
        return {"twice": encode(2 * self.x)}

    def close(self):
        return None


def answer(env, line):
    request = json.loads(line)
    try:
        assert request.keys() == {"id", "method", "args"}
        assert all(value.keys() == FIELDS[name] for name, value in request["args"].items())
        reply = {"ok": True, "result": getattr(env, request["method"])(**request["args"])}
    except Exception as error:
        reply = {"ok": False, "error": repr(error), "traceback": "…"}
    return json.dumps({"id": request["id"], **reply})


if __name__ == "__main__":
    print(json.dumps({"hello": sys.argv[1]}), flush=True)
    env = Line()
    for line in sys.stdin:
        print(answer(env, line), flush=True)

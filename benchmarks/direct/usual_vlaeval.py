"""vla-eval with its own model server, on loopback."""

import contextlib
import sys
import threading

import numpy as np
from vla_eval import api, specs
from vla_eval.model_servers.predict import PredictModelServer


class Homing(PredictModelServer):
    def predict(self, observation, context):
        return {"actions": np.r_[np.clip(-observation["states"], -1, 1), 0, 0, 0, 1]}


def evaluate(path, benchmark, **entry):
    sys.path.append(path)
    with api.serve_background(Homing(), host="127.0.0.1") as server:
        config = {"benchmarks": [{"benchmark": benchmark, **entry}]}
        return api.run(config, server_url=server.url, no_save=True)


servers = contextlib.ExitStack()


class Counting(PredictModelServer):
    """For tests.toys.Counter. vla-eval hands out its chunks one action at a time."""

    def predict(self, observation, context):
        assert observation["task_description"] == "Count to 3."
        return {"actions": np.full((2, 1), 1.0 if observation["state"][0] < 1 else 0.5)}


def serve_vlaeval():
    server = api.serve_background(Counting(chunk_size=2), host="127.0.0.1")
    return servers.enter_context(server).url


class Picking(PredictModelServer):
    """For PickCube. It plans chunks of 5, and fails if a frame is blank or under a wrong name."""

    def __init__(self, gripper, position):
        super().__init__(chunk_size=5)
        self.gripper, self.position = getattr(specs, gripper), getattr(specs, position)

    def get_action_spec(self):
        return {"position": self.position, "gripper": self.gripper}

    def get_observation_spec(self):
        return {"image": specs.IMAGE_RGB, "wrist_image": specs.IMAGE_RGB, "state": specs.RAW}

    def predict(self, observation, context):
        assert list(observation["images"]) == ["front", "wrist_image"]
        assert all(image.std() > 0 for image in observation["images"].values())
        state = {
            key: observation["state"][first:last] for key, (first, last) in self.layout.items()
        }
        is_there = np.abs(state["eef_to_object"]).max() < 0.015
        is_held = is_there and state["gripper"][0] < 0.6
        way = state["object_to_target"] if is_held else state["eef_to_object"]
        if not is_there and np.abs(way[:2]).max() > 0.015:
            way = way + np.array([0, 0, 0.06])
        closes = self.gripper.format == "binary_close_positive"
        action = [*np.clip(10 * way, -1, 1), 1 if is_there == closes else -1]
        return {"actions": np.tile(action, (5, 1))}


def serve_picking(layout, gripper="GRIPPER_CLOSE_POS", position="POSITION_DELTA"):
    model = Picking(gripper, position)
    model.layout = layout
    return servers.enter_context(api.serve_background(model, host="127.0.0.1")).url


class Looking(PredictModelServer):
    """For LIBERO. It reads both cameras, and costs next to nothing."""

    def predict(self, observation, context):
        brightness = [image.mean() / 255 for image in observation["images"].values()]
        return {"actions": np.tile([*brightness, 0, 0, 0, 0, -1], (self.chunk_size, 1)) / 10}


def serve_looking(chunk_size):
    server = api.serve_background(Looking(chunk_size=chunk_size), host="127.0.0.1")
    return servers.enter_context(server).url


def evaluate_libero(url, episodes, steps):
    """Its own LIBERO benchmark, on the first task. Return the steps of each episode."""
    entry = {
        "benchmark": "vla_eval.benchmarks.libero.benchmark:LIBEROBenchmark",
        "params": {"send_wrist_image": True, "send_state": True, "max_steps": steps},
        "max_tasks": 1,
        "episodes_per_task": episodes,
    }
    (result,) = api.run({"benchmarks": [entry]}, server_url=url, no_save=True)
    return [episode["steps"] for episode in result["tasks"][0]["episodes"]]


def serve_openpi(path):
    """The same model behind openpi's own codec. Its server is in no package."""
    sys.path.append(path)
    from openpi_client import msgpack_numpy
    from websockets.sync.server import serve

    def answer(connection):
        connection.send(msgpack_numpy.packb({}))
        for frame in connection:
            request = msgpack_numpy.unpackb(frame)
            if request["prompt"] != "Count to 3.":
                return connection.send("Traceback: unknown prompt")
            push = 1.0 if request["observation/state"][0] < 1 else 0.5
            connection.send(msgpack_numpy.packb({"actions": np.full((5, 1), push)}))
        return None

    server = serve(answer, "127.0.0.1", 0)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"ws://127.0.0.1:{server.socket.getsockname()[1]}"

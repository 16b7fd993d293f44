"""vla-eval with its own model server, on loopback."""

import sys

import numpy as np
from vla_eval import api
from vla_eval.model_servers.predict import PredictModelServer


class Homing(PredictModelServer):
    def predict(self, observation, context):
        return {"actions": np.r_[np.clip(-observation["states"], -1, 1), 0, 0, 0, 1]}


def evaluate(path, benchmark, **entry):
    sys.path.append(path)
    with api.serve_background(Homing(), host="127.0.0.1") as server:
        config = {"benchmarks": [{"benchmark": benchmark, **entry}]}
        return api.run(config, server_url=server.url, no_save=True)

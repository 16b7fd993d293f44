"""A small vla-eval benchmark. Episode k starts k + 1 m from home, and a step covers 0.5 m."""

import os
import signal

import numpy as np
from vla_eval import specs
from vla_eval.benchmarks.base import StepBenchmark, StepResult


class Homing(StepBenchmark):
    """`trouble` maps an episode's number to "start", "step", "kill" or "give up"."""

    def __init__(self, side=8, pace=0.5, trouble=None):
        super().__init__()
        self.pace, self.trouble = pace, trouble or {}
        self.frames = np.random.default_rng(0).integers(
            256, size=(2, side, side, 3), dtype=np.uint8
        )

    def get_tasks(self):
        return [{"name": "go home"}]

    def get_metadata(self):
        return {"max_steps": 30}

    def get_action_spec(self):
        names = ("POSITION_DELTA", "ROTATION_AA", "GRIPPER_CLOSE_POS")
        return {getattr(specs, name).name: getattr(specs, name) for name in names}

    def reset(self, task):
        self.plan = self.trouble.get(str(task["episode_idx"]))
        if self.plan == "start":
            raise RuntimeError("This episode can't start.")
        self.position = np.array([task["episode_idx"] + 1.0, 0, 0])

    def step(self, action):
        if self.plan == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.plan == "step":
            raise RuntimeError("This episode can't go on.")
        self.position = self.position + self.pace * action["actions"][:3]
        is_home = bool(np.linalg.norm(self.position) < 0.1)
        return StepResult(None, 0.0, is_home or self.plan == "give up", {"success": is_home})

    def make_obs(self, raw_obs, task):
        images = dict(zip(("front", "wrist"), self.frames))
        return {"images": images, "states": self.position, "task_description": task["name"]}

    def get_step_result(self, step_result):
        return step_result.info

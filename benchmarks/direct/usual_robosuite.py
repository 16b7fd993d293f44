"""robosuite, as its documentation drives it."""

import numpy as np
import robosuite

env = None


def make(task, robot="Panda", seed=0, side=0):
    """A `side` of 0 means no cameras."""
    global env
    if env:
        env.close()
    env = robosuite.make(
        task,
        robots=robot,
        controller_configs=robosuite.load_composite_controller_config(robot=robot),
        has_offscreen_renderer=bool(side),
        use_camera_obs=bool(side),
        camera_heights=side,
        camera_widths=side,
        ignore_done=True,
        seed=seed,
    )


def start():
    return {**env.reset(), "base": env.sim.data.get_body_xpos("robot0_base")}


def play(actions, every=1):
    """Return `[observation, reward, success]` of every so many steps. Actions are in its order."""
    steps = [(*env.step(np.array(action))[:2], bool(env._check_success())) for action in actions]
    return steps[every - 1 :: every]

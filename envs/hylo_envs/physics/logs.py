"""MuJoCo's warnings. Those of our own steps become a `sim_error`, so they aren't printed too."""

import sys

import mujoco

are_counted = False  # set while our physics steps


def take_over() -> None:
    config = mujoco.MjLogConfig.get()
    if config.logfile != "MUJOCO_LOG.TXT":  # the user has chosen where they go
        return
    config.logto_file = False  # or that file would appear in the working directory
    config.set()
    if mujoco.get_mju_user_warning() is None:
        mujoco.set_mju_user_warning(_warn)


def _warn(message: str) -> None:
    if not are_counted:
        print(f"WARNING: {message}", file=sys.stderr)

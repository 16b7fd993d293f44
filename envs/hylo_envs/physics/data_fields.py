"""The fields of `MjData` that a task may read, and how much of `mj_forward` each needs."""

import mujoco
import numpy as np
from mujoco.batch import DATA_FIELDS

from hylo_core import ConfigError
from hylo_core.protocol.errors import unknown

# Poses and sensors otherwise lag the joint angles by one physics step.
UP_TO_DATE = int(mujoco.mjtStage.mjSTAGE_VEL)
WITH_FORCES = int(mujoco.mjtStage.mjSTAGE_ACC)  # costs a solve, so only for a task that reads one

# The state, which a task may write too. The solver's warm start is left out.
OF_THE_STATE = """
    time qpos qvel act history ctrl qfrc_applied xfrc_applied eq_active mocap_pos mocap_quat
    userdata plugin_state plastic
""".split()  # noqa: SIM905
OF_THE_MOTION = """
    xpos xquat xmat xipos xiquat ximat xanchor xaxis geom_xpos geom_xquat geom_xmat site_xpos
    site_xquat site_xmat cam_xpos cam_xmat light_xpos light_xdir subtree_com subtree_linvel
    subtree_angmom cdof cdof_dot cinert crb cvel M energy ncon ne nf nl nefc actuator_length
    actuator_velocity ten_length ten_velocity ten_J flexvert_xpos flexedge_length flexedge_velocity
    qfrc_bias qfrc_passive qfrc_spring qfrc_damper qfrc_gravcomp qfrc_fluid tree_asleep tree_awake
    body_awake
""".split()  # noqa: SIM905
OF_THE_FORCES = """
    qacc qacc_smooth act_dot actuator_force qfrc_actuator qfrc_smooth qfrc_constraint cacc cfrc_int
    cfrc_ext
""".split()  # noqa: SIM905
READABLE = (*OF_THE_STATE, *OF_THE_MOTION, *OF_THE_FORCES, "sensordata")
# MuJoCo works these out only for a model that has such a sensor. Otherwise they hold leftovers.
_NEEDS_SENSOR = {
    **dict.fromkeys(("cacc", "cfrc_int", "cfrc_ext"), ("force", "torque", "accelerometer")),
    **dict.fromkeys(("subtree_linvel", "subtree_angmom"), ("subtreelinvel", "subtreeangmom")),
}


def stage_for(model: mujoco.MjModel, field: str) -> int:
    """Return the stage after which `field` is right, or refuse it."""
    if field not in READABLE:
        if field in DATA_FIELDS:
            raise ConfigError(f"{field} is MuJoCo's working memory, which a batch doesn't keep.")
        raise ConfigError(unknown("field of MjData", field, READABLE))
    kinds = _NEEDS_SENSOR.get(field, ())
    codes = [int(getattr(mujoco.mjtSensor, f"mjSENS_{kind.upper()}")) for kind in kinds]
    if codes and not np.isin(model.sensor_type, codes).any():
        raise ConfigError(f"MuJoCo fills in {field} only if the model has a <{kinds[0]}> sensor.")
    if field == "energy" and not model.opt.enableflags & mujoco.mjtEnableBit.mjENBL_ENERGY:
        raise ConfigError('MuJoCo fills in energy only if the model has <flag energy="enable"/>.')
    if field == "sensordata":
        return int(model.sensor_needstage.max(initial=UP_TO_DATE))
    return WITH_FORCES if field in OF_THE_FORCES else UP_TO_DATE

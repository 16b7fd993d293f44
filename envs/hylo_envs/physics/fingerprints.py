"""Digests of a compiled model, by which a snapshot knows the physics that it was taken in.

The fields are listed, and not found by looking, so that a field which a later MuJoCo adds
doesn't change the digest of every stored snapshot. A test fails until such a field is sorted.
"""

import hashlib
from collections.abc import Iterable
from typing import Any

import mujoco
import numpy as np


def _fields(**by_prefix: str) -> list[str]:
    return [f"{prefix}_{name}" for prefix, names in by_prefix.items() for name in names.split()]


# All that a model's author can set, and that a simulation reads. The rest follows from these.
PHYSICAL = ["qpos0", "qpos_spring", "plugin", "plugin_attr", "exclude_signature"]
PHYSICAL += _fields(
    actuator="""actearly actlimited actnum actrange armature biasprm biastype cranklength
        ctrllimited ctrlnum ctrlrange ctrlspec damping dampingpoly delay dynprm dyntype
        forcelimited forcerange gainprm gaintype gear group history lengthrange plugin trnid
        trntype user""",
    body="gravcomp inertia ipos iquat jntnum mass mocapid parentid plugin pos quat user",
    dof="armature damping dampingpoly frictionloss solimp solref",
    eq="active0 data obj1id obj2id objtype solimp solref type",
    flex="""activelayers adhesion adhesionside bending conaffinity condim contype damping dim
        edgedamping edgeequality edgestiffness elem friction gap interp ipc margin node nodebodyid
        plasticmode priority radius selfcollide solimp solref stiffness vert vertbodyid yield""",
    hfield="data ncol nrow size",
    jnt="""actfrclimited actfrcrange actgravcomp axis limited margin pos range solimp solref
        springyield stiffness stiffnesspoly type user""",
    numeric="data size",
    pair="adhesion dim friction gap geom1 geom2 margin solimp solref solreffriction",
    sensor="cutoff datatype delay dim history interval intprm noise objid objtype plugin refid "
    "reftype type user",
    tendon="""actfrclimited actfrcrange armature damping dampingpoly frictionloss lengthspring
        limited margin num range solimp_fri solimp_lim solref_fri solref_lim springyield stiffness
        stiffnesspoly tensionref type user""",
    tree="sleep_policy",
    tuple="objid objprm objtype size",
    wrap="capstan objid prm type",
)
# Of these two kinds, only some rows take part in the physics. The others are only drawn.
OF_GEOMS = _fields(
    geom="""adhesion bodyid conaffinity condim contype fluid friction gap margin plugin pos priority
        quat size solimp solref surfacevel type user"""
)
OF_SITES = _fields(site="bodyid pos quat size type user")
OPTIONS = """
    ccd_iterations ccd_tolerance cone density disableactuator disableflags enableflags fricmix
    gravity impratio integrator iterations jacobian ls_iterations ls_tolerance magnetic
    noslip_iterations noslip_tolerance o_friction o_margin o_solimp o_solref sdf_initpoints
    sdf_iterations sleep_tolerance solmix solver timestep tolerance viscosity wind
""".split()  # noqa: SIM905
_LOOKS = _fields(
    geom="group matid rgba",
    site="group rgba",
    mat="rgba texid",
    mesh="vert face",
    tex="data",
    cam="bodyid fovy pos quat",
    light="ambient diffuse dir pos",
)
# What the first part of a fingerprint covers, which is all that release 0.1 stored.
_OUTLINE = """
    qpos0 body_parentid body_pos body_quat body_mass body_inertia jnt_type jnt_axis jnt_range
    jnt_stiffness dof_damping dof_armature dof_frictionloss actuator_gear actuator_gainprm
    actuator_biasprm actuator_ctrlrange actuator_forcerange numeric_data
""".split()  # noqa: SIM905
_OUTLINE_OF_GEOMS = _fields(geom="type size pos friction solref")


def outline_digest(model: mujoco.MjModel) -> str:
    option, solid = model.opt, (model.geom_contype | model.geom_conaffinity) != 0
    fields = [getattr(model, name) for name in _OUTLINE]
    fields += [getattr(model, name)[solid] for name in _OUTLINE_OF_GEOMS]
    fields += [[option.timestep, option.integrator, option.disableflags, *option.gravity]]
    values = np.concatenate([np.ravel(field) for field in fields])
    return hashlib.sha256((values.round(6) + 0.0).astype("<f4").tobytes()).hexdigest()[:16]


def physics_digest(model: mujoco.MjModel) -> str:
    """Cover the whole model, less what only cameras see."""
    geoms = _physical_geoms(model)
    # A site that nothing refers to may still be read by the task, so all of them count.
    fields = [getattr(model, name) for name in PHYSICAL + OF_SITES]
    fields += [getattr(model, name)[geoms] for name in OF_GEOMS]
    fields += [getattr(model.opt, name) for name in OPTIONS]
    for geom in geoms[model.geom_dataid[geoms] >= 0]:
        if model.geom_type[geom] != mujoco.mjtGeom.mjGEOM_HFIELD:
            mesh = model.geom_dataid[geom]
            fields.append(model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]])
    return _digest(fields)


def digest_with_looks(model: mujoco.MjModel) -> str:
    return physics_digest(model) + _digest(getattr(model, name) for name in _LOOKS + OF_GEOMS)


def _physical_geoms(model: mujoco.MjModel) -> np.ndarray:
    counts = (model.geom_contype | model.geom_conaffinity) != 0
    counts |= model.geom_fluid[:, 0] != 0
    counts[model.pair_geom1] = counts[model.pair_geom2] = True
    wraps = [int(mujoco.mjtWrap.mjWRAP_SPHERE), int(mujoco.mjtWrap.mjWRAP_CYLINDER)]
    counts[model.wrap_objid[np.isin(model.wrap_type, wraps)]] = True
    for kinds, ids in (
        (model.sensor_objtype, model.sensor_objid),
        (model.sensor_reftype, model.sensor_refid),
    ):
        counts[ids[kinds == int(mujoco.mjtObj.mjOBJ_GEOM)]] = True
    if (model.sensor_type == int(mujoco.mjtSensor.mjSENS_RANGEFINDER)).any():
        counts[:] = True  # its ray meets whatever is drawn
    return np.flatnonzero(counts)


def _digest(fields: Iterable[Any]) -> str:
    digest = hashlib.sha256()
    for field in fields:
        values = np.ravel(field)
        if values.dtype.kind == "f":
            # Rounded, so that the compiler's last digits don't tell two platforms apart.
            values = (values.astype(float).round(9) + 0.0).astype("<f4")
        digest.update(len(values).to_bytes(8, "little") + values.tobytes())
    return digest.hexdigest()[:16]

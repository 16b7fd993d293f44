"""Measures a gripper that one value drives: how its joints move, and where its fingers meet."""

import copy
import itertools
from dataclasses import dataclass

import mujoco
import numpy as np

from hylo_core import ConfigError
from hylo_envs.robots.skeleton import HINGE, SLIDE, Skeleton, unit

_TIP = 0.01  # m of a finger's end
_LEVEL_WITH = 0.03  # m within which two fingers end
_HELD = 0.04  # m between the fingers
_AJAR = 0.1  # of the way from closed to open


@dataclass(frozen=True)
class Gripper:
    """Vectors are in the world, at the pose in which it was measured."""

    joints: np.ndarray  # those that get a servo come first, and the others follow the first
    servos: int
    closed: np.ndarray  # each joint's position
    open: np.ndarray
    fingers: tuple[int, int]  # their bodies. A fixed jaw comes second
    has_fixed_jaw: bool
    closing: np.ndarray  # the line along which the fingers close
    tips: np.ndarray  # the point at which they meet
    away: np.ndarray  # from the second finger towards the first
    width: float  # m between the open fingers
    lever: float  # m that a fingertip moves for each metre or radian of the first joint
    depth: float  # m from the fingertips to the palm


def measure_gripper(skeleton: Skeleton, joints: list[int], hand: int, out: np.ndarray) -> Gripper:
    """`joints` move the fingers on the link `hand`, which points along `out`."""
    model, names = skeleton.model, skeleton.names(joints)
    drivers = joints if len(joints) <= 2 else _drivers(skeleton, joints)
    if len(drivers) > 2:
        raise ConfigError(
            f"One value must drive a gripper, but {skeleton.names(drivers)} move independently. "
            'Couple them, or lock them by giving the model as {"mjcf": …, "gripper": []}.'
        )
    ranges = np.array([_range(skeleton, joint) for joint in drivers])
    skeleton.pose(joints, _settle(skeleton, joints, drivers, ranges.mean(axis=1)))
    links = _finger_links(skeleton, joints, hand, out)
    geoms = [skeleton.geoms_of(link) for link in links]
    heights = [skeleton.points(each) @ out for each in geoms]
    are_tips = [each > each.max() - _TIP for each in heights]

    def tips_at(positions: np.ndarray) -> list[np.ndarray]:
        skeleton.pose(joints, positions)
        return [skeleton.points(each)[mask] for each, mask in zip(geoms, are_tips, strict=True)]

    # Hinged fingers may pass through each other, so their spread has a sign.
    roots = skeleton.data.xanchor[
        [_branch(skeleton, joints, link) for link in links if link != hand]
    ]
    are_apart = len(roots) == 2 and model.jnt_type[drivers[0]] == HINGE
    across = unit(roots[0] - roots[1]) if are_apart and np.ptp(roots, axis=0).max() > 1e-3 else None

    def spread(positions: np.ndarray) -> float:
        one, other = tips_at(positions)
        if across is None:
            return float(np.linalg.norm(one.mean(axis=0) - other.mean(axis=0)))
        return float((one @ across).min() - (other @ across).max())

    ends = [_settle(skeleton, joints, drivers, np.array(end)) for end in itertools.product(*ranges)]
    shut = min(range(len(ends)), key=lambda index: spread(ends[index]))
    closed, opened = ends[shut], ends[-1 - shut]
    if spread(opened) - spread(closed) < 0.005:
        raise ConfigError(f"The joints {names} move no fingers apart, so they aren't a gripper.")
    if spread(closed) < -_TIP / 2:
        closed = min(np.linspace(closed, opened, 101), key=lambda each: abs(spread(each))).round(4)
    at_closed, ajar = tips_at(closed), tips_at(closed + _AJAR * (opened - closed))
    motion = (ajar[0] - at_closed[0]).mean(axis=0)
    first = skeleton.joints_above(links[0])[-1]
    axis = skeleton.data.xaxis[first].copy()
    closing = axis if model.jnt_type[first] == SLIDE else unit(np.cross(axis, out))
    away = closing * np.copysign(1, motion @ closing)
    one, other = tips_at(opened)
    width = float((one @ away).min() - (other @ away).max())
    # Hinged fingers swing, so what counts is how far they reach with something between them.
    holding = tips_at(closed + min(_HELD / width, 0.5) * (opened - closed))
    tips = _meeting_point(at_closed if links[1] == hand else holding, away, out, links[1] == hand)
    lead = joints.index(drivers[0])
    order = [lead, *(index for index in range(len(joints)) if index != lead)]
    slides = len(joints) <= 2 and model.jnt_type[first] == SLIDE
    lever = 1 if slides else abs(motion @ away / (_AJAR * (opened - closed)[lead]))
    palm = skeleton.points(skeleton.geoms_of(hand)) - tips
    if links[1] == hand:  # less the fixed jaw
        palm = palm[palm @ away > _TIP]
    skeleton.pose(joints, model.qpos0[model.jnt_qposadr[joints]])
    return Gripper(
        joints=np.array(joints)[order],
        servos=len(joints) if len(joints) <= 2 else 1,
        closed=closed[order],
        open=opened[order],
        fingers=(links[0], _farthest_body(skeleton, hand, out) if links[1] == hand else links[1]),
        has_fixed_jaw=links[1] == hand,
        closing=closing,
        tips=tips,
        away=away,
        width=width,
        lever=round(float(lever), 4),
        depth=float(-(palm @ out).max(initial=-0.08)),
    )


def _meeting_point(
    tips: list[np.ndarray], away: np.ndarray, out: np.ndarray, is_fixed: bool
) -> np.ndarray:
    middles = [(each.min(axis=0) + each.max(axis=0)) / 2 for each in tips]
    point = (middles[0] + middles[1]) / 2
    end = min((each @ out).max() for each in tips)
    face = (
        (tips[1] @ away).max()
        if is_fixed
        else ((tips[0] @ away).min() + (tips[1] @ away).max()) / 2
    )
    return point + out * (end - point @ out) + away * (face - point @ away)


def _finger_links(skeleton: Skeleton, joints: list[int], hand: int, out: np.ndarray) -> list[int]:
    """Return the two links that reach furthest, on different branches. One may be the hand."""
    reach = {
        link: (skeleton.points(geoms) @ out).max()
        for link in map(skeleton.link_of, joints)
        if (geoms := skeleton.geoms_of(link)).size
    }
    branch = {link: _branch(skeleton, joints, link) for link in reach}
    if reach:
        first = max(reach, key=lambda link: reach[link])
        others = [link for link in reach if branch[link] != branch[first]]
        second = max(others, key=lambda link: reach[link], default=hand)
        if second != hand and reach[second] > reach[first] - _LEVEL_WITH:
            return sorted((first, second), key=lambda link: joints.index(branch[link]))
        fixed = skeleton.points(skeleton.geoms_of(hand)) @ out
        if fixed.max(initial=-np.inf) > reach[first] - _LEVEL_WITH:
            return [first, hand]
    raise ConfigError(
        f"The gripper {skeleton.names(joints)} needs two fingers that end level with each other, "
        "each with a geom that collides."
    )


def _branch(skeleton: Skeleton, joints: list[int], link: int) -> int:
    """Return the joint by which a finger's `link` hangs from the hand."""
    return next(joint for joint in skeleton.joints_above(link) if joint in joints)


def _farthest_body(skeleton: Skeleton, link: int, out: np.ndarray) -> int:
    geom = max(skeleton.geoms_of(link), key=lambda each: (skeleton.points([each]) @ out).max())
    return int(skeleton.model.geom_bodyid[geom])


def _drivers(skeleton: Skeleton, joints: list[int]) -> list[int]:
    """Return the joints of a linkage whose positions decide those of the others."""
    model = skeleton.model
    ties = [
        (int(one), int(other))
        for kind, one, other in zip(model.eq_type, model.eq_obj1id, model.eq_obj2id, strict=True)
        if kind == mujoco.mjtEq.mjEQ_JOINT
    ]
    driven = [joint for joint in joints if skeleton.actuators_of(joint)]
    drivers = driven or list(joints)
    for follower, leader in ties:
        if follower in drivers and (leader in drivers or not driven):
            drivers.remove(follower)
    return drivers


def _range(skeleton: Skeleton, joint: int) -> np.ndarray:
    model = skeleton.model
    if model.jnt_type[joint] not in (HINGE, SLIDE) or not model.jnt_limited[joint]:
        raise ConfigError(
            f"The finger {model.joint(joint).name!r} must be a hinge or a slide joint with a range."
        )
    return model.jnt_range[joint]


def _settle(
    skeleton: Skeleton, joints: list[int], drivers: list[int], at: np.ndarray
) -> np.ndarray:
    """Return where `joints` come to rest once `drivers` have been moved to `at`."""
    if drivers == joints:
        return at
    model = copy.copy(skeleton.model)
    off = mujoco.mjtDisableBit
    model.opt.disableflags = off.mjDSBL_CONTACT | off.mjDSBL_GRAVITY | off.mjDSBL_ACTUATION
    model.opt.timestep, model.opt.integrator = 0.002, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    passive = model.jnt_dofadr[[joint for joint in joints if joint not in drivers]]
    model.dof_armature[:], model.dof_frictionloss[:] = 1e6, 0  # so the others stay where they are
    model.dof_armature[passive], model.dof_damping[passive] = 1e-4, 0.01
    data, columns = mujoco.MjData(model), model.jnt_qposadr[drivers]
    mujoco.mj_setConst(model, data)
    for step in np.linspace(model.qpos0[columns], at, 20):  # gradually, or a linkage could flip
        data.qpos[columns] = step
        mujoco.mj_step(model, data, nstep=15)
    mujoco.mj_step(model, data, nstep=300)
    data.qpos[columns] = at
    return data.qpos[model.jnt_qposadr[joints]].round(4)

"""Finds the arms in a model. A *chain* is an arm's hinges, from its base to its wrist."""

import re

import numpy as np

from hylo_core import ConfigError
from hylo_envs.robots.robot import FEWEST_JOINTS, Robot
from hylo_envs.robots.skeleton import FREE, HINGE, Skeleton, unit

_WIDEST_JAW = 3.0  # rad. A wrist turns further
_ON_AXIS = 0.003  # m


def find_chains(skeleton: Skeleton, robot: Robot) -> list[list[int]]:
    """Return the chain that `robot` names, or else each one that the model has."""
    model = skeleton.model
    if robot.joints:
        return [_named_chain(skeleton, robot)]
    paths = sorted(map(skeleton.path_to, range(model.njnt)), key=len, reverse=True)
    chains: list[list[int]] = []
    for path in paths:
        chain = _up_to_the_gripper(skeleton, path)
        is_known = any(chain[:FEWEST_JOINTS] == other[:FEWEST_JOINTS] for other in chains)
        if len(chain) >= FEWEST_JOINTS and not is_known:
            chains.append(chain)
    if robot.site:
        moving = skeleton.joints_above(model.site_bodyid[skeleton.find("site", robot.site)])
        chains = [chain for chain in chains if chain[-1] in moving] or chains
    longest = paths[0] if paths else []
    if longest and model.jnt_type[longest[0]] == FREE:
        raise ConfigError("The robot has a free joint at its base, and an arm needs a fixed base.")
    if not chains and (
        others := [j for j in longest[:FEWEST_JOINTS] if model.jnt_type[j] != HINGE]
    ):
        raise ConfigError(
            f"An arm needs at least {FEWEST_JOINTS} hinges in a row from a fixed base, and "
            f"{skeleton.names(others)} are no hinges. Remove any rail or mobile base."
        )
    if not chains:
        raise ConfigError(
            f"An arm needs at least {FEWEST_JOINTS} hinges in a row, from a fixed base. This "
            f"model's longest row is {skeleton.names(_up_to_the_gripper(skeleton, longest))}."
        )
    return sorted(chains)


def _named_chain(skeleton: Skeleton, robot: Robot) -> list[int]:
    model, chain = skeleton.model, [skeleton.find("joint", name) for name in robot.joints or ()]
    moving = skeleton.path_to(max(chain))
    if robot.site:
        moving = skeleton.joints_above(model.site_bodyid[skeleton.find("site", robot.site)])
    if others := [joint for joint in moving[: len(chain)] if model.jnt_type[joint] != HINGE]:
        raise ConfigError(f"Only hinges may move an arm, so remove {skeleton.names(others)}.")
    if moving != chain:
        raise ConfigError(
            "robot.joints must be the joints that move the hand, from the base outwards: "
            f"{skeleton.names(moving)}."
        )
    return chain


def _up_to_the_gripper(skeleton: Skeleton, path: list[int]) -> list[int]:
    """A gripper begins where the path slides, forks into fingers, or ends in a jaw."""
    model = skeleton.model
    for index, joint in enumerate(path):
        if model.jnt_type[joint] != HINGE:
            return path[:index]
        if index >= FEWEST_JOINTS - 1:
            beside = len(skeleton.joints_below(path[index - 1])) - len(skeleton.joints_below(joint))
            if beside > 1:
                return path[:index]
    return path[:-1] if len(path) > 1 and _is_jaw(skeleton, *path[-2:]) else path


def _is_jaw(skeleton: Skeleton, wrist: int, joint: int) -> bool:
    model, axes = skeleton.model, skeleton.data.xaxis
    names = model.joint(joint).name + model.body(skeleton.link_of(joint)).name
    is_short = model.jnt_limited[joint] and np.ptp(model.jnt_range[joint]) < _WIDEST_JAW
    is_across = abs(axes[wrist] @ axes[joint]) < 0.5
    return bool(is_across and (is_short or re.search("grip|jaw|finger", names.lower())))


def outwards(skeleton: Skeleton, chain: list[int]) -> np.ndarray:
    """Return the way that the hand points, in the world: along the last joint, if that rolls."""
    data, links = skeleton.data, [chain[-1], *skeleton.joints_below(chain[-1])]

    def middle(joints: list[int]) -> np.ndarray:
        geoms = [g for joint in joints for g in skeleton.geoms_of(skeleton.link_of(joint), False)]
        points = skeleton.points(geoms) if geoms else data.xanchor[joints]
        return (points.min(axis=0) + points.max(axis=0)) / 2

    axis, hand = data.xaxis[chain[-1]].copy(), middle(links)
    way = hand - data.xanchor[chain[-1]]
    across = way - axis * (way @ axis)
    if np.linalg.norm(across) > max(2 * abs(way @ axis), 0.03):
        return unit(across)
    along = (data.xanchor[chain[-1]] - data.xanchor[chain[-2]]) @ axis
    if abs(along) < 0.03:  # the wrist's joints meet in a point, so go by its shapes
        along = (hand - middle(chain[-2:-1])) @ axis
    return axis * np.copysign(1, along)


def find_flange(
    skeleton: Skeleton, chain: list[int], site: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return where a tool goes on a bare arm: a position and axes in the world, z outwards."""
    model, data, link = skeleton.model, skeleton.data, skeleton.link_of(chain[-1])
    anchor, out = data.xanchor[chain[-1]], outwards(skeleton, chain)
    sites = np.flatnonzero(model.body_weldid[model.site_bodyid] == link).tolist()
    # URDF marks a frame with a link that is empty.
    empty = np.flatnonzero((model.body_weldid == link) & (model.body_geomnum == 0)).tolist()
    kinds = (
        {model.site(each).name: (data.site_xpos[each], data.site_xmat[each]) for each in sites},
        {
            model.body(each).name: (data.xpos[each], data.xmat[each])
            for each in empty
            if each != link
        },
    )
    if site is not None:
        if site not in (frames := kinds[1] | kinds[0]):
            raise ConfigError(f"robot.site must be one of the last link's frames: {[*frames]}.")
        return _facing(*frames[site], out)
    for frames in kinds:
        on_axis = {
            name: frame
            for name, frame in frames.items()
            if np.linalg.norm(np.cross(frame[0] - anchor, out)) < _ON_AXIS
        }
        if on_axis and np.ptp([position @ out for position, _ in on_axis.values()]) > _ON_AXIS:
            raise ConfigError(
                f"The arm's tool could be at any of {[*on_axis]}. Name one, as in "
                f'robot={{"mjcf": …, "site": "{next(iter(on_axis))}"}}.'
            )
        if on_axis:
            return _facing(*next(iter(on_axis.values())), out)
    return find_tip(skeleton, chain)


def find_tip(skeleton: Skeleton, chain: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """Return the pose of the far end of the last link, like `find_flange`."""
    data, link, out = skeleton.data, skeleton.link_of(chain[-1]), outwards(skeleton, chain)
    anchor = data.xanchor[chain[-1]]
    beyond = (skeleton.points(skeleton.geoms_of(link, solid=False)) - anchor) @ out
    return _facing(anchor + out * beyond.max(initial=0), data.xmat[link], out)


def _facing(
    position: np.ndarray, axes: np.ndarray, out: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Makers don't agree on which axis of a flange points outwards."""
    side = next(axis for axis in axes.reshape(3, 3).T if abs(axis @ out) < 0.7)
    side = unit(side - out * (side @ out))
    return position.copy(), np.stack([side, np.cross(out, side), out], axis=1)

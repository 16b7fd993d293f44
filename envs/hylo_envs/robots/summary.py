"""What was found in a robot's model, for its user to read and correct."""

from typing import Any

from hylo_envs.robots.geometry import ArmGeometry


def summarise(geometry: ArmGeometry) -> dict[str, Any]:
    """Return JSON. Lengths are in metres, and angles in radians."""
    model, stance, site = geometry.model, geometry.stance, geometry.model.site(geometry.site_name)
    facts = {
        "joints": geometry.joint_names,
        "tool_body": model.body(site.bodyid[0]).name,
        "tool_position": (site.pos.round(4) + 0.0).tolist(),
        "home": stance.home.tolist(),
        "work_distance": stance.work_distance,
        "scale": stance.scale,
        "tilts_to_reach": stance.must_tilt,
    }
    if gripper := geometry.gripper:
        facts |= {
            "gripper": geometry.skeleton.names(gripper.joints),
            "gripper_closed": gripper.closed.tolist(),
            "gripper_open": gripper.open.tolist(),
            "gripper_width": round(gripper.width, 4),
            "fingers": [model.body(body).name for body in gripper.fingers],
        }
    return facts

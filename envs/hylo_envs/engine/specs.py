"""A task's declarations, as the protocol's descriptions of an environment."""

from hylo_core import EnvCapabilities, EnvDetails, EnvSpec, ObservationSpec
from hylo_envs.engine.cameras import Cameras
from hylo_envs.engine.task import Task


def spec_of(task: Task, batch_size: int, cameras: Cameras) -> EnvSpec:
    return EnvSpec(
        name=task.name,
        version=task.version,
        observation=ObservationSpec(
            state={name: (key.size,) for name, key in task.state.items()} | cameras.state_shapes(),
            cameras=cameras.image_shapes(),
            units={name: key.unit for name, key in task.state.items() if key.unit},
        ),
        action=task.action,
        control_hz=task.control_hz,
        capabilities=EnvCapabilities(
            snapshot=True,
            render=bool(task.cameras or cameras),
            privileged_state=bool(task.privileged),
            batch_size=batch_size,
        ),
    )


def details_of(task: Task, cameras: Cameras) -> EnvDetails:
    return EnvDetails(
        action_labels=task.action_labels,
        privileged={name: (key.size,) for name, key in task.privileged.items()},
        camera_names=tuple(dict.fromkeys([*task.cameras, *cameras])),
        image_dtypes=cameras.image_dtypes(),
        segment_names=task.segment_names() if cameras.that_give("segmentation") else (),
        reward_weights={name: term.weight for name, term in task.reward_terms.items()},
        goal=task.goal,
        saves="arrays",
        parts=task.parts(),
    )

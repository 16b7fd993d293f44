"""Write arm-tasks.md from the tasks themselves, and draw its pictures and the README's animation.

Run it with `make docs`, or with `--text` to leave the pictures alone.
"""

import argparse
import contextlib
import sys
from pathlib import Path

import numpy as np

import hylo_gym
from hylo_core import Action, TaskArray, TaskInstance
from hylo_envs.tasks.arm import (
    arm_reach,
    hand_over,
    open_drawer,
    peg_insert,
    pick_and_place,
    pick_cube,
    push_cube,
    stack_cube,
)
from hylo_envs.tasks.arm.object_task import HALF_CUBE
from hylo_envs.tasks.arm.task import AT_REST
from hylo_envs.tasks.arm.visual_variation import VisualParams
from hylo_gym.envs import Gain, PlaceTask
from hylo_gym.registry import entries

DOCS = Path(__file__).parent
PAGE, PICTURES = DOCS / "arm-tasks.md", DOCS / "pictures"
STARTS = 2000  # from which the ranges are measured
SEED = 2  # of the episodes that are drawn

HEAD = f"""\
<!-- Made by make_arm_cards.py: edit that, and run `make docs`. -->
# Arm tasks

[Arms](arms.md) describes what they share: control modes, state keys and randomisation.

- **At rest** is slower than {AT_REST} m/s and, for an object, hardly spinning.
  **Grasped** is touched by the two fingers on opposite sides. **Released** is touched by no part
  of the arm.
- A failure terminates the episode, and is named in `info["fail_reason"]`.
- A **gain** pays its weight times the rise in its value, and takes it back when the value falls.
  **Nearness** is 1 at no distance, and falls off as `h / (h + distance)`.
- Start ranges are in the base frame: the extremes of {STARTS:,} episodes, to the centimetre.
- Each picture shows the expert's start and end from the camera `showcase`, and its way from
  `wrist`.
"""

# The words for what the code computes. Every number, name and weight comes from the tasks.
SUCCESS = {
    arm_reach.ArmReach: f"The hand is at rest within {arm_reach.TOLERANCE} m of the target",
    push_cube.PushCube: f"The cube is at rest within {push_cube.TOLERANCE} m of the spot's centre",
    pick_cube.PickCube: (
        f"The cube is grasped, and at rest within {pick_cube.TOLERANCE} m of the target"
    ),
    stack_cube.StackCube: (
        f"The red cube is on the blue one, within {stack_cube.OVERHANG * HALF_CUBE:g} m across "
        f"(times `size`) and {stack_cube.GAP} m in height. Both are released and at rest"
    ),
    open_drawer.OpenDrawerByHandle: (
        f"The drawer is at rest, over {open_drawer.OPEN_ENOUGH} m open, with its handle grasped"
    ),
    peg_insert.PegInsert: (
        f"The peg is upright, within {peg_insert.OFF_CENTRE} m of the socket's centre and "
        f"{peg_insert.GAP} m of its floor, released and at rest"
    ),
    hand_over.HandOver: (
        "Both hands have held the baton in the air at once. Now the right alone holds it, at rest "
        f"within {hand_over.TOLERANCE} m of the target"
    ),
    pick_and_place.PickAndPlace: "The named object is in the named tray, released and at rest",
}
FAILURES = {
    "dropped": "an object falls off the table",
    "HandOver.dropped": "the baton falls off the table, or lies on it again after it was passed",
    "grasped": "the cube is grasped",
    "misplaced": "an object is left in a tray, and they aren't the pair that was named",
}
TERMS = {  # by a term's name, or by that of a class and the term's
    "reach": "Nearness of the hand to the object",
    "ArmReach.reach": "Nearness of the hand to the target",
    "PushCube.reach": "Nearness of the hand to a point behind the cube",
    "PlaceTask.reach": "Nearness of the hand to the object. 1 once it is in place",
    "grasp": "1 while the object is grasped",
    "PlaceTask.grasp": "1 while the object is grasped or in place",
    "carry": "Nearness of the object to the target, while grasped",
    "PlaceTask.carry": "Nearness to the target by way of above, while grasped. 1 once in place",
    "close": "How far the gripper is closed",
    "OpenDrawer.close": "How far the gripper is closed, while it is around the handle",
    "push": "Nearness of the cube to the spot",
    "open": f"The drawer's opening, as a share of {open_drawer.AIM} m, while grasped",
    "release": "The gripper's opening, while the object is in place",
    "HandOver.reach": "Nearness of the left hand to its end of the baton. 1 once it is passed",
    "offer": "Nearness of the baton to the table's middle, while the left holds it. 1 once passed",
    "take": "Nearness of the right hand to its end, while the left holds it. 1 once passed",
    "HandOver.carry": "Nearness of the baton to the target, once the right alone holds it",
    "HandOver.dropped": "1 on that failure",
    "success": "1 on success",
    "dropped": "1 when an object has fallen off the table",
}


def id_of(kind):
    """Return the task's latest id."""
    return max(
        id_ for id_, entry in entries.ids.items() if entry.factory.endswith(f":{kind.__name__}")
    )


def picture_of(kind):
    return PICTURES / f"{kind.name.rpartition('.')[2]}.webp"


def code(names):
    return ", ".join(f"`{name}`" for name in names)


def table(head, rows):
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in (head, *rows)]
    return "\n".join([lines[0], "|---" * len(head) + "|", *lines[1:]])


def meaning(kind, term, words=TERMS):
    kind = PlaceTask if kind.reward_terms is PlaceTask.reward_terms else kind
    for key in (*(f"{base.__name__}.{term}" for base in kind.__mro__), term):
        if key in words:
            return words[key]
    raise LookupError(f"Describe {kind.__name__}'s {term!r} in {__file__}.")


def extent(points):
    lows, highs = (ends.round(2) + 0.0 for ends in (points.min(axis=0), points.max(axis=0)))
    return ", ".join(
        f"{axis} {low:g}" + (f" to {high:g}" if high > low else "")
        for axis, low, high in zip("xyz", lows, highs, strict=True)
    )


def card(kind):
    spec = kind.tasks[0]
    with contextlib.closing(hylo_gym.make_native(id_of(kind), STARTS, threads=1)) as batch:
        batch.reset_batch(TaskArray.from_split(spec, "train", STARTS))
        task = batch.simulator.task
        state = task.observe()
        reasons = task.evaluate(state).failures
        failures = [f"`{name}`: {meaning(kind, name, FAILURES)}" for name in reasons]
        starts = [
            (f"`{key}` at the start", f"{extent(state[key])} m")
            for key in ("object_pos", "target_pos")
            if key in state
        ]
    params = code(
        name for name in kind.Params.model_fields if name not in VisualParams.model_fields
    )
    facts = [
        ("Success", SUCCESS[kind]),
        ("Failure", ". ".join(failures) or "None"),
        ("Horizon", f"{spec.max_steps} steps, or {spec.max_steps / kind.control_hz:g} s"),
        *starts,
        ("Its own state", code(kind.own_state)),
        ("Randomisation", params + (f". `size` scales {code(kind.sized)}" if kind.sized else "")),
        ("Goal", f"`{kind.goal.achieved}` to `{kind.goal.desired}`" if kind.goal else "None"),
    ]
    terms = [
        (
            f"`{name}`",
            f"{term.weight:g}",
            "gain" if isinstance(term, Gain) else "each step",
            meaning(kind, name),
        )
        for name, term in kind.reward_terms.items()
    ]
    parts = [
        f"## `{id_of(kind)}`",
        sys.modules[kind.__module__].__doc__.partition("\n")[0],
        f"![{spec.instruction}]({picture_of(kind).relative_to(DOCS).as_posix()})",
        table(("Instruction", spec.instruction), facts),
        table(("Reward term", "Weight", "Pays", "Value"), terms),
    ]
    return "\n\n".join(parts) + "\n"


def page():
    return "\n".join([HEAD, *map(card, SUCCESS)])


def film(kind, camera, width, height, linger=4):
    """Return every other frame of the expert's episode, and `linger` of them with success."""
    expert, frames = hylo_gym.expert(id_of(kind)), []
    with hylo_gym.make_native(kind, revision=1, terminate_on_success=False) as env:
        observation = env.reset(TaskInstance(spec=kind.tasks[0], seed=SEED))
        while linger:
            frames.append(env.render(camera, width=width, height=height))
            for _ in range(2):
                result = env.step(Action(data=expert(observation.state)))
                observation = result.observation
            linger -= bool(result.success)
    return frames


def draw():
    from PIL import Image  # which the text does without

    PICTURES.mkdir(exist_ok=True)
    films = []
    for kind in SUCCESS:
        front, wrist = film(kind, "showcase", 320, 280), film(kind, kind().cameras[1], 280, 280)
        strip = np.hstack([front[0], front[-1], wrist[len(wrist) // 6]])
        Image.fromarray(strip).save(picture_of(kind), quality=90)
        films.append(front)
    frames = []
    for index in range(max(map(len, films))):
        tiles = [each[min(index, len(each) - 1)][:, 20:-20] for each in films]
        frames.append(Image.fromarray(np.vstack([np.hstack(tiles[:4]), np.hstack(tiles[4:])])))
    durations = [2000 // arm_reach.ArmReach.control_hz] * (len(frames) - 1) + [800]  # ms
    frames[0].save(
        PICTURES / "arms.webp",
        save_all=True,
        append_images=frames[1:],
        duration=durations,
        quality=65,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--text", action="store_true", help="write the page only")
    text_only = parser.parse_args().text
    PAGE.write_text(page(), "utf-8", newline="\n")
    if not text_only:
        draw()

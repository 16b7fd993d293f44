"""Actions go by name (rule 6): every dimension has a label, and does what its label says."""

from __future__ import annotations

import numpy as np

from hylo_core.batch.checks import action_labels as labels_or_numbers
from hylo_core.conformance.report import NotTestableError, ViolationError
from hylo_core.conformance.subject import Subject
from hylo_core.protocol.action_formats import ROTATION_LABELS
from hylo_core.protocol.errors import ConfigError, unknown

PUSH_STEPS = 3


def action_labels(subject: Subject) -> str:
    labels, size = _labels(subject), len(subject.spec.action.low)
    numbered = labels == tuple(map(str, range(size)))
    if numbered and size == 1:
        raise NotTestableError("Its one action dimension has no label, and no order to mistake.")
    if numbered or len(labels) != size or len(set(labels) - {""}) != size:
        raise ViolationError(
            f"Its {size} action dimensions have {'no labels' if numbered else labels}.",
            "Give each a name of its own in ActionSemantics.dim_labels or, if no control mode "
            "fits, in details().action_labels.",
        )
    semantics = subject.spec.action.semantics
    if semantics and semantics.rotation_repr not in (None, *ROTATION_LABELS):
        raise ViolationError(
            f"The protocol has no rotation_repr {semantics.rotation_repr!r}.",
            f"Take one of {', '.join(ROTATION_LABELS)}, or leave it None.",
        )
    return f"Each dimension has a label of its own: {', '.join(labels)}."


def action_meaning(subject: Subject) -> str:
    effects = subject.help.effects
    if not effects:
        raise NotTestableError(
            "Only you know what each label should move. Pass effects={label: (state key, index)}."
        )
    low, high = subject.bounds
    responses = {}
    for label in effects:
        dimension = _labels(subject).index(label)
        up, down = (_push(subject, dimension, bound[dimension]) for bound in (high, low))
        responses[label] = {key: up[key] - down[key] for key in up}
    for label, (key, index) in effects.items():
        moved = {other: float(response[key][index]) for other, response in responses.items()}
        if not 0 < moved[label] >= max(map(abs, moved.values())):
            amounts = ", ".join(f"{other!r} by {amount:.3g}" for other, amount in moved.items())
            raise ViolationError(
                f"{label!r} should raise {key}[{index}] the most, but they move it: {amounts}.",
                "Map each dimension to the simulator by its label, not by its position.",
            )
    return f"Each of {', '.join(effects)} raises the value that it should."


def check_effects(subject: Subject) -> None:
    """Refuse `effects` that name something the spec lacks: that is no fault of the environment."""
    shapes = subject.spec.observation.state
    for label, (key, index) in subject.help.effects.items():
        if label not in _labels(subject):
            raise ConfigError(unknown("action label", label, _labels(subject)))
        if key not in shapes:
            raise ConfigError(unknown("state key", key, shapes))
        if not 0 <= index < np.prod(shapes[key]):
            raise ConfigError(f"{key!r} has the shape {shapes[key]}, so no index {index}.")


def _labels(subject: Subject) -> tuple[str, ...]:
    return labels_or_numbers(subject.spec.action, subject.details)


def _push(subject: Subject, dimension: int, value: float) -> dict[str, np.ndarray]:
    """Hold one dimension at `value` and the rest at mid-range. Return each key's flat change."""
    action, task = np.mean(subject.bounds, axis=0), subject.instance(0)
    action[dimension] = value
    first, *_, last = subject.player.play(task, [action] * min(PUSH_STEPS, task.spec.max_steps))
    return {key: np.ravel(last.state[key].astype(float) - first.state[key]) for key in first.state}

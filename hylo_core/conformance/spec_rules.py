"""What the spec promises: that it is cheap (rule 1), and that observations match it."""

from __future__ import annotations

import contextlib
import sys
import time
import timeit
from collections.abc import Iterator
from types import FrameType
from typing import Any

from hylo_core.conformance.frames import Frame
from hylo_core.conformance.report import ViolationError
from hylo_core.conformance.subject import Subject, where
from hylo_core.protocol.contracts import EnvSpec, image_specs

MAX_BUILD_CPU_SECONDS = 0.5  # not wall time, which a remote environment spends on connecting
MAX_SPEC_SECONDS = 0.05
_SIMULATING = {"reset", "step", "reset_batch", "step_batch", "build_model"}
_BUILD_LATER = "Declare the spec from constants, and build the simulation in the first reset."


def cheap_spec(subject: Subject) -> str:
    # This is the second build, so imports, which are paid for once, don't count.
    subject.close()
    began = time.process_time()
    with _simulation_calls() as calls:
        env = subject.build().env
    seconds = time.process_time() - began
    if calls:
        raise ViolationError(f"Making it and asking for its spec calls {calls[0]}.", _BUILD_LATER)
    if seconds > MAX_BUILD_CPU_SECONDS:
        raise ViolationError(
            f"Making it and asking for its spec takes {seconds:.1f} s of CPU time.", _BUILD_LATER
        )
    seconds = min(timeit.repeat(env.spec, number=1, repeat=3))
    if seconds > MAX_SPEC_SECONDS:
        raise ViolationError(f"Each call of spec() takes {seconds:.2f} s.", _BUILD_LATER)
    if not subject.spec.capabilities.real_robot:
        subject.player.reset(subject.instance(0))
        change = subject.disturbance(lambda player: player.env.spec())
        if change:
            raise ViolationError(
                f"Calling spec() changes the running episode: {change}.",
                "Leave the simulation and its random numbers alone in spec().",
            )
    if EnvSpec.adopt(env.spec()) != subject.spec:
        raise ViolationError(
            "spec() doesn't always return the same EnvSpec.",
            "Let the spec depend on the factory's keywords alone.",
        )
    return "Making it and calling spec() is quick, and resets and steps nothing."


@contextlib.contextmanager
def _simulation_calls() -> Iterator[list[str]]:
    """List the calls that run a simulation: the environment's own, or one's that it wraps."""
    calls: list[str] = []

    def watch(frame: FrameType, event: str, _: Any) -> None:
        if event == "call" and frame.f_code.co_name in _SIMULATING:
            owner = type(frame.f_locals.get("self"))
            if any(hasattr(owner, name) for name in ("step", "step_batch", "build_model")):
                calls.append(f"{owner.__name__}.{frame.f_code.co_name}")

    previous = sys.getprofile()
    if previous is None:  # a profiler that is running can't be put back afterwards
        sys.setprofile(watch)
    try:
        yield calls
    finally:
        if previous is None:
            sys.setprofile(None)


def observations(subject: Subject) -> str:
    for sample in subject.samples:
        for step, frame in enumerate(sample.frames):
            problem = _mismatch(frame, subject)
            if problem:
                raise ViolationError(
                    f"At {where(sample.task, step)}, {problem}.",
                    "Return what spec().observation declares, or change the declaration.",
                )
    count = sum(len(sample.frames) for sample in subject.samples)
    return f"{count} observations have the declared keys, shapes, images and instruction."


def _mismatch(frame: Frame, subject: Subject) -> str:
    declared = subject.spec.observation
    for kind, arrays, shapes in (
        ("state", frame.state, declared.state),
        ("images", frame.images, declared.cameras),
    ):
        found = {key: array.shape for key, array in arrays.items()}
        if found != shapes:
            return f"{kind} has the shapes {found}, but the spec says {shapes}"
    for key, image in image_specs(subject.spec, subject.details).items():
        if frame.images[key].dtype != image.dtype:
            return f"the image {key!r} is {frame.images[key].dtype}, not {image.dtype}"
    if declared.has_instruction and not isinstance(frame.instruction, str):
        return f"the instruction is {frame.instruction!r}, but the spec says has_instruction=True"
    return ""

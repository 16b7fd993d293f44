"""Hylo's Environment protocol: its contracts, its batched form and the episode rules."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from hylo_core.batch.endings import EndingRule
from hylo_core.batch.episodes import Episodes
from hylo_core.batch.factories import lift, make_batch
from hylo_core.batch.simulator import Simulator
from hylo_core.batch.single import SingleEnvironment
from hylo_core.batch.task_array import TaskArray
from hylo_core.protocol.batches import BatchedObservation, BatchedStepResult, FlatState, Layout
from hylo_core.protocol.contracts import (
    Action,
    ActionSemantics,
    BoxSpace,
    Contract,
    EnvCapabilities,
    EnvDetails,
    EnvSpec,
    Goal,
    InitStateRef,
    Observation,
    ObservationSpec,
    Predicate,
    SeedInit,
    SnapshotInit,
    StepResult,
    TaskInstance,
    TaskSpec,
)
from hylo_core.protocol.errors import (
    ActionError,
    CapabilityError,
    ConfigError,
    EnvironmentFault,
    EpisodeError,
    HyloError,
    MissingDependencyError,
    OutputError,
    RecordingError,
    RecoveryWarning,
    SnapshotError,
    TaskError,
)
from hylo_core.protocol.interfaces import (
    BatchedEnvironment,
    Environment,
    PrivilegedStateSource,
    Renderable,
    Snapshottable,
)

__all__ = [
    "Action",
    "ActionError",
    "ActionSemantics",
    "BatchedEnvironment",
    "BatchedObservation",
    "BatchedStepResult",
    "BoxSpace",
    "CapabilityError",
    "ConfigError",
    "Contract",
    "EndingRule",
    "EnvCapabilities",
    "EnvDetails",
    "EnvSpec",
    "Environment",
    "EnvironmentFault",
    "EpisodeError",
    "Episodes",
    "FlatState",
    "Goal",
    "HyloError",
    "InitStateRef",
    "Layout",
    "MissingDependencyError",
    "Observation",
    "ObservationSpec",
    "OutputError",
    "Predicate",
    "PrivilegedStateSource",
    "RecordingError",
    "RecoveryWarning",
    "Renderable",
    "SeedInit",
    "Simulator",
    "SingleEnvironment",
    "SnapshotError",
    "SnapshotInit",
    "Snapshottable",
    "StepResult",
    "TaskArray",
    "TaskError",
    "TaskInstance",
    "TaskSpec",
    "lift",
    "make_batch",
]

if TYPE_CHECKING:
    from hylo_core import conformance as conformance
else:

    def __getattr__(name: str) -> ModuleType:
        if name == "conformance":  # imported on use, to keep this import quick
            return importlib.import_module("hylo_core.conformance")
        raise AttributeError(f"module 'hylo_core' has no attribute {name!r}")

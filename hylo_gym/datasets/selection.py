"""Which of a recording's episodes a reader asks for."""

from collections.abc import Collection, Sequence

import numpy as np

from hylo_core import ConfigError, RecordingError
from hylo_core.batch.checks import check_count
from hylo_core.protocol.errors import unknown
from hylo_gym.datasets.opening import RecordingFile
from hylo_gym.rollouts.episode_table import OUTCOMES
from hylo_gym.rollouts.job import MAX_EPISODES


def select(
    file: RecordingFile, outcomes: Collection[str], episodes: int | None, partial: bool
) -> Sequence[int]:
    """Return their indices among all the episodes of the plan."""
    outcomes = (outcomes,) if isinstance(outcomes, str) else outcomes
    for outcome in outcomes:
        if outcome not in OUTCOMES:
            raise ConfigError(unknown("outcome", outcome, OUTCOMES))
    plan = file.origin.plan
    if file.count != plan.total and not partial:
        raise RecordingError(
            f"{file.path} is a part: it has {file.count:,} of its {plan.total:,} episodes. Finish "
            "it with the command that began it or, to read the part, pass --partial."
        )
    first = slice(None if episodes is None else check_count("episodes", episodes, MAX_EPISODES))
    if file.count == plan.total and set(outcomes) == set(OUTCOMES):
        return range(plan.total)[first]  # however long the file, nothing more is read
    rows = file.rows()
    rows = rows[np.isin(rows["outcome"], [OUTCOMES.index(each) for each in outcomes])][first]
    return (rows["task"].astype(np.int64) * plan.episodes_per_task + rows["number"]).tolist()

"""How each episode went, in 21 bytes, so that memory hardly grows with their number."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, NamedTuple, get_args

import numpy as np
from pydantic import Field, GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema

# The last two are those of a task that has no success rule.
type Verdict = Literal["success", "failure", "sim_error", "unjudged", "unjudged_sim_error"]
OUTCOMES: tuple[Verdict, ...] = get_args(Verdict.__value__)
SUCCESS, FAILURE, SIM_ERROR, UNJUDGED, UNJUDGED_SIM_ERROR = range(len(OUTCOMES))
# Recordings store these bytes.
ROW = np.dtype(
    [
        ("task", "<u4"),
        ("number", "<u4"),
        ("outcome", "u1"),
        ("total_reward", "<f8"),
        ("length", "<u4"),
    ]
)
_Count = Annotated[int, Field(ge=0, lt=2**32)]


class Episode(NamedTuple):
    task: _Count  # its place in the plan's tasks
    number: _Count  # in its split
    outcome: Verdict
    total_reward: float
    length: _Count


class EpisodeTable(Sequence[Episode]):
    """`rows` has the dtype ROW. In JSON it is a list of lists."""

    def __init__(self, rows: np.ndarray) -> None:
        self.rows = rows

    @classmethod
    def of(cls, episodes: Sequence[Episode]) -> EpisodeTable:
        rows = [(*each[:2], OUTCOMES.index(each.outcome), *each[3:]) for each in episodes]
        return cls(np.array(rows, ROW))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return EpisodeTable(self.rows[index])
        return _episode(*self.rows[index].item())

    def __iter__(self) -> Iterator[Episode]:
        return (_episode(*row) for row in self.rows.tolist())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, EpisodeTable) and np.array_equal(self.rows, other.rows)

    def __repr__(self) -> str:
        return f"<{len(self)} episodes>"

    @classmethod
    def __get_pydantic_core_schema__(cls, _: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        listed = handler.generate_schema(tuple[Episode, ...])
        as_tuple = core_schema.plain_serializer_function_ser_schema(tuple, return_schema=listed)
        return core_schema.no_info_after_validator_function(cls.of, listed, serialization=as_tuple)


def _episode(task: int, number: int, outcome: int, total_reward: float, length: int) -> Episode:
    return Episode(task, number, OUTCOMES[outcome], total_reward, length)

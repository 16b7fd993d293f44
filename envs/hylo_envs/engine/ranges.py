"""Params that are a number, or a range `[low, high]` from which each episode draws."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationError

from hylo_core.batch.seeds import derive, stream
from hylo_envs.engine.randomness import Random

_EXPECTED = "expected a number or [low, high]"


def _as_ends(value: Any) -> Any:
    ends = value if isinstance(value, list | tuple) else (value, value)
    if len(ends) != 2 or not all(map(_reads_as_number, ends)):
        raise ValueError(f"{_EXPECTED}, not {value!r:.80}")
    return ends


def _reads_as_number(value: Any) -> bool:
    try:
        float(value)
    except TypeError, ValueError:
        return False
    return True


def within(lowest: float, highest: float) -> AfterValidator:
    def check(ends: tuple[float, float]) -> tuple[float, float]:
        if not lowest <= ends[0] <= ends[1] <= highest:
            limits = f", from {lowest} to {highest}" if np.isfinite(lowest) else ""
            raise ValueError(_EXPECTED + limits)
        return ends

    return AfterValidator(check)


_AS_RANGE = BeforeValidator(_as_ends), within(-np.inf, np.inf), Field(validate_default=True)
# A task gets a param of these types as its two ends, and draws for all its slots at once.
Range = Annotated[tuple[float, float], *_AS_RANGE]
WholeRange = Annotated[tuple[int, int], *_AS_RANGE]


class RangedParams[P: BaseModel]:
    """Params in which a field that is declared as one number may have been given a range."""

    def __init__(self, kind: type[P], given: Mapping[str, Any]) -> None:
        self._kind, self._given, self._ranges = kind, given, dict[str, tuple[Any, Any]]()
        try:
            self.lowest = kind.model_validate(given)
        except ValidationError as error:
            refused = {str(problem["loc"][0]) for problem in error.errors() if problem["loc"]}
            names = sorted(name for name in refused if _is_range(given.get(name)))
            if not names:
                raise
            ends = [self._with({name: given[name][end] for name in names}) for end in (0, 1)]
            self._ranges = {name: tuple(getattr(each, name) for each in ends) for name in names}
            if not all(map(_is_range, self._ranges.values())):
                raise
            self.lowest = ends[0]

    def draw(self, keys: np.ndarray) -> Iterator[tuple[slice, P]]:
        """Yield runs of the episodes `keys`, each with the params that it shares."""
        if not self._ranges:
            yield slice(None), self.lowest
            return
        drawn = {}
        for name, (low, high) in self._ranges.items():
            random = Random(derive(keys, stream(f"params/{name}")))
            is_whole = isinstance(low, int) and isinstance(high, int)
            values = random.integers(low, high + 1) if is_whole else random.uniform(low, high)
            drawn[name] = values.tolist()
        for row in range(len(keys)):
            yield slice(row, row + 1), self._with({name: drawn[name][row] for name in drawn})

    def _with(self, changes: Mapping[str, Any]) -> P:
        return self._kind.model_validate({**self._given, **changes})


def _is_range(value: Any) -> bool:
    is_pair = isinstance(value, list | tuple) and len(value) == 2
    return is_pair and all(type(end) in (int, float) for end in value) and value[0] <= value[1]

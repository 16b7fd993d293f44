"""Lets Gymnasium's `NumpyToTorch` and `ArrayConversion` pass over the text in an `info`."""

import functools
import importlib.util
from typing import Any

import numpy as np


@functools.cache
def teach_array_conversion() -> None:
    """By itself it raises on an array of objects, and turns a string into a generator's repr."""
    if not importlib.util.find_spec("array_api_compat"):  # without which those wrappers don't load
        return
    from gymnasium.wrappers.array_conversion import array_conversion

    of_numbers = array_conversion.dispatch(np.ndarray)

    def of_array(values: np.ndarray, xp: Any, device: Any = None) -> Any:
        if values.dtype != object:
            return of_numbers(values, xp, device)
        converted = np.empty_like(values)
        for index, value in np.ndenumerate(values):  # such as `final_obs`
            converted[index] = array_conversion(value, xp, device)
        return converted

    array_conversion.register(np.ndarray, of_array)
    array_conversion.register(str, lambda text, xp, device=None: text)

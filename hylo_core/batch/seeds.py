"""Seeds, splits, and the hash from which all randomness comes."""

from __future__ import annotations

import functools
import hashlib

import numpy as np

from hylo_core.protocol.errors import ConfigError, unknown

SPLIT_BASES = {"train": 0, "validation": 10_000, "heldout": 20_000}

# SplitMix64's constants. Arrays, because NumPy combines them faster than scalars.
_GAMMA, _FIRST, _SECOND, _BY_30, _BY_27, _BY_31 = (
    np.array(value, np.uint64)
    for value in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB, 30, 27, 31)
)


def split_base(split: str) -> int:
    """Return the seed of a split's first episode."""
    if split not in SPLIT_BASES:
        raise ConfigError(unknown("split", split, SPLIT_BASES))
    return SPLIT_BASES[split]


def derive(keys: np.ndarray, counters: np.ndarray) -> np.ndarray:
    """Hash uint64 `keys` with uint64 `counters`, broadcast together: SplitMix64's output."""
    bits = keys + counters * _GAMMA
    bits ^= bits >> _BY_30
    bits *= _FIRST
    bits ^= bits >> _BY_27
    bits *= _SECOND
    bits ^= bits >> _BY_31
    return bits


@functools.lru_cache(maxsize=256)
def stream(name: str) -> np.ndarray:
    """Return the `(1,)` counter that stands for a named stream, such as a split."""
    return np.frombuffer(hashlib.sha256(name.encode()).digest()[:8], "<u8")


def unit_interval(bits: np.ndarray) -> np.ndarray:
    """Turn hashes into floats, uniform in [0, 1)."""
    return (bits >> np.uint64(11)) * 2.0**-53

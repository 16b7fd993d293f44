"""How Numba compiles the kernels: on first use, and then from its cache.

Without fastmath, so that a result doesn't depend on how a loop was vectorised.
"""

from collections.abc import Callable
from typing import Any, cast

import numba

_njit: Any = numba.njit  # whose stubs lack some options


def kernel[F: Callable[..., Any]](function: F) -> F:
    return cast(F, _njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined[F: Callable[..., Any]](function: F) -> F:
    """For a part of a kernel. It can't allocate, and so needn't count references to arrays."""
    return cast(F, _njit(forceinline=True, error_model="numpy", _nrt=False)(function))


def inner_loop[F: Callable[..., Any]](function: F) -> F:
    """Like `inlined`, for a part that is too large to copy into each caller."""
    return cast(F, _njit(error_model="numpy", _nrt=False)(function))

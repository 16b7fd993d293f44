"""Reading what a user's function takes."""

from __future__ import annotations

import inspect
import sys
from typing import Any, Callable


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    """Leave its annotations unevaluated: they may name what only a type checker imports."""
    if sys.version_info < (3, 14):  # inside an old simulator's runtime
        return inspect.signature(function)
    import annotationlib

    return inspect.signature(function, annotation_format=annotationlib.Format.FORWARDREF)

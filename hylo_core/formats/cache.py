"""Files that are slow to make and can be made again, such as converted meshes."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path

from hylo_core.formats.files import naming_failures, replacing


def cached(kind: str, inputs: bytes, write: Callable[[Path], object]) -> Path:
    """Return the file or folder that `write` makes from `inputs`. It is called at most once.

    Give `kind` a new name when `write` changes, or old results would be used.
    """
    import platformdirs  # these two are slow to import
    from filelock import FileLock

    root = os.environ.get("HYLO_GYM_CACHE") or platformdirs.user_cache_path("hylo-gym")
    path = Path(root).absolute() / kind / hashlib.sha256(inputs).hexdigest()[:24]
    if not path.exists():
        with naming_failures(path):
            path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):  # workers start together, and share the work
            if not path.exists():
                with replacing(path) as partial:
                    write(partial)
    return path

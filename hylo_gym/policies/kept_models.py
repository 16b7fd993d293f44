"""The robots and objects among an env's keywords, kept so that they can be rebuilt elsewhere."""

import copy
import hashlib
import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from hylo_gym.config import EnvConfig

_KEPT = "$MODEL/"  # then the key of a model's archive


def with_models_replaced(
    keywords: Mapping[str, Any], factory: Any, replace: Callable[[bytes], str]
) -> dict[str, Any]:
    """Put `replace(archive)` for each file or MjSpec in the `file_keywords` of `factory`."""

    def visit(value: Any) -> Any:
        if isinstance(value, Mapping | BaseModel):
            return {k: visit(v) if k in ("mjcf", "file") else v for k, v in dict(value).items()}
        if isinstance(value, list | tuple):
            return [visit(each) for each in value]
        if isinstance(value, str | os.PathLike):
            path = Path(value).expanduser().absolute()
            if not (path.suffix and path.is_file()):  # a Menagerie name, or a server's file
                return os.fspath(value)
            value = path
        elif type(value).__name__ != "MjSpec":
            return value
        from hylo_envs.robots.bundles import pack  # which imports MuJoCo

        return replace(pack(value))

    named = getattr(factory, "file_keywords", ())
    return {name: visit(value) if name in named else value for name, value in keywords.items()}


def portable_identity(config: EnvConfig) -> tuple[dict[str, Any], dict[str, bytes]]:
    """Return the config's identity with a key for each model, and each key's archive."""
    models = {}

    def keep(archive: bytes) -> str:
        models[key := hashlib.sha256(archive).hexdigest()[:16]] = archive
        return _KEPT + key

    own = with_models_replaced(config.own_keywords, config.entry.load(), keep)
    return copy.replace(config, own_keywords=own).identity(), models


def with_models_unpacked(
    keywords: Mapping[str, Any], models: Mapping[str, bytes]
) -> dict[str, Any]:
    """Undo `portable_identity`."""
    text = json.dumps(keywords)
    for key, archive in models.items():
        if (stand_in := json.dumps(_KEPT + key)) in text:
            from hylo_envs.robots.bundles import unpack

            text = text.replace(stand_in, json.dumps(str(unpack(archive))))
    return json.loads(text)

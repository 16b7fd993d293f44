"""A digest of what a Python object does: its code, its data, and the files that it names."""

import copyreg
import dis
import functools
import hashlib
import importlib.util
import logging
import re
import site
import sys
import sysconfig
import types
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

_LIBRARY_FOLDERS = (
    sysconfig.get_path("stdlib"),
    site.getusersitepackages(),
    *site.getsitepackages(),
)
_OUR_PACKAGES = ("hylo_core", "hylo_envs", "hylo_wrappers", "hylo_gym")
_MODEL_SUFFIXES = (".xml", ".urdf", ".mjz")
_PATH = re.compile(r"(?=.*\w)(?=.*[./\\]).{2,1000}")  # "data" is more likely a key than a folder
_MAX_OBJECTS = 10**6


def digest_of(value: Any) -> str | None:
    """Return None if it holds what has no value to read, such as a socket or a lock."""
    try:
        return _Reader().digest(value).hex()[:16]
    except Exception:  # an object of any library may refuse to be read, in any way
        return None


class _Reader:
    """The user's own code is followed into all that it refers to. A library's is its file."""

    def __init__(self) -> None:
        # Each object is kept beside its digest, so that no other can take over its id.
        self._known: dict[int, tuple[Any, bytes]] = {}

    def digest(self, value: Any) -> bytes:
        if isinstance(value, bytes):
            return hashlib.sha256(value).digest()
        if isinstance(value, str) and _PATH.fullmatch(value) and Path(value).exists():
            value = Path(value)
        if value is None or isinstance(value, int | float | complex | str):
            return hashlib.sha256(repr(value).encode()).digest()
        if id(value) not in self._known:
            if len(self._known) > _MAX_OBJECTS:
                raise TypeError("too many objects to read")
            self._known[id(value)] = value, b"a cycle"
            parts = b"".join([self.digest(part) for part in self._parts(value)])
            self._known[id(value)] = value, hashlib.sha256(parts).digest()
        return self._known[id(value)][1]

    def _parts(self, value: Any) -> Any:
        match value:
            case tuple() | list():
                return value
            case set() | frozenset():
                return sorted(map(self.digest, value))
            case dict() | types.MappingProxyType():
                return list(value.items())
            case np.ndarray() if value.dtype != object:
                return value.dtype.str, value.shape, value.tobytes()
            case Path():
                return (_file_digest(value) if value.exists() else str(value),)
            case BaseModel():
                return type(value), dict(value)
            case types.ModuleType():
                return value.__name__, _source_digest(value.__name__)
            case types.CodeType():
                return value.co_code, value.co_consts, value.co_names
            case types.FunctionType():
                return _function_parts(value)
            case types.MethodType():
                return value.__func__, value.__self__
            case type():
                return _class_parts(value)
            case property():
                return (value.fget,)
            case functools.cached_property():
                return (value.func,)
            case staticmethod() | classmethod():
                return (value.__func__,)
            case logging.Logger():
                return ()
        return _object_parts(value)


def _is_library(module: str | None, file: str | None = None) -> bool:
    package = (module or "").partition(".")[0]
    file = file or getattr(sys.modules.get(module or ""), "__file__", None) or ""
    is_known = package in _OUR_PACKAGES or package in sys.stdlib_module_names
    return is_known or (package != "__main__" and file.startswith(_LIBRARY_FOLDERS))


def _source_digest(module: str | None) -> str:
    file = getattr(sys.modules.get(module or ""), "__file__", None) or ""
    return _file_digest(Path(file)) if file.endswith(".py") and Path(file).is_file() else ""


def _function_parts(function: types.FunctionType) -> tuple[Any, ...]:
    cells = [cell.cell_contents for cell in function.__closure__ or () if cell != types.CellType()]
    given = function.__defaults__, function.__kwdefaults__, cells
    if _is_library(module := function.__globals__.get("__name__")):
        return function.__qualname__, _source_digest(module), given
    blocks = list(_blocks_of(function.__code__))
    names = [name for block in blocks for name in block.co_names]
    scopes = [function.__globals__, *map(vars, _users_modules_imported_by(blocks))]
    return function.__code__, given, [_referred_to(scope, names, set()) for scope in scopes]


def _blocks_of(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _blocks_of(constant)


def _users_modules_imported_by(blocks: list[types.CodeType]) -> Iterator[types.ModuleType]:
    for step in (step for block in blocks for step in dis.get_instructions(block)):
        if step.opname == "IMPORT_NAME":
            package = step.argval.partition(".")[0]
            found = importlib.util.find_spec(package)  # without importing a library
            if not _is_library(package, found.origin if found else None):
                yield importlib.import_module(step.argval)


def _referred_to(scope: Mapping[str, Any], names: list[str], seen: set[str]) -> list[Any]:
    """Return the values that `names` have in `scope`, and in the user's modules among those."""
    found = [scope[name] for name in names if name in scope and not name.startswith("__")]
    for module in [each for each in found if isinstance(each, types.ModuleType)]:
        if module.__name__ not in seen and not _is_library(module.__name__):
            seen.add(module.__name__)
            found += _referred_to(vars(module), names, seen)
    return found


def _class_parts(kind: type) -> tuple[Any, ...]:
    if _is_library(kind.__module__):
        return kind.__qualname__, _source_digest(kind.__module__), kind.__bases__
    members = {
        name: member
        for name, member in vars(kind).items()
        # The rest is Python's, abc's and pydantic's own bookkeeping.
        if isinstance(member, types.FunctionType) or not name.startswith(("__", "_abc_"))
        if not name.startswith("__annotate")
        if not isinstance(member, types.MemberDescriptorType | types.GetSetDescriptorType)
    }
    fields = kind.model_fields if issubclass(kind, BaseModel) else {}
    return kind.__bases__, members, {name: field.default for name, field in fields.items()}


def _object_parts(value: Any) -> tuple[Any, ...]:
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        flat = value.detach().cpu().reshape(-1).clone(memory_format=torch.contiguous_format)
        return str(value.dtype), tuple(value.shape), flat.view(torch.uint8).numpy()
    if type(value).__name__ == "MjSpec":
        return (_model_digest(value.copy()),)
    if hasattr(value, "get_vec_normalize_env"):  # Stable-Baselines3's, whose other fields drift
        return str(value.policy), value.policy.state_dict()
    # What pickle would store of it.
    reduce = copyreg.dispatch_table.get(type(value))
    stored = reduce(value) if reduce else value.__reduce_ex__(4)
    if isinstance(stored, str):  # the name of a global, which may be a decorated function
        return stored, getattr(value, "__wrapped__", None)
    return tuple(list(part) if isinstance(part, Iterator) else part for part in stored)


def _file_digest(path: Path) -> str:
    if not path.is_file():
        raise TypeError("a folder, of which the code may read anything")
    if path.suffix in _MODEL_SUFFIXES:  # compiled, to take in the files that it includes
        import mujoco

        try:
            return _model_digest(mujoco.MjSpec.from_file(str(path)))
        except ValueError:
            pass  # it is some other XML
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _model_digest(spec: Any) -> str:
    from hylo_envs.physics.fingerprints import digest_with_looks

    return digest_with_looks(spec.compile())

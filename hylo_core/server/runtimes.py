"""Named runtimes: the interpreters that simulators run under, each recorded in a JSON file."""

import os
import re
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from hylo_core.formats.files import sole_writer, write_whole
from hylo_core.protocol.contracts import Contract
from hylo_core.protocol.errors import ConfigError, field_problems

HOME_VARIABLE = "HYLO_GYM_RUNTIMES"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")


class Runtime(Contract):
    """An interpreter, and the environment variables that its simulator needs."""

    format: Literal[1] = 1
    python: str
    variables: dict[str, str] = {}


def home() -> Path:
    """Return the folder of the records, and of the virtualenvs that hylo-gym built."""
    return Path(os.environ.get(HOME_VARIABLE) or "~/.hylo-gym/runtimes").expanduser().absolute()


def is_name(text: str) -> bool:
    return bool(_NAME.fullmatch(text))


def record_of(name: str) -> Path:
    if not is_name(name):
        raise ConfigError(f"A runtime's name has only letters, digits, - and _, unlike {name!r}.")
    return home() / f"{name}.json"


def names() -> list[str]:
    return sorted(record.stem for record in home().glob("*.json") if is_name(record.stem))


def find(name: str) -> Runtime | None:
    """Return the runtime of that name, if there is one."""
    if not (is_name(name) and record_of(name).is_file()):
        return None
    try:
        return Runtime.model_validate_json(record_of(name).read_text("utf-8-sig"))
    except ValidationError as error:
        raise ConfigError(
            f"{record_of(name)} can't be read ({field_problems(error)}). "
            f"Run `hylo-gym runtime remove {name}`, and set it up again."
        ) from error


def save(name: str, runtime: Runtime) -> None:
    """Record a runtime, whole or not at all."""
    record = record_of(name)
    record.parent.mkdir(parents=True, exist_ok=True)
    with sole_writer(record):
        write_whole(record, runtime.model_dump_json(indent=2))

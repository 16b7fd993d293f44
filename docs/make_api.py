"""Write api.md from the public names, and keywords.md from EnvConfig. Run it with `make docs`."""

import enum
import importlib
import inspect
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from hylo_gym.config import KEYWORDS

PAGE = Path(__file__).with_name("api.md")
# Each public module, and the page that explains it.
MODULES = {
    "hylo_gym": "gymnasium",
    "hylo_gym.wrappers": "wrappers",
    "hylo_gym.sb3": "training",
    "hylo_gym.envs": "writing-a-task",
    "hylo_gym.keyed": "relayrl",
    "hylo_core": "protocol",
}
# The names that can have no docstring.
VALUES = {
    "Arrays": "The type of a dict of `(n, …)` arrays.",
    "EpisodeReturn": "The type of a function from an Episode to its score.",
    "PANDA": "The default Robot: a Franka Panda.",
    "TermValues": "The type of a dict with a number or an `(n,)` array for each reward term.",
}


def parameters(thing: Any) -> str:
    """Names and simple defaults. Annotations are left to the editor, since they vary by Python."""
    if inspect.isclass(thing) and issubclass(thing, BaseModel):
        return f"({', '.join(thing.model_fields)})"
    if inspect.isclass(thing) and issubclass(thing, tuple):
        return f"({', '.join(thing._fields)})"
    if inspect.isclass(thing) and issubclass(thing, enum.Enum):
        return ""
    function = thing.__init__ if inspect.isclass(thing) else thing
    if not inspect.isfunction(function) or getattr(thing, "_is_protocol", False):
        return ""
    listed = []
    for each in inspect.signature(function).parameters.values():
        is_plain = each.default is each.empty or isinstance(each.default, int | float | str | None)
        default = each.default if is_plain else ...
        listed.append(each.replace(annotation=each.empty, default=default))
    shown = inspect.Signature(listed[inspect.isclass(thing) :])
    return str(shown).replace("Ellipsis", "…")


def row(name: str, thing: Any) -> str:
    if name in VALUES:
        return f"| `{name}` | {VALUES[name]} |"
    summary = " ".join(inspect.cleandoc(thing.__doc__).split("\n\n")[0].split())
    return f"| `{name}{parameters(thing)}` | {summary.replace('|', '/')} |"


def page() -> str:
    lines = [
        "# API reference",
        "",
        "Every public name. `make docs` writes this page from the docstrings, which `help()` shows "
        "in full.",
    ]
    for name, manual in MODULES.items():
        module = importlib.import_module(name)
        lines += [
            "",
            f"## {name}",
            "",
            f"See [the manual]({manual}.md).",
            "",
            "| Name | |",
            "|---|---|",
        ]
        lines += [
            row(each, getattr(module, each)) for each in sorted(module.__all__, key=str.lower)
        ]
    return "\n".join(lines) + "\n"


def keywords_page() -> str:
    lines = [
        "# Keywords",
        "",
        "Every function and command that takes an env's name takes these keywords with it.",
        "One that makes no sense there, such as `obs_mode` for `make_native`, is refused by name.",
        "",
        "An env has keywords of its own too, such as the arms' `control_mode`.",
        "If your env's `__init__` names one of those below, it gets that keyword.",
        "",
        "| Keyword | Meaning |",
        "|---|---|",
        *(f"| `{name}` | {keyword.help} |" for name, keyword in KEYWORDS.items()),
        "",
        "[Cameras](cameras.md), [Running elsewhere](remote.md) and [Ray](ray.md) say more.",
    ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.with_name("keywords.md").write_text(keywords_page(), "utf-8")
    PAGE.write_text(page(), "utf-8")

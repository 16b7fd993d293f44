"""Train a policy by reinforcement or imitation, save it, and report its held-out success."""

import argparse
import json
import math
from pathlib import Path
from typing import Any

from hylo_core import ConfigError
from hylo_gym.cli.arguments import (
    add_environment,
    add_keywords,
    add_tasks,
    add_wrappers,
    json_object,
    name_and_value,
    positive_integer,
    refuse_keywords,
    wrappers_of,
)
from hylo_gym.cli.reports import format_return
from hylo_gym.cli.terminal import with_progress
from hylo_gym.evaluation.evaluating import evaluate
from hylo_gym.learning.recipes import RECIPES
from hylo_gym.policies import runs
from hylo_gym.registry.entries import resolve
from hylo_gym.rollouts.job import Job

_OF_A_NEW_RUN = ("algorithm", "seed", "out", "tasks", "schedule", "callbacks")
_SETTINGS_WITH_AN_OPTION = {
    "teacher": "for dagger: any policy that eval takes; default: the expert",
    "demos": "for bc: a recording",
    "init": "a run whose policy to start from",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    add_environment(what, nargs="?")
    what.add_argument("--resume", type=Path, metavar="RUN", help="go on with this run's folder")
    parser.add_argument("--algorithm", type=str.upper, choices=RECIPES, help="default: PPO")
    parser.add_argument("--steps", type=positive_integer, help="in all; default: the id's recipe")
    parser.add_argument(
        "--set",
        type=name_and_value,
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME=VALUE",
        help="change the recipe, as in gamma=0.99 layers=256,256",
    )
    for name, help in _SETTINGS_WITH_AN_OPTION.items():
        parser.add_argument(f"--{name}", help=help)
    parser.add_argument("--seed", type=int, help="default: 0")
    parser.add_argument("--out", type=Path, help="a new or empty folder; default: under runs/")
    parser.add_argument(
        "--device", default="auto", help="such as cpu or cuda:1; default: a GPU if it is quicker"
    )
    parser.add_argument(
        "--schedule",
        type=json_object,
        metavar="JSON",
        help="""params by the step from which they hold, as in '{"1e5": {"mass": [0.5, 2]}}'""",
    )
    parser.add_argument(
        "--callbacks", nargs="+", metavar="MODULE:ATTR", help="each makes one of SB3's"
    )
    add_wrappers(parser)
    add_tasks(parser)
    add_keywords(parser)
    parser.add_argument("--json", action="store_true", help="print run.json")
    parser.epilog = " ".join(
        f"{name}'s settings: {', '.join(kind.model_fields)}." for name, kind in RECIPES.items()
    )


def run(options: argparse.Namespace) -> int:
    given = {name: value for name in _OF_A_NEW_RUN if (value := getattr(options, name)) is not None}
    given |= {"wrappers": wrappers} if (wrappers := wrappers_of(options)) else {}
    options.set = options.set + [
        (k, v) for k in _SETTINGS_WITH_AN_OPTION if (v := getattr(options, k))
    ]
    if not options.resume:
        resolve(options.environment)
    elif given or options.set:
        raise ConfigError("A run resumes with its own settings. Only --steps can change.")
    from hylo_gym.sb3 import resume, train  # slow, so only once the id is known to be good

    refuse_keywords(options.keywords.keys() - {"device"}, train, resume, evaluate, Job)
    settings = dict(options.set) | ({"steps": options.steps} if options.steps else {})
    if isinstance(settings.get("layers"), int):
        settings["layers"] = [settings["layers"]]

    def work(show: Any) -> Path:
        def progress(steps: int, total: int, success: float) -> None:
            show(
                steps,
                total,
                "steps" if math.isnan(success) else f"steps, recent success {success:.0%}",
            )

        if options.resume:
            return resume(
                options.resume, options.steps, progress, device=options.device, **options.keywords
            )
        arguments = given | {"device": options.device} | options.keywords
        return train(options.environment, settings=settings, progress=progress, **arguments)

    _print_run(with_progress("Training", work), options.json)
    return 0


def _print_run(folder: Path, as_json: bool) -> None:
    record = runs.read_record(folder)
    if as_json:
        print(json.dumps({"folder": str(folder), **record.model_dump()}))
        return
    held = record.heldout
    assert held
    print(
        f"Trained for {record.steps:,} steps in {record.training_seconds:.1f} s. Saved to {folder}"
    )
    if record.sim_errors:
        cause = record.commonest_sim_error
        print(f"{record.sim_errors:,} episodes of training diverged, most often because {cause}.")
    episodes = f"{held.episodes} episodes" + f"; {held.sim_errors} diverged" * bool(held.sim_errors)
    if (rate := held.success_rate) is None:
        print(
            f"Held-out return: {format_return(held.mean_return, held.return_interval)} ({episodes})"
        )
    else:
        print(f"Held-out success: {rate:.1%} ({round(rate * held.episodes)} of {episodes})")

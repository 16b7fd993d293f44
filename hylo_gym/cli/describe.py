"""Show an environment's state keys, actions, robot, reward and tasks."""

import argparse
import json
from pathlib import Path

import hylo_gym
from hylo_gym.cli.arguments import add_environment, add_keywords
from hylo_gym.cli.terminal import print_table
from hylo_gym.viewing.pictures import save_picture
from hylo_wrappers.description import Description


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_environment(parser)
    add_keywords(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument(
        "--picture", type=Path, metavar="FILE.png", help="save what each camera sees"
    )


def run(options: argparse.Namespace) -> int:
    description = hylo_gym.describe(options.environment, **options.keywords)
    (_print_json if options.json else _print_tables)(description)
    if options.picture:
        save_picture(options.environment, options.picture, **options.keywords)
    return 0


def _print_json(description: Description) -> None:
    document = {
        "spec": description.spec.model_dump(mode="json"),
        "details": description.details.model_dump(mode="json"),
        "layout": {key: [part.start, part.stop] for key, part in description.layout.items()},
        "tasks": [task.model_dump(mode="json") for task in description.tasks],
    }
    print(json.dumps(document, indent=2))


def _print_tables(description: Description) -> None:
    spec, details, action = description.spec, description.details, description.spec.action
    print(f"{spec.name}, version {spec.version}, {spec.control_hz:g} Hz")
    if action.semantics:
        facts = action.semantics.model_dump(exclude={"dim_labels", "max_step"}, exclude_none=True)
        print(", ".join(f"{name}: {value}" for name, value in facts.items()))
    print()
    columns = {key: f"{part.start}:{part.stop}" for key, part in description.layout.items()}
    print_table(
        ("state key", "shape", "unit", "columns"),
        (
            (key, shape, spec.observation.units.get(key, ""), columns.get(key, ""))
            for key, shape in spec.observation.state.items()
        ),
    )
    steps = (action.semantics and action.semantics.max_step) or [None] * len(action.low)
    print_table(
        ("action", "low", "high", "max_step"),
        zip(
            description.action_labels,
            action.low,
            action.high,
            [s or "" for s in steps],
            strict=True,
        ),
    )
    for name, facts in details.parts.items():
        print_table((name, "as found in the model"), facts.items())
    if details.reward_weights:
        print_table(("reward term", "weight"), details.reward_weights.items())
    if details.privileged:
        print_table(("privileged key", "shape"), details.privileged.items())
    print_table(
        ("task", "max_steps", "params", "instruction"),
        ((t.id, t.max_steps, json.dumps(t.params), t.instruction) for t in description.tasks),
    )

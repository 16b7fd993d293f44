"""Train a policy with PPO, save it, and report its success on held-out episodes."""

import argparse
import signal
import time
from pathlib import Path

from hylo_gym import runs
from hylo_gym.cli.terminal import (
    add_environment,
    add_keywords,
    positive_integer,
    progress_bar,
    refuse_keywords,
)
from hylo_gym.evaluation.evaluating import evaluate
from hylo_gym.recipes import Recipe
from hylo_gym.registry import resolve


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_environment(parser)
    parser.add_argument("--steps", type=positive_integer, help="default: the id's own recipe")
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    parser.add_argument("--out", type=Path, help="a new or empty folder; default: under runs/")
    parser.add_argument(
        "--tasks", metavar="FILE", help="a task file, or all; default: the id's task"
    )
    add_keywords(parser)


def run(options: argparse.Namespace) -> int:
    entry = resolve(options.environment)
    refuse_keywords(options.keywords, evaluate)
    from hylo_gym.sb3 import standardise, training  # slow, so only once the id is known to be good

    recipe = Recipe(**{**entry.recipe, **({"steps": options.steps} if options.steps else {})})
    recipe = recipe.model_copy(update={"keywords": recipe.keywords | options.keywords})
    model = training.make_ppo(entry, recipe, options.seed, options.tasks)
    folder = runs.claim_folder(options.out, options.environment)
    with progress_bar("Training") as show:

        def report(steps: int, success: float) -> None:
            show(steps, recipe.steps, f"steps, recent success {success:.0%}")

        monitoring, began = training.Monitoring(report), time.perf_counter()
        # Ctrl-C only asks for a stop, so that it can't cut an update or the saving in half.
        previous_handler = signal.signal(signal.SIGINT, monitoring.stop)
        try:
            model.learn(recipe.steps, callback=[monitoring, standardise.UpdateStatistics()])
        finally:
            seconds = time.perf_counter() - began
            record = {
                "environment": options.environment,
                "algorithm": "PPO",
                "seed": options.seed,
                "tasks": options.tasks,
                "recipe": recipe.model_dump(),
                "steps": model.num_timesteps,
                "training_seconds": round(seconds, 2),
                "interrupted": monitoring.stopped,
                "curve": monitoring.curve,
            }
            model.save(folder / runs.MODEL_FILE)
            runs.write_record(folder, record)
            signal.signal(signal.SIGINT, previous_handler)
    print(f"Trained for {model.num_timesteps:,} steps in {seconds:.1f} s. Saved to {folder}")
    if monitoring.stopped:
        raise KeyboardInterrupt
    result = evaluate(
        options.environment, model, recipe.held_out_episodes, tasks=options.tasks, **recipe.keywords
    )
    episodes, errors = len(result.episodes), result.sim_errors
    rate = result.successes / episodes
    summary = {"episodes": episodes, "success_rate": rate, "sim_errors": errors}
    runs.write_record(folder, record | {"heldout": summary})
    note = f", {errors} of which ended in a simulator error" if errors else ""
    print(f"Held-out success: {rate:.1%} ({result.successes} of {episodes} episodes{note})")
    return 0

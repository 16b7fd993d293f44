"""Train a policy with PPO, save it, and report its success on held-out episodes."""

import argparse
import contextlib
import signal
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from rich import progress

from hylo_gym import runs
from hylo_gym.cli.terminal import add_environment, console, positive_integer
from hylo_gym.evaluation import held_out
from hylo_gym.recipes import Recipe
from hylo_gym.registry import resolve


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_environment(parser)
    parser.add_argument("--steps", type=positive_integer, help="default: the id's own recipe")
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    parser.add_argument("--out", type=Path, help="a new or empty folder; default: under runs/")


def run(options: argparse.Namespace) -> int:
    entry = resolve(options.environment)
    from hylo_gym.sb3 import standardise, training  # slow, so only once the id is known to be good

    recipe = Recipe(**{**entry.recipe, **({"steps": options.steps} if options.steps else {})})
    model = training.make_ppo(entry, recipe, options.seed)
    folder = runs.claim_folder(options.out, options.environment)
    with _progress_bar(recipe.steps) as report:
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
    episodes = recipe.held_out_episodes
    results = held_out(options.environment, training.as_policy(model), episodes, **recipe.keywords)
    solved, errors = int(results.success.sum()), int(results.sim_error.sum())
    rate = solved / episodes
    summary = {"episodes": episodes, "success_rate": rate, "sim_errors": errors}
    runs.write_record(folder, record | {"heldout": summary})
    note = f", {errors} of which ended in a simulator error" if errors else ""
    print(f"Held-out success: {rate:.1%} ({solved} of {episodes} episodes{note})")
    return 0


@contextlib.contextmanager
def _progress_bar(total: int) -> Iterator[Callable[[int, float], None]]:
    with progress.Progress(
        progress.TextColumn("Training"),
        progress.BarColumn(),
        progress.TextColumn("{task.completed:,} steps, recent success {task.fields[success]:.0%}"),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=console(stderr=True),
        refresh_per_second=4,
    ) as bar:
        task = bar.add_task("", total=total, success=0.0)
        yield lambda steps, success: bar.update(task, completed=steps, success=success)

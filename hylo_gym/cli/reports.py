"""An evaluation's report on the screen."""

from hylo_gym.cli.terminal import print_table
from hylo_gym.rollouts.report import Report, Score


def print_report(report: Report, as_json: bool) -> None:
    if as_json:
        print(report.model_dump_json())
        return
    scores = [*report.tasks.items(), *[("overall", report)] * (len(report.tasks) > 1)]
    headings = ("task", "success", "95% interval", "solved", "return", "length", "sim errors")
    print_table(headings, ((name, *_cells(score)) for name, score in scores))
    plan = report.plan
    print(f"Split {plan.split}, fingerprint {plan.fingerprint}. Simulator errors aren't counted.")
    if not report.is_complete:
        total = len(plan.tasks) * plan.episodes_per_task
        print(f"This is a part: {len(report.episodes)} of {total} episodes.")


def _cells(score: Score) -> tuple[object, ...]:
    if not score.interval:
        return "", "", "0 of 0", "", "", score.sim_errors
    return (
        f"{score.success_rate:.1%}",
        "{:.1%} to {:.1%}".format(*score.interval),
        f"{score.successes} of {score.counted}",
        f"{score.mean_return:.4g}",
        f"{score.mean_length:.1f}",
        score.sim_errors,
    )

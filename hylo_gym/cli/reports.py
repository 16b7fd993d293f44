"""An evaluation's report on the screen."""

from hylo_gym.cli.terminal import print_table
from hylo_gym.rollouts.report import Report
from hylo_gym.rollouts.scores import Score


def print_report(report: Report, as_json: bool) -> None:
    if as_json:
        print(report.model_dump_json(ensure_ascii=True))
        return
    scores = [*report.tasks.items(), *[("overall", report)] * (len(report.tasks) > 1)]
    headings = ("task", "success", "95% interval", "solved", "return", "length", "diverged")
    print_table(headings, ((name, *_cells(score)) for name, score in scores))
    plan = report.plan
    print(f"Split {plan.split}, fingerprint {plan.fingerprint}.")
    if report.sim_errors and report.counted and report.format > 1:
        print("An episode that diverged counts as a failure.")
    if report.trials is not None and report.trials < len(report.episodes):
        print(f"Episodes repeat one another, so the intervals rest on {report.trials} of them.")
    if report.unfinished:
        print(f"There are no rates until its {report.unfinished} unfinished episodes are played.")
    if not report.is_complete:
        print(f"This is a part: {len(report.episodes)} of {plan.total} episodes.")


def _cells(score: Score) -> tuple[object, ...]:
    return (
        "" if score.success_rate is None else f"{score.success_rate:.1%}",
        "{:.1%} to {:.1%}".format(*score.interval) if score.interval else "",
        f"{score.successes} of {score.counted}" if score.counted else "",
        format_return(score.mean_return, score.return_interval),
        "" if score.mean_length is None else f"{score.mean_length:.1f}",
        score.sim_errors,
    )


def format_return(mean: float | None, interval: tuple[float, float] | None) -> str:
    if mean is None:
        return ""
    return f"{mean:.4g} ± {interval[1] - mean:.2g}" if interval else f"{mean:.4g}"

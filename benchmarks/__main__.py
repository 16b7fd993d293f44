"""Run benchmark suites, and print a Markdown table of medians and their spread."""

import argparse
import importlib

from benchmarks.timing import Timer

SUITES = ("interfaces", "memory", "wrappers", "cameras", "arms", "evaluation", "remote")
WITH_RUNTIMES = ("upstream", "adapters", "libero_evaluation")  # run only when named


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES + WITH_RUNTIMES)}"
    )
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=0.5, help="for each side, each round")
    options = parser.parse_args()
    if mistyped := set(options.suites) - {*SUITES, *WITH_RUNTIMES}:
        parser.error(f"no suite {mistyped.pop()!r}: choose from {', '.join(SUITES)}")
    print("| Benchmark | Ours | Peer | Result | Target |\n|---|--:|--:|---|---|")
    for suite in options.suites or SUITES:
        module = importlib.import_module(f"benchmarks.{suite}")
        for row in module.run(Timer(options.rounds, options.seconds)):
            target = row.target + {True: ": met", False: ": **missed**", None: ""}[row.met]
            print(f"| {row.name} | {row.ours} | {row.peer} | {row.result} | {target} |", flush=True)


if __name__ == "__main__":
    main()

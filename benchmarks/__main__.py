"""Run benchmark suites, and print a Markdown table of medians and their spread."""

import argparse
import importlib

from benchmarks.timing import Timer

SUITES = (
    *("peers", "interfaces", "arms", "scale", "memory", "wrappers", "cameras"),
    *("evaluation", "commands", "remote"),
)
# These run only when named: they are long, or need an extra or the runtimes.
BY_NAME = ("robots", "cores", "width", "soak", "warp", "upstream", "adapters", "libero_evaluation")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES + BY_NAME)}"
    )
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=0.5, help="for each side, each round")
    options = parser.parse_args()
    if mistyped := set(options.suites) - {*SUITES, *BY_NAME}:
        parser.error(f"no suite {mistyped.pop()!r}: choose from {', '.join(SUITES)}")
    print("| Benchmark | Ours | Peer | Result | Target |\n|---|--:|--:|---|---|")
    for suite in options.suites or SUITES:
        module = importlib.import_module(f"benchmarks.{suite}")
        for row in module.run(Timer(options.rounds, options.seconds)):
            target = row.target + {True: ": met", False: ": **missed**", None: ""}[row.met]
            print(f"| {row.name} | {row.ours} | {row.peer} | {row.result} | {target} |", flush=True)


if __name__ == "__main__":
    main()

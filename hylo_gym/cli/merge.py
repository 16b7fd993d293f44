"""Join the reports of `eval --shard` into one."""

import argparse
from pathlib import Path

from hylo_core.formats.files import creating
from hylo_gym.cli.reports import print_report
from hylo_gym.rollouts.report import Report, merge


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("parts", nargs="+", metavar="REPORT")
    parser.add_argument("--out", type=Path, metavar="FILE", help="a new file for the whole report")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(options: argparse.Namespace) -> int:
    report = merge({part: Report.load(part) for part in options.parts})
    print_report(report, options.json)
    if options.out:
        with creating(options.out, "a report") as partial:
            report.write_to(partial)
    return 0 if report.is_complete else 1

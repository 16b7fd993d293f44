"""Join the reports of `eval --shard` into one."""

import argparse
from pathlib import Path

from hylo_core import ConfigError
from hylo_gym.cli.reports import print_report
from hylo_gym.rollouts.report import Report, merge


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("parts", nargs="+", metavar="REPORT")
    parser.add_argument("--out", type=Path, metavar="FILE", help="a new file for the whole report")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(options: argparse.Namespace) -> int:
    if options.out and options.out.exists():
        raise ConfigError(f"{options.out} exists, and a report is never overwritten.")
    report = merge({part: Report.load(part) for part in options.parts})
    if options.out:
        report.save(options.out)
    print_report(report, options.json)
    return 0 if report.is_complete else 1

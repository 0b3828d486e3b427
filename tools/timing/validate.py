#!/usr/bin/env python3
"""Compares the cycle model with figures from hardware, and prints model, hardware and error for each.

  micro     microbenchmarks for the rows of ../shared/hardware/timing.csv
  fitted    whole kernels that the model's numbers or rules were taken from
  held-out  whole kernels that played no part in making the model

Needs clang-22. Exits with 1 if the microbenchmarks miss their targets. A miss on held-out kernels is shown,
and is no failure, since a change that was made to mend it would make them fitted.
"""

from __future__ import annotations

import argparse
import csv
import functools
import statistics
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import kernels
import micro
from applications import APPLICATIONS
from model import ROOT, Chip, ValidationError

PARTS = ["micro", "fitted", "held-out"]
FEWEST_ROWS, MEDIAN_ERROR, WORST_ERROR, HELD_OUT_ERROR = 50, 0.05, 0.20, 0.10
KERNELS = {function.__name__: function for function in [*kernels.KERNELS, *APPLICATIONS]}
Row = dict[str, str]


def read(path: Path) -> list[Row]:
    try:
        return list(csv.DictReader(path.read_text().splitlines()))
    except OSError as error:
        raise ValidationError(f"cannot read {path}: {error.strerror}") from error


def heading(title: str) -> None:
    print(f"\n{title:<76}{'model':>9} {'hardware':>9} {'error':>7}")


def compare(chip: Chip, what: str, model: float, row: Row, remark: str = "") -> float:
    """Prints a row, and returns the size of its error."""
    hardware = float(row["value"])
    error = model / hardware - 1
    numbers = f"{model:9.5g} {hardware:9.5g} {error:+7.1%}"
    print(f"{chip.name:<11}{what:<65}{numbers}  {row['unit']}{remark}", flush=True)
    return abs(error)


def run_micro(rows: list[Row], chips: Callable[[str], Chip]) -> bool:
    heading("Microbenchmarks")
    errors, misses = [], 0
    for row in rows:
        if row["what"] not in micro.BENCHMARKS:
            print(f"{'':<11}{row['what']:<65}not modelled")
            continue
        chip = chips(micro.CHIPS[row["chip"]])
        rival, source = micro.RIVALS.get((row["chip"], row["what"]), (float(row["value"]), ""))
        remark = f"; {source} gives {rival}" if source else ""
        errors.append(compare(chip, row["what"], micro.BENCHMARKS[row["what"]](chip), row, remark))
        disagreement = max(rival, float(row["value"])) / min(rival, float(row["value"])) - 1
        misses += errors[-1] > max(WORST_ERROR, disagreement)
    median = statistics.median(errors)
    is_met = len(errors) >= FEWEST_ROWS and median <= MEDIAN_ERROR and misses == 0
    print(
        f"{len(errors)} of {len(rows)} rows: median error {median:.1%}, mean {statistics.mean(errors):.1%};"
        f" {misses} off by more than {WORST_ERROR:.0%} and than their sources disagree: "
        + ("met" if is_met else "MISSED")
    )
    return is_met


def run_kernels(part: str, rows: list[Row], chips: Callable[[str], Chip]) -> None:
    heading(f"Whole kernels, {part}")
    errors: dict[str, list[float]] = {}
    for row in rows:
        chip, (name, *words) = chips(row["chip"]), row["kernel"].split()
        args = [int(word) if word.isdigit() else word for word in words]
        error = compare(chip, row["kernel"], KERNELS[name](chip, *args), row)
        errors.setdefault(name, []).append(error)
    every = [error for group in errors.values() for error in group]
    whole = [error for function in APPLICATIONS for error in errors.get(function.__name__, [])]
    for name, group in [*errors.items(), *[("applications", whole)] * bool(whole), ("all", every)]:
        figures = f"mean error {statistics.mean(group):.1%}, median {statistics.median(group):.1%}"
        print(f"{name}: {len(group)} rows, {figures}, worst {max(group):.0%}")
    if part == "held-out":
        is_met = statistics.mean(every) < HELD_OUT_ERROR
        print(f"target: a mean error under {HELD_OUT_ERROR:.0%}: {'met' if is_met else 'MISSED'}")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help="default: all three")
    parser.add_argument("--only", default="", metavar="TEXT", help="only whole kernels whose row has this")
    parser.add_argument("--sim", help="the binary; by default the release one is built")
    parser.add_argument("--figures", type=Path, default=ROOT / ".." / "shared" / "hardware" / "timing.csv")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    build = ["cargo", "build", "--release", "--quiet", "--package", "lanesim"]
    if not options.sim and subprocess.run(build, cwd=ROOT, check=False).returncode != 0:
        return 1
    chips = functools.cache(functools.partial(Chip, options.sim or str(ROOT / "target" / "release" / "sim")))
    is_met = True
    for part in options.parts or PARTS:
        if part == "micro":
            is_met = run_micro(read(options.figures), chips)
        else:
            rows = read(ROOT / "programs" / "timing" / "kernels.csv")
            rows = [row for row in rows if row["set"] == part and options.only in ",".join(row.values())]
            if rows:
                run_kernels(part, rows, chips)
    return 0 if is_met else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except ValidationError as failure:
        sys.exit(f"error: {failure}")

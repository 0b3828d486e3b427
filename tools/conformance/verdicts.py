#!/usr/bin/env python3
"""Runs `sim check` with llc-19 on LLVM's AMDGPU tests, and holds each `bug` against llc-19-bugs.txt.

Exits with 1 if a bug is not listed there, if a listed one is gone, or if too few functions are ok.
"""

from __future__ import annotations

import argparse
import json
import re
import resource
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from corpus import COMPILE_SECONDS, ROOT, SHADER, SOURCES, positive

KNOWN = Path(__file__).with_name("llc-19-bugs.txt")
CHIPS = ["gfx600", "gfx900", "gfx90a"]
LEAST_PERCENT_OK = 80
MOST_TIME_OVER_LLC = 2
REASONS_SHOWN = 8

Report = dict[str, Any]


def read_known(chip: str) -> set[tuple[str, str]]:
    """The file and the function of each bug."""
    known = set()
    for line in KNOWN.read_text().splitlines():
        if line and line[0] not in "#>":
            chips, file, *functions = line.split()
            if chip in chips.split(","):
                known |= {(file.removesuffix(":"), function) for function in functions}
    return known


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def check(options: argparse.Namespace, chip: str, sources: list[Path]) -> list[Report]:
    command = [options.sim, "check", "--json", "--compiler", options.llc, "--mcpu", chip]
    threads = ["--threads", str(options.threads)] if options.threads else []
    result = subprocess.run([*command, *threads, *sources], stdout=subprocess.PIPE, text=True, check=False)
    if result.returncode not in (0, 1, 3):
        sys.exit(f"sim ended with status {result.returncode}")
    return [json.loads(line) for line in result.stdout.splitlines()]


def compile_each(llc: str, chip: str, sources: list[Path]) -> None:
    for source in sources:
        system = "amdpal" if SHADER.search(source.read_text(errors="replace")) else "amdhsa"
        command = [llc, f"-mtriple=amdgcn-amd-{system}", f"-mcpu={chip}", "-o=-", str(source)]
        # Without this, a crash would spend its time on a backtrace.
        environment = {"LLVM_DISABLE_SYMBOLIZATION": "1"}
        subprocess.run(command, capture_output=True, timeout=COMPILE_SECONDS, env=environment, check=False)


def print_counts(chip: str, reports: list[Report]) -> float:
    """Returns the percentage of the compiled functions that are ok."""
    compiled = [report for report in reports if report["compiled"]]
    right = [report for report in compiled if report["verdict"] == "ok"]
    percent = 100 * len(right) / max(len(compiled), 1)
    print(f"{chip}: {len(reports)} functions, {len(compiled)} compiled, {len(right)} ok ({percent:.1f}%)")
    print(f"  ok with nothing to compare: {sum(report['compared'] == 0 for report in right)}")
    print(f"  bugs: {sum(report['verdict'] == 'bug' for report in reports)}")
    doubts = [report["findings"][0] for report in compiled if report["verdict"] == "inconclusive"]
    for kind, count in Counter(finding["kind"] for finding in doubts).most_common():
        print(f"  {kind}: {count}")
        messages = (finding["message"] for finding in doubts if finding["kind"] == kind)
        reasons = Counter(re.sub(r"\b(0x[0-9a-f]+|\d+)\b", "N", message) for message in messages)
        for reason, times in reasons.most_common(REASONS_SHOWN):
            print(f"  {times:>8}  {reason}")
    return percent


def survey(options: argparse.Namespace, chip: str, sources: list[Path]) -> list[str]:
    """Returns what is wrong."""
    start = children_cpu()
    reports = check(options, chip, sources)
    seconds = children_cpu() - start
    failures = []
    if print_counts(chip, reports) < LEAST_PERCENT_OK:
        failures.append(f"fewer than {LEAST_PERCENT_OK}% are ok")
    bugs = {(Path(it["file"]).stem, it["function"]): it for it in reports if it["verdict"] == "bug"}
    stems = {source.stem for source in sources}
    known = {(file, function) for file, function in read_known(chip) if file in stems}
    failures += [f"not listed: {bugs[key]['replay']}" for key in sorted(bugs.keys() - known)]
    failures += [f"no longer a bug: {function} in {file}" for file, function in sorted(known - bugs.keys())]
    if options.time:
        start = children_cpu()
        compile_each(options.llc, chip, sources)
        own = children_cpu() - start
        print(
            f"  CPU time: {seconds:.1f} s with llc, against {own:.1f} s for llc alone ({seconds / own:.2f})"
        )
        if seconds >= MOST_TIME_OVER_LLC * own:
            failures.append(f"it takes {MOST_TIME_OVER_LLC} times as long as llc, or more")
    return failures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chips", nargs="*", metavar="CHIP", help=f"default: {' '.join(CHIPS)}")
    parser.add_argument("--sim", default=str(ROOT / "target" / "release" / "sim"))
    parser.add_argument("--llc", default="llc-19", help="where llc-19 is")
    parser.add_argument("--every", type=positive, default=1, metavar="N", help="take one file in N")
    parser.add_argument("--threads", type=positive, metavar="N")
    parser.add_argument("--time", action="store_true", help="also time llc alone on each file")
    options = parser.parse_args()
    if unknown := set(options.chips) - set(CHIPS):
        parser.error(f"no bugs are listed for {', '.join(sorted(unknown))}")
    options.sim, options.llc = (
        shutil.which(program) or parser.error(f"{program} does not exist")
        for program in (options.sim, options.llc)
    )
    sources = sorted(SOURCES.glob("*.ll"))[:: options.every]
    if not sources:
        sys.exit(f"{SOURCES} has no tests")
    has_failed = False
    for chip in options.chips or CHIPS:
        for failure in survey(options, chip, sources):
            print(f"  FAIL {failure}")
            has_failed = True
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())

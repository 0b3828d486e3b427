#!/usr/bin/env python3
"""Runs the kernels of programs/benchmarks through sim, PoCL and Oclgrind, and compares outputs and times.

Needs Debian's clang-15, llvm-22, rocm-device-libs, pocl-opencl-icd, oclgrind and time, and the Python
packages in requirements.txt. The pixel shaders there run only through sim.
Exits with 1 if outputs differ. A missed speed target is shown, and is no failure.
"""

from __future__ import annotations

import argparse
import shlex
import statistics
import subprocess
import sys
from collections.abc import Iterable

import numpy as np

import runners
import shaders
import workloads
from runners import BenchError, Run, Sim

# Column titles, with the format of their cells.
COLUMNS = {
    "sim s": ".3f",
    "M inst/s": ".1f",
    "PoCL s": ".3f",
    "sim/PoCL": ".2f",
    "Oclgrind s": ".0f",
    "Oclgrind/sim": ".0f",
    "checks": ".2f",
    "2 threads": ".2f",
    "timing": ".1f",
}
Row = dict[str, float]

LEGEND = f"""
Times are CPU seconds on one thread: sim's whole process, and the kernel alone for PoCL and Oclgrind.
Oclgrind runs about 1/{runners.OCLGRIND_GRID_DIVISOR} of the grid; its time is scaled by sim's instruction counts.
checks: time against --no-checks. 2 threads: the gain in wall time. timing: time with --timing over without.
"""


def compare(sim: Sim, ours: Run, theirs: Run, who: str) -> None:
    got, want = ours.output, theirs.output
    if not want.any():
        raise BenchError(f"{sim.name}: {who} wrote nothing")
    if want.dtype.kind == "f":
        wrong = ~(np.abs(got - want) <= sim.workload.tolerance * np.abs(want).max())
    else:
        wrong = got != want
    if wrong.any():
        first = int(wrong.argmax())
        raise BenchError(
            f"{sim.name}: {wrong.sum()} of {wrong.size} elements differ;"
            f" element {first} is {got[first]} from sim and {want[first]} from {who}"
        )


def measure(sim: Sim, runs: int, skip: set[str]) -> tuple[Row, str]:
    """Returns a row of the table, and the name of PoCL's device."""
    groups = sim.workload.groups
    checked, unchecked, threaded, timed = [], [], [], []
    # Taking turns spreads the machine's noise over all of them.
    for _ in range(runs):
        checked.append(sim.run(groups))
        if "checks" not in skip:
            unchecked.append(sim.run(groups, "--no-checks"))
        if "threads" not in skip:
            threaded.append(sim.run(groups, threads=2))
        if "timing" not in skip:
            timed.append(sim.run(groups, "--timing"))
    best = min(checked, key=lambda run: run.cpu)
    if any(run.output.tobytes() != best.output.tobytes() for run in checked + unchecked + threaded + timed):
        raise BenchError(f"{sim.name}: sim's runs differ from each other")

    row, device = {"sim s": best.cpu, "M inst/s": best.instructions / best.cpu / 1e6}, ""
    if unchecked:
        row["checks"] = best.cpu / min(run.cpu for run in unchecked)
    if threaded:
        row["2 threads"] = min(run.wall for run in checked) / min(run.wall for run in threaded)
    if timed:
        row["timing"] = min(run.cpu for run in timed) / best.cpu
    if "pocl" not in skip:
        pocl = runners.pocl(sim.name, runs)
        compare(sim, best, pocl, "PoCL")
        row |= {"PoCL s": pocl.cpu, "sim/PoCL": best.cpu / pocl.cpu}
        device = pocl.device
    if "oclgrind" not in skip:
        part, oclgrind = sim.run(sim.workload.part(runners.OCLGRIND_GRID_DIVISOR)), runners.oclgrind(sim.name)
        compare(sim, part, oclgrind, "Oclgrind")
        scaled = oclgrind.cpu * best.instructions / part.instructions
        row |= {"Oclgrind s": scaled, "Oclgrind/sim": scaled / best.cpu}
    return row, device


def print_cells(label: str, cells: Iterable[str], remark: str) -> None:
    padded = (cell.rjust(len(title) + 3) for cell, title in zip(cells, COLUMNS, strict=True))
    print(f"{label:<14}{''.join(padded)}   {remark}".rstrip(), flush=True)


def print_row(label: str, row: Row, remark: str = "") -> None:
    print_cells(
        label, (format(row[title], form) if title in row else "-" for title, form in COLUMNS.items()), remark
    )


def print_target(what: str, value: float | None, limit: float, at_least: bool = False) -> None:
    if value is not None:
        met = value >= limit if at_least else value <= limit
        bound = f"at {'least' if at_least else 'most'} {limit:g}"
        print(f"{what:<28}{value:6.2f}   target {bound:<13} {'met' if met else 'MISSED'}")


def binary(options: argparse.Namespace) -> list[str]:
    return [options.sim, "run", *(["--simd", options.simd] if options.simd else [])]


def prepare(name: str, workload: workloads.Workload, options: argparse.Namespace) -> Sim:
    return Sim(binary(options), name, workload, options.mcpu, options.device_libs)


def benchmark(options: argparse.Namespace) -> bool:
    """Prints the table and the targets. Returns whether every kernel ran and gave the right output."""
    print_cells("kernel", COLUMNS, "tolerance")
    rows, device = [], ""
    for name in options.kernels:
        try:
            if name in shaders.WAVES:
                row = shaders.measure(shaders.command(binary(options), name, options.mcpu), options.runs)
                remark = "pixel shader"
            else:
                workload = workloads.load(name)
                row, device = measure(prepare(name, workload, options), options.runs, options.skip)
                remark = f"{workload.tolerance:g}" if workload.tolerance else "exact"
        except BenchError as error:
            print(f"{name:<14}FAILED: {error}", flush=True)
            continue
        rows.append(row)
        print_row(name, row, remark)
    if not rows:
        return False
    columns = {title: [row[title] for row in rows if title in row] for title in COLUMNS}
    means = {title: statistics.geometric_mean(values) for title, values in columns.items() if values}
    print_row("geometric mean", means)
    print(
        LEGEND
        + f"Best of {options.runs}, for {options.mcpu}."
        + (f" PoCL is on {device}.\n" if device else "\n")
    )

    print_target("sim's time over PoCL's", means.get("sim/PoCL"), 0.5)
    print_target("checks on over checks off", means.get("checks"), 1.3)
    print_target("gain from two threads", means.get("2 threads"), 1.8, at_least=True)
    print_target("timing over plain, worst", max(columns["timing"], default=None), 10)
    if "startup" not in options.skip:
        seconds, peak = runners.one_wave(prepare("saxpy", workloads.one_wave_of_saxpy(), options))
        print_target("one wave, ms", seconds * 1e3, 5)
        print_target("one wave, MB", peak / 1e6, 20)
    return len(rows) == len(options.kernels)


def parse_options() -> argparse.Namespace:
    parts = ["pocl", "oclgrind", "checks", "threads", "timing", "startup"]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    names = [*workloads.WORKLOADS, *shaders.WAVES]
    parser.add_argument("kernels", nargs="*", metavar="KERNEL", help=f"default: {' '.join(names)}")
    parser.add_argument("--sim", help="the binary; by default the release one is built")
    parser.add_argument("--mcpu", default="gfx900")
    parser.add_argument("--simd", help="passed on to sim")
    parser.add_argument("--runs", type=int, default=3, help="take the best of this many (default 3)")
    parser.add_argument("--skip", default="", metavar="PART,...", help=f"leave out any of {','.join(parts)}")
    parser.add_argument("--quick", action="store_true", help="only sim against PoCL")
    parser.add_argument(
        "--commands", action="store_true", help="write the files and print sim's command lines"
    )
    parser.add_argument("--device-libs", default="/usr/lib/x86_64-linux-gnu/amdgcn/bitcode", metavar="DIR")
    options = parser.parse_args()
    options.skip = {*filter(None, options.skip.split(",")), *(parts[1:] if options.quick else [])}
    # A pixel shader is there only for the cost of the checks.
    options.kernels = options.kernels or (list(workloads.WORKLOADS) if "checks" in options.skip else names)
    if unknown := (set(options.kernels) - set(names)) | (options.skip - set(parts)):
        parser.error(f"no such kernel or part: {', '.join(sorted(unknown))}")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    return options


def main() -> int:
    options = parse_options()
    if not options.sim:
        options.sim = str(workloads.ROOT / "target" / "release" / "sim")
        build = ["cargo", "build", "--release", "--quiet", "--package", "lanesim"]
        if not options.commands and subprocess.run(build, cwd=workloads.ROOT, check=False).returncode != 0:
            return 1
    if not options.commands:
        return 0 if benchmark(options) else 1
    for name in options.kernels:
        if name in shaders.WAVES:
            print(shlex.join(shaders.command(binary(options), name, options.mcpu)))
            continue
        sim = prepare(name, workloads.load(name), options)
        print(shlex.join(sim.command(sim.workload.groups, sim.workload.group_size)))
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchError as failure:
        sys.exit(f"error: {failure}")

#!/usr/bin/env python3
"""Times sim's commands as whole processes, on jobs of one, ten and a hundred times a small size.

Needs GNU time. Exits with 1 if a command ends with the wrong status, or if its cost grows much faster than its job.
"""

from __future__ import annotations

import argparse
import resource
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from scaling_jobs import JOBS, ROOT, Job

# A job that is ten times as large may cost this many times as much: a larger one misses the caches more.
MOST_GROWTH = 25
# Shorter times are mostly that of starting the process.
SHORTEST_SECONDS = 0.01
CPU_LIMIT_SECONDS = 60


@dataclass
class Cost:
    seconds: float
    megabytes: float


class JobError(Exception):
    pass


def limit_cpu() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_LIMIT_SECONDS, CPU_LIMIT_SECONDS))


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def execute(sim: Path, line: str, folder: Path, status: int) -> Cost:
    # A child of this process would inherit the peak of Python's own memory.
    command = ["time", "--quiet", "--format=%M", "--output=peak", str(sim), *line.split()]
    start = children_seconds()
    with (folder / "printed").open("wb") as printed:
        run = subprocess.run(
            command, cwd=folder, stdout=printed, stderr=printed, preexec_fn=limit_cpu, check=False
        )
    seconds = children_seconds() - start
    if run.returncode != status:
        ending = (folder / "printed").read_text()[-1000:]
        raise JobError(f"`sim {line}` exits with {run.returncode} after {seconds:.1f} s\n{ending}")
    return Cost(seconds, int((folder / "peak").read_text()) * 1024 / 1e6)


def measure(sim: Path, job: Job, size: int) -> Cost:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, text in job.files(size).items():
            (folder / file).parent.mkdir(exist_ok=True)
            (folder / file).write_text(text)
        *preparations, command = job.commands.format(n=size, groups=size // 64).split(" && ")
        for line in preparations:
            execute(sim, line, folder, 0)
        return execute(sim, command, folder, job.status)


def growth(smaller: Cost, larger: Cost) -> float:
    return max(larger.seconds / max(smaller.seconds, SHORTEST_SECONDS), larger.megabytes / smaller.megabytes)


def report(sim: Path, job: Job, divisors: list[int]) -> bool:
    """Prints a row of a Markdown table, and says whether the job passes."""
    costs: list[Cost] = []
    fault = ""
    for divisor in divisors:
        try:
            costs.append(measure(sim, job, job.size // divisor))
        except JobError as error:
            fault = str(error)
        if len(costs) > 1 and growth(*costs[-2:]) > MOST_GROWTH * (10 if job.is_quadratic else 1):
            fault = f"ten times the job costs {growth(*costs[-2:]):.0f} times as much"
        if fault:
            break
    seconds = ", ".join(
        f"{cost.seconds:.3f}" if cost.seconds < 1 else f"{cost.seconds:.1f}" for cost in costs
    )
    megabytes = ", ".join(f"{cost.megabytes:.0f}" for cost in costs)
    print(f"| {job.title(job.size // divisors[-1])} | {seconds} | {megabytes} |", flush=True)
    if fault:
        print(f"FAILED: {fault}", flush=True)
    return not fault


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "only", nargs="*", metavar="TEXT", help="take the jobs with one of these in their title"
    )
    parser.add_argument("--sim", type=Path, default=ROOT / "target/release/sim")
    parser.add_argument("--quick", action="store_true", help="leave out the largest size")
    options = parser.parse_args()
    jobs = [job for job in JOBS if any(text in job.title(job.size) for text in options.only or [""])]
    print("| Command | Largest job | CPU seconds | Peak MB |\n| --- | --- | --: | --: |")
    passed = [
        report(options.sim.resolve(), job, [100, 10] if options.quick else [100, 10, 1]) for job in jobs
    ]
    return 0 if passed and all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())

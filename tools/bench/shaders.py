"""Times the pixel shaders of programs/benchmarks, with checks and without. No peer can run them."""

from __future__ import annotations

import json

import workloads
from runners import FILES, BenchError, children_cpu, execute

# How many waves each runs. Their coverage is made up, so that every wave has helper lanes.
WAVES = {"foliage": 100_000, "julia": 100_000, "lighting": 100_000}


def command(binary: list[str], name: str, mcpu: str) -> list[str]:
    assembly = FILES / name / f"{mcpu}.s"
    assembly.parent.mkdir(parents=True, exist_ok=True)
    source = workloads.source(name).with_suffix(".ll")
    execute(["llc-22", "-mtriple=amdgcn-amd-amdpal", f"-mcpu={mcpu}", source, "-o", assembly])
    return [*binary, str(assembly), "--groups", str(WAVES[name]), "--json", "--threads", "1"]


def timed(words: list[str]) -> tuple[float, str]:
    start = children_cpu()
    report = execute(words).stdout
    return children_cpu() - start, report


def measure(words: list[str], runs: int) -> dict[str, float]:
    pairs = [(timed(words), timed([*words, "--no-checks"])) for _ in range(runs)]
    reports = [json.loads(report) for pair in pairs for _, report in pair]
    results = [(report["instructions"], report["exports"]) for report in reports]
    if any(result != results[0] for result in results):
        raise BenchError("sim's runs differ from each other")
    checked, unchecked = (min(seconds for seconds, _ in side) for side in zip(*pairs, strict=True))
    return {"sim s": checked, "M inst/s": results[0][0] / checked / 1e6, "checks": checked / unchecked}

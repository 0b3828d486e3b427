"""Runs a workload through sim, PoCL or Oclgrind, and times it."""

from __future__ import annotations

import json
import os
import resource
import shlex
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import workloads
from workloads import Array, Grid, Workload

FILES = workloads.ROOT / "target" / "bench"
OCLGRIND_GRID_DIVISOR = 256


class BenchError(Exception):
    pass


@dataclass
class Run:
    output: Array
    cpu: float
    wall: float = 0.0
    instructions: int = 0
    device: str = ""


def execute(command: Sequence[str | Path], **environment: str) -> subprocess.CompletedProcess[str]:
    words = [str(word) for word in command]
    try:
        env = os.environ | environment
        result = subprocess.run(words, capture_output=True, text=True, env=env, check=False)
    except FileNotFoundError as error:
        raise BenchError(f"{words[0]} is not installed") from error
    if result.returncode != 0:
        raise BenchError(f"exit {result.returncode} from {shlex.join(words)}\n{result.stdout}{result.stderr}")
    return result


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Sim:
    """A workload compiled for a chip, with its inputs written to files."""

    def __init__(self, binary: list[str], name: str, workload: Workload, mcpu: str, device_libs: str) -> None:
        self.binary, self.name, self.workload = binary, name, workload
        self.folder = FILES / name
        self.folder.mkdir(parents=True, exist_ok=True)
        self.assembly = self.folder / f"{mcpu}.s"
        target = ["-target", "amdgcn-amd-amdhsa", f"-mcpu={mcpu}", f"--rocm-device-lib-path={device_libs}"]
        self.clang = ["clang-15", *target, "-O2", "-cl-std=CL1.2", "-S", str(workloads.source(name))]
        execute([*self.clang, "-o", self.assembly])
        self.args = [word for item in enumerate(workload.args) for word in ("--arg", self.argument(*item))]

    def argument(self, index: int, value: Array | np.generic) -> str:
        element = f"{value.dtype.kind}{8 * value.dtype.itemsize}"
        if not isinstance(value, np.ndarray):
            return f"{element}:{value}"
        if not value.any():
            return f"buf:{element}x{value.size}"
        path = self.folder / f"arg{index}-{value.size}.npy"
        np.save(path, value)
        return f"buf:@{path}"

    def command(self, groups: Grid, group_size: Grid, threads: int = 1) -> list[str]:
        grid = ["--groups", ",".join(map(str, groups)), "--group-size", ",".join(map(str, group_size))]
        file = [str(self.assembly), "--kernel", self.name]
        return [*self.binary, *file, *grid, *self.args, "--json", "--threads", str(threads)]

    def run(self, groups: Grid, *flags: str, threads: int = 1) -> Run:
        """Times the whole process: start-up, assembling, reading the inputs and writing the output."""
        dump = self.folder / "sim.npy"
        dump.unlink(missing_ok=True)
        command = [*self.command(groups, self.workload.group_size, threads), "--dump", f"0={dump}", *flags]
        cpu, wall = children_cpu(), time.perf_counter()
        report = execute(command).stdout
        cpu, wall = children_cpu() - cpu, time.perf_counter() - wall
        return Run(np.load(dump), cpu, wall, json.loads(report)["instructions"])


def one_wave(sim: Sim) -> tuple[float, int]:
    """The best wall time of a run of one wave, and its peak resident bytes."""
    command = sim.command((1,), (64,))
    seconds = []
    for _ in range(30):
        start = time.perf_counter()
        execute(command)
        seconds.append(time.perf_counter() - start)
    # A child of this process would inherit the peak of Python's own memory.
    kibibytes = execute(["time", "-f", "%M", *command]).stderr.split()[-1]
    return min(seconds), int(kibibytes) * 1024


def peer(prefix: list[str], platform: str, name: str, divisor: int, runs: int) -> Run:
    output = FILES / name / "peer.npy"
    script = str(Path(__file__).with_name("peer.py"))
    command = [*prefix, sys.executable, script, name, str(divisor), str(runs), str(output)]
    environment = {"POCL_DEVICES": "pthread", "POCL_MAX_PTHREAD_COUNT": "1", "OPENBLAS_NUM_THREADS": "1"}
    report = json.loads(execute(command, PYOPENCL_NO_CACHE="1", **environment).stdout)
    if report["platform"] != platform:
        raise BenchError(f"the first OpenCL CPU platform is {report['platform']}, not {platform}")
    return Run(np.load(output), report["seconds"], device=report["device"])


def pocl(name: str, runs: int) -> Run:
    """Times the kernel alone. PoCL finishes compiling during the first run, so there is one more."""
    return peer([], "Portable Computing Language", name, 1, runs + 1)


def oclgrind(name: str) -> Run:
    """Times the kernel alone, on a part of the grid."""
    return peer(["oclgrind", "--num-threads", "1"], "Oclgrind", name, OCLGRIND_GRID_DIVISOR, 1)

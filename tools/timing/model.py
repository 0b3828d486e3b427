"""Runs code through `sim run --timing`."""

from __future__ import annotations

import functools
import json
import shlex
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
FILES = ROOT / "target" / "timing"
PROCESSORS = {
    "tahiti": "gfx600",
    "hawaii": "gfx701",
    "fiji": "gfx803",
    "polaris10": "gfx803",
    "vega10": "gfx900",
    "vega20": "gfx906",
    "mi100": "gfx908",
    "mi210": "gfx90a",
    "mi300a": "gfx942",
    "mi300x": "gfx942",
}


class ValidationError(Exception):
    pass


@dataclass
class Run:
    cycles: int
    instructions: int
    timing: dict[str, Any]


def execute(command: Sequence[str], text: str = "") -> str:
    try:
        result = subprocess.run(command, input=text, capture_output=True, text=True, check=False, timeout=600)
    except (FileNotFoundError, subprocess.TimeoutExpired) as error:
        raise ValidationError(f"cannot run {command[0]}: {error}") from error
    if result.returncode != 0:
        raise ValidationError(
            f"exit {result.returncode} from {shlex.join(command)}\n{result.stdout}{result.stderr}"
        )
    return result.stdout


def write(name: str, contents: bytes) -> Path:
    FILES.mkdir(parents=True, exist_ok=True)
    (FILES / name).write_bytes(contents)
    return FILES / name


@functools.cache
def compiled(source: str, processor: str) -> str:
    """The assembly of a file in programs/timing."""
    flags = f"-x hip --cuda-device-only --offload-arch={processor} -nogpuinc -nogpulib -O2 -S -o -"
    return execute(["clang-22", *flags.split(), str(ROOT / "programs" / "timing" / f"{source}.hip")])


def slope(cycles: Callable[[int], float], count: int) -> float:
    """What each further repetition costs. Starting and ending cancel out."""
    return (cycles(2 * count) - cycles(count)) / count


@dataclass(frozen=True)
class Chip:
    sim: str
    name: str
    # Only one of its compute units, for work that never leaves one.
    is_cut_down: bool = False

    def one_unit(self) -> Chip:
        return Chip(self.sim, self.name, True)

    def run(
        self, assembly: str, *args: str, groups: int | str = 1, size: int | str = 64, flags: str = ""
    ) -> Run:
        chip = self.name
        if self.is_cut_down:
            text = f'(version: 1, name: "{chip}", like: "{chip}", compute_units: 1)'
            chip = str(write(f"{chip}.ron", text.encode()))
        options = f"--json --no-checks --threads 1 --mcpu {PROCESSORS[self.name]} {flags}"
        grid = f"--groups {groups} --group-size {size}"
        arguments = [word for arg in args for word in ("--arg", arg)]
        command = [self.sim, "run", "-", "--chip", chip, *options.split(), *grid.split(), *arguments]
        report = json.loads(execute(command, assembly))
        return Run(report["cycles"], report["instructions"], report["timing"])

    def kernel(
        self,
        name: str,
        *args: str,
        groups: int | str,
        size: int | str,
        lds: int = 0,
        source: str = "kernels",
        is_warm: bool = False,
    ) -> Run:
        flags = f"--kernel {name} --dynamic-lds {lds}" + (" --warm" if is_warm else "")
        return self.run(compiled(source, PROCESSORS[self.name]), *args, groups=groups, size=size, flags=flags)

    @functools.cached_property
    def idle(self) -> Run:
        return self.run("s_endpgm", groups=1024)

    @property
    def units(self) -> int:
        return int(self.idle.timing["compute_units_used"])

    @property
    def hertz(self) -> float:
        return self.idle.cycles / float(self.idle.timing["seconds"])

"""The grid and the arguments of each kernel in programs/benchmarks.

Sizes are set so that PoCL needs 0.1 to 0.3 seconds. No kernel reads the size of its grid, so a part of
the grid can run on the same arguments.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy import float32, float64, int32, uint8, uint32, uint64
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[2]
Array = NDArray[Any]
Grid = tuple[int, ...]


@dataclass
class Workload:
    groups: Grid
    group_size: Grid
    # The first argument is the kernel's only output.
    args: list[Array | np.generic]
    # The largest difference allowed, as a share of the largest output. Integers must be equal.
    tolerance: float = 0.0

    def part(self, divisor: int) -> Grid:
        """The first work-groups of the grid: about one in `divisor`."""
        wanted, part = math.ceil(math.prod(self.groups) / divisor), []
        for count in self.groups:
            part.append(min(count, wanted))
            wanted = math.ceil(wanted / count)
        return tuple(part)


def source(name: str) -> Path:
    return ROOT / "programs" / "benchmarks" / f"{name}.cl"


def load(name: str) -> Workload:
    return WORKLOADS[name](Inputs())


class Inputs:
    def __init__(self) -> None:
        self.random = np.random.default_rng(1)

    def reals(self, count: int, low: float = 0, high: float = 1) -> Array:
        return self.random.uniform(low, high, count).astype(float32)

    def words(self, count: int, below: int = 1 << 32) -> Array:
        return self.random.integers(below, size=count, dtype=uint32)

    def pixels(self, count: int) -> Array:
        return self.random.normal(128, 40, count).clip(0, 255).astype(uint8)


def sha256(make: Inputs) -> Workload:
    n = 1 << 16
    return Workload((n // 64,), (64,), [np.zeros(n, uint32), make.words(16), uint32(8)])


def nbody(make: Inputs) -> Workload:
    n = 8192
    args: list[Array | np.generic] = [np.zeros(4 * n, float32), make.reals(4 * n), uint32(n), float32(0.01)]
    return Workload((n // 64,), (64,), args, 1e-4)


def options(make: Inputs) -> Workload:
    n = 1 << 16
    market = [make.reals(n, 50, 150), make.reals(n, 50, 150), make.reals(n, 0.25, 5)]
    return Workload((n // 256,), (256,), [np.zeros(n, float32), *market, float32(0.03), uint32(16)], 1e-5)


def orbit(make: Inputs) -> Workload:
    n = 1 << 14
    speeds = make.reals(n, 0.8, 1.2).astype(float64)
    return Workload((n // 64,), (64,), [np.zeros(2 * n, float64), speeds, float64(0.01), uint32(500)], 1e-10)


def mandelbrot(_: Inputs) -> Workload:
    width, height = 1024, 512
    image = np.zeros(width * height, uint32)
    return Workload(
        (width // 16, height // 16), (16, 16), [image, uint32(width), float32(2.5 / width), uint32(256)]
    )


def collatz(_: Inputs) -> Workload:
    n = 1 << 20
    return Workload((n // 256,), (256,), [np.zeros(n, uint32), uint64(1_000_000)])


def matmul(make: Inputs) -> Workload:
    n = 384
    factors = [make.reals(n * n, -1, 1), make.reals(n * n, -1, 1)]
    return Workload((n // 16, n // 16), (16, 16), [np.zeros(n * n, float32), *factors, uint32(n)], 1e-5)


def scan(make: Inputs) -> Workload:
    n = 1 << 18
    return Workload((n // 256,), (256,), [np.zeros(n, uint32), make.words(n), uint32(32)])


def spmv(make: Inputs) -> Workload:
    n, batch = 1 << 13, 128
    starts = np.concatenate([[0], np.cumsum(64 + make.words(n, 64))]).astype(uint32)
    matrix = [starts, make.words(starts[-1], n), make.reals(starts[-1], -1, 1)]
    products = np.zeros(n * batch, float32)
    return Workload((n // 256, batch), (256, 1), [products, *matrix, make.reals(n * batch), uint32(n)], 1e-5)


def saxpy(make: Inputs, n: int = 1 << 20, passes: int = 192) -> Workload:
    vectors = [np.zeros(n, float32), make.reals(n), make.reals(n)]
    return Workload((n // 256, passes), (256, 1), [*vectors, float32(1.5), uint32(n)], 1e-6)


def one_wave_of_saxpy() -> Workload:
    return saxpy(Inputs(), n=64)


def blur(make: Inputs) -> Workload:
    side, radius = 1024, 4
    buffers = [np.zeros(side * side, float32), make.pixels(side * side), make.reals((2 * radius + 1) ** 2)]
    return Workload(
        (side // 64, side // 4), (64, 4), [*buffers, int32(side), int32(side), int32(radius)], 1e-5
    )


def median(make: Inputs) -> Workload:
    n, window = 1 << 17, 65
    return Workload((n // 64,), (64,), [np.zeros(n, uint32), make.words(n + window), uint32(window)])


def histogram(make: Inputs) -> Workload:
    n, levels, per_item = 1 << 20, 24, 16
    buffers = [np.zeros(256 * levels, uint32), make.pixels(n)]
    return Workload((n // 256 // per_item, levels), (256, 1), [*buffers, uint32(per_item)])


def noise(_: Inputs) -> Workload:
    side = 1024
    image = np.zeros(side * side, float32)
    return Workload((side // 16, side // 16), (16, 16), [image, uint32(side), uint32(8)], 1e-5)


WORKLOADS: dict[str, Callable[[Inputs], Workload]] = {
    make.__name__: make
    for make in (
        *(sha256, nbody, options, orbit, mandelbrot, collatz, matmul),
        *(scan, spmv, saxpy, blur, median, histogram, noise),
    )
}

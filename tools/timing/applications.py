"""The programs of programs/timing/applications.hip, in milliseconds as a host measures them between two events.

The hardware had run each program just before, so they are timed with warm caches.
"""

from __future__ import annotations

import array
from collections.abc import Callable, Iterable

from model import Chip, write

# Microseconds outside the kernels on the MI300A, fitted on its shortest vector sum and its shortest paths.
FIRST_LAUNCH, NEXT_LAUNCH = 3.9, 1.9


def microseconds(
    chip: Chip, name: str, *args: str, groups: int | str, size: int | str, lds: int = 0
) -> float:
    run = chip.kernel(name, *args, groups=groups, size=size, lds=lds, source="applications", is_warm=True)
    return run.cycles / chip.hertz * 1e6


def in_a_row(*kernels: float) -> float:
    return (FIRST_LAUNCH + NEXT_LAUNCH * (len(kernels) - 1) + sum(kernels)) / 1e3


def floats(*counts: int) -> list[str]:
    return [f"buf:f32x{count}" for count in counts]


def numbers(*values: int) -> list[str]:
    return [f"u32:{value}" for value in values]


def integers(name: str, values: Iterable[int]) -> str:
    return f"buf:@{write(name, array.array('i', values).tobytes())}"


def groups_of(size: int, items: int) -> int:
    return -(-items // size)


def add(chip: Chip, count: int) -> float:
    args = floats(count, count, count) + numbers(count, 1)
    return in_a_row(microseconds(chip, "add", *args, groups=count // 256, size=256))


def gravity(chip: Chip, count: int) -> float:
    args = [f"buf:f32x{4 * count}", f"buf:f32x{4 * count}=rand", "buf:f32x1024", f"u32:{count}", "f32:50"]
    return in_a_row(microseconds(chip, "gravity", *args, groups=count // 256, size=256))


def multiply(chip: Chip, side: int) -> float:
    args = floats(side**2, side**2, side**2, 1024) + numbers(side // 4)
    return in_a_row(microseconds(chip, "multiply", *args, groups=f"{side // 32},{side // 32}", size="8,8"))


def convolve(chip: Chip, side: int, taps: int) -> float:
    args = floats(side**2, (side + taps) ** 2, 128) + numbers(side, taps)
    return in_a_row(microseconds(chip, "convolve", *args, groups=side**2 // 64, size=64))


def both_ways(chip: Chip, side: int, prefix: str) -> list[float]:
    args, grid = floats(side, side**2, side) + numbers(side), groups_of(256, side)
    names = [f"{prefix}by_rows", f"{prefix}by_columns"]
    return [microseconds(chip, name, *args, groups=grid, size=min(side, 256)) for name in names]


def matrix_vector(chip: Chip, side: int) -> float:
    """Two launches that only clear the sums come first."""
    return in_a_row(0, 0, *both_ways(chip, side, ""))


def fresh_matrix_vector(chip: Chip, side: int) -> float:
    return in_a_row(*both_ways(chip, side, "afresh_"))


def rectify(chip: Chip, count: int) -> float:
    args = floats(count, count) + numbers(count)
    return in_a_row(microseconds(chip, "rectify", *args, groups=count // 256, size=256))


def transpose(chip: Chip, side: int) -> float:
    tiles = side // 64
    args = floats(side**2, side**2) + numbers(side // 4, tiles)
    return in_a_row(
        microseconds(chip, "transpose", *args, groups=f"{tiles},{tiles}", size="16,16", lds=16384)
    )


def fir(chip: Chip, count: int, taps: int) -> float:
    args = floats(count, count, taps, taps) + numbers(taps)
    return in_a_row(microseconds(chip, "filter", *args, groups=count // 256, size=256))


def nearest(chip: Chip, count: int, dimensions: int) -> float:
    args = floats(count, count * dimensions, 5 * dimensions) + numbers(count, 5, dimensions)
    return in_a_row(microseconds(chip, "nearest", *args, groups=count // 256, size=256))


def sparse(chip: Chip, rows: int, each: int) -> float:
    """The matrix is a band that starts at the diagonal."""
    starts = integers("starts.bin", range(0, rows * each + 1, each))
    columns = integers("columns.bin", ((row + step) % rows for row in range(rows) for step in range(each)))
    args = [*floats(rows), starts, columns, *floats(rows * each, rows), *numbers(rows)]
    return in_a_row(microseconds(chip, "sparse", *args, groups=rows // 256, size=256))


def smooth(chip: Chip, side: int) -> float:
    pitch = side + 16
    args = [*floats(*[pitch * (side + 2)] * 2), *numbers(pitch), "f32:0.25", "f32:0.15", "f32:0.05"]
    return in_a_row(microseconds(chip, "smooth", *args, groups=f"{side // 16},{side // 64}", size="1,64"))


def unfold(chip: Chip, side: int, window: int) -> float:
    places = (side - window + 1) ** 2
    pairs = [f"u32:{value},{value}" for value in (side, window, 1, 0, 1)]
    args = floats(places * window**2, side**2) + pairs + numbers(1, 1)
    return in_a_row(microseconds(chip, "unfold", *args, groups=groups_of(256, places), size=256))


APPLICATIONS: list[Callable[..., float]] = [
    add,
    gravity,
    multiply,
    convolve,
    matrix_vector,
    fresh_matrix_vector,
    rectify,
    transpose,
    fir,
    nearest,
    sparse,
    smooth,
    unfold,
]

"""Whole kernels, each in the unit that its hardware figure has. programs/timing/kernels.csv names them."""

from __future__ import annotations

from collections.abc import Callable

from model import Chip, slope

# Makes s[4:7] describe the buffer of the first argument.
DESCRIPTOR = """
    s_mov_b64 s[4:5], s[0:1]
    s_mov_b32 s6, -1
    s_mov_b32 s7, 0x27000
"""
ARRAYS = {"fill": 1, "read": 1, "scale": 2, "triad": 4, "stencil3": 2, "stencil5": 2}


def vector_add(chip: Chip) -> str:
    """The start of an integer addition into v1, as the chip spells it."""
    if chip.name in ("tahiti", "hawaii"):
        return "v_add_i32 v1, vcc,"
    return "v_add_u32 v1, vcc," if chip.name in ("fiji", "polaris10") else "v_add_u32 v1,"


def load(words: int, first: int, address: str, offset: str = "0") -> str:
    suffix, registers = ("", f"v{first}") if words == 1 else (f"x{words}", f"v[{first}:{first + words - 1}]")
    return f"buffer_load_dword{suffix} {registers}, {address}, s[4:7], {offset} offen"


def raw_loads(chip: Chip, words: str, pattern: str) -> float:
    """Milliseconds for 30 frames of 4,096 work-groups, in which each work-item sums 256 loads from L1."""
    count = int(words)
    start = {"linear": "v_mov_b32 v1, v0", "scattered": "v_mul_u32_u24 v1, 3, v0\n v_and_b32 v1, 15, v1"}
    sums = "\n".join(f"v_add_f32 v{8 + word}, v{8 + word}, v{4 + word}" for word in range(count))
    code = f"""{DESCRIPTOR}
        {start[pattern]}
        v_mul_u32_u24 v1, {4 * count}, v1
        s_mov_b64 s[2:3], 0
    loop:
        v_or_b32 v2, s3, v1
        {load(count, 4, "v2")}
        {vector_add(chip)} {4 * count}, v1
        s_add_u32 s2, s2, 1
        s_cmpk_lt_u32 s2, 256
        s_waitcnt vmcnt(0)
        {sums}
        s_cbranch_scc1 loop
        s_barrier
        s_endpgm"""
    each = slope(lambda groups: chip.one_unit().run(code, "buf:u32x4096", groups=groups, size=256).cycles, 40)
    return 30 * 4096 * each / chip.units / chip.hertz * 1e3


def stream(chip: Chip, kernel: str, size: str, resident: str) -> float:
    """GB/s over arrays that are in no cache, with `resident` work-groups in each compute unit."""
    items, at_once = int(size), chip.units * int(resident)

    def cycles(groups: int) -> int:
        count = groups * items
        used = [0, 1, 2, 3] if kernel == "triad" else [0, 1]
        arrays = [f"buf:f64x{count if index in used else 1}" for index in range(4)]
        lds = 65536 // int(resident)
        return chip.kernel(kernel, *arrays, f"u64:{count}", groups=groups, size=items, lds=lds).cycles

    return 8 * ARRAYS[kernel] * items * chip.hertz / slope(cycles, 6 * at_once) / 1e9


def sweep(chip: Chip, kibibytes: str) -> float:
    """GB/s when one work-group in each compute unit reads the same array over and over."""
    size = 1024 * int(kibibytes)
    items, rounds = (256, 64) if kibibytes == "8" else (512, 4)

    def cycles(count: int) -> int:
        args = ["buf:f32x4", f"buf:u8x{size}", f"u32:{count}", "u32:0"]
        return chip.kernel(f"sweep{kibibytes}", *args, groups=chip.units, size=items).cycles

    return size * chip.units * chip.hertz / slope(cycles, rounds) / 1e9


def milliseconds(chip: Chip, cycles: float) -> float:
    return cycles / chip.hertz * 1e3


def gravity(chip: Chip, bodies: str) -> float:
    count = int(bodies)
    args = [f"buf:f32x{4 * count}", f"buf:f32x{4 * count}=rand", "buf:f32x1024", f"u32:{count}", "f32:50"]
    return milliseconds(chip, chip.kernel("gravity", *args, groups=count // 256, size=256).cycles)


def multiply(chip: Chip, side: str) -> float:
    count = int(side)
    args = [*[f"buf:f32x{count * count}"] * 3, "buf:f32x1024", f"u32:{count // 4}"]
    run = chip.kernel("multiply", *args, groups=f"{count // 32},{count // 32}", size="8,8")
    return milliseconds(chip, run.cycles)


def convolve(chip: Chip, side: str, taps: str) -> float:
    pixels, padded = int(side) ** 2, (int(side) + int(taps)) ** 2
    args = [f"buf:u32x{pixels}", f"buf:u32x{padded}", "buf:f32x128", f"u32:{side}", f"u32:{taps}"]
    return milliseconds(chip, chip.kernel("convolve", *args, groups=pixels // 64, size=64).cycles)


def matrix_vector(chip: Chip, side: str) -> float:
    """A product by rows, and then one by columns."""
    args = [f"buf:f32x{side}", f"buf:f32x{int(side) ** 2}", f"buf:f32x{side}", f"u32:{side}"]
    runs = [chip.kernel(name, *args, groups=int(side) // 256, size=256) for name in ("by_rows", "by_columns")]
    return milliseconds(chip, sum(run.cycles for run in runs))


def strided(chip: Chip, words: str, stride: str) -> float:
    """Cycles for each load of a wave from L1, when its lanes are `stride` elements apart."""
    setup = f"{DESCRIPTOR}\n v_and_b32 v1, 63, v0\n v_mul_u32_u24 v1, {4 * int(words) * int(stride)}, v1"

    def cycles(count: int) -> int:
        code = f"{setup}\n.rept {count}\n{load(int(words), 4, 'v1')}\n.endr\n s_endpgm"
        return chip.run(code, "buf:u32x4096", size=1024).cycles

    return slope(cycles, 100) / 16


KERNELS: dict[str, Callable[..., float]] = {
    function.__name__: function
    for function in (raw_loads, stream, sweep, gravity, multiply, convolve, matrix_vector, strided)
}

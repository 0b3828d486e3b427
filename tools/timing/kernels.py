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
# The last word of a descriptor: the data format, the number format and the channels.
FORMATS = {"rgba8": 10 << 15 | 0 << 12 | 0xFAC, "r32f": 4 << 15 | 7 << 12 | 0x204}
ARRAYS = {"fill": 1, "read": 1, "scale": 2, "triad": 4, "stencil3": 2, "stencil5": 2}


def vector_add(chip: Chip) -> str:
    """The start of an integer addition into v1, as the chip spells it."""
    if chip.name in ("tahiti", "hawaii"):
        return "v_add_i32 v1, vcc,"
    return "v_add_u32 v1, vcc," if chip.name in ("fiji", "polaris10") else "v_add_u32 v1,"


def load(words: int, first: int, address: str, offset: str = "0") -> str:
    suffix, registers = ("", f"v{first}") if words == 1 else (f"x{words}", f"v[{first}:{first + words - 1}]")
    return f"buffer_load_dword{suffix} {registers}, {address}, s[4:7], {offset} offen"


def summed_loads(chip: Chip, instruction: str, words: int, step: int, pattern: str, setup: str = "") -> float:
    """Milliseconds for 30 frames of 4,096 work-groups, in which each work-item sums 256 loads from L1."""
    start = {"linear": "v_mov_b32 v1, v0", "scattered": "v_mul_u32_u24 v1, 3, v0\n v_and_b32 v1, 15, v1"}
    sums = "\n".join(f"v_add_f32 v{8 + word}, v{8 + word}, v{4 + word}" for word in range(words))
    code = f"""{DESCRIPTOR}
        {setup}
        {start[pattern]}
        v_mul_u32_u24 v1, {step}, v1
        s_mov_b64 s[2:3], 0
    loop:
        v_or_b32 v2, s3, v1
        {instruction}
        {vector_add(chip)} {step}, v1
        s_add_u32 s2, s2, 1
        s_cmpk_lt_u32 s2, 256
        s_waitcnt vmcnt(0)
        {sums}
        s_cbranch_scc1 loop
        s_barrier
        s_endpgm"""
    each = slope(lambda groups: chip.one_unit().run(code, "buf:u32x4096", groups=groups, size=256).cycles, 40)
    return 30 * 4096 * each / chip.units / chip.hertz * 1e3


def raw_loads(chip: Chip, words: int, pattern: str) -> float:
    return summed_loads(chip, load(words, 4, "v2"), words, 4 * words, pattern)


def typed_loads(chip: Chip, texel: str, pattern: str) -> float:
    """Elements of four bytes are converted by the descriptor's format, and all four channels are summed."""
    setup = f"s_or_b32 s5, s5, {4 << 16}\n s_mov_b32 s7, {FORMATS[texel]}"
    return summed_loads(chip, "buffer_load_format_xyzw v[4:7], v2, s[4:7], 0 idxen", 4, 1, pattern, setup)


def stream(chip: Chip, kernel: str, items: int, resident: int) -> float:
    """GB/s over arrays that are in no cache, with `resident` work-groups in each compute unit."""
    at_once = chip.units * resident

    def cycles(groups: int) -> int:
        count = groups * items
        used = [0, 1, 2, 3] if kernel == "triad" else [0, 1]
        arrays = [f"buf:f64x{count if index in used else 1}" for index in range(4)]
        lds = 65536 // resident
        return chip.kernel(kernel, *arrays, f"u64:{count}", groups=groups, size=items, lds=lds).cycles

    return 8 * ARRAYS[kernel] * items * chip.hertz / slope(cycles, 6 * at_once) / 1e9


def sweep(chip: Chip, kibibytes: int) -> float:
    """GB/s when one work-group in each compute unit reads the same array over and over."""
    size = 1024 * kibibytes
    items, rounds = (256, 64) if kibibytes == 8 else (512, 4)

    def cycles(count: int) -> int:
        args = ["buf:f32x4", f"buf:u8x{size}", f"u32:{count}", "u32:0"]
        return chip.kernel(f"sweep{kibibytes}", *args, groups=chip.units, size=items).cycles

    return size * chip.units * chip.hertz / slope(cycles, rounds) / 1e9


def laps(chip: Chip, kernel: str, length: int, items: int) -> float:
    """GB/s round arrays of `length` doubles, with two work-groups in each compute unit."""

    def cycles(groups: int) -> int:
        args = [*[f"buf:f64x{length}"] * 4, f"u64:{length}"]
        return chip.kernel(
            f"{kernel}_{length}", *args, groups=groups, size=items, lds=32768, is_warm=True
        ).cycles

    each = slope(cycles, max(12 * chip.units, length // items))
    return 8 * ARRAYS[kernel] * items * chip.hertz / each / 1e9


def loop(chip: Chip, count: int) -> float:
    """Nanoseconds for each trip of a lone wave round a loop of packed multiply-adds."""
    code = f"""loop:
        .rept {count}
        v_pk_fma_f32 v[2:3], v[2:3], v[4:5], v[6:7]
        .endr
        s_add_i32 s0, s0, -1
        s_cmp_lg_u32 s0, 0
        s_cbranch_scc1 loop"""
    return slope(lambda trips: chip.run(code, f"u32:{trips}").cycles, 100) / chip.hertz * 1e9


def strided(chip: Chip, words: int, stride: int) -> float:
    """Cycles for each load of a wave from L1, when its lanes are `stride` elements apart."""
    setup = f"{DESCRIPTOR}\n v_and_b32 v1, 63, v0\n v_mul_u32_u24 v1, {4 * words * stride}, v1"

    def cycles(count: int) -> int:
        code = f"{setup}\n.rept {count}\n{load(words, 4, 'v1')}\n.endr\n s_endpgm"
        return chip.run(code, "buf:u32x4096", size=1024).cycles

    return slope(cycles, 100) / 16


KERNELS: list[Callable[..., float]] = [raw_loads, typed_loads, stream, sweep, laps, loop, strided]

"""A microbenchmark for each row of timing.csv that the model covers."""

from __future__ import annotations

import array
import random
from collections.abc import Callable

import kernels
from kernels import DESCRIPTOR, load
from model import Chip, Run, slope, write

Benchmark = Callable[[Chip], float]

# The built-in chip on which the rows of each hardware name are run.
CHIPS = {
    "gfx6-9": "vega10",
    "GCN": "vega10",
    "gfx6": "tahiti",
    "Tahiti (gfx600)": "tahiti",
    "1/16-rate f64 chips": "fiji",
    "gfx6-908": "mi100",
    "gfx908/90a": "mi100",
    "gfx90a": "mi210",
    "MI50 (gfx906)": "vega20",
    "MI100 (gfx908)": "mi100",
    "MI210 (gfx90a)": "mi210",
    "MI250 (gfx90a)": "mi210",
    "R9 390X (gfx7)": "hawaii",
    "RX 480 (gfx803)": "polaris10",
    "Radeon VII (gfx906)": "vega20",
}


def repeated(chip: Chip, body: str, count: int, setup: str = "", waves: int = 1) -> Run:
    """Instructions are separated by semicolons. s[0:1] points at zeros, which s[4:7] describes."""
    code = f"{DESCRIPTOR}\n s_mov_b32 m0, -1\n{setup}\n.rept {count}\n{body}\n.endr\n s_endpgm"
    return chip.run(code.replace(";", "\n"), "buf:u32x4096", size=64 * waves)


def cost(body: str, setup: str = "", waves: int = 1, over: int = 1, less: int = 0) -> Benchmark:
    """Cycles for each repetition by each wave, beyond `less`, shared out `over` instructions."""
    return lambda chip: (
        slope(lambda count: repeated(chip, body, count, setup, waves).cycles, 200) / waves / over - less
    )


def mean_cost(*instructions: str) -> Benchmark:
    return cost(";".join(instructions), over=len(instructions))


def rate(amount: int, time: Benchmark) -> Benchmark:
    return lambda chip: amount / time(chip)


def throughput(instruction: str) -> Benchmark:
    """Instructions a cycle over a whole dispatch of straight code, launches included."""

    def measure(chip: Chip) -> float:
        run = chip.one_unit().run(f".rept 1000\n{instruction}\n.endr\n s_endpgm", groups=64, size=256)
        return run.instructions / run.cycles

    return measure


def stride(size: int) -> str:
    return f"v_and_b32 v1, 63, v0; v_mul_u32_u24 v1, {size}, v1"


def lds(instruction: str, size: int, waves: int = 1) -> Benchmark:
    return cost(instruction, stride(size), waves)


def lds_busy(lanes: int) -> Benchmark:
    """Busy cycles of the banks for a load in which the first `lanes` lanes share one."""

    def busy(chip: Chip, count: int) -> float:
        setup = f"{stride(4)}; v_lshlrev_b32 v2, 7, v0; v_cmp_gt_u32 vcc, {lanes}, v0; v_cndmask_b32 v1, v1, v2, vcc"
        run = repeated(chip, "ds_read_b32 v2, v1", count, setup)
        return run.cycles * float(run.timing["busy"]["lds"])

    return lambda chip: slope(lambda count: busy(chip, count), 200)


def bank_ratio(ways: int) -> Benchmark:
    def cycles(chip: Chip, ways: int) -> int:
        args = ["buf:f32x256", "u32:400", f"u32:{ways}"]
        return chip.one_unit().kernel("banks", *args, groups=7, size=256).cycles

    return lambda chip: cycles(chip, ways) / cycles(chip, 1)


def chase(kilobytes: int) -> Benchmark:
    """Cycles for each step of one lane round a shuffled ring of 128-byte lines, after a lap to warm up."""

    def measure(chip: Chip) -> float:
        lines = list(range(kilobytes * 8))
        random.Random(1).shuffle(lines)
        ring = array.array("I", bytes(1024 * kilobytes))
        for line, following in zip(lines, lines[1:] + lines[:1], strict=True):
            ring[32 * line] = 128 * following
        path = write("ring.bin", ring.tobytes())
        code = f"""{DESCRIPTOR}
            v_mov_b32 v1, 0
        loop:
            .rept 32
            {load(1, 1, "v1")}
            s_waitcnt vmcnt(0)
            .endr
            s_sub_u32 s2, s2, 1
            s_cbranch_scc0 loop"""
        lap = len(lines) // 32 + 1
        return (
            slope(lambda rounds: chip.run(code, f"buf:@{path}", f"u32:{lap + rounds}", size=1).cycles, 100)
            / 32
        )

    return measure


def l2_bytes_per_cycle(kilobytes: int) -> Benchmark:
    """Sixteen waves in every compute unit read the same array, which is far larger than L1."""

    def measure(chip: Chip) -> float:
        code = f"""{DESCRIPTOR}
            v_lshlrev_b32 v1, 4, v0
        lap:
            s_mov_b32 s3, 0
        loop:
            {load(4, 4, "v1", "s3")}
            s_addk_i32 s3, 0x4000
            s_cmp_lt_u32 s3, {1024 * kilobytes}
            s_cbranch_scc1 loop
            s_sub_u32 s2, s2, 1
            s_cbranch_scc0 lap"""
        data = f"buf:u8x{1024 * kilobytes}"
        lap = slope(lambda laps: chip.run(code, data, f"u32:{laps}", groups=chip.units, size=1024).cycles, 1)
        return 1024 * kilobytes * chip.units / lap

    return measure


def in_gb_per_second(bytes_per_cycle: Benchmark) -> Benchmark:
    return lambda chip: bytes_per_cycle(chip) * chip.hertz / 1e9


def whole(kernel: Callable[..., float], *args: str | int) -> Benchmark:
    return lambda chip: kernel(chip, *args)


def wave_slots(chip: Chip) -> float:
    return float(chip.idle.timing["waves_per_simd"])


TRANSCENDENTALS = [f"v_{name}_f32 v2, v3" for name in ("rcp", "rsq", "sqrt", "exp", "log", "sin", "cos")]
FMA_F64 = "v_fma_f64 v[2:3], v[4:5], v[4:5], v[4:5]"
ADD_F64 = "v_add_f64 v[2:3], v[4:5], v[4:5]"
TAKEN = cost("s_branch 1; s_nop 0")
DWORD_LOAD = whole(kernels.strided, 1, 1)
WIDE_LOAD = whole(kernels.strided, 4, 1)

# By the row's description.
BENCHMARKS: dict[str, Benchmark] = {
    "cost of plain SALU": cost("s_add_u32 s8, s9, 1"),
    "cost of plain VALU": cost("v_add_f32 v2, v3, v3"),
    "cost of s_*_saveexec_b64": cost("s_or_saveexec_b64 s[8:9], -1"),
    "cost of s_setreg": cost("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 4), 0"),
    "cost of f32 rcp/rsq/sqrt/exp/log/sin/cos": mean_cost(*TRANSCENDENTALS),
    "cost of v_mul_lo/hi_u32": mean_cost("v_mul_lo_u32 v2, v3, v3", "v_mul_hi_u32 v2, v3, v3"),
    "cost of v_mad_u64_u32": cost("v_mad_u64_u32 v[2:3], vcc, v4, v4, 0"),
    "cost of f32 div_scale/fmas/fixup": mean_cost(
        "v_div_scale_f32 v2, vcc, v3, v3, v4",
        "v_div_fmas_f32 v2, v3, v3, v4",
        "v_div_fixup_f32 v2, v3, v3, v4",
    ),
    "cost of v_fma_f32": cost("v_fma_f32 v2, v3, v3, v3"),
    "cost of v_add_f64": cost(ADD_F64),
    "cost of v_fma_f64": cost(FMA_F64),
    "cost of 64-bit shift": cost("v_lshl_b64 v[2:3], v[4:5], 3"),
    "rate of f32 mad": rate(1, cost("v_mad_f32 v2, v3, v3, v3", waves=16)),
    "rate of 24-bit mul": rate(1, cost("v_mul_u32_u24 v2, v3, v3", waves=16)),
    "rate of 32-bit mul": rate(1, cost("v_mul_lo_u32 v2, v3, v3", waves=16)),
    "rate of f64 add": rate(1, cost(ADD_F64, waves=16)),
    "rate of f64 fma": rate(1, cost(FMA_F64, waves=16)),
    "dependent-result latency of VALU": cost("v_add_f32 v2, v2, v2"),
    "dependent-result latency of SALU": cost("s_add_u32 s8, s8, s8"),
    "branch not taken": cost("s_cbranch_execz 0"),
    "branch taken": TAKEN,
    "branch taken (author unsure)": TAKEN,
    "lone-wave delay, branch right after its flag is written": cost(
        "s_cmp_eq_u32 0, 1; s_cbranch_scc1 0", less=8
    ),
    "lone-wave delay, SALU after VALU integer add or readlane": cost(
        "v_add_co_u32 v2, vcc, v3, v3; s_mov_b32 s8, 0; v_readlane_b32 s9, v2, 0; s_mov_b32 s8, 0",
        over=2,
        less=8,
    ),
    "CU throughput, loop of v_mov_b32": throughput("v_mov_b32 v1, v0"),
    "CU throughput, loop of SALU": throughput("s_mov_b32 s0, 1"),
    "CU throughput, loop of s_nop": throughput("s_nop 0"),
    "CU throughput, loop of v_mfma_f32_32x32x8bf16_1k": rate(
        1, cost("v_mfma_f32_32x32x8bf16_1k a[0:15], v[2:3], v[2:3], 0", waves=8)
    ),
    "issue cost of s_load x1-x4": mean_cost(
        "s_load_dword s8, s[0:1], 0", "s_load_dwordx4 s[8:11], s[0:1], 0"
    ),
    "issue cost of s_load x8": cost("s_load_dwordx8 s[8:15], s[0:1], 0"),
    "issue cost of ds_read b32": lds("ds_read_b32 v2, v1", 4),
    "issue cost of ds_read b64": lds("ds_read_b64 v[2:3], v1", 8),
    "issue cost of ds_read b128": lds("ds_read_b128 v[4:7], v1", 16),
    "issue cost of ds_write b32": lds("ds_write_b32 v1, v2", 4),
    "issue cost of ds_write b64": lds("ds_write_b64 v1, v[2:3]", 8),
    "issue cost of ds_write b128": lds("ds_write_b128 v1, v[4:7]", 16),
    "64-lane LDS store of 4 B": lds("ds_write_b32 v1, v2", 4),
    "64-lane LDS store of 16 B": lds("ds_write_b128 v1, v[4:7]", 16),
    "LDS bandwidth per CU": rate(1024, lds("ds_read_b128 v[4:7], v1", 16, waves=16)),
    "LDS bandwidth per wave": rate(1024, lds("ds_read_b128 v[4:7], v1", 16)),
    "LDS access, all 64 lanes on one bank": lds("ds_read_b32 v2, v1", 128),
    "LDS busy time, one dword load": lds_busy(1),
    "LDS busy time, each further lane on that bank": lambda chip: (
        (lds_busy(21)(chip) - lds_busy(1)(chip)) / 20
    ),
    "LDS kernel time against conflict-free, broadcast": bank_ratio(0),
    **{f"LDS kernel time against conflict-free, {ways}-way": bank_ratio(ways) for ways in (2, 4, 8, 16)},
    "vector-memory unit time per wave, coalesced dword load": DWORD_LOAD,
    "vector-memory unit time per wave, multi-channel load": WIDE_LOAD,
    "vector-memory unit time per wave, filtered 32-bit texel": cost(
        "image_sample_lz v4, v[2:3], s[8:15], s[16:19] dmask:1", "v_mov_b32 v2, 0; v_mov_b32 v3, 0", waves=4
    ),
    "median latency, LDS": cost("ds_read_b32 v2, v1; s_waitcnt lgkmcnt(0)", stride(4)),
    "median latency, scalar cache": cost("s_load_dword s8, s[0:1], 0; s_waitcnt lgkmcnt(0)"),
    "median latency, L1": chase(2),
    "median latency, L2": chase(512),
    "median latency, DRAM": chase(30_000),
    "pointer-chase step, L1 (2 kB)": chase(2),
    "pointer-chase step, L2 (537 kB)": chase(537),
    "pointer-chase step, L2 (496 kB)": chase(496),
    "pointer-chase step, DRAM (31 MB)": chase(31_000),
    "pointer-chase step, DRAM (29 MB)": chase(29_000),
    "DRAM latency, low end": chase(4096),
    "DRAM latency, high end": chase(4096),
    "L1 bandwidth per CU, contiguous f32": rate(256, DWORD_LOAD),
    "L1 bandwidth per CU, contiguous f64": rate(512, whole(kernels.strided, 2, 1)),
    "peak bandwidth of L1 per CU": rate(1024, WIDE_LOAD),
    "peak bandwidth of L2 per chip": l2_bytes_per_cycle(256),
    "peak bandwidth of L2": in_gb_per_second(l2_bytes_per_cycle(512)),
    "read bandwidth, L2 (1152 kB)": in_gb_per_second(l2_bytes_per_cycle(1152)),
    "read bandwidth, L2 (2048 kB)": in_gb_per_second(l2_bytes_per_cycle(2048)),
    **{
        f"DRAM bandwidth at full occupancy, {name}": whole(kernels.stream, name, 1024, 2)
        for name in ("fill", "read", "triad")
    },
    "peak bandwidth of DRAM": whole(kernels.stream, "read", 1024, 2),
    "L1-resident raw loads, dword linear": whole(kernels.raw_loads, 1, "linear"),
    "L1-resident raw loads, dword scattered": whole(kernels.raw_loads, 1, "scattered"),
    "L1-resident raw loads, x4 linear": whole(kernels.raw_loads, 4, "linear"),
    "wave slots per SIMD": wave_slots,
}

# What another source gives for the same thing. No model can be near both.
RIVALS = {
    ("MI100 (gfx908)", "median latency, L2"): (265, "RRZE's pointer chase"),
    ("MI100 (gfx908)", "peak bandwidth of DRAM"): (737, "RRZE's read kernel"),
    ("gfx6", "DRAM latency, low end"): (600, "the other end"),
    ("gfx6", "DRAM latency, high end"): (300, "the other end"),
}

#!/usr/bin/env python3
"""Compiles programs/triton/kernels.py with Triton, runs the code with every check on, and compares with NumPy.

Needs the packages in triton-requirements.txt, and no GPU.
"""

from __future__ import annotations

import argparse
import json
import os
import runpy
import shlex
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import ml_dtypes  # type: ignore[import, unused-ignore]
import numpy as np
import triton  # type: ignore[import, unused-ignore]
from numpy.typing import NDArray
from triton.backends.compiler import GPUTarget  # type: ignore[import, unused-ignore]

ROOT = Path(__file__).resolve().parents[2]
KERNELS = runpy.run_path(str(ROOT / "programs/triton/kernels.py"))
CHIPS = ["gfx942", "gfx950"]
Array = NDArray[Any]
# By Triton's names. gfx942 has the 8-bit floats without -0 and infinity, and gfx950 those of OCP.
TYPES: dict[str, Any] = {
    "fp16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "fp32": np.float32,
    "fp64": np.float64,
    "i8": np.int8,
    "u8": np.uint8,
    "i32": np.int32,
    "fp8e4b8": ml_dtypes.float8_e4m3fnuz,
    "fp8e5b16": ml_dtypes.float8_e5m2fnuz,
    "fp8e4nv": ml_dtypes.float8_e4m3fn,
    "fp8e5": ml_dtypes.float8_e5m2,
}
TYPE_NAMES = {np.dtype(dtype): name for name, dtype in TYPES.items()}
SMALL_FLOATS = {"gfx942": ["fp8e4b8", "fp8e5b16"], "gfx950": ["fp8e4nv", "fp8e5"]}


@dataclass
class Case:
    name: str
    kernel: str
    grid: tuple[int, ...]
    # Of the first argument, which starts as zeros.
    expected: Array
    inputs: list[Array | float]
    constants: dict[str, int | str]
    # What the code must contain for the case to test what it is meant to.
    instruction: str
    tolerance: float = 0.0
    options: dict[str, int] = field(default_factory=dict)


def whole_numbers(kind: str, *shape: int) -> Array:
    """Every type holds these and their sums of products exactly, so the order of additions cannot matter."""
    return np.random.default_rng(shape).integers(-7, 8, shape).astype(np.float32).astype(TYPES[kind])


def matmul(kind: str, shape: tuple[int, int, int], tile: tuple[int, int, int], **options: int) -> Case:
    m, n, k = shape
    a, b = whole_numbers(kind, m, k), whole_numbers(kind, k, n)
    result = {"i8": np.int32, "fp64": np.float64}.get(kind, np.float32)
    expected = (a.astype(np.float64) @ b.astype(np.float64)).astype(result)
    constants: dict[str, int | str] = dict(zip(["TILE_M", "TILE_N", "TILE_K"], tile, strict=True))
    name, grid = f"matmul-{kind}-{m}x{n}x{k}", (-(-m // tile[0]), -(-n // tile[1]))
    return Case(name, "matmul", grid, expected, [a, b, m, n, k], constants, "v_mfma", options=options)


def scaled_matmul(size: int, k: int) -> Case:
    a, b = whole_numbers("fp8e4nv", size, k), whole_numbers("fp8e4nv", k, size)
    powers = np.random.default_rng(0).integers(-2, 3, (2, size, k // 32))
    a_factors, b_factors = np.repeat(2.0**powers, 32, axis=2)
    expected = ((a.astype(np.float64) * a_factors) @ (b.astype(np.float64) * b_factors.T)).astype(np.float32)
    a_scales, b_scales = (powers + 127).astype(np.uint8)
    constants: dict[str, int | str] = {"SIZE": size, "K": k, "FORMAT": "e4m3"}
    inputs: list[Array | float] = [a, a_scales, b, b_scales]
    return Case("scaled-matmul", "scaled_matmul", (1,), expected, inputs, constants, "v_mfma_scale")


def softmax_of(scores: Array) -> Array:
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def row_cases(height: int, width: int) -> Iterator[Case]:
    reals = np.random.default_rng(0).normal(size=(height, width)).astype(np.float16)
    exact, integers = reals.astype(np.float64), whole_numbers("i32", height, width)
    norms = (exact**2 / (exact**2).sum(axis=1, keepdims=True)).sum(axis=0)
    for kernel, values, expected, instruction, tolerance in [
        ("softmax", reals.astype(np.float32), softmax_of(exact).astype(np.float32), "v_exp_f32", 1e-6),
        ("running_sum", integers, integers.cumsum(axis=1).astype(np.int32), "s_barrier", 0.0),
        ("column_norms", reals, norms.astype(np.float32), "atomic_add_f32", 1e-6),
    ]:
        yield Case(
            kernel, kernel, (height,), expected, [values, width], {"TILE": 1024}, instruction, tolerance
        )


def attention(length: int, head: int) -> Case:
    queries, keys, values = np.random.default_rng(0).normal(size=(3, length, head)).astype(np.float16)
    scale = head**-0.5
    scores = queries.astype(np.float64) @ keys.astype(np.float64).T * scale
    expected = (softmax_of(np.where(np.tri(length), scores, -np.inf)) @ values).astype(np.float32)
    inputs: list[Array | float] = [queries, keys, values, length, scale]
    constants: dict[str, int | str] = {"TILE": 64, "HEAD": head}
    # The kernel rounds its weights to 11 bits.
    return Case("attention", "attention", (-(-length // 64),), expected, inputs, constants, "v_mfma", 1e-3)


def cases(chip: str) -> Iterator[Case]:
    for kind in ["fp16", "bf16", "i8", *SMALL_FLOATS[chip]]:
        yield matmul(kind, (112, 80, 208), (64, 64, 64))
    for kind in ["fp32", "fp64"]:
        yield matmul(kind, (48, 80, 112), (32, 32, 16))
    yield matmul("fp16", (37, 45, 51), (32, 32, 16), num_warps=2, num_stages=1)
    yield matmul("fp16", (256, 128, 320), (128, 128, 64), num_warps=8, matrix_instr_nonkdim=16)
    if chip == "gfx950":
        yield scaled_matmul(64, 128)
    yield from row_cases(5, 1000)
    yield attention(150, 64)


def compile_for(chip: str, case: Case, arguments: list[Array | float]) -> Any:
    """Tells Triton what its just-in-time compiler would find out from the arguments."""
    kernel = KERNELS[case.kernel]
    signature, facts = {}, {}
    for index, (name, value) in enumerate(zip(kernel.arg_names, arguments, strict=False)):
        if isinstance(value, np.ndarray):
            signature[name] = f"*{TYPE_NAMES[value.dtype]}"
            facts[index,] = [["tt.divisibility", 16], ["tt.pointer_range", 32]]
        else:
            signature[name] = "i32" if isinstance(value, int) else "fp32"
            facts[index,] = [["tt.divisibility", 16]] if value % 16 == 0 else []
    signature |= dict.fromkeys(case.constants, "constexpr")
    source = triton.compiler.ASTSource(kernel, signature, case.constants, facts)
    return triton.compile(source, GPUTarget("hip", chip, 64), case.options)


def argument(value: Array | float, path: Path) -> str:
    if isinstance(value, np.ndarray):
        value.tofile(path)
        return f"buf:@{path}"
    return f"{'i32' if isinstance(value, int) else 'f32'}:{value}"


def fault_of(command: list[str], case: Case, dump: Path) -> str | None:
    dump.unlink(missing_ok=True)
    run = subprocess.run(
        [*command, "--dump", f"0={dump}", "--json"], capture_output=True, text=True, check=False
    )
    if run.returncode != 0 or json.loads(run.stdout)["notes"]:
        return f"exit {run.returncode}\n{run.stdout}{run.stderr}"
    actual = np.fromfile(dump, case.expected.dtype).reshape(case.expected.shape)
    wrong = np.count_nonzero(~np.isclose(actual, case.expected, case.tolerance, case.tolerance))
    return f"{wrong} of {actual.size} values differ from NumPy's" if wrong else None


def faults(sim: Path, chip: str, case: Case) -> Iterator[str]:
    folder = ROOT / "target/triton" / f"{chip}-{case.name}"
    folder.mkdir(parents=True, exist_ok=True)
    arguments = [np.zeros_like(case.expected), *case.inputs]
    compiled = compile_for(chip, case, arguments)
    if case.instruction not in compiled.asm["amdgcn"]:
        yield f"Triton wrote no {case.instruction}"
    (folder / "kernel.amdgcn").write_text(compiled.asm["amdgcn"])
    (folder / "kernel.hsaco").write_bytes(compiled.asm["hsaco"])
    options = [
        "--groups",
        ",".join(map(str, case.grid)),
        "--group-size",
        str(64 * compiled.metadata.num_warps),
    ]
    options += ["--dynamic-lds", str(compiled.metadata.shared), "--global-races"]
    for index, value in enumerate(arguments):
        options += ["--arg", argument(value, folder / f"argument{index}")]
    for file in ["kernel.amdgcn", "kernel.hsaco"]:
        command = [str(sim), "run", str(folder / file), *options]
        if fault := fault_of(command, case, folder / "result"):
            yield f"{shlex.join(command)}\n{fault}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sim", type=Path, default=ROOT / "target/release/sim")
    parser.add_argument("--only", default="", metavar="TEXT", help="take the cases with this in their name")
    options = parser.parse_args()
    os.environ.setdefault("TRITON_DEFAULT_FP_FUSION", "1")
    chosen = [(chip, case) for chip in CHIPS for case in cases(chip) if options.only in f"{chip}-{case.name}"]
    failures = 0
    for chip, case in chosen:
        found = list(faults(options.sim, chip, case))
        failures += bool(found)
        print(f"{'FAILED' if found else 'ok':8}{chip}-{case.name}", *found, sep="\n", flush=True)
    print(f"{len(chosen) - failures} of {len(chosen)} kernels pass, with Triton {triton.__version__}")
    return 1 if failures or not chosen else 0


if __name__ == "__main__":
    sys.exit(main())

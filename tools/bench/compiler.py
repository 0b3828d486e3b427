#!/usr/bin/env python3
"""Compares the built-in compiler with llc -O2 on clang's IR for the kernels of programs/benchmarks.

Both compilers' code runs a part of each kernel's grid. Needs Debian's clang-15, llvm-19 and rocm-device-libs,
and NumPy. Exits with 1 if the outputs differ. A missed target is shown, and is no failure.
"""

from __future__ import annotations

import argparse
import statistics
import sys
from collections.abc import Sequence
from pathlib import Path

import runners
import workloads
from bench import compare, print_target
from runners import BenchError, Run, Sim

GRID_DIVISOR = 256
# clang-15 lays out hidden arguments as version 4 does, but does not say so.
VERSION_FLAG = '!llvm.module.flags = !{!99999}\n!99999 = !{i32 1, !"amdhsa_code_object_version", i32 400}\n'


def cpu_seconds(command: Sequence[str | Path], runs: int) -> float:
    """The least CPU time that the whole process takes."""
    times = []
    for _ in range(runs):
        start = runners.children_cpu()
        runners.execute(command)
        times.append(runners.children_cpu() - start)
    return min(times)


def measure(name: str, options: argparse.Namespace) -> tuple[float, float]:
    """Prints a row, and returns the ratio of executed instructions and the gain in compile time."""
    workload = workloads.load(name)
    sim = Sim([options.sim, "run"], name, workload, options.mcpu, options.device_libs)
    ir = sim.folder / f"{options.mcpu}.ll"
    runners.execute([*sim.clang, "-emit-llvm", "-o", ir])
    ir.write_text(ir.read_text() + VERSION_FLAG)

    def compile_and_run(compiler: list[str], output: str) -> tuple[Run, float]:
        sim.assembly = sim.folder / output
        seconds = cpu_seconds([*compiler, ir, "-o", sim.assembly], options.runs)
        return sim.run(workload.part(GRID_DIVISOR)), seconds

    ours, our_time = compile_and_run([options.sim, "compile", "--kernel", name], "builtin.s")
    theirs, their_time = compile_and_run([options.llc, "-O2", f"-mcpu={options.mcpu}"], "llc.s")
    compare(sim, ours, theirs, options.llc)
    ratio, gain = ours.instructions / theirs.instructions, their_time / our_time
    counts = f"{ours.instructions:>12}{theirs.instructions:>12}{ratio:>7.2f}"
    print(f"{name:<12}{counts}{1e3 * our_time:>12.1f}{1e3 * their_time:>9.1f}{gain:>7.1f}", flush=True)
    return ratio, gain


def time_random_programs(options: argparse.Namespace) -> None:
    """One file of 100 kernels from `sim fuzz`, on which starting the process matters little."""
    show = [options.sim, "fuzz", "--without", "pixel-shaders,functions,calls", "--show"]
    lines = [line for n in range(100) for line in runners.execute([*show, str(n)]).stdout.splitlines()]
    declarations = sorted({line for line in lines if line.startswith("declare")})
    ir = runners.FILES / "random.ll"
    ir.write_text("\n".join([*(line for line in lines if not line.startswith("declare")), *declarations]))
    files = [str(ir), "-o", str(ir.with_suffix(".s"))]
    llc = [options.llc, "-O2", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={options.mcpu}"]
    theirs = cpu_seconds([*llc, *files], options.runs)
    for flags in [], ["--no-verify"]:
        ours = cpu_seconds([options.sim, "compile", "--mcpu", options.mcpu, *flags, *files], options.runs)
        title = " ".join(["gain in compile time, random programs", *flags])
        print_target(title, theirs / ours, 10, at_least=True)


def long_function(instructions: int) -> str:
    """A chain of steps of ten instructions, each a divergent `if` around a loop, with eight values live."""
    steps = instructions // 10
    body = "".join(
        f"""%k{n} = extractelement <8 x i32> %kept, i32 {n % 8}
%c{n} = icmp ult i32 %h{n}, %k{n}
br i1 %c{n}, label %loop{n}, label %join{n + 1}
loop{n}:
%i{n} = phi i32 [%h{n}, %join{n}], [%j{n}, %loop{n}]
%j{n} = mul i32 %i{n}, {2 * n + 3}
store i32 %j{n}, ptr addrspace(1) %out
%d{n} = icmp ult i32 %j{n}, %k{n}
br i1 %d{n}, label %loop{n}, label %join{n + 1}
join{n + 1}:
%g{n} = phi i32 [%h{n}, %join{n}], [%j{n}, %loop{n}]
%h{n + 1} = add i32 %g{n}, {n}
"""
        for n in range(steps)
    )
    head = "define i32 @f(i32 %h0, <8 x i32> %kept, ptr addrspace(1) %out) {\nbr label %join0\njoin0:\n"
    return f"{head}{body}ret i32 %h{steps}\n}}\n"


def time_long_functions(options: argparse.Namespace) -> None:
    for instructions in (10_000, 100_000):
        source = runners.FILES / f"long{instructions}.ll"
        source.write_text(long_function(instructions))
        command = [options.sim, "compile", source, "--mcpu", options.mcpu, "-o", source.with_suffix(".s")]
        print(f"one function of {instructions:,} instructions: {cpu_seconds(command, options.runs):.2f} s")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", metavar="KERNEL", default=list(workloads.WORKLOADS))
    parser.add_argument("--sim", default=str(workloads.ROOT / "target" / "release" / "sim"))
    parser.add_argument("--llc", default="llc-19")
    parser.add_argument("--mcpu", default="gfx900")
    parser.add_argument("--runs", type=int, default=5, help="time the best of this many (default 5)")
    parser.add_argument("--device-libs", default="/usr/lib/x86_64-linux-gnu/amdgcn/bitcode", metavar="DIR")
    options = parser.parse_args()
    if unknown := set(options.kernels) - set(workloads.WORKLOADS):
        parser.error(f"no such kernel: {', '.join(sorted(unknown))}")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    print(f"{'':<12}{'built-in':>12}{'llc':>12}{'ratio':>7}{'built-in ms':>12}{'llc ms':>9}{'gain':>7}")
    try:
        ratios, gains = zip(*(measure(name, options) for name in options.kernels), strict=True)
        time_random_programs(options)
        time_long_functions(options)
    except BenchError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    print_target("executed instructions over llc's, geometric mean", statistics.geometric_mean(ratios), 1.25)
    print_target("executed instructions over llc's, worst", max(ratios), 1.25)
    print_target("gain in compile time, least", min(gains), 10, at_least=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())

#!/usr/bin/env python3
"""Compiles LLVM's AMDGPU tests and the benchmark kernels, and runs the mutation benchmark on them.

Needs the llc of each configuration, clang-15 and rocm-device-libs. docs/mutation.md explains the figures.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
from pathlib import Path

import corpus

DEVICE_LIBS = "/usr/lib/x86_64-linux-gnu/amdgcn/bitcode"


def compile_kernels(chip: str, device_libs: str) -> list[Path]:
    folder = corpus.ROOT / "target" / "mutation" / chip
    folder.mkdir(parents=True, exist_ok=True)
    sources = sorted((corpus.ROOT / "programs" / "benchmarks").glob("*.cl"))
    target = ["-target", "amdgcn-amd-amdhsa", f"-mcpu={chip}", f"--rocm-device-lib-path={device_libs}"]
    subprocess.run(["clang-15", *target, "-O2", "-cl-std=CL1.2", "-S", *sources], cwd=folder, check=True)
    return [folder / f"{source.stem}.s" for source in sources]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    corpus.add_corpus_options(parser)
    parser.add_argument("--device-libs", default=DEVICE_LIBS, metavar="DIR")
    parser.add_argument("--list", action="store_true", help="list each mutant that no check caught")
    options = corpus.parse_options(parser)
    files = [
        path for each in options.configurations for path in each.compile_all(options.every, options.jobs)
    ]
    # clang-15 knows no chip after gfx90a.
    chips = sorted({each.chip for each in options.configurations if each.chip <= "gfx90a"})
    try:
        files += [path for chip in chips for path in compile_kernels(chip, options.device_libs)]
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"cannot compile the benchmark kernels: {error}")
    flags = ["--jobs", str(options.jobs), *(["--list"] if options.list else [])]
    command = ["cargo", "run", "--quiet", "--release", "--bin", "mutate", "--", *flags, *map(str, files)]
    return subprocess.run(command, cwd=corpus.ROOT, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())

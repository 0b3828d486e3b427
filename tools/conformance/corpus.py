#!/usr/bin/env python3
"""Compiles LLVM's AMDGPU tests with llc, runs every function, and looks for false alarms.

Exits with 1 if a finding that no input can excuse is missing from corpus-known.txt, if sim crashes, or if
too few functions run.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import matrix_chains

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ROOT.parent / "shared" / "llvm-tests" / "codegen"
KNOWN = Path(__file__).with_name("corpus-known.txt")
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "lanesim"
CONFIGURATIONS = [f"llc-{release}:{chip}" for release in (19, 22) for chip in ("gfx600", "gfx900", "gfx90a")]
STRICT_KINDS = ("waitcnt", "hazard", "helper-lane", "abi")
SHADER = re.compile(r"define.* amdgpu_(ps|vs|gs|cs|hs|es|ls|gfx) ")
FUNCTION = re.compile(r"^\s*\.type\s.*@function", re.MULTILINE)
COMPILE_SECONDS = 30
# Made-up inputs send some tests into very long loops.
MAX_STEPS = 1_000_000


@dataclass(frozen=True)
class Configuration:
    llc: str
    chip: str

    @staticmethod
    def parse(text: str) -> Configuration:
        llc, _, chip = text.rpartition(":")
        if not llc or not chip:
            raise argparse.ArgumentTypeError(f"`{text}` is not of the form llc-22:gfx900")
        if shutil.which(llc) is None:
            raise argparse.ArgumentTypeError(f"{llc} is not installed")
        return Configuration(llc, chip)

    def __str__(self) -> str:
        return f"{Path(self.llc).name}:{self.chip}"

    def compile(self, source: Path) -> Path | None:
        """None if llc fails or does not finish. The cache has an empty file for those."""
        # A compiler given by its path is likely to be rebuilt.
        build = f"-{Path(self.llc).stat().st_mtime_ns}" if os.sep in self.llc else ""
        cached = CACHE / f"{Path(self.llc).name}{build}-{self.chip}" / f"{source.stem}.s"
        if not cached.exists():
            system = "amdpal" if SHADER.search(source.read_text(errors="replace")) else "amdhsa"
            command = [
                self.llc,
                f"-mtriple=amdgcn-amd-{system}",
                f"-mcpu={self.chip}",
                str(source),
                "-o",
                "-",
            ]
            try:
                text = subprocess.run(
                    command, capture_output=True, timeout=COMPILE_SECONDS, check=True
                ).stdout
            except subprocess.SubprocessError:
                text = b""
            cached.parent.mkdir(parents=True, exist_ok=True)
            partial = cached.with_suffix(f".{os.getpid()}")
            partial.write_bytes(text)
            partial.replace(cached)
        return cached if cached.stat().st_size else None

    def compile_all(self, every: int, jobs: int) -> list[Path]:
        sources = sorted(SOURCES.glob("*.ll"))[::every]
        if not sources:
            sys.exit(f"{SOURCES} has no tests")
        with ThreadPoolExecutor(jobs) as pool:
            return [path for path in pool.map(self.compile, sources) if path] + self.compile_matrix_chains()

    def compile_matrix_chains(self) -> list[Path]:
        """LLVM's tests here have no matrix instructions, so some random ones are added."""
        text = matrix_chains.module(self.chip)
        if text is None:
            return []
        source = CACHE / f"matrix-chains-{zlib.crc32(text.encode()):08x}.ll"
        source.write_text(text)
        return [self.compile(source) or sys.exit(f"{self} cannot compile {source}")]


@dataclass
class Tally:
    functions: int = 0
    ran: int = 0
    # How many functions have a finding of each kind.
    kinds: Counter[str] = field(default_factory=Counter)
    obstacles: Counter[str] = field(default_factory=Counter)
    known: int = 0
    failures: list[str] = field(default_factory=list)


def read_known() -> list[list[str]]:
    """Patterns for the kind, file, function and configuration of each finding that is real."""
    lines = [line for line in KNOWN.read_text().splitlines() if line and not line.startswith("#")]
    rows = [[cell.strip() for cell in line.split("|", 4)] for line in lines]
    for row in rows:
        if len(row) != 5 or not row[4]:
            sys.exit(f"{KNOWN}: `{' | '.join(row)}` needs four patterns and a reason")
    return [row[:4] for row in rows]


def run(sim: str, configuration: Configuration, path: Path) -> subprocess.CompletedProcess[str]:
    options = ["--all", "--json", "--mcpu", configuration.chip, "--max-steps", str(MAX_STEPS)]
    return subprocess.run([sim, "run", str(path), *options], capture_output=True, text=True, check=False)


def count(tally: Tally, report: dict[str, Any], configuration: Configuration, known: list[list[str]]) -> None:
    kinds = {finding["kind"] for finding in report["findings"]}
    tally.kinds.update(kinds)
    tally.ran += "unsupported" not in kinds
    for finding in report["findings"]:
        if finding["kind"] == "unsupported":
            tally.obstacles[finding["message"].rpartition(": ")[2]] += 1
        if finding["kind"] not in STRICT_KINDS:
            continue
        facts = (finding["kind"], Path(report["file"]).stem, report["function"], str(configuration))
        if any(all(map(fnmatchcase, facts, patterns)) for patterns in known):
            tally.known += 1
        else:
            place = f"{report['file']}:{finding['line']}"
            tally.failures.append(f"{place}: {finding['kind']} in {report['function']}: {finding['message']}")


def survey(configuration: Configuration, options: argparse.Namespace) -> Tally:
    paths = configuration.compile_all(options.every, options.jobs)
    tally, known = Tally(), read_known()
    with ThreadPoolExecutor(options.jobs) as pool:
        for path, result in zip(paths, pool.map(lambda path: run(options.sim, configuration, path), paths)):
            if options.log:
                options.log.write(result.stdout)
            reports = [report for report in map(json.loads, result.stdout.splitlines()) if report["function"]]
            for report in reports:
                count(tally, report, configuration, known)
            # Functions that sim refuses to assemble or start count as not run.
            functions = max(len(reports), len(FUNCTION.findall(path.read_text(errors="replace"))))
            tally.functions += functions
            if functions > len(reports):
                tally.obstacles[f"not started, in {path.name}"] += functions - len(reports)
            if result.returncode not in range(4):
                tally.failures.append(f"{path}: sim ended with status {result.returncode}: {result.stderr}")
    return tally


def add_corpus_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "configurations",
        nargs="*",
        type=Configuration.parse,
        metavar="LLC:CHIP",
        help=f"default: {' '.join(CONFIGURATIONS)}",
    )
    parser.add_argument("--every", type=positive, default=1, metavar="N", help="take one file in N")
    parser.add_argument("--jobs", type=positive, default=os.cpu_count() or 1, metavar="N")


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"`{text}` is not a positive number")
    return int(text)


def parse_options(parser: argparse.ArgumentParser) -> argparse.Namespace:
    options = parser.parse_args()
    return options if options.configurations else parser.parse_args([*CONFIGURATIONS, *sys.argv[1:]])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_corpus_options(parser)
    parser.add_argument("--sim", default=str(ROOT / "target" / "release" / "sim"))
    parser.add_argument("--least", type=float, default=98, metavar="PERCENT", help="the share that must run")
    parser.add_argument("--log", type=argparse.FileType("w"), help="keep sim's JSON lines in this file")
    options = parse_options(parser)
    if shutil.which(options.sim) is None:
        parser.error(f"{options.sim} does not exist: run `cargo build --release`")
    has_failed = False
    for configuration in options.configurations:
        tally = survey(configuration, options)
        share = 100 * tally.ran / max(tally.functions, 1)
        print(f"{configuration}: {tally.ran} of {tally.functions} functions ran ({share:.2f}%)")
        print("  functions by finding:", ", ".join(f"{kind} {n}" for kind, n in sorted(tally.kinds.items())))
        print(f"  findings known to be real: {tally.known}")
        for obstacle, functions in tally.obstacles.most_common(5):
            print(f"  did not run: {functions}, {obstacle}")
        for failure in tally.failures:
            print(f"  FAIL {failure}")
        if share < options.least:
            print(f"  FAIL fewer than {options.least}% ran")
        has_failed |= bool(tally.failures) or share < options.least
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())

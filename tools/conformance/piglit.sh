#!/usr/bin/env bash
# Runs piglit's OpenCL tests through the release binary, on four chips and three compilers.
# Arguments go to piglit.py: `--every 10` takes a sample.
set -euo pipefail
cd "$(dirname "$0")/../.."

status=0
piglit() {
    echo "$1: ${2:-clang-15}"
    python3 ../shared/conformance/piglit.py --sim "${SIM:-target/release/sim}" \
        --excuse tools/conformance/piglit-excuses.txt --mcpu "$1" ${2:+--llc "$2"} "${options[@]}" |
        grep -v '^skipped .*: excused$' || status=1
}

options=("$@")
for chip in gfx600 gfx803 gfx900 gfx90a; do
    piglit "$chip"
done
piglit gfx900 llc-22
piglit gfx900 'llc-22 -O0'
exit "$status"

#!/usr/bin/env bash
# Runs piglit's OpenCL tests through the release binary, on four chips and three compilers.
# Arguments go to piglit.py: `--every 10` takes a sample.
set -euo pipefail
cd "$(dirname "$0")/../.."

# piglit's template for new tests has no kernel, and its test no name by which it could be excused.
options=(--match '^(?!.*template_program)' "$@")
status=0

# Takes the chip, the llc command if any, and the lists of excuses that apply.
piglit() {
    local chip=$1 llc=$2
    shift 2
    echo "$chip, ${llc:-clang-15}"
    python3 ../shared/conformance/piglit.py --sim "${SIM:-target/release/sim}" --mcpu "$chip" ${llc:+--llc "$llc"} \
        --excuse <(cd tools/conformance/piglit-excuses && cat all.txt "$@") "${options[@]}" |
        grep -v '^skipped ' || status=1
}

piglit gfx600 '' gfx600.txt
piglit gfx803 ''
piglit gfx900 ''
piglit gfx90a ''
piglit gfx900 llc-22 llc-22.txt
piglit gfx900 'llc-22 -O0' llc-22.txt
exit "$status"

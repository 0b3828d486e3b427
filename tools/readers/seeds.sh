#!/usr/bin/env bash
# Fills a folder with real inputs for a reader, and writes the words that the reader knows to FOLDER.dict.
set -euo pipefail
reader=$1 seeds=$2
mkdir -p "$seeds"

# Every Nth of LLVM's small tests.
llvm_tests() {
    find ../shared/llvm-tests/codegen -name '*.ll' -size -6k | sort | awk "NR % $1 == 0"
}

# Compiles some of LLVM's tests, for chips and systems in turn. Not every test suits every one.
compile_tests() {
    local chips=(gfx600 gfx803 gfx900 gfx90a gfx950) systems=(amdhsa amdpal mesa3d) count=0
    for test in $(llvm_tests 5); do
        count=$((count + 1))
        { llc-22 -mtriple="amdgcn-amd-${systems[count % 3]}" -mcpu="${chips[count % 5]}" -filetype="$1" "$test" \
            -o "$seeds/$count.$1"; } 2>/dev/null || rm -f "$seeds/$count.$1"
    done
}

case $reader in
assembly)
    sources=(isa-spec/src/{assembler,syntax})
    cp programs/examples/*.s isa-spec/tests/assembler/samples/*.s "$seeds"
    compile_tests asm
    # Compilers leave many instructions and modifiers unused.
    for tests in gfx7_:gfx700:150 gfx8_:gfx803:200 gfx9_:gfx900:200 gfx90a:gfx90a:40 gfx940:gfx942:15; do
        IFS=: read -r files chip every <<<"$tests"
        grep -hE '^[a-z]+_' ../shared/llvm-tests/mc/*"$files"* | awk "NR % $every == 0" | split -l 2 - "$seeds/$chip-"
        sed -i "1i .amdgcn_target \"amdgcn-amd-amdhsa--$chip\"" "$seeds/$chip"-*
    done
    ;;
ir)
    sources=(codegen/src/{parse,ir})
    llvm_tests 2 | xargs cp -t "$seeds" programs/bugs/*.ll codegen/tests/variety.ll
    ;;
object)
    sources=(isa-spec/src/object)
    compile_tests obj
    for object in "$seeds"/*[05].obj; do
        ld.lld-22 -shared "$object" -o "$object.co" 2>/dev/null || true
    done
    hip=(clang-22 -O2 -nogpulib -nogpuinc --offload-arch=gfx942 --cuda-device-only -c programs/examples/reduce.hip)
    "${hip[@]}" -o "$seeds/bundle"
    "${hip[@]}" --offload-compress -o "$seeds/compressed"
    "${hip[@]}" --no-gpu-bundle-output -gline-tables-only -o "$seeds/lines5"
    "${hip[@]}" --no-gpu-bundle-output -gline-tables-only -gz -o "$seeds/packed-lines"
    "${hip[@]}" --no-gpu-bundle-output -gline-tables-only -gdwarf-4 -mcode-object-version=4 -o "$seeds/lines4"
    ;;
launch)
    sources=(tools/sim/src/launch)
    cp programs/examples/*.ron tools/readers/*.ron "$seeds"
    printf "\x93NUMPY\x01\x00\x38\x00{'descr': '<u2', 'fortran_order': False, 'shape': (2,1)}abcd" >"$seeds/array.npy"
    ;;
*)
    rmdir "$seeds"
    echo "there is no reader $reader" >&2
    exit 2
    ;;
esac
grep -rhoE '"[-A-Za-z0-9_.@!:]{2,48}"' "${sources[@]}" | sort -u >"$seeds.dict"
printf '"%s"\n' 255 65536 4294967295 2147483648 9223372036854775807 18446744073709551615 0x8000000000000000 >>"$seeds.dict"

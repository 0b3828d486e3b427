#!/usr/bin/env bash
# Fuzzes one reader with libFuzzer, guided by coverage. Needs a C++ compiler, clang-22, llc-22 and ld.lld-22, and ../shared.
#
#     tools/readers/fuzz.sh assembly|ir|object|launch [SECONDS [LIBFUZZER OPTIONS...]]
#
# Inputs that are worth keeping stay in target/readers/READER/corpus, and those that fail in its parent.
set -euo pipefail
cd "$(dirname "$0")/../.."
reader=${1:?name a reader: assembly, ir, object or launch}
work=target/readers/$reader
host=$(rustc --print host-tuple)

RUSTC_WRAPPER=$PWD/tools/readers/instrument.sh cargo build --quiet --package readers --features libfuzzer \
    --profile fuzz --target "$host" --target-dir target/readers/build
[[ -d $work/seeds ]] || tools/readers/seeds.sh "$reader" "$work/seeds"
mkdir -p "$work/corpus"

# A worker that fails is replaced, so that one fault does not hide the others.
READER=$reader "target/readers/build/$host/fuzz/fuzz-reader" "$work/corpus" "$work/seeds" -artifact_prefix="$work/" \
    -dict="$work/seeds.dict" -max_total_time="${2:-600}" -max_len=12000 -timeout=20 -rss_limit_mb=2048 \
    -fork=1 -ignore_{crashes,timeouts,ooms}=1 "${@:3}"
! find "$work" -maxdepth 1 -name 'crash-*' -o -name 'oom-*' -o -name 'timeout-*' | grep .

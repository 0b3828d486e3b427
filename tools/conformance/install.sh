#!/usr/bin/env bash
# Installs the last commit as users would, and tries the `sim` that each way gives, away from any checkout.
#
#     tools/conformance/install.sh [git] [crates]
#
# The builds are not optimised, and share their dependencies with `cargo test`.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=false
options=(--quiet --locked --debug --target-dir "$root/target")

from_git() {
    cargo install "${options[@]}" --root "$work/git" --git "file://$work/source" lanesim
}

# The crates are in no registry, so each is told where the others are.
from_crates() {
    cd "$work/source"
    cargo package --quiet --workspace --no-verify --exclude mutate --exclude readers
    mkdir unpacked
    patches=()
    for archive in target/package/*.crate; do
        tar -xf "$archive" -C unpacked
        folder=$(basename "$archive" .crate)
        [[ $folder == lanesim-* ]] || patches+=(--config "patch.crates-io.${folder%-*}.path='$work/unpacked/$folder'")
    done
    mv unpacked "$work"
    cd "$work"/unpacked/lanesim-*
    cargo update --quiet --workspace "${patches[@]}"
    cargo install "${options[@]}" --root "$work/crates" --path . "${patches[@]}"
}

says() {
    local output
    output=$("$sim" "${@:2}")
    grep -qF -- "$1" <<<"$output" || { printf 'sim %s does not say "%s":\n%s\n' "${*:2}" "$1" "$output" >&2 && exit 1; }
}

try_out() {
    mkdir "$work/$1/home" && cd "$work/$1/home"
    sim=$work/$1/bin/sim
    says Examples: --help
    says --group-size completions bash
    says EXEC explain s_and_saveexec_b64
    "$sim" learn 14 --solution >solution.s
    says passed learn 14 --check solution.s
    "$sim" fuzz --show 0 >random.ll
    says ok: check random.ll
    "$sim" compile random.ll --mcpu gfx90a -o random.s
    "$sim" asm random.s -o random.o
    says "on mi210" run random.o --chip mi210
    "$sim" trace random.o --html page.html &>/dev/null
    grep -q '<script' page.html
}

(($#)) || set -- git crates
for way in "$@"; do
    git -c advice.detachedHead=false clone --quiet "$root" "$work/source"
    ("from_$way")
    rm -rf "$work/source" "$work/unpacked"
    (try_out "$way")
    echo "ok: installed from $way"
done

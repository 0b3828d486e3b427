#!/bin/sh
# The test for llvm-reduce: succeeds if `sim check` has a finding of one kind.
#
#     interesting.sh KIND [OPTIONS OF SIM CHECK...] FILE.ll
#
# The exit status of `sim check` alone would not do, since it lets a miscompile drift into a crash.
kind=$1
shift
sim check --json "$@" | grep -qF "\"kind\":\"$kind\""

#!/bin/sh
# The test for `git bisect run`: builds the compiler, and calls a commit bad if `sim check` has a finding of one kind.
#
#     bisect-step.sh 'BUILD COMMAND' KIND FILE.ll [OPTIONS OF SIM CHECK...]
good=0 bad=1 skip=125 abort=128
build=$1 kind=$2
shift 2

sh -c "$build" || exit $skip
verdicts=$(sim check --json "$@")
case $?:$verdicts in
0:*) exit $good ;;
1:*"\"kind\":\"$kind\""*) exit $bad ;;
# Another bug may hide this one, and an inconclusive run says nothing.
1:* | 3:*) exit $skip ;;
# Bad usage would be the same at every commit.
*) exit $abort ;;
esac

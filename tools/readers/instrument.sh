#!/usr/bin/env bash
# A wrapper of rustc that adds coverage counters to the crates that read files. The simulator is left unoptimised,
# since it takes longest to build and nothing here runs it.
case " $* " in
*" --crate-name simulator "* | *" --crate-name difftest "*) exec "$@" -Copt-level=0 ;;
esac
if [[ " $* " == *" --target "* && " $* " =~ \ --crate-name\ (isa_spec|codegen|sim|ron|saphyr_parser|object|rmpv)\  ]]; then
    exec "$@" -Cpasses=sancov-module \
        -Cllvm-args=-sanitizer-coverage-{level=3,inline-8bit-counters,pc-table,trace-compares}
fi
exec "$@"

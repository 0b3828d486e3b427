//! libFuzzer on the reader that the variable `READER` names. `fuzz.sh` builds and runs it.

#![no_main]

use std::sync::LazyLock;

static READER: LazyLock<fn(&[u8])> = LazyLock::new(|| match std::env::var("READER").as_deref() {
    Ok("assembly") => readers::assembly,
    Ok("ir") => readers::ir,
    Ok("object") => readers::object,
    Ok("launch") => readers::launch,
    _ => panic!("READER must be assembly, ir, object or launch"),
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| READER(bytes));

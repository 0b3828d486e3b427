//! Recognises files that are not GCN assembly at all, so that they get one message and not twenty.

use super::error::{Fault, Location, Result};
use super::limits::MAX_SOURCE_BYTES;
use super::lines::{Dialect, SourceLines};

/// How far into a file to look.
const LINES_EXAMINED: usize = 400;

const COMPILE_SOURCE: &str = "compile it with `clang -S -target amdgcn-amd-amdhsa -mcpu=gfx900`";

/// Refuses what cannot be read line by line.
pub(super) fn check_text(source: &str) -> Result<()> {
    if source.len() > MAX_SOURCE_BYTES {
        Err(Fault::new(format!("the file is larger than the limit of {} MiB", MAX_SOURCE_BYTES >> 20)))
    } else if source.bytes().take(256).any(|byte| byte == 0) {
        Err(Fault::new("this is a binary or UTF-16 file, not assembly in UTF-8"))
    } else if source.lines().next().is_some_and(|first| first.trim_ascii().contains('\r')) {
        Err(Fault::new("the lines of this file end in a carriage return alone")
            .help("save it with LF or CRLF line endings"))
    } else {
        Ok(())
    }
}

/// Only for a file that failed to assemble: a macro can have any name.
pub(super) fn recognise(source: &str) -> Option<(Location, Fault)> {
    let mut lines = SourceLines::new(source);
    std::iter::from_fn(|| lines.next_line(Dialect::Assembly))
        .take(LINES_EXAMINED)
        .find_map(|line| Some((line.origin.whole, recognise_line(line.text.trim_ascii(), line.comment)?)))
}

fn recognise_line(text: &str, comment: &str) -> Option<Fault> {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| text.starts_with(prefix));
    let has = |parts: &[&str]| parts.iter().any(|part| text.contains(part));
    let is = |what: &str| Fault::new(format!("this is {what}, not GCN assembly"));
    let listing_label = text.ends_with(">:") && text.starts_with(|c: char| c.is_ascii_hexdigit());
    Some(
        if starts(&["target triple", "target datalayout", "source_filename"])
            || starts(&["define ", "declare "]) && has(&["@"])
        {
            is("LLVM IR").help("compile it with `llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900`")
        } else if starts(&["__kernel ", "kernel void ", "kernel __attribute__"]) || has(&["get_global_id("]) {
            is("OpenCL source").help(COMPILE_SOURCE)
        } else if has(&["__global__ "]) {
            is("HIP or CUDA source")
                .help("compile it with `clang -S -x hip --cuda-device-only --offload-arch=gfx900`")
        } else if starts(&["void ", "int main(", "typedef "]) {
            is("C source").help(COMPILE_SOURCE)
        } else if has(&["file format elf", "Disassembly of section"]) || listing_label {
            is("a listing from objdump")
                .help("use the output of `llc` or `clang -S`, which has the kernel's descriptor")
        } else if comment.contains("__CLANG_OFFLOAD_BUNDLE____START__") {
            is("a bundle of host and device code")
                .help("compile with `--cuda-device-only --no-gpu-bundle-output`")
        } else if starts(&[".target sm_", ".visible .entry"]) {
            is("PTX")
        } else if has(&["%rsp", "%rbp", "%rdi", "%eax", "%rip"]) || starts(&["retq"]) {
            is("x86 assembly")
                .help("give the compiler `-target amdgcn-amd-amdhsa`, or llc `-mtriple=amdgcn-amd-amdhsa`")
        } else if starts(&["CF_END", "ALU clause starting"]) || starts(&["ALU ", "TEX "]) && has(&["@"]) {
            Fault::unsupported("this is code for the R600 family, which is not supported")
        } else {
            return None;
        },
    )
}

/// To the assembler these lines are comments, which is not what their author meant.
pub(super) fn refuse_preprocessor(comment: &str) -> Result<()> {
    let command = comment.starts_with('#').then(|| comment.split_ascii_whitespace().next()).flatten();
    match command {
        Some(command @ ("#include" | "#define" | "#ifdef" | "#ifndef" | "#endif")) => {
            Err(Fault::fatal(format!("`{command}` needs the C preprocessor"))
                .help("run the file through `clang -E -x assembler-with-cpp`, or use `.set` and `.if`"))
        }
        _ => Ok(()),
    }
}

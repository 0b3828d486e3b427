//! The `sim` command.

/// It is quicker than the system's, and asks for huge pages, which spare a run most of its page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    sim::main()
}

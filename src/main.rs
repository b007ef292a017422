//! `cargo mcp-test`: a test runner for MCP servers.

mod agents;
mod cargo;
mod cli;
mod client;
mod commands;
mod config;
mod events;
mod expect;
mod plan;
mod process;
mod protocol;
mod report;
mod runner;
mod secrets;
mod syntax;
mod util;

/// A large suite is millions of small allocations, many of them freed on another thread.
///
/// Its `no_thp` feature must stay off. It turns transparent huge pages off for the process before
/// `main`, so the parent's setting, which servers must inherit, could not be restored.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main()
}

/// Property tests use one seed, so that a failure is never a matter of luck.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

//! `cargo mcp-test`: a test runner for MCP servers.

mod agent;
mod arguments;
mod build;
mod call;
mod check;
mod cli;
mod config;
mod document;
mod draft;
mod event;
mod expect;
mod fuzz;
mod import;
mod init;
mod json_schema;
mod mcp;
mod numbers;
mod plan;
mod portable;
mod process;
mod protocol;
mod relay;
mod report;
mod rules;
mod run;
mod secrets;
mod shell;
mod surface;
mod text;
mod tree;
mod validator;
mod vars;
mod watch;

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

//! This is the entry point of `cargo mcp-test`.

/// A large suite makes millions of small allocations, and frees many of them on another thread.
/// A run of 100,000 cases takes 2.0 s and 282 MB with mimalloc, and 3.0 s and 322 MB with glibc's
/// allocator. At 1,000 cases they are equally fast.
///
/// The `no_thp` feature must stay off. It turns transparent huge pages off for the process before
/// `main`, so the parent's setting, which servers must inherit, could not be restored.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    mcp_test::cli_main()
}

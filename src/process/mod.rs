//! Child processes: each in a process group of its own, with bounded output and no survivors.

mod command;
mod exit;
mod group;
mod pipe;
mod program;
mod tail;

pub use command::{Leftovers, Output, RunError, run, run_keeping};
pub use exit::Exit;
pub use group::{Group, Pipes, kill_all};
pub use pipe::Pipe;
pub use program::{Program, SpawnError};
pub use tail::{PANIC_MARK, Tail, panic_top};

//! A plan to events: the scheduler, and the running of steps.
//!
//! All cells are polled on one task, since they spend their time waiting on servers. That lets them
//! borrow the plan, and share state without locks.

pub mod agent;
mod emitter;
mod error;
mod schedule;
mod servers;
mod step;

pub use emitter::Emitter;
pub use error::{CaseError, CaseErrorKind};
pub use schedule::per_server::{PerServerRunner, ServerContext};
pub use schedule::results::AFTER_HOOKS;
pub use schedule::test_runner::{RunOptions, TestRunner};
pub use servers::launcher::Launcher;
pub use servers::server::RunningServer;

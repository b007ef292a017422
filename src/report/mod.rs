//! This module turns events into reports: console output, JUnit, JSON, Markdown and GitHub
//! annotations.

mod console;
mod counts;
mod escape;
mod findings;
mod formats;
mod handler;
mod reporter;
mod run_errors;
mod run_record;
mod settings;
mod stale_reports;
#[cfg(test)]
mod tests;
mod truncate;

pub use console::render::{print_errors, print_warnings};
pub use console::simple_reporter::SimpleReporter;
pub use console::terminal::{print_out, print_status, set_color, uses_color};
pub use escape::{one_line, printable};
pub use formats::failed::previous_failures;
pub use handler::EventHandler;
pub use reporter::{Reporter, RunStatus};
pub use settings::{Format, Settings, Verbosity};
pub use stale_reports::discard_reports;

//! Events to reports: the console, JUnit, JSON, Markdown and GitHub's annotations.

mod commentary;
mod console;
mod cut;
mod escape;
mod explain;
mod failed;
mod files;
mod findings;
mod github;
mod json;
mod junit;
mod markdown;
mod objections;
mod record;
mod reporter;
mod settings;
mod snippet;
mod summary;
mod tally;
mod terminal;
#[cfg(test)]
mod tests;
mod transcripts;

pub use commentary::Commentary;
pub use escape::{one_line, printable};
pub use explain::{print_errors, print_warnings};
pub use failed::previous_failures;
pub use files::{discard_reports, write_atomically};
pub use reporter::{Conclusion, Reporter};
pub use settings::{Format, Settings, Verbosity};
pub use terminal::{print_out, print_status, set_color, uses_color};

/// Takes events as they come.
pub trait Audience {
    fn handle(&mut self, event: crate::event::Event);

    /// Shows what has been held back. Call it whenever no event is waiting.
    fn flush(&mut self);
}

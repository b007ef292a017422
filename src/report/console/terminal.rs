//! This module handles colour, cargo-style status lines, and writing to streams that may be closed.
//!
//! Text is always built with styles, which are stripped if colour is disabled.

use std::{
    env,
    fmt::Display,
    io::{self, Write},
    sync::mpsc,
    thread,
};

use anstream::{AutoStream, ColorChoice, adapter::strip_str};
use anstyle::{AnsiColor, Style};

use crate::report::escape::{printable, without_workflow_commands};

pub const SUCCESS: Style = AnsiColor::Green.on_default().bold();
pub const FAILURE: Style = AnsiColor::Red.on_default().bold();
pub const WARNING: Style = AnsiColor::Yellow.on_default().bold();
pub const LABEL: Style = AnsiColor::Cyan.on_default().bold();
pub const BOLD: Style = Style::new().bold();

/// The width to which cargo right-aligns its status words.
pub const MARGIN: usize = 12;

/// Sets the global colour choice. `Auto` defers to `CARGO_TERM_COLOR`, then to `NO_COLOR` and the
/// kind of stream.
pub fn set_color(choice: ColorChoice) {
    let choice = match (choice, env::var("CARGO_TERM_COLOR").as_deref()) {
        (ColorChoice::Auto, Ok("always")) => ColorChoice::Always,
        (ColorChoice::Auto, Ok("never")) => ColorChoice::Never,
        _ => choice,
    };
    choice.write_global();
}

/// Returns whether stderr is coloured.
pub fn uses_color() -> bool {
    AutoStream::choice(&io::stderr()) != ColorChoice::Never
}

pub fn plain(styled: &str) -> String {
    strip_str(styled).to_string()
}

/// Formats a line that starts with a right-aligned status word. `text` must already be escaped.
pub fn status(style: Style, word: &str, text: impl Display) -> String {
    format!("{style}{word:>MARGIN$}{style:#} {text}\n")
}

pub fn print_status(word: &str, text: impl AsRef<str>) {
    print_styled(&status(SUCCESS, word, printable(text.as_ref())));
}

/// Writes to stderr. Errors are ignored, so that a closed pipe does not stop the run.
pub fn print_styled(styled: &str) {
    let _ = if uses_color() {
        anstream::stderr().write_all(without_workflow_commands(styled).as_bytes())
    } else {
        io::stderr().write_all(without_workflow_commands(&plain(styled)).as_bytes())
    };
}

/// A queue that writes to stderr in order, without blocking the caller.
#[derive(Clone)]
pub struct StderrQueue(mpsc::Sender<QueuedWrite>);

enum QueuedWrite {
    Text(String),
    /// A marker whose sender is dropped once all earlier text has been written.
    Mark(#[expect(dead_code, reason = "only its drop matters")] mpsc::Sender<()>),
}

impl StderrQueue {
    pub fn start() -> Self {
        let (sender, queue) = mpsc::channel();
        thread::spawn(move || {
            for queued in queue {
                if let QueuedWrite::Text(text) = queued {
                    print_styled(&text);
                }
            }
        });
        Self(sender)
    }

    pub fn print(&self, styled: &str) {
        // The thread outlives every sender.
        let _ = self.0.send(QueuedWrite::Text(styled.to_owned()));
    }

    pub fn wait(&self) {
        let (mark, reached) = mpsc::channel();
        let _ = self.0.send(QueuedWrite::Mark(mark));
        let _ = reached.recv();
    }
}

/// Writes whole lines to stdout, and adds a missing last line feed. A server's text must go
/// through [`printable`] first.
pub fn print_out(text: &str) -> io::Result<()> {
    // Scripts parse stdout, so escape it only if a GitHub Actions runner also reads it.
    if env::var_os("GITHUB_ACTIONS").is_some() {
        write_out(&without_workflow_commands(text))
    } else {
        write_out(text)
    }
}

/// Writes to stdout without escaping. A closed pipe is not an error, since readers such as `head`
/// exit early.
pub fn write_out(text: &str) -> io::Result<()> {
    let ended = text.is_empty() || text.ends_with('\n');
    let end = if ended { "" } else { "\n" };
    match write!(io::stdout(), "{text}{end}").and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

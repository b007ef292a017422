//! Colour, cargo's status lines, and writing to streams that may be closed.
//!
//! Text is always styled as it is put together, and stripped where colour is not wanted.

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

pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();
pub const LABEL: Style = AnsiColor::Cyan.on_default().bold();
pub const BOLD: Style = Style::new().bold();

/// The width to which cargo right-aligns its status words.
pub const MARGIN: usize = 12;

/// `Auto` defers to `CARGO_TERM_COLOR`, then to `NO_COLOR` and the kind of stream.
pub fn set_color(choice: ColorChoice) {
    let choice = match (choice, env::var("CARGO_TERM_COLOR").as_deref()) {
        (ColorChoice::Auto, Ok("always")) => ColorChoice::Always,
        (ColorChoice::Auto, Ok("never")) => ColorChoice::Never,
        _ => choice,
    };
    choice.write_global();
}

/// Whether stderr is coloured.
pub fn uses_color() -> bool {
    AutoStream::choice(&io::stderr()) != ColorChoice::Never
}

pub fn plain(styled: &str) -> String {
    strip_str(styled).to_string()
}

/// A line under a right-aligned word. `text` must be printable already.
pub fn status(style: Style, word: &str, text: impl Display) -> String {
    format!("{style}{word:>MARGIN$}{style:#} {text}\n")
}

pub fn print_status(word: &str, text: impl AsRef<str>) {
    print_styled(&status(GOOD, word, printable(text.as_ref())));
}

/// Writes to stderr. A reader that has gone away is no reason to stop a run.
pub fn print_styled(styled: &str) {
    let _ = if uses_color() {
        anstream::stderr().write_all(without_workflow_commands(styled).as_bytes())
    } else {
        io::stderr().write_all(without_workflow_commands(&plain(styled)).as_bytes())
    };
}

/// Writes to stderr in order, without making the caller wait.
#[derive(Clone)]
pub struct StderrQueue(mpsc::Sender<QueuedWrite>);

enum QueuedWrite {
    Text(String),
    /// Dropped when it is reached.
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
    // Scripts read stdout, so it is left as it is unless a runner reads it too.
    if env::var_os("GITHUB_ACTIONS").is_some() {
        write_out(&without_workflow_commands(text))
    } else {
        write_out(text)
    }
}

/// A closed pipe is no error: `head` has seen all that it wanted.
pub fn write_out(text: &str) -> io::Result<()> {
    let ended = text.is_empty() || text.ends_with('\n');
    let end = if ended { "" } else { "\n" };
    match write!(io::stdout(), "{text}{end}").and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

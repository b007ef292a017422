//! The stdio transport, and the reading of what any server process prints.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use tokio::process::{ChildStderr, ChildStdout};
use tokio::time::timeout;

use super::{lines::LineBuffer, stdin::StdinWriter};
use crate::{
    client::{
        Direction, inbound,
        state::{ConnectionState, MessageSource},
    },
    process::{OutputPipe, Pipes, ProcessExit},
    protocol::{
        MESSAGE_LIMIT,
        rules::{Rule, Violation, quote},
    },
};

/// A dying process closes its pipes a moment before its status can be had.
pub const EXIT_WAIT: Duration = Duration::from_secs(1);
/// So many lines in a row without a message are a flood, and no reply is to be expected.
const NOISE_LIMIT: usize = 100_000;
const LOG_LINE_LIMIT: usize = 1 << 20;
/// The same for what is logged while a request waits.
const LOG_LIMIT: usize = 256 << 20;

/// Starts to write and read. The returned future reads until the server's output ends.
pub fn attach<E: Future<Output = ProcessExit>>(
    shared: &Arc<ConnectionState>,
    pipes: Pipes,
    exited: E,
) -> (StdinWriter, impl Future<Output = ()> + use<E>) {
    let stdin = StdinWriter::start(Arc::clone(shared), pipes.stdin);
    let reader = StdoutReader {
        shared: Arc::clone(shared),
        stdin: stdin.clone(),
        lines: LineBuffer::new(MESSAGE_LIMIT),
        noise_lines: 0,
        noise_bytes: 0,
    };
    (stdin, reader.read(pipes.stdout, pipes.stderr, exited))
}

struct StdoutReader {
    shared: Arc<ConnectionState>,
    stdin: StdinWriter,
    lines: LineBuffer,
    noise_lines: usize,
    noise_bytes: usize,
}

impl StdoutReader {
    async fn read(
        mut self,
        mut stdout: OutputPipe<ChildStdout>,
        mut stderr: OutputPipe<ChildStderr>,
        exited: impl Future<Output = ProcessExit>,
    ) {
        let shared = Arc::clone(&self.shared);
        let mut log = StderrReader::new(&shared);
        loop {
            tokio::select! {
                chunk = stdout.next() => {
                    let Some(chunk) = chunk else { break };
                    // What was logged before a reply belongs to that reply's call.
                    log.push(stderr.next().now_or_never().flatten());
                    if let Err(reason) = self.take(chunk) {
                        return shared.end(reason);
                    }
                }
                chunk = stderr.next(), if !stderr.has_ended() => log.push(chunk),
            }
        }
        // Half a message is explained by the end of the process; other text is still noise.
        let rest = self.lines.take_unfinished();
        if rest.first().is_some_and(|&first| first != b'{') {
            inbound::receive(&shared, &rest, MessageSource::Stdout);
        }
        let last_words = async {
            while let Some(chunk) = stderr.next().await {
                log.push(Some(chunk));
            }
        };
        let (exit, _) = tokio::join!(timeout(EXIT_WAIT, exited), timeout(EXIT_WAIT, last_words));
        shared.end(exit.map_or_else(|_| "the server closed its stdout".to_owned(), ended_with));
        while let Some(chunk) = stderr.next().await {
            log.push(Some(chunk));
        }
    }

    /// An error is the reason to read no further.
    fn take(&mut self, chunk: &[u8]) -> Result<(), String> {
        let fed = self.lines.feed(chunk, |line| {
            let received = inbound::receive(&self.shared, line, MessageSource::Stdout);
            (self.noise_lines, self.noise_bytes) = match received.held_a_message {
                true => (0, 0),
                false => (self.noise_lines + 1, self.noise_bytes + line.len()),
            };
            for response in received.responses {
                self.stdin.send(response.text, None);
            }
        });
        let unfinished = self.lines.unfinished();
        self.shared.state().unfinished_line = unfinished.len();
        let limit = MESSAGE_LIMIT >> 20;
        if fed.is_err() {
            if !unfinished.starts_with(b"{") {
                let text = quote(&String::from_utf8_lossy(unfinished));
                let message = format!("stdout has text that is no MCP message: {text}");
                self.shared
                    .report(Violation::new(Rule::StdoutNoise, message));
            }
            return Err(format!(
                "the server sent a line longer than the limit of {limit} MiB"
            ));
        }
        if self.noise_lines > NOISE_LIMIT || self.noise_bytes > MESSAGE_LIMIT {
            return Err(format!(
                "the server flooded stdout: it passed the limit of {NOISE_LIMIT} lines or \
                 {limit} MiB without a message"
            ));
        }
        Ok(())
    }
}

/// Reads a server that speaks HTTP, to which stdout is just another log.
pub async fn read_logs(
    shared: Arc<ConnectionState>,
    pipes: Pipes,
    exited: impl Future<Output = ProcessExit>,
) {
    // Some servers stop at the end of stdin whatever their transport, so it stays open.
    let Pipes {
        stdin: _open,
        mut stdout,
        mut stderr,
    } = pipes;
    let (mut out, mut err) = (StderrReader::new(&shared), StderrReader::new(&shared));
    loop {
        tokio::select! {
            chunk = stdout.next(), if !stdout.has_ended() => out.push(chunk),
            chunk = stderr.next(), if !stderr.has_ended() => err.push(chunk),
            else => break,
        }
    }
    shared.end(ended_with(exited.await));
}

fn ended_with(exit: ProcessExit) -> String {
    format!("the server ended with {exit}")
}

/// Keeps the tail of a log, and shows its lines to the observer.
struct StderrReader<'a> {
    shared: &'a ConnectionState,
    lines: LineBuffer,
}

impl<'a> StderrReader<'a> {
    fn new(shared: &'a ConnectionState) -> Self {
        Self {
            shared,
            lines: LineBuffer::new(LOG_LINE_LIMIT),
        }
    }

    fn is_flood(&self, more: usize) -> bool {
        let mut state = self.shared.state();
        if !state.waiting.is_empty() {
            state.logged_since_message += more;
        }
        state.logged_since_message > LOG_LIMIT
    }

    fn push(&mut self, chunk: Option<&[u8]>) {
        let Some(chunk) = chunk else { return };
        self.shared.stderr.lock().push(chunk);
        if self.is_flood(chunk.len()) {
            let limit = LOG_LIMIT >> 20;
            return self.shared.end(format!(
                "the server flooded stderr: it passed the limit of {limit} MiB without a message"
            ));
        }
        let show = |line: &[u8]| {
            self.shared
                .observe(Direction::Stderr, String::from_utf8_lossy(line));
        };
        if self.shared.is_observed() && self.lines.feed(chunk, show).is_err() {
            show(&self.lines.take_unfinished());
        }
    }
}

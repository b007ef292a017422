//! This module keeps the end of a process's stderr in bounded memory, without losing the message of
//! a Rust panic.

const KEPT: usize = 32 << 10;
/// The text that precedes the location in a Rust panic message.
pub const PANIC_MARK: &str = " panicked at ";
const PANIC_LINES: usize = 8;
/// The number of backtrace lines to keep, which covers the panic machinery and the program's first
/// few frames.
const BACKTRACE_LINES: usize = 12;

/// The most recent output of a process.
#[derive(Debug, Default)]
pub struct LogTail {
    bytes: Vec<u8>,
    dropped: u64,
    /// The location and message of the first panic that was trimmed away.
    panic: Option<String>,
}

impl LogTail {
    pub fn push(&mut self, chunk: &[u8]) {
        self.bytes.extend_from_slice(chunk);
        if self.bytes.len() > 2 * KEPT {
            self.trim();
        }
    }

    /// Returns the total number of bytes written, for use with [`since`](Self::since).
    pub fn position(&self) -> u64 {
        self.dropped + self.bytes.len() as u64
    }

    pub fn text(&self) -> String {
        self.since(0)
    }

    pub fn since(&self, position: u64) -> String {
        let start = position.saturating_sub(self.dropped) as usize;
        let kept = String::from_utf8_lossy(self.bytes.get(start..).unwrap_or_default());
        let kept = shorten_backtraces(&kept);
        match (self.dropped.saturating_sub(position), &self.panic) {
            (0, _) => kept,
            (lost, Some(panic)) => format!("{panic}\n[… {lost} bytes left out]\n{kept}"),
            (lost, None) => format!("[… {lost} bytes left out]\n{kept}"),
        }
    }

    /// Drops the oldest bytes, at a line boundary if possible, since a partial secret would not be
    /// masked.
    fn trim(&mut self) {
        let earliest = self.bytes.len() - KEPT;
        let candidates = &self.bytes[earliest..self.bytes.len() - 1];
        let line_end = candidates.iter().position(|&byte| byte == b'\n');
        let cut = earliest + line_end.map_or(0, |at| at + 1);
        if self.panic.is_none() {
            let text = String::from_utf8_lossy(&self.bytes);
            self.panic = panic_top(&text).filter(|_| text.find(PANIC_MARK) < Some(cut));
        }
        self.bytes.drain(..cut);
        self.dropped += cut as u64;
    }
}

/// Returns the location and message of the first panic.
pub fn panic_top(text: &str) -> Option<String> {
    let mark = text.find(PANIC_MARK)?;
    let start = text[..mark].rfind('\n').map_or(0, |at| at + 1);
    let lines = text[start..].lines().take(PANIC_LINES);
    let top = lines.take_while(|line| *line != "stack backtrace:" && !line.starts_with("note: "));
    Some(top.collect::<Vec<_>>().join("\n"))
}

/// Shortens each backtrace, since the runtime's frames would push the panic message out of a
/// report.
fn shorten_backtraces(text: &str) -> String {
    let mut frames = None;
    let mut kept = Vec::new();
    for line in text.split_inclusive('\n') {
        frames = match frames {
            Some(count) if line.starts_with(' ') => Some(count + 1),
            _ => (line.trim_end() == "stack backtrace:").then_some(0),
        };
        match frames {
            Some(count) if count == BACKTRACE_LINES + 1 => kept.push("      […]\n"),
            Some(count) if count > BACKTRACE_LINES => {}
            _ => kept.push(line),
        }
    }
    kept.concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    const PANIC: &str = "thread 'main' (7) panicked at src/main.rs:3:5:\nboom\n";

    #[test]
    fn reads_from_a_position() {
        let mut tail = LogTail::default();
        tail.push(b"before\n");
        let position = tail.position();
        tail.push(b"during\n");
        assert_eq!(tail.since(position), "during\n");
        assert_eq!(tail.text(), "before\nduring\n");
    }

    #[test]
    fn a_flood_keeps_the_panic_and_whole_lines() {
        let mut tail = LogTail::default();
        tail.push(PANIC.as_bytes());
        for _ in 0..1000 {
            tail.push("chatter chatter\n".repeat(99).as_bytes());
        }
        let text = tail.text();
        assert!(text.starts_with(PANIC) && text.len() < 3 * KEPT);
        let (_, rest) = text.split_once("left out]\n").unwrap();
        assert!(rest.lines().all(|line| line == "chatter chatter"));
    }

    #[test]
    fn a_backtrace_is_shortened() {
        let mut tail = LogTail::default();
        let frames = "   4: tokio::run\n             at task.rs:1:1\n".repeat(80);
        tail.push(format!("{PANIC}stack backtrace:\n{frames}note: done\n").as_bytes());
        let text = tail.text();
        assert!(text.starts_with(PANIC) && text.ends_with("[…]\nnote: done\n"));
        assert_eq!(text.lines().count(), BACKTRACE_LINES + 5);
    }
}

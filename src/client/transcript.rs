//! A transcript selects the entries of the session's traffic log that concern one call.

use std::sync::Arc;

use super::traffic::{Direction, EntryPin, LogItem, LoggedLine, TrafficLine, TrafficLog};

const LINE_LIMIT: usize = 1000;
const BYTE_LIMIT: usize = 4 << 20;

/// The positions of a call's first lines and of its last line, pinned in the traffic log.
///
/// Each line is assigned to its calls when it passes, so reading a transcript never scans the
/// traffic of other calls.
#[derive(Default)]
pub struct Transcript {
    head: Vec<Arc<EntryPin>>,
    /// The number of lines that did not fit, and the latest of them, which is usually the reply.
    overflow: Option<(usize, Arc<EntryPin>)>,
    bytes: usize,
}

impl Transcript {
    pub fn push(&mut self, line: &LoggedLine) {
        let pin = Arc::clone(&line.pin);
        if self.head.len() < LINE_LIMIT && self.bytes < BYTE_LIMIT {
            self.head.push(pin);
        } else {
            let count = self.overflow.as_ref().map_or(0, |(count, _)| *count);
            self.overflow = Some((count + 1, pin));
        }
        self.bytes += line.text.len();
    }

    /// Returns the size of all lines, including those that were omitted.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn is_flooded(&self) -> bool {
        matches!(self.overflow, Some((count, _)) if count > LINE_LIMIT)
    }

    /// Reads the lines from the log, with a marker in place of those that were omitted.
    pub fn read(&self, log: &TrafficLog) -> Vec<TrafficLine> {
        let runs = self.head.chunk_by(|a, b| a.cursor.next() == b.cursor);
        let mut items: Vec<_> = runs
            .flat_map(|run| log.read(run[0].cursor..=run[run.len() - 1].cursor))
            .collect();
        if let Some((count, last)) = &self.overflow {
            if *count > 1 {
                items.push(LogItem::Dropped(count - 1));
            }
            items.extend(log.read(last.cursor..=last.cursor));
        }
        let mut lines: Vec<TrafficLine> = Vec::with_capacity(items.len());
        for item in items {
            lines.push(match item {
                LogItem::Line(line) => line,
                LogItem::Dropped(count) => TrafficLine {
                    direction: Direction::Received,
                    text: format!("[… {count} lines left out]").into(),
                    sequence: lines.last().map_or(0, |line| line.sequence),
                },
            });
        }
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn append(log: &TrafficLog, text: impl Into<Arc<str>>) -> LoggedLine {
        log.append(TrafficLine::new(Direction::Received, text))
    }

    #[test]
    fn a_long_transcript_keeps_its_start_and_its_last_line() {
        let (log, mut transcript) = (TrafficLog::default(), Transcript::default());
        for number in 1..=5000 {
            transcript.push(&append(&log, number.to_string()));
        }
        let lines = transcript.read(&log);
        let end: Vec<_> = lines[LINE_LIMIT - 1..]
            .iter()
            .map(|line| &*line.text)
            .collect();
        assert_eq!(end, ["1000", "[… 3999 lines left out]", "5000"]);
    }

    #[test]
    fn the_traffic_of_other_calls_is_excluded_and_displaces_nothing() {
        let (log, mut transcript) = (TrafficLog::default(), Transcript::default());
        transcript.push(&append(&log, "request"));
        append(&log, "x".repeat(8 << 20));
        transcript.push(&append(&log, "reply"));
        let lines = transcript.read(&log);
        assert_eq!(
            Vec::from_iter(lines.iter().map(|line| &*line.text)),
            ["request", "reply"]
        );
    }
}

//! This module assembles the transcript of a failed case.

use serde_json::Value;

use super::context::StepLog;
use crate::{
    client::{Direction, TrafficLine},
    protocol::notifications::PROGRESS,
    runner::emitter::format_line,
};

/// The number of latest lines of each session that are searched for traffic outside any request.
const SEARCHED_LINES: usize = 1000;

/// Returns the traffic of the steps' own requests, merged with what passed between them. Unless the
/// case `has_whole_session`, other cases have traffic there too, so only notifications are added.
pub fn assemble(
    log: &StepLog,
    mock_lines: Vec<TrafficLine>,
    has_whole_session: bool,
) -> Vec<String> {
    let mut lines = mock_lines;
    lines.extend_from_slice(&log.transcript);
    let between = log.inbox.traffic(SEARCHED_LINES);
    lines.extend(between.filter(|line| has_whole_session || is_general_notification(line)));
    lines.sort_by_key(|line| line.sequence);
    let mut seen = std::collections::HashSet::new();
    lines.retain(|line| seen.insert((line.sequence, line.text.len())));
    lines.iter().map(format_line).collect()
}

/// Returns whether `line` is a notification from the server that belongs to no request.
fn is_general_notification(line: &TrafficLine) -> bool {
    let is_general = |message: Value| {
        message.get("id").is_none()
            && message["method"]
                .as_str()
                .is_some_and(|method| method != PROGRESS)
    };
    line.direction == Direction::Received
        && line.text.contains("\"method\"")
        && serde_json::from_str(&line.text).is_ok_and(is_general)
}

//! Fetching every page of a list, and the `cursor-loop` rule.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Call, CallError, Exchange, Session, active_call::ActiveCall, call::CallResult};
use crate::protocol::{
    ListKind, MESSAGE_LIMIT, Reply,
    rules::{Rule, Violation, quote},
};

const PAGE_LIMIT: usize = 10_000;
const SIZE_LIMIT: usize = 2 * MESSAGE_LIMIT;

impl Session {
    /// The result is the last page's, with the items of all pages.
    pub async fn list(&self, kind: ListKind, timeout: Duration) -> Exchange {
        let call = Call {
            is_repeatable: true,
            ..Call::plain(kind.method(), Value::Null, timeout)
        };
        self.list_as(kind, &call).await
    }

    /// Fetches a list with the timeout and the other settings of `call`.
    pub async fn list_as(&self, kind: ListKind, call: &Call) -> Exchange {
        self.prepare(call).await;
        if kind == ListKind::Tools {
            self.link.shared().state().tools_changed = false;
        }
        let exchange = self
            .exchange(call, async |underway| self.pages(kind, underway).await)
            .await;
        if kind == ListKind::Tools
            && let Ok(Reply::Result(result)) = &exchange.outcome
        {
            self.link.transport.on_tools_listed(&result[kind.field()]);
        }
        exchange
    }

    async fn pages(&self, kind: ListKind, underway: &ActiveCall<'_>) -> CallResult {
        let method = kind.method();
        let (mut items, mut cursors, mut params) = (Vec::new(), HashSet::new(), Value::Null);
        let mut keys = HashSet::new();
        for _ in 0..PAGE_LIMIT {
            let mut page = match underway.ask(method, params).await? {
                Reply::Result(page) => page,
                error => return Ok(error),
            };
            let Some(Value::Array(found)) = page.get_mut(kind.field()) else {
                let field = kind.field();
                return Err(CallError::Malformed(format!(
                    "the answer to `{method}` has no `{field}` array"
                )));
            };
            let known = keys.len();
            keys.extend(found.iter().map(|item| item[kind.item_key()].to_string()));
            items.append(found);
            let Some(cursor) = self.next_cursor(&page) else {
                page[kind.field()] = items.into();
                return Ok(Reply::Result(page));
            };
            // A cursor is opaque: a server that keeps its own position may repeat one.
            if !cursors.insert(cursor.to_owned()) && keys.len() == known {
                let message = format!(
                    "`{method}` never ends: the cursor \"{}\" came twice, with no new item",
                    quote(cursor)
                );
                self.link
                    .shared()
                    .report(Violation::new(Rule::CursorLoop, &message).about(method));
                return Err(CallError::Malformed(message));
            }
            if underway.record.seen.lock().transcript.bytes() > SIZE_LIMIT {
                let limit = SIZE_LIMIT >> 20;
                return Err(CallError::Malformed(format!(
                    "the pages of `{method}` pass the limit of {limit} MiB"
                )));
            }
            params = json!({ "cursor": cursor });
        }
        Err(CallError::Malformed(format!(
            "`{method}` has more than the limit of 10,000 pages"
        )))
    }

    /// Only since 2026-07-28 is an empty string said to be a cursor; older clients stop at it.
    fn next_cursor<'a>(&self, page: &'a Value) -> Option<&'a str> {
        let cursor = page["nextCursor"].as_str();
        cursor.filter(|cursor| !cursor.is_empty() || !self.revision().has_handshake())
    }
}

//! This module implements `follow`, which calls a tool once for each page of its answer.

use std::collections::HashSet;

use serde_json::Value;

use super::{context::StepContext, record::StepRecord};
use crate::{
    config::Follow,
    expect::{Cursor, Response},
    protocol::rules::Rule,
    runner::error::CaseError,
    syntax::document::Diagnostic,
};

const PAGE_LIMIT: usize = 10_000;
const ONLY_ONE_PAGE: &str =
    "the response has nothing at the path of `follow.cursor`, so only one page was fetched";

/// The most bytes of messages that all pages may have together.
const SIZE_LIMIT: usize = 256 << 20;

/// Fetches pages until one has no cursor, and joins them. A page that is an error, or that breaks a
/// rule, is returned alone.
pub async fn fetch_pages<'a>(
    context: &mut StepContext<'a>,
    follow: &Follow,
    mut args: Value,
    fetch: impl AsyncFn(&mut StepContext<'a>, Value) -> Result<StepRecord, CaseError>,
) -> Result<StepRecord, CaseError> {
    let (arg, verdict) = (context.scope.text(&follow.arg)?, context.options.verdict);
    let (mut pages, mut cursors, mut size) = (Vec::new(), HashSet::new(), 0);
    let (mut stderr, span) = (String::new(), &follow.cursor.span);
    loop {
        let mut record = fetch(context, args.clone()).await?;
        let page = verdict.read(record.response);
        if !record.violations.is_empty()
            || verdict.finds_error(&page, &context.run.launcher.emitter.secrets)
        {
            return Ok(StepRecord {
                response: page,
                ..record
            });
        }
        let cursor = follow.cursor.find(&page, context.scope)?;
        let is_json = page.json().is_some();
        size += page.message_size();
        pages.push(page);
        stderr.push_str(&record.stderr);
        let Cursor::Next(cursor) = cursor else {
            let count = pages.len();
            let doubt = if count == 1 && matches!(cursor, Cursor::Missing) {
                Some(ONLY_ONE_PAGE.to_owned())
            } else {
                (!is_json).then(|| format!("page {count} is not JSON, so it was taken as the last"))
            };
            if let Some(message) = doubt {
                context.warn(Diagnostic::at(span, message).with_rule(Rule::UnusedFollow));
            }
            (record.response, record.stderr) = (Response::from_pages(pages), stderr);
            return Ok(record);
        };
        let count = pages.len();
        let message = if !cursors.insert(cursor.to_string()) {
            format!("page {count} repeats the cursor {cursor}, so the pages would never end")
        } else if count == PAGE_LIMIT || size > SIZE_LIMIT {
            format!(
                "the answer exceeds the limit of {PAGE_LIMIT} pages or {} MiB",
                SIZE_LIMIT >> 20
            )
        } else {
            args[&arg] = cursor;
            continue;
        };
        let help = format!("check that the tool takes its cursor in the argument `{arg}`");
        return Err(record
            .request
            .add_to(CaseError::unmet(Diagnostic::at(span, message).help(help))));
    }
}

//! Rejects comparisons whose outcome would depend on how a large integer was rounded.

use serde_json::Value;

use super::{
    Response,
    matcher::{MatcherKind, Resolved},
};
use crate::{syntax::document::Diagnostic, util::numbers};

/// Fails if rounding could affect `matchers` on `value`, which is the part of `response` they
/// check.
pub fn check(matchers: &[Resolved], value: &Value, response: &Response) -> Result<(), Diagnostic> {
    for matcher in matchers {
        let at_matcher = |message| Diagnostic::at(&matcher.span, message);
        match &matcher.kind {
            MatcherKind::Leaf(leaf)
                if leaf
                    .schema()
                    .is_some_and(|schema| schema.depends_on_rounding(value)) =>
            {
                check_value(value, response).map_err(at_matcher)?;
            }
            MatcherKind::Leaf(leaf) => check_value(&leaf.operand, response).map_err(at_matcher)?,
            MatcherKind::Combinator(_, inner) => check(inner, value, response)?,
            MatcherKind::Path(path, inner) => {
                path.check_precision(value).map_err(at_matcher)?;
                check(inner, value, response)?;
            }
        }
    }
    Ok(())
}

/// Fails if a number in `value` is indistinguishable from a rounded integer in the response.
pub fn check_value(value: &Value, response: &Response) -> Result<(), String> {
    match response.rounded_integers_in(value).first() {
        Some(written) => Err(format!(
            "{}; match or capture its digits in `text`",
            numbers::too_large(written)
        )),
        None => Ok(()),
    }
}

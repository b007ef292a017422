//! Refuses comparisons whose outcome would depend on how a large integer was rounded.

use serde_json::Value;

use super::{
    Answer,
    matcher::{Filled, Test},
};
use crate::{syntax::document::Problem, util::numbers};

/// `value` is the part of `answer` that the matchers look at.
pub fn check(matchers: &[Filled], value: &Value, answer: &Answer) -> Result<(), Problem> {
    for matcher in matchers {
        let at_matcher = |message| Problem::at(&matcher.span, message);
        match &matcher.test {
            Test::Leaf(leaf)
                if leaf
                    .schema()
                    .is_some_and(|schema| schema.depends_on_rounding(value)) =>
            {
                check_value(value, answer).map_err(at_matcher)?;
            }
            Test::Leaf(leaf) => check_value(&leaf.operand, answer).map_err(at_matcher)?,
            Test::Branch(_, inner) => check(inner, value, answer)?,
            Test::Path(path, inner) => {
                path.check_precision(value).map_err(at_matcher)?;
                check(inner, value, answer)?;
            }
        }
    }
    Ok(())
}

/// Fails if a number in `value` cannot be told from an integer of the answer that was rounded.
pub fn check_value(value: &Value, answer: &Answer) -> Result<(), String> {
    match answer.rounded_integers_in(value).first() {
        Some(written) => Err(format!(
            "{}; match or capture its digits in `text`",
            numbers::too_large(written)
        )),
        None => Ok(()),
    }
}

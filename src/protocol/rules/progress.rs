//! Implements the `bad-progress` rule, which checks progress notifications.

use serde_json::Value;

use super::{Rule, Violation, quote};

/// The progress of one request so far.
#[derive(Debug, Default)]
pub struct Progress(Option<f64>);

impl Progress {
    /// Records and checks the `params` of the request's next progress notification.
    pub fn advance(&mut self, params: &Value) -> Option<Violation> {
        let message = match params["progress"].as_f64() {
            None => format!("progress is not a number in {}", quote(&params.to_string())),
            Some(now) => {
                let before = self.0.replace(now).filter(|&before| now <= before)?;
                format!("progress went from {before} to {now}, but must increase each time")
            }
        };
        Some(Violation::new(Rule::BadProgress, message))
    }
}

/// Returns the violation for a progress token that belongs to no request in flight.
pub fn unknown_token(token: &Value, was_issued: bool) -> Violation {
    let token = quote(&token.to_string());
    let why = if was_issued {
        "whose request was already answered"
    } else {
        "which no request included"
    };
    Violation::new(
        Rule::BadProgress,
        format!("received progress for the token {token}, {why}"),
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn progress_must_be_an_increasing_number() {
        let mut progress = Progress::default();
        let steps = [
            json!(0),
            json!(0.5),
            json!(0.5),
            json!(0),
            json!("1"),
            json!(2),
        ];
        let broken = steps.map(|step| progress.advance(&json!({ "progress": step })).is_some());
        assert_eq!(broken, [false, false, true, true, true, false]);
    }
}

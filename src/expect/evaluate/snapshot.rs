//! Checks a response against its snapshot, and saves it under `--update`.

use super::context::{Evaluation, EvaluationContext};
use crate::{
    expect::{
        diff,
        response::Response,
        snapshot::{
            Snapshot,
            render::{self, SnapshotFormat},
            store,
        },
    },
    protocol::rules::Rule,
    syntax::document::{Diagnostic, Span},
};

/// Compares the response with its snapshot, and adds the outcome to `evaluation`. `--update`
/// saves a response only if the rest of its step passes.
pub fn check(
    snapshot: &Snapshot,
    response: &Response,
    span: &Span,
    context: &EvaluationContext,
    evaluation: &mut Evaluation,
) -> Result<(), Diagnostic> {
    let redact = snapshot.redact.fill(context.scope)?;
    let (key, snapshot_context) = (context.snapshot_key)();
    let render = |style| render::render(response, &redact, &key, &snapshot_context, style);
    let actual = match render(SnapshotFormat::Current) {
        Ok(actual) => actual,
        Err(message) => {
            evaluation.unmet.push(Diagnostic::at(span, message));
            return Ok(());
        }
    };
    let file = snapshot.file(&key);
    let name = store::display_name(&file);
    let io_error = |verb, error| {
        Diagnostic::at(
            span,
            format!("failed to {verb} the snapshot {name}: {error}"),
        )
    };
    let stored = store::read(&file).map_err(|error| io_error("read", error))?;
    let matches = |style| stored.is_some() && render(style).ok() == stored;
    if stored.as_ref() == Some(&actual) || matches(SnapshotFormat::LiteralRoot) {
        return Ok(());
    }
    let warning = |rule, message: String| Diagnostic::at(span, message).with_rule(rule);
    if context.snapshots.update && evaluation.unmet.is_empty() && evaluation.errors.is_empty() {
        if snapshot_context.secrets.has_ordinary_secret(&actual) {
            let message = format!(
                "{name} contains a secret that is too ordinary to mask; to mask it anyway, list its name under `secrets`"
            );
            evaluation
                .warnings
                .push(warning(Rule::OrdinarySecret, message));
        }
        return context
            .snapshots
            .write(&file, &actual)
            .map_err(|error| io_error("write", error));
    }
    if matches(SnapshotFormat::Format1(context.secrets)) {
        if render::has_large_integers(&actual) {
            let message = format!(
                "{name} contains rounded large integers; run with `--update` to save all their digits"
            );
            evaluation
                .warnings
                .push(warning(Rule::WeakExpectation, message));
        }
        return Ok(());
    }
    let actual = context.secrets.mask(&actual);
    let message = match stored {
        Some(_) => format!("the response differs from its snapshot {name}"),
        None => format!("there is no snapshot {name} yet"),
    };
    let mut help = if context.snapshots.update {
        "`--update` saves a response only if the rest of its step passes"
    } else {
        "if the response is correct, save it with `--update`"
    }
    .to_owned();
    if let Some(stored) = &stored
        && diff::has_long_line(&actual)
        && let Some(difference_note) =
            diff::describe_first_difference(&context.secrets.mask(stored), &actual)
    {
        help = format!("{difference_note}; {help}");
    }
    let hides_missing = stored.is_none() && context.expects_failure && evaluation.unmet.is_empty();
    let diff = diff::unified(&context.secrets.mask(&stored.unwrap_or_default()), &actual);
    let diagnostic = Diagnostic {
        diff: Some(diff),
        ..Diagnostic::at(span, message).help(help)
    };
    if hides_missing {
        return Err(diagnostic);
    }
    evaluation.unmet.push(diagnostic);
    Ok(())
}

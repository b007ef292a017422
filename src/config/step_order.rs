//! This module checks the steps that depend on other steps, or on their place in a suite.

use super::{Action, Hook, Step};
use crate::{
    syntax::document::{Diagnostic, Diagnostics, Span, Spanned},
    util::text,
};

/// Returns the step among `earlier` that sends the background request `name`.
pub(super) fn find_background<'a>(
    name: &Spanned<String>,
    earlier: impl DoubleEndedIterator<Item = &'a Step> + Clone,
) -> Result<&'a Step, Diagnostic> {
    let is_named = |other: Option<&Spanned<String>>| other.is_some_and(|it| it.value == name.value);
    for step in earlier.clone().rev() {
        if is_named(step.background()) {
            return Ok(step);
        }
        if is_named(step.action.background_name()) {
            let message = format!(
                "`{}` is already awaited or cancelled, at {}",
                name.value, step.span
            );
            return Err(Diagnostic::at(&name.span, message));
        }
    }
    let message = format!(
        "no earlier step of this case has `background = \"{}\"`",
        name.value
    );
    let names = earlier.filter_map(|step| Some(step.background()?.value.as_str()));
    Err(Diagnostic::at(&name.span, message).help(text::suggest(&name.value, names)))
}

/// Reports the background requests whose answer would be ignored, and a case that checks nothing.
pub(super) fn check_case(steps: &[Step], span: &Span, diagnostics: &mut Diagnostics) {
    for (index, step) in steps.iter().enumerate() {
        let Some(name) = step.background() else {
            continue;
        };
        let is_named = |other: &&Spanned<String>| other.value == name.value;
        let next_use = steps[index + 1..].iter().find(|later| {
            later
                .background()
                .or(later.action.background_name())
                .filter(is_named)
                .is_some()
        });
        if next_use.is_none_or(|later| later.background().is_some()) {
            let name_text = &name.value;
            let message =
                format!("the background request `{name_text}` is neither awaited nor cancelled");
            let help = format!(
                "add a later step with `await = \"{name_text}\"` or `cancel = \"{name_text}\"`"
            );
            diagnostics.add(Diagnostic::at(&name.span, message).help(help));
        }
    }
    if steps
        .iter()
        .all(|step| matches!(step.action, Action::Sleep(_)))
    {
        diagnostics.add(Diagnostic::at(
            span,
            "this case only sleeps, so it could never fail",
        ));
    }
}

/// Reports each `unsubscribe` that has no subscription to end. `steps` are in the order in which
/// they run.
pub(super) fn check_subscriptions<'a>(
    steps: impl Iterator<Item = &'a Step>,
    diagnostics: &mut Diagnostics,
) {
    let mut subscribed = Vec::new();
    for step in steps {
        let server = step.server.as_ref().map(|name| &name.value);
        // A step without `server` may use any server.
        let may_be_same = |other: &Option<_>| server.zip(*other).is_none_or(|(a, b)| a == b);
        match step.action {
            Action::Subscribe { .. } => subscribed.push(server),
            Action::Unsubscribe if subscribed.iter().any(may_be_same) => {
                subscribed.retain(|other| *other != server);
            }
            Action::Unsubscribe => {
                let message = "there is no subscription to end, so this step could never fail";
                diagnostics.add(Diagnostic::at(&step.span, message));
            }
            _ => {}
        }
    }
}

/// Fails if `step` cannot run in `hook`.
pub(super) fn check_hook_step(step: &Step, hook: Hook) -> Result<(), Diagnostic> {
    let error = |message: &str| Err(Diagnostic::at(&step.span, message));
    let is_per_case = matches!(hook, Hook::BeforeEach | Hook::AfterEach);
    match &step.action {
        action if matches!(hook, Hook::Setup | Hook::Teardown) && action.needs_server() => {
            let message = format!(
                "[[{}]] must be a `run`, `write`, `copy`, `read-file` or `sleep` step: no server is running at that point",
                hook.key()
            );
            let help = "to call the server, use [[before-all]] or [[after-all]]";
            Err(Diagnostic::at(&step.span, message).help(help))
        }
        Action::Agent(_) => error("an `agent` step is only allowed in a case"),
        Action::Handshake => error("a `handshake` step is only allowed in a case"),
        Action::Stop(_) => error("a `stop` step is only allowed in a case"),
        _ if step.background().is_some() => error("`background` is only allowed in a case"),
        Action::Subscribe { .. } | Action::Unsubscribe if !is_per_case => error(
            "a subscription ends with its case, so this step is only allowed in a case, [[before-each]] or [[after-each]]",
        ),
        _ => Ok(()),
    }
}

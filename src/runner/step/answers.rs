//! This module prepares a step's replies to the questions of a server, and checks that they were used.

use serde_json::{Value, json};

use super::context::StepContext;
use crate::{
    client::{AnswerList, Answers},
    config::{Answer, Step},
    plan::Cell,
    protocol::rules::{
        Rule,
        requests::{ELICIT, SAMPLE},
    },
    syntax::{document::Diagnostic, vars::Scope},
    util::text,
};

/// Returns the client capabilities that any step of the suite needs. Unselected cases count too, so
/// that a filter does not change which tools a server lists.
pub fn client_capabilities(cell: &Cell) -> Value {
    let steps = cell.suite.cases.iter().flat_map(|case| &case.steps);
    let (mut form, mut url, mut sampling) = (false, false, false);
    for step in steps.chain(cell.suite.all_hooks()) {
        let (step, answers) = (
            step.for_profile(&cell.profile.name),
            step.answers.as_deref(),
        );
        // A step that checks what was asked must let the server ask.
        let accepts_all = step.reads_asked();
        form |= accepts_all || answers.is_some_and(|it| it.elicitation.is_some());
        url |= accepts_all || answers.is_some_and(|it| it.accepts_url);
        sampling |= accepts_all || answers.is_some_and(|it| it.sampling.is_some());
    }
    let mut capabilities = json!({});
    if form {
        capabilities["elicitation"] = if url {
            json!({ "form": {}, "url": {} })
        } else {
            json!({})
        };
    }
    if sampling {
        capabilities["sampling"] = json!({});
    }
    capabilities
}

/// Expands the step's replies to elicitation and sampling requests.
pub fn expand(step: &Step, scope: &Scope) -> Result<Answers, Diagnostic> {
    let Some(answers) = &step.answers else {
        return Ok(Answers::default());
    };
    Ok(Answers {
        elicitation: expand_list(answers.elicitation.as_ref(), |reply| scope.value(reply))?,
        sampling: expand_list(answers.sampling.as_ref(), |text| {
            scope.text(text).map(Value::from)
        })?,
        checks_requests: false,
    })
}

fn expand_list<T>(
    answer: Option<&Answer<T>>,
    expand: impl Fn(&T) -> Result<Value, Diagnostic>,
) -> Result<AnswerList, Diagnostic> {
    Ok(match answer {
        None => AnswerList::None,
        Some(Answer::Always(reply)) => AnswerList::Always(expand(reply)?),
        Some(Answer::InOrder(replies)) => {
            AnswerList::InOrder(replies.iter().map(expand).collect::<Result<_, _>>()?)
        }
    })
}

/// Warns about the replies of `step` that the server did not ask for, unless the current step checks
/// what was `asked`.
pub fn warn_about_unused(context: &mut StepContext, step: &Step, asked: &[Value]) {
    let Some(answers) = step
        .answers
        .as_ref()
        .filter(|_| !context.step.expect.checks_asked())
    else {
        return;
    };
    let kinds = [
        (
            "elicitation",
            ELICIT,
            answers
                .elicitation
                .as_ref()
                .map_or(0, |it| it.replies().len()),
        ),
        (
            "sampling",
            SAMPLE,
            answers.sampling.as_ref().map_or(0, |it| it.replies().len()),
        ),
    ];
    for (key, method, given) in kinds {
        let message = match asked
            .iter()
            .filter(|request| request["method"] == method)
            .count()
        {
            used if used >= given => continue,
            0 => format!("the step has an `answer.{key}`, but the server never asked for it"),
            used => format!(
                "`answer.{key}` has {given} answers, but the server asked only {}",
                text::count(used, "time")
            ),
        };
        context.warn(Diagnostic::at(&step.span, message).with_rule(Rule::UnusedAnswer));
    }
}

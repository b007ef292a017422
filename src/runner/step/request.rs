//! Fills in a step to make the request that it stands for.

use serde_json::{Value, json};

use crate::{
    client::Answers,
    config::{Action, Step},
    runner::error::CaseError,
    syntax::{
        document::Diagnostic,
        vars::{Scope, Template, to_text},
    },
    util::numbers,
};

/// What was asked. It is spelt out only if the step fails.
pub struct RequestSummary {
    pub name: String,
    args: Value,
    is_command: bool,
}

impl RequestSummary {
    pub fn new(name: impl Into<String>, args: Value) -> Self {
        Self {
            name: name.into(),
            args,
            is_command: false,
        }
    }

    pub fn command(line: String) -> Self {
        Self {
            is_command: true,
            ..Self::new(line, Value::Null)
        }
    }

    pub fn add_to(&self, case_error: CaseError) -> CaseError {
        let label = if self.is_command {
            "command"
        } else {
            "request"
        };
        match &self.args {
            Value::Null => case_error.with(label, &self.name),
            args => case_error.with(label, format!("{} {args}", self.name)),
        }
    }
}

/// The method and parameters of an action, and how a failure shows them.
pub fn phrase(
    action: &Action,
    scope: &Scope,
) -> Result<(String, Value, RequestSummary), Diagnostic> {
    let named = |method: &str, name: String, args: Value| {
        let params = json!({ "name": name, "arguments": args });
        (method.to_owned(), params, RequestSummary::new(name, args))
    };
    Ok(match action {
        Action::Tool { name, args } => named(
            "tools/call",
            scope.text(name)?,
            object(args.as_ref(), scope)?,
        ),
        Action::Prompt { name, args } => {
            let mut args = object(args.as_ref(), scope)?;
            // The protocol has only strings here.
            for arg in args
                .as_object_mut()
                .into_iter()
                .flat_map(|args| args.values_mut())
            {
                *arg = to_text(arg.take()).into();
            }
            named("prompts/get", scope.text(name)?, args)
        }
        Action::Resource(uri) => {
            let uri = scope.text(uri)?;
            (
                "resources/read".to_owned(),
                json!({ "uri": uri }),
                RequestSummary::new(uri, Value::Null),
            )
        }
        Action::Request { method, params } => {
            let method = scope.text(method)?;
            let params = params
                .as_ref()
                .map(|params| object(Some(params), scope))
                .transpose()?
                .unwrap_or_default();
            (
                method.clone(),
                params.clone(),
                RequestSummary::new(method, params),
            )
        }
        Action::List(kind) => (
            kind.method().to_owned(),
            Value::Null,
            RequestSummary::new(kind.method(), Value::Null),
        ),
        Action::Write { .. } | Action::Run(_) | Action::Agent(_) => {
            unreachable!("these are no requests")
        }
    })
}

fn object(template: Option<&Template>, scope: &Scope) -> Result<Value, Diagnostic> {
    let Some(template) = template else {
        return Ok(json!({}));
    };
    let value = scope.value(template)?;
    let Template::Text(variable) = template else {
        return Ok(value);
    };
    numbers::check_exact(value.as_str().unwrap_or_default())
        .map_err(|message| Diagnostic::at(&variable.span, message))?;
    let value = value
        .as_str()
        .and_then(|json| serde_json::from_str(json).ok())
        .unwrap_or(value);
    match value {
        Value::Object(_) => Ok(value),
        other => Err(Diagnostic::at(
            &variable.span,
            format!("expected a table or a JSON object, found {other}"),
        )),
    }
}

pub fn answers(step: &Step, scope: &Scope) -> Result<Answers, Diagnostic> {
    let Some(written) = &step.answers else {
        return Ok(Answers::default());
    };
    Ok(Answers {
        elicitation: written
            .elicitation
            .as_ref()
            .map(|reply| scope.value(reply))
            .transpose()?,
        sampling: written
            .sampling
            .as_ref()
            .map(|text| scope.text(text))
            .transpose()?,
    })
}

//! Parses `expect.snapshot`, and renders and stores the snapshots that `--update` saves.

mod render;
mod store;

use std::path::PathBuf;

pub use render::SnapshotContext;
pub use store::{SnapshotKey, Snapshots, remove_snapshot, unused_snapshots};

use self::render::SnapshotStyle;
use super::{
    EvaluationContext, Response, diff, evaluate::Evaluation, expectation::non_empty_table,
    path::PathSource,
};
use crate::{
    protocol::rules::Rule,
    syntax::{
        document::{Diagnostic, Diagnostics, Fields, Node, NodeKind, Span},
        vars::Text,
    },
};

/// The options of `expect.snapshot`.
#[derive(Debug, Default)]
pub struct Snapshot {
    name: Option<String>,
    redact: Vec<PathSource>,
}

impl Snapshot {
    pub fn read(node: &Node, diagnostics: &mut Diagnostics) -> Option<Self> {
        match node.kind {
            NodeKind::Bool(true) => return Some(Self::default()),
            NodeKind::Table(_) => diagnostics.keep(non_empty_table(node, "`expect.snapshot`"))?,
            _ => {
                return diagnostics
                    .reject(node.mismatch("`true`, or a table of `name` and `redact`"));
            }
        };
        let mut fields = Fields::new(
            node,
            "`expect.snapshot`",
            &[&["name", "redact"]],
            diagnostics,
        )?;
        let name = fields.get("name", |node| match node.name()?.value {
            name if name.contains("${") => Err(Diagnostic::at(
                &node.span,
                "a snapshot's name cannot contain variables",
            )
            .help("each row already has its own snapshot")),
            name => Ok(name),
        });
        let redact = fields.list("redact", |node| PathSource::read(node.str()?, &node.span));
        Some(Self {
            name,
            redact: redact.unwrap_or_default(),
        })
    }

    pub fn visit(&self, visit: &mut dyn FnMut(&Text)) {
        self.redact.iter().for_each(|path| path.visit(visit));
    }

    pub fn file(&self, key: &SnapshotKey) -> PathBuf {
        key.file(self.name.as_deref())
    }

    /// Compares the response with its snapshot, and adds the outcome to `evaluation`. `--update`
    /// saves a response only if the rest of its step passes.
    pub fn evaluate(
        &self,
        response: &Response,
        span: &Span,
        context: &EvaluationContext,
        evaluation: &mut Evaluation,
    ) -> Result<(), Diagnostic> {
        let redact = self.redact.iter().map(|path| path.fill(context.scope));
        let redact = redact.collect::<Result<Vec<_>, _>>()?;
        let (key, snapshot_context) = (context.snapshot_key)();
        let render = |style| render::render(response, &redact, &key, &snapshot_context, style);
        let actual = match render(SnapshotStyle::Current) {
            Ok(actual) => actual,
            Err(message) => {
                evaluation.unmet.push(Diagnostic::at(span, message));
                return Ok(());
            }
        };
        let file = self.file(&key);
        let name = store::display_name(&file);
        let io_error = |verb, error| {
            Diagnostic::at(
                span,
                format!("failed to {verb} the snapshot {name}: {error}"),
            )
        };
        let stored = store::read(&file).map_err(|error| io_error("read", error))?;
        let matches = |style| stored.is_some() && render(style).ok() == stored;
        if stored.as_ref() == Some(&actual) || matches(SnapshotStyle::LiteralRoot) {
            return Ok(());
        }
        let warning = |rule, message: String| Diagnostic::at(span, message).of_rule(rule);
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
        if matches(SnapshotStyle::Format1(context.secrets)) {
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
        let hides_missing =
            stored.is_none() && context.expects_failure && evaluation.unmet.is_empty();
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
}

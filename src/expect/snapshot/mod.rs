//! Parses `expect.snapshot`, and renders and stores the snapshots that `--update` saves.

mod render;
mod store;

use std::path::PathBuf;

pub use render::SnapshotContext;
pub use store::{SnapshotKey, Snapshots, remove_snapshot, unused_snapshots};

use self::render::SnapshotStyle;
use super::{
    EvaluationContext, Response, diff, evaluate::Evaluation, expectation::filled_table,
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
            NodeKind::Table(_) => diagnostics.keep(filled_table(node, "`expect.snapshot`"))?,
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
        answer: &Response,
        span: &Span,
        context: &EvaluationContext,
        judgement: &mut Evaluation,
    ) -> Result<(), Diagnostic> {
        let redact = self.redact.iter().map(|path| path.fill(context.scope));
        let redact = redact.collect::<Result<Vec<_>, _>>()?;
        let (key, site) = (context.snapshot_key)();
        let render = |style| render::render(answer, &redact, &key, &site, style);
        let actual = match render(SnapshotStyle::Current) {
            Ok(actual) => actual,
            Err(message) => {
                judgement.unmet.push(Diagnostic::at(span, message));
                return Ok(());
            }
        };
        let file = self.file(&key);
        let name = store::shown_name(&file);
        let cannot = |verb, error| {
            Diagnostic::at(
                span,
                format!("failed to {verb} the snapshot {name}: {error}"),
            )
        };
        let kept = store::read(&file).map_err(|error| cannot("read", error))?;
        let matches = |style| kept.is_some() && render(style).ok() == kept;
        if kept.as_ref() == Some(&actual) || matches(SnapshotStyle::LiteralRoot) {
            return Ok(());
        }
        let warning = |rule, message: String| Diagnostic::at(span, message).of_rule(rule);
        if context.snapshots.update && judgement.unmet.is_empty() && judgement.errors.is_empty() {
            if site.secrets.has_ordinary_secret(&actual) {
                let message = format!(
                    "{name} contains a secret that is too ordinary to mask; to mask it anyway, list its name under `secrets`"
                );
                judgement
                    .warnings
                    .push(warning(Rule::OrdinarySecret, message));
            }
            return context
                .snapshots
                .write(&file, &actual)
                .map_err(|error| cannot("write", error));
        }
        if matches(SnapshotStyle::Format1(context.secrets)) {
            if render::has_large_integers(&actual) {
                let message = format!(
                    "{name} contains rounded large integers; run with `--update` to save all their digits"
                );
                judgement
                    .warnings
                    .push(warning(Rule::WeakExpectation, message));
            }
            return Ok(());
        }
        let actual = context.secrets.mask(&actual);
        let message = match kept {
            Some(_) => format!("the response differs from its snapshot {name}"),
            None => format!("there is no snapshot {name} yet"),
        };
        let mut help = match context.snapshots.update {
            true => "`--update` saves a response only if the rest of its step passes",
            false => "if the response is correct, save it with `--update`",
        }
        .to_owned();
        if let Some(kept) = &kept
            && diff::has_long_line(&actual)
            && let Some(close_up) = diff::close_up(&context.secrets.mask(kept), &actual)
        {
            help = format!("{close_up}; {help}");
        }
        let hides_missing = kept.is_none() && context.expects_failure && judgement.unmet.is_empty();
        let diff = diff::unified(&context.secrets.mask(&kept.unwrap_or_default()), &actual);
        let diagnostic = Diagnostic {
            diff: Some(diff),
            ..Diagnostic::at(span, message).help(help)
        };
        if hides_missing {
            return Err(diagnostic);
        }
        judgement.unmet.push(diagnostic);
        Ok(())
    }
}

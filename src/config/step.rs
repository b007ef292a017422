//! This module reads the steps of cases and hooks.

use std::{path::Path, time::Duration};

use serde_json::{Value, json};

use super::{
    Action, action,
    inheritance::ProfileAncestry,
    keys::{self, Key},
    value_schemas,
};
use crate::{
    expect::{Captures, Expect},
    syntax::{
        document::{Diagnostic, Diagnostics, Fields, Node, Span, Spanned},
        vars::{Template, Text},
    },
};

/// The keys that every kind of step accepts.
#[rustfmt::skip]
pub(super) const KEYS: &[Key] = &[
    Key::new("expect", || value_schemas::reference("expect"), "The expectations for the response."),
    Key::new("capture", || value_schemas::reference("capture"), "Values to capture from the response, as variables for later steps."),
    Key::new("eventually", value_schemas::duration, "Retry the step for up to this long, until its expectations are met."),
    Key::new("answer", || keys::schema(&[ANSWER_KEYS]), "The replies to requests from the server."),
    Key::new("profile", || value_schemas::map_of(keys::schema(&[OVERRIDE_KEYS])), "Overrides for the named profiles and those that inherit from them."),
];

/// The keys of a step that has its own table. In a single-step case they are case options.
#[rustfmt::skip]
const PLACEMENT_KEYS: &[Key] = &[
    Key::new("server", value_schemas::string, "The server for this step."),
    Key::new("timeout", value_schemas::duration, "How long this step may take."),
];

/// The keys of a step's `profile.NAME` table.
#[rustfmt::skip]
const OVERRIDE_KEYS: &[Key] = &[
    Key::new("args", value_schemas::arguments, "Merged into the step's `args`."),
    Key::new("expect", || value_schemas::reference("expect"), "Replaces the step's `expect`."),
];

/// The keys of `answer`.
#[rustfmt::skip]
const ANSWER_KEYS: &[Key] = &[
    Key::new("elicitation", || keys::schema(&[ELICITATION_KEYS]), "The reply to an elicitation request."),
    Key::new("sampling", value_schemas::string, "The reply to a sampling request."),
];

/// The keys of `answer.elicitation`.
#[rustfmt::skip]
const ELICITATION_KEYS: &[Key] = &[
    Key::new("action", || json!({ "type": "string", "examples": ELICITATION_ACTIONS }), "What the user did."),
    Key::new("content", value_schemas::any, "The filled-in form."),
];

const ELICITATION_ACTIONS: [&str; 3] = ["accept", "decline", "cancel"];

/// Returns all keys of a step that has its own table.
fn all_keys() -> [&'static [Key]; 3] {
    [&action::KEYS, KEYS, PLACEMENT_KEYS]
}

/// Returns the schema of a step that has its own table.
pub(super) fn schema() -> Value {
    let mut schema = keys::schema(&all_keys());
    schema["oneOf"] = keys::exactly_one(action::names());
    schema
}

/// The project information that is needed to read a step.
pub(super) struct StepReadContext<'a> {
    pub root: &'a Path,
    pub ancestry: &'a ProfileAncestry,
}

/// A step consists of an action and the expectations for its response.
#[derive(Debug)]
pub struct Step {
    pub span: Span,
    pub action: Action,
    pub server: Option<Spanned<String>>,
    pub timeout: Option<Duration>,
    pub expect: Expect,
    pub captures: Captures,
    pub eventually: Option<Duration>,
    pub answers: Option<Box<StepAnswers>>,
    /// The versions of the step under the profiles that override it.
    variants: Vec<(String, Step)>,
}

/// The replies to requests that the server sends during a step.
#[derive(Debug)]
pub struct StepAnswers {
    pub elicitation: Option<Template>,
    pub sampling: Option<Text>,
}

impl Step {
    /// Reads a table that contains only a step.
    pub(super) fn read(
        table: &Node,
        table_name: &str,
        context: &StepReadContext,
        diagnostics: &mut Diagnostics,
    ) -> Option<Self> {
        let mut fields = keys::open(table, table_name, &all_keys(), diagnostics)?;
        let server = fields.get("server", Node::name);
        let timeout = fields.get("timeout", Node::duration);
        let mut step = Self::read_fields(table, &mut fields, context)?;
        if !step.action.needs_server() {
            fields.forbid(
                &["server"],
                "cannot be used in a step that does not use a server",
            );
        }
        for (_, variant) in &mut step.variants {
            (variant.server, variant.timeout) = (server.clone(), timeout);
        }
        Some(Self {
            server,
            timeout,
            ..step
        })
    }

    /// Reads a step from a table that may also contain other keys.
    pub(super) fn read_fields(
        table: &Node,
        fields: &mut Fields,
        context: &StepReadContext,
    ) -> Option<Self> {
        let step = Self::read_base(fields, context.root)?;
        let variants = fields.nested("profile", |changes, diagnostics| {
            read_variants(table, changes, context, diagnostics)
        });
        Some(Self {
            variants: variants.unwrap_or_default(),
            ..step
        })
    }

    fn read_base(fields: &mut Fields, root: &Path) -> Option<Self> {
        let action = Action::read(fields)?;
        let subject = action.response_kind();
        if !subject.is_request() {
            fields.forbid(&["answer"], "can only be used with a request to a server");
        }
        let expect = fields.nested("expect", |node, diagnostics| {
            Some(Expect::read(node, subject, root, diagnostics))
        });
        let captures = fields.nested("capture", |node, diagnostics| {
            Some(Captures::read(node, subject, diagnostics))
        });
        Some(Self {
            span: fields.span.clone(),
            action,
            server: None,
            timeout: None,
            expect: expect.unwrap_or_default(),
            captures: captures.unwrap_or_default(),
            eventually: fields.get("eventually", Node::duration),
            answers: fields.nested("answer", StepAnswers::read).map(Box::new),
            variants: Vec::new(),
        })
    }

    /// Returns whether the request must ask for progress and logs, and collect notifications.
    pub fn needs_notifications(&self) -> bool {
        self.expect.needs_notifications() || self.captures.needs_notifications()
    }

    /// Returns the version of the step that runs under `profile`.
    pub fn for_profile(&self, profile: &str) -> &Self {
        let variant = self.variants.iter().find(|(name, _)| name == profile);
        variant.map_or(self, |(_, step)| step)
    }

    /// Calls `visit` with every string that may contain variables.
    pub fn visit(&self, visit: &mut dyn FnMut(&Text)) {
        self.action.visit(visit);
        self.expect.visit(visit);
        self.captures.visit(visit);
        if let Some(answers) = &self.answers {
            if let Some(reply) = &answers.elicitation {
                reply.visit(visit);
            }
            if let Some(reply) = &answers.sampling {
                visit(reply);
            }
        }
    }
}

fn read_variants(
    step: &Node,
    changes: &Node,
    context: &StepReadContext,
    diagnostics: &mut Diagnostics,
) -> Option<Vec<(String, Step)>> {
    let mut by_profile = Vec::new();
    for entry in diagnostics.keep(changes.entries())? {
        let name = Spanned {
            value: entry.key.clone(),
            span: entry.span.clone(),
        };
        let profile = diagnostics.keep(context.ancestry.find(&name));
        keys::open(
            &entry.value,
            "a step's profile override",
            &[OVERRIDE_KEYS],
            diagnostics,
        );
        by_profile.extend(profile.map(|profile| (profile, &entry.value)));
    }
    let variants = context.ancestry.0.iter().filter_map(|(profile, lineage)| {
        let mut changed = None;
        for ancestor in lineage {
            for (_, change) in by_profile.iter().filter(|(name, _)| name == ancestor) {
                apply_override(
                    changed.get_or_insert_with(|| step.clone()),
                    change,
                    diagnostics,
                );
            }
        }
        let changed = changed?;
        // Unknown keys were reported when the step itself was read.
        let present = changed
            .entries_or_empty()
            .iter()
            .map(|entry| entry.key.as_str());
        let mut fields = Fields::with_known_keys(&changed, "a step", present, diagnostics)?;
        Some((profile.clone(), Step::read_base(&mut fields, context.root)?))
    });
    Some(variants.collect())
}

/// Applies a profile's override to a step. `args` is merged, and `expect` is replaced.
fn apply_override(step: &mut Node, change: &Node, diagnostics: &mut Diagnostics) {
    for mut entry in change.entries_or_empty().iter().cloned() {
        match entry.key.as_str() {
            "expect" => step.remove("expect"),
            "args" => {
                for args in step.get_mut("args").into_iter().chain([&mut entry.value]) {
                    if let Some(table) = diagnostics.keep(action::expand_json(args)) {
                        *args = table;
                    }
                }
            }
            _ => continue,
        }
        step.merge_entry(&entry);
    }
}

impl StepAnswers {
    fn read(node: &Node, diagnostics: &mut Diagnostics) -> Option<Self> {
        if node.entries().is_ok_and(<[_]>::is_empty) {
            let message = "`answer` needs `elicitation` or `sampling`";
            return diagnostics.reject(Diagnostic::at(&node.span, message));
        }
        let mut fields = keys::open(node, "`answer`", &[ANSWER_KEYS], diagnostics)?;
        Some(Self {
            elicitation: fields.nested("elicitation", read_elicitation),
            sampling: fields.get("sampling", Text::read),
        })
    }
}

fn read_elicitation(node: &Node, diagnostics: &mut Diagnostics) -> Option<Template> {
    let mut fields = keys::open(
        node,
        "`answer.elicitation`",
        &[ELICITATION_KEYS],
        diagnostics,
    )?;
    fields.require("action", |action| {
        if action.str()?.contains("${") {
            Ok(())
        } else {
            action.choice(&ELICITATION_ACTIONS.map(|name| (name, ())))
        }
    });
    diagnostics.keep(Template::read(node))
}

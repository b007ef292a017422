//! A step of a case or a hook: an action, and what is expected of it.

use std::{path::Path, time::Duration};

use serde_json::{Value, json};

use super::{
    Action, action,
    inheritance::ProfileAncestry,
    keys::{self, Key},
    shape,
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
    Key::new("expect", || shape::reference("expect"), "What the answer must be like."),
    Key::new("capture", || shape::reference("capture"), "Values of the answer, as variables for later steps."),
    Key::new("eventually", shape::duration, "Repeat the step this long, while an expectation is unmet."),
    Key::new("answer", || keys::schema(&[ANSWER_KEYS]), "What to reply if the server asks back."),
    Key::new("profile", || shape::map_of(keys::schema(&[OVERRIDE_KEYS])), "Changes under the named profiles and their heirs."),
];

/// The keys of a step that has its own table. In a single-step case they are case options.
#[rustfmt::skip]
const PLACEMENT_KEYS: &[Key] = &[
    Key::new("server", shape::string, "The server for this step."),
    Key::new("timeout", shape::duration, "How long this step may take."),
];

/// The keys of a step's `profile.NAME` table.
#[rustfmt::skip]
const OVERRIDE_KEYS: &[Key] = &[
    Key::new("args", shape::arguments, "Merged into the step's."),
    Key::new("expect", || shape::reference("expect"), "Replaces the step's."),
];

/// The keys of `answer`.
#[rustfmt::skip]
const ANSWER_KEYS: &[Key] = &[
    Key::new("elicitation", || keys::schema(&[ELICITATION_KEYS]), "The reply to a question for the user."),
    Key::new("sampling", shape::string, "The reply to a request for a model's text."),
];

/// The keys of `answer.elicitation`.
#[rustfmt::skip]
const ELICITATION_KEYS: &[Key] = &[
    Key::new("action", || json!({ "type": "string", "examples": ELICITATION_ACTIONS }), "What the user did."),
    Key::new("content", shape::any, "The filled-in form."),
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

/// What reading a step needs to know of the project.
pub(super) struct StepContext<'a> {
    pub root: &'a Path,
    pub lineages: &'a ProfileAncestry,
}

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
    /// The step as it is under the profiles that change it.
    variants: Vec<(String, Step)>,
}

/// What to reply when the server asks back.
#[derive(Debug)]
pub struct StepAnswers {
    pub elicitation: Option<Template>,
    pub sampling: Option<Text>,
}

impl Step {
    /// Reads a table that holds a step and nothing else.
    pub(super) fn read(
        table: &Node,
        place: &str,
        around: &StepContext,
        diagnostics: &mut Diagnostics,
    ) -> Option<Self> {
        let mut fields = keys::open(table, place, &all_keys(), diagnostics)?;
        let server = fields.get("server", Node::name);
        let timeout = fields.get("timeout", Node::duration);
        let mut step = Self::read_fields(table, &mut fields, around)?;
        if !step.action.needs_server() {
            fields.forbid(&["server"], "has no use in a step that needs no server");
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

    /// Reads the step in a table that may hold other keys too.
    pub(super) fn read_fields(
        table: &Node,
        fields: &mut Fields,
        around: &StepContext,
    ) -> Option<Self> {
        let step = Self::read_unchanged(fields, around.root)?;
        let variants = fields.nested("profile", |changes, diagnostics| {
            read_variants(table, changes, around, diagnostics)
        });
        Some(Self {
            variants: variants.unwrap_or_default(),
            ..step
        })
    }

    fn read_unchanged(fields: &mut Fields, root: &Path) -> Option<Self> {
        let action = Action::read(fields)?;
        let subject = action.subject();
        if !subject.is_request() {
            fields.forbid(&["answer"], "goes only with a request to a server");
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

    /// Whether the request must ask for progress and logs, and collect notifications.
    pub fn listens(&self) -> bool {
        self.expect.listens() || self.captures.listens()
    }

    pub fn under(&self, profile: &str) -> &Self {
        let variant = self.variants.iter().find(|(name, _)| name == profile);
        variant.map_or(self, |(_, step)| step)
    }

    /// Visits every string that may hold variables.
    pub fn visit(&self, visit: &mut dyn FnMut(&Text)) {
        self.action.visit(visit);
        self.expect.visit(visit);
        self.captures.visit(visit);
        if let Some(answers) = &self.answers {
            answers
                .elicitation
                .iter()
                .for_each(|reply| reply.visit(visit));
            answers.sampling.iter().for_each(visit);
        }
    }
}

fn read_variants(
    step: &Node,
    changes: &Node,
    around: &StepContext,
    diagnostics: &mut Diagnostics,
) -> Option<Vec<(String, Step)>> {
    let mut by_profile = Vec::new();
    for entry in diagnostics.keep(changes.entries())? {
        let name = Spanned {
            value: entry.key.clone(),
            span: entry.span.clone(),
        };
        let profile = diagnostics.keep(around.lineages.find(&name));
        keys::open(
            &entry.value,
            "a profile's change",
            &[OVERRIDE_KEYS],
            diagnostics,
        );
        by_profile.extend(profile.map(|profile| (profile, &entry.value)));
    }
    let variants = around.lineages.0.iter().filter_map(|(profile, lineage)| {
        let mut changed = None;
        for ancestor in lineage {
            for (_, change) in by_profile.iter().filter(|(name, _)| name == ancestor) {
                apply(
                    changed.get_or_insert_with(|| step.clone()),
                    change,
                    diagnostics,
                );
            }
        }
        let changed = changed?;
        // Unknown keys were reported when the step itself was read.
        let present = changed
            .entries_or_none()
            .iter()
            .map(|entry| entry.key.as_str());
        let mut fields = Fields::with_known_keys(&changed, "a step", present, diagnostics)?;
        Some((
            profile.clone(),
            Step::read_unchanged(&mut fields, around.root)?,
        ))
    });
    Some(variants.collect())
}

/// `args` merge, and `expect` replaces.
fn apply(step: &mut Node, change: &Node, diagnostics: &mut Diagnostics) {
    for mut entry in change.entries_or_none().iter().cloned() {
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
    fields.require("action", |action| match action.str()?.contains("${") {
        true => Ok(()),
        false => action.choice(&ELICITATION_ACTIONS.map(|name| (name, ()))),
    });
    diagnostics.keep(Template::read(node))
}

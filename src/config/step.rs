//! This module reads the steps of cases and hooks.

use std::{path::Path, time::Duration};

use serde_json::{Value, json};

use super::{
    Action, RequestOptions, StepAnswers, action, answers,
    inheritance::ProfileAncestry,
    keys::{self, Key},
    request_options, step_order, value_schemas,
};
use crate::{
    expect::{Captures, Expect, ResponseKind},
    syntax::{
        document::{Diagnostic, Diagnostics, Fields, Node, Span, Spanned},
        vars::Text,
    },
};

/// The keys that every kind of step accepts.
#[rustfmt::skip]
pub(super) const KEYS: &[Key] = &[
    Key::new("expect", || value_schemas::reference("expect"), "The expectations for the response."),
    Key::new("capture", || value_schemas::reference("capture"), "Values to capture from the response, as variables for later steps."),
    Key::new("eventually", value_schemas::duration, "Retry the step for up to this long, until its expectations are met."),
    Key::new("repeat", || json!({ "type": "integer", "minimum": 1 }), "Run the step this many times, with `${repeat.index}` from 1."),
    Key::new("answer", answers::schema, "The replies to requests from the server."),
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

/// Returns all keys of a step that has its own table.
fn all_keys() -> [&'static [Key]; 4] {
    [&action::KEYS, KEYS, request_options::KEYS, PLACEMENT_KEYS]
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
    /// The earlier steps of the case. An invalid one is `None`.
    pub earlier: &'a [Option<Step>],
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
    pub repeat: Option<usize>,
    pub answers: Option<Box<StepAnswers>>,
    request_options: Option<Box<RequestOptions>>,
    /// The versions of the step under the profiles that override it.
    variants: Vec<(String, Step)>,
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
        let mut server = fields.get("server", Node::name);
        let timeout = fields.get("timeout", Node::duration);
        let mut step = Self::read_fields(table, &mut fields, context)?;
        if !step.action.needs_server() {
            fields.forbid(
                &["server"],
                "cannot be used in a step that does not use a server",
            );
        }
        if step.action.background_name().is_some() {
            fields.forbid(&["server"], "belongs in the step that has `background`");
            server = step.server.take();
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
        let step = Self::read_base(fields, context)?;
        let variants = fields.nested("profile", |changes, diagnostics| {
            read_variants(table, changes, context, diagnostics)
        });
        Some(Self {
            variants: variants.unwrap_or_default(),
            ..step
        })
    }

    fn read_base(fields: &mut Fields, context: &StepReadContext) -> Option<Self> {
        let (mut action, root) = (Action::read(fields)?, context.root);
        let mut server = None;
        if let Some(name) = action.background_name() {
            let request = step_order::find_background(name, context.earlier.iter().flatten());
            // The request may be in a step whose own error has been reported.
            if request.is_err() && context.earlier.iter().any(Option::is_none) {
                return None;
            }
            let request = fields.diagnostics.keep(request)?;
            server = request.server.clone();
            if let Action::Await { response_kind, .. } = &mut action {
                *response_kind = request.action.response_kind();
            }
            fields.forbid(&["answer"], "belongs in the step that has `background`");
        } else if !action.response_kind().is_request() {
            fields.forbid(&["answer"], "can only be used with a request to a server");
        }
        if let Action::WaitNone { watch, filter, .. } = &mut action {
            let read = |node, diagnostics: &mut _| {
                Expect::read_where(node, watch.response_kind(), root, diagnostics)
            };
            *filter = fields.nested("where", read).unwrap_or_default();
        }
        forbid_reruns(fields, &action);
        let subject = if fields.has("background") {
            ResponseKind::Empty("background")
        } else {
            action.response_kind()
        };
        let expect = fields.nested("expect", |node, diagnostics| {
            Some(Expect::read(node, subject, root, diagnostics))
        });
        if expect.as_ref().is_some_and(Expect::has_snapshot) {
            fields.forbid(
                &["repeat"],
                "cannot be used with `expect.snapshot`, which stores one response",
            );
        }
        let captures = fields.nested("capture", |node, diagnostics| {
            Some(Captures::read(node, subject, diagnostics))
        });
        Some(Self {
            span: fields.span.clone(),
            server,
            timeout: None,
            expect: expect.unwrap_or_default(),
            captures: captures.unwrap_or_default(),
            eventually: fields.get("eventually", Node::duration),
            repeat: fields.get("repeat", read_repeat),
            answers: fields.nested("answer", StepAnswers::read).map(Box::new),
            request_options: RequestOptions::read(fields, &action).map(Box::new),
            action,
            variants: Vec::new(),
        })
    }

    pub fn request_options(&self) -> &RequestOptions {
        self.request_options
            .as_deref()
            .unwrap_or(RequestOptions::NONE)
    }

    /// Returns the name under which the step's request runs in the background, if it does.
    pub fn background(&self) -> Option<&Spanned<String>> {
        self.request_options().background.as_ref()
    }

    /// Returns whether the step looks at what the server asked.
    pub fn reads_asked(&self) -> bool {
        self.expect.checks_asked() || self.captures.reads_asked()
    }

    /// Returns whether the step looks at the HTTP response.
    pub fn reads_http(&self) -> bool {
        self.expect.needs_http() || self.captures.needs_http()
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

    /// Returns the step, and its versions under the profiles that override it.
    pub fn versions(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(self.variants.iter().map(|(_, step)| step))
    }

    /// Returns whether the step looks at what a mock received.
    pub fn reads_mocks(&self) -> bool {
        self.expect.mock_names().next().is_some() || self.captures.reads_mocks()
    }

    /// Calls `visit` with every string that may contain variables.
    pub fn visit(&self, visit: &mut dyn FnMut(&Text)) {
        self.action.visit(visit);
        self.expect.visit(visit);
        self.captures.visit(visit);
        self.request_options().visit(visit);
        if let Some(answers) = &self.answers {
            answers.visit(visit);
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
        Some((profile.clone(), Step::read_base(&mut fields, context)?))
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

/// Reports the keys that would run a step again, if its action can happen only once.
fn forbid_reruns(fields: &mut Fields, action: &Action) {
    let (key, can_repeat) = match action {
        _ if fields.has("background") => ("background", false),
        Action::Await { .. } => ("await", false),
        Action::Cancel(_) => ("cancel", false),
        Action::Unsubscribe => ("unsubscribe", false),
        Action::WaitNone { .. } => ("wait-none", false),
        Action::Stop(_) => ("stop", false),
        Action::Wait(_) => ("wait", true),
        Action::Sleep(_) => ("sleep", true),
        _ => return,
    };
    let keys: &[&str] = if can_repeat {
        &["eventually"]
    } else {
        &["eventually", "repeat"]
    };
    fields.forbid(keys, &format!("cannot be used with `{key}`"));
}

fn read_repeat(node: &Node) -> Result<usize, Diagnostic> {
    match node.count()? {
        0 => Err(Diagnostic::at(
            &node.span,
            "`repeat` is 0, so the step would never run",
        )),
        count => Ok(count),
    }
}

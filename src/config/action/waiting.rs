//! This module reads the actions that depend on time: subscribing, waiting and cancelling.

use serde_json::{Value, json};

use super::Action;
use crate::{
    config::{
        NamePattern,
        keys::{self, Key},
        shared_keys::read_true,
        value_schemas,
    },
    expect::ResponseKind,
    protocol::{ListKind, notifications},
    syntax::{
        document::{Diagnostic, Diagnostics, Fields, Node},
        vars::Text,
    },
    util::text,
};

#[rustfmt::skip]
const SUBSCRIBE_KEYS: &[Key] = &[
    Key::new("resources", value_schemas::names, "The URIs of the resources to watch."),
    Key::new("lists", || value_schemas::one_or_many(json!({ "enum": LISTS.map(ListKind::name) })), "The lists to watch."),
];

const LISTS: [ListKind; 3] = [ListKind::Tools, ListKind::Resources, ListKind::Prompts];

/// What a `wait` or a `wait-none` step looks for.
#[derive(Debug)]
pub enum Watch {
    Notifications(NamePattern),
    Stderr,
}

impl Watch {
    fn read(node: &Node) -> Result<Self, Diagnostic> {
        match node.name()?.value.as_str() {
            "stderr" => Ok(Self::Stderr),
            method if method.contains("${") => Err(Diagnostic::at(
                &node.span,
                "the method to wait for cannot contain a variable",
            )),
            _ => NamePattern::read(node).map(Self::Notifications),
        }
    }

    pub fn response_kind(&self) -> ResponseKind {
        match self {
            Self::Notifications(_) => ResponseKind::Notification,
            Self::Stderr => ResponseKind::StderrLine,
        }
    }

    /// Returns whether a notification with `method` is watched. A glob skips progress and
    /// acknowledgements, which only accompany a request.
    pub fn matches(&self, method: &str) -> bool {
        let Self::Notifications(pattern) = self else {
            return false;
        };
        let needs_exact_name =
            [notifications::PROGRESS, notifications::ACKNOWLEDGED].contains(&method);
        pattern.as_str() == method || (!needs_exact_name && pattern.matches(method))
    }

    /// Returns whether the name or the glob matches `method`, even if that is skipped.
    pub fn covers(&self, method: &str) -> bool {
        matches!(self, Self::Notifications(pattern) if pattern.matches(method))
    }

    /// Returns whether the server must be asked for its log messages.
    pub fn needs_logs(&self) -> bool {
        matches!(self, Self::Notifications(pattern) if pattern.as_str() == notifications::LOG_MESSAGE)
    }

    /// Returns whether it matches a notification that only subscribers get, in some revision.
    pub fn needs_subscription(&self) -> bool {
        notifications::NEED_SUBSCRIPTION
            .iter()
            .any(|method| self.matches(method))
    }

    /// Rejects a misspelled method, for which `wait-none` could never fail. Any other name may be
    /// a server's own.
    fn check_spelling(self, node: &Node) -> Result<Self, Diagnostic> {
        let known = notifications::FROM_SERVER;
        let written = node.str()?;
        if matches!(self, Self::Stderr) || known.iter().any(|method| self.matches(method)) {
            return Ok(self);
        }
        let start = written
            .split(['*', '?', '[', '{'])
            .next()
            .unwrap_or(written);
        let is_glob = start != written;
        let near = known.iter().chain(&["stderr"]).find(|method| {
            [**method, method.trim_start_matches("notifications/")]
                .into_iter()
                .any(|name| {
                    let name = if is_glob {
                        name.get(..start.len()).unwrap_or(name)
                    } else {
                        name
                    };
                    !start.is_empty()
                        && text::distance(&start.to_lowercase(), name) <= (name.len() / 6).min(2)
                })
        });
        match near.or((written == "stdout").then_some(&"stderr")) {
            // A glob that starts with exactly this may be meant for a server's own methods.
            Some(near) if start != "notifications/" => {
                let message =
                    format!("no notification matches `{written}`, so this step could never fail");
                Err(Diagnostic::at(&node.span, message).help(format!("did you mean `{near}`?")))
            }
            _ => Ok(self),
        }
    }
}

pub(super) fn subscribe_schema() -> Value {
    let mut schema = keys::schema(&[SUBSCRIBE_KEYS]);
    schema["minProperties"] = 1.into();
    schema
}

pub(super) fn read_subscribe(fields: &mut Fields) -> Option<Action> {
    fields.nested("subscribe", read_topics)
}

fn read_topics(node: &Node, diagnostics: &mut Diagnostics) -> Option<Action> {
    let mut fields = keys::open(node, "`subscribe`", &[SUBSCRIBE_KEYS], diagnostics)?;
    let choices = LISTS.map(|kind| (kind.name(), kind));
    let resources = fields.list("resources", Text::read).unwrap_or_default();
    let lists = fields
        .list("lists", |node| node.choice(&choices))
        .unwrap_or_default();
    if node
        .entries_or_empty()
        .iter()
        .all(|entry| entry.value.one_or_many().is_empty())
    {
        let message = "`subscribe` needs at least one of `resources` or `lists`";
        return diagnostics.reject(Diagnostic::at(&node.span, message));
    }
    Some(Action::Subscribe { resources, lists })
}

pub(super) fn read_unsubscribe(fields: &mut Fields) -> Option<Action> {
    fields
        .get("unsubscribe", read_true)
        .map(|()| Action::Unsubscribe)
}

pub(super) fn read_wait(fields: &mut Fields) -> Option<Action> {
    fields
        .get("wait", Watch::read)
        .map(|watch| Action::Wait(Box::new(watch)))
}

/// Reads a `wait-none` step. Its `where` is read with the expectations.
pub(super) fn read_wait_none(fields: &mut Fields) -> Option<Action> {
    let duration = fields.require("for", Node::duration);
    let watch = fields.get("wait-none", |node| Watch::read(node)?.check_spelling(node))?;
    Some(Action::WaitNone {
        watch: Box::new(watch),
        duration: duration?,
        filter: Default::default(),
    })
}

/// Reads an `await` step. Its kind of response is set once the request has been found.
pub(super) fn read_await(fields: &mut Fields) -> Option<Action> {
    let name = fields.get("await", Node::name)?;
    Some(Action::Await {
        name,
        response_kind: ResponseKind::Request,
    })
}

pub(super) fn read_cancel(fields: &mut Fields) -> Option<Action> {
    fields.get("cancel", Node::name).map(Action::Cancel)
}

pub(super) fn read_sleep(fields: &mut Fields) -> Option<Action> {
    fields.get("sleep", Node::duration).map(Action::Sleep)
}

//! This module reads a step's `answer`: the replies to the questions that a server asks.

use serde_json::{Value, json};

use super::{
    keys::{self, Key},
    value_schemas,
};
use crate::syntax::{
    document::{Diagnostic, Diagnostics, Node, NodeKind},
    vars::{Template, Text},
};

/// The keys of `answer`.
#[rustfmt::skip]
const KEYS: &[Key] = &[
    Key::new("elicitation", || value_schemas::one_or_many(keys::schema(&[ELICITATION_KEYS])), "The reply to every elicitation request, or a list of replies that are used in order."),
    Key::new("sampling", value_schemas::names, "The reply to every sampling request, or a list of replies that are used in order."),
];

/// The keys of `answer.elicitation`.
#[rustfmt::skip]
const ELICITATION_KEYS: &[Key] = &[
    Key::new("action", || json!({ "type": "string", "examples": ELICITATION_ACTIONS }), "What the user did."),
    Key::new("content", value_schemas::any, "The filled-in form. Fields that it leaves out get their defaults."),
];

const ELICITATION_ACTIONS: [&str; 3] = ["accept", "decline", "cancel"];

/// Returns the schema of `answer`.
pub(super) fn schema() -> Value {
    keys::schema(&[KEYS])
}

/// The replies to requests that the server sends during a step.
#[derive(Debug)]
pub struct StepAnswers {
    pub elicitation: Option<Answer<Template>>,
    pub sampling: Option<Answer<Text>>,
    /// Whether a reply accepts an elicitation without `content`, as one in URL mode does.
    pub accepts_url: bool,
}

/// The replies to one kind of request.
#[derive(Debug)]
pub enum Answer<T> {
    Always(T),
    InOrder(Vec<T>),
}

impl<T> Answer<T> {
    fn read(
        node: &Node,
        diagnostics: &mut Diagnostics,
        read: impl Fn(&Node, &mut Diagnostics) -> Option<T>,
    ) -> Option<Self> {
        match &node.kind {
            NodeKind::Array(items) if items.is_empty() => {
                let help = "to check that the server asks nothing, write `expect.asked = []`";
                diagnostics
                    .reject(Diagnostic::at(&node.span, "the list of answers is empty").help(help))
            }
            NodeKind::Array(items) => {
                let replies = items.iter().filter_map(|item| read(item, diagnostics));
                Some(Self::InOrder(replies.collect()))
            }
            _ => read(node, diagnostics).map(Self::Always),
        }
    }

    pub fn replies(&self) -> &[T] {
        match self {
            Self::Always(reply) => std::slice::from_ref(reply),
            Self::InOrder(replies) => replies,
        }
    }
}

impl StepAnswers {
    pub(super) fn read(node: &Node, diagnostics: &mut Diagnostics) -> Option<Self> {
        if node.entries().is_ok_and(<[_]>::is_empty) {
            let message = "`answer` needs `elicitation` or `sampling`";
            return diagnostics.reject(Diagnostic::at(&node.span, message));
        }
        let mut fields = keys::open(node, "`answer`", &[KEYS], diagnostics)?;
        let elicitations = fields
            .node("elicitation")
            .map_or(&[][..], Node::one_or_many);
        Some(Self {
            accepts_url: elicitations.iter().any(|reply| {
                reply.get("content").is_none()
                    && reply
                        .get("action")
                        .is_some_and(|action| action.str().is_ok_and(|it| it == "accept"))
            }),
            elicitation: fields.nested("elicitation", |node, diagnostics| {
                Answer::read(node, diagnostics, read_elicitation)
            }),
            sampling: fields.nested("sampling", |node, diagnostics| {
                Answer::read(node, diagnostics, |reply, diagnostics| {
                    diagnostics.keep(Text::read(reply))
                })
            }),
        })
    }

    /// Calls `visit` with every string that may contain variables.
    pub(super) fn visit(&self, visit: &mut dyn FnMut(&Text)) {
        for reply in self.elicitation.iter().flat_map(Answer::replies) {
            reply.visit(visit);
        }
        self.sampling
            .iter()
            .flat_map(Answer::replies)
            .for_each(visit);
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

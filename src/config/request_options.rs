//! This module reads the keys that change how a step's request is sent.

use super::{
    Action, action,
    keys::{self, Key},
    shared_keys, value_schemas,
};
use crate::{
    expect::CursorPath,
    syntax::{
        document::{Diagnostics, Fields, Node, Spanned},
        vars::{Template, Text},
    },
};

/// The keys of [`RequestOptions`].
#[rustfmt::skip]
pub(super) const KEYS: &[Key] = &[
    Key::new("meta", value_schemas::arguments, "Merged into the request's `_meta`. `progressToken = false` sends no token."),
    Key::new("headers", || value_schemas::map_of(value_schemas::scalar()), "HTTP headers for this request. `false` removes a header."),
    Key::new("auth", value_schemas::boolean, "`false` sends no token, and no `Authorization` header."),
    Key::new("follow", follow_schema, "Call the tool again with the cursor of each page, until a page has none."),
    Key::new("as-task", value_schemas::boolean, "Ask for a task, and fail if the server creates none."),
    Key::new("background", value_schemas::string, "Do not wait for the answer. A later `await` or `cancel` step refers to this name."),
];

#[rustfmt::skip]
const FOLLOW_KEYS: &[Key] = &[
    Key::new("cursor", value_schemas::string, "The JSONPath of the next page's cursor, such as `$.next`."),
    Key::new("arg", value_schemas::string, "The argument that takes the cursor."),
];

/// The options of a step that sends a message.
#[derive(Debug, Default)]
pub struct RequestOptions {
    pub meta: Option<Template>,
    /// The headers to set. A value of `None` removes the header.
    pub headers: Vec<(String, Option<Text>)>,
    /// Whether the step has `auth = false`.
    pub omits_credentials: bool,
    pub follow: Option<Follow>,
    pub as_task: Option<bool>,
    pub background: Option<Spanned<String>>,
}

/// The way from one page of a tool's answer to the next.
#[derive(Debug)]
pub struct Follow {
    pub cursor: CursorPath,
    pub arg: Text,
}

impl RequestOptions {
    /// The options of a step that has none of the keys.
    pub(super) const NONE: &Self = &Self {
        meta: None,
        headers: Vec::new(),
        omits_credentials: false,
        follow: None,
        as_task: None,
        background: None,
    };

    /// Reads the options, and reports those that `action` does not take. Returns `None` if there
    /// are none.
    pub(super) fn read(fields: &mut Fields, action: &Action) -> Option<Self> {
        if !KEYS.iter().any(|key| fields.has(key.name)) {
            return None;
        }
        let is_call = matches!(action, Action::Tool { .. } | Action::Request { .. });
        let is_single = is_call || matches!(action, Action::Resource(_) | Action::Prompt { .. });
        let has_params = is_single
            || matches!(
                action,
                Action::List(_) | Action::Notify { .. } | Action::Subscribe { .. }
            );
        let is_sent = has_params || matches!(action, Action::Send { .. } | Action::Handshake);
        for (key, is_allowed, steps) in [
            ("meta", has_params, "a request, `notify` or `subscribe`"),
            ("headers", is_sent, "a step that sends a message"),
            ("auth", is_sent, "a step that sends a message"),
            ("follow", matches!(action, Action::Tool { .. }), "`tool`"),
            ("as-task", is_call, "`tool` or `request`"),
            (
                "background",
                is_single,
                "`tool`, `resource`, `prompt` or `request`",
            ),
        ] {
            if !is_allowed {
                fields.forbid(&[key], &format!("can only be used with {steps}"));
            }
        }
        if fields.has("background") {
            fields.forbid(&["follow"], "cannot be used with `background`");
        }
        Some(Self {
            meta: fields.get("meta", action::read_object),
            headers: shared_keys::read_headers(fields, shared_keys::read_or_remove),
            omits_credentials: fields.get("auth", Node::bool) == Some(false),
            follow: fields.nested("follow", read_follow),
            as_task: fields.get("as-task", Node::bool),
            background: fields.get("background", Node::name),
        })
    }

    /// Calls `visit` with every string that may contain variables.
    pub(super) fn visit(&self, visit: &mut dyn FnMut(&Text)) {
        if let Some(meta) = &self.meta {
            meta.visit(visit);
        }
        if let Some(follow) = &self.follow {
            follow.cursor.visit(visit);
            visit(&follow.arg);
        }
        self.headers
            .iter()
            .flat_map(|(_, value)| value)
            .for_each(visit);
    }
}

fn follow_schema() -> serde_json::Value {
    let mut schema = keys::schema(&[FOLLOW_KEYS]);
    schema["required"] = FOLLOW_KEYS.iter().map(|key| key.name).collect();
    schema
}

fn read_follow(node: &Node, diagnostics: &mut Diagnostics) -> Option<Follow> {
    let mut fields = keys::open(node, "`follow`", &[FOLLOW_KEYS], diagnostics)?;
    let cursor = fields.require("cursor", CursorPath::read);
    let arg = fields.require("arg", Text::read);
    Some(Follow {
        cursor: cursor?,
        arg: arg?,
    })
}

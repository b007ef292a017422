//! This module lists the kinds of step, and finds the kind of a step from its keys.

use std::sync::LazyLock;

use serde_json::json;

use super::{Action, lifecycle, local, messages, waiting};
use crate::{
    config::{agent, keys::Key, value_schemas},
    protocol::ListKind,
    syntax::document::Fields,
    util::text,
};

/// A kind of step: how it is written, and how it is read.
pub(super) struct ActionKind {
    /// The key whose presence selects this kind.
    key: Key,
    /// The other keys that this kind accepts. Kinds that share a key must share its constant.
    options: &'static [Key],
    pub read: fn(&mut Fields) -> Option<Action>,
}

#[rustfmt::skip]
const ARGS: Key = Key::new("args", value_schemas::arguments, "The arguments of a tool or prompt: a table, or a string of JSON.");

#[rustfmt::skip]
const PARAMS: Key = Key::new("params", value_schemas::arguments, "The parameters of a request or a notification.");

/// The kinds of step, with one row for each variant of [`Action`].
#[rustfmt::skip]
const KINDS: &[ActionKind] = &[
    ActionKind {
        key: Key::new("tool", value_schemas::string, "Call this tool."),
        options: &[ARGS],
        read: messages::read_tool,
    },
    ActionKind {
        key: Key::new("resource", value_schemas::string, "Read the resource at this URI."),
        options: &[],
        read: messages::read_resource,
    },
    ActionKind {
        key: Key::new("prompt", value_schemas::string, "Get this prompt."),
        options: &[ARGS],
        read: messages::read_prompt,
    },
    ActionKind {
        key: Key::new("list", || json!({ "enum": ListKind::ALL.map(ListKind::name) }), "Fetch every page of this list."),
        options: &[],
        read: messages::read_list,
    },
    ActionKind {
        key: Key::new("request", value_schemas::string, "Send a request with this method."),
        options: &[PARAMS],
        read: messages::read_request,
    },
    ActionKind {
        key: Key::new("notify", value_schemas::string, "Send a notification with this method."),
        options: &[PARAMS],
        read: messages::read_notify,
    },
    ActionKind {
        key: Key::new("send", messages::send_schema, "Send this text, or the contents of `{ file = \"path\" }`, as one line or one HTTP body."),
        options: &[
            Key::new("reply", value_schemas::boolean, "`false` if no reply is due."),
        ],
        read: messages::read_send,
    },
    ActionKind {
        key: Key::new("subscribe", waiting::subscribe_schema, "Subscribe to these resources and lists until the case ends."),
        options: &[],
        read: waiting::read_subscribe,
    },
    ActionKind {
        key: Key::new("unsubscribe", value_schemas::only_true, "End the case's subscriptions to the server."),
        options: &[],
        read: waiting::read_unsubscribe,
    },
    ActionKind {
        key: Key::new("wait", value_schemas::string, "Wait for a notification with this method or glob, or for a line of \"stderr\"."),
        options: &[],
        read: waiting::read_wait,
    },
    ActionKind {
        key: Key::new("wait-none", value_schemas::string, "Fail if a notification with this method or glob comes, or a line of \"stderr\"."),
        options: &[
            Key::new("for", value_schemas::duration, "How long nothing may come."),
            Key::new("where", || value_schemas::reference("matchers"), "Count only the params, or the lines, that meet these matchers."),
        ],
        read: waiting::read_wait_none,
    },
    ActionKind {
        key: Key::new("await", value_schemas::string, "Take the answer of the request with this `background` name."),
        options: &[],
        read: waiting::read_await,
    },
    ActionKind {
        key: Key::new("cancel", value_schemas::string, "Cancel the request with this `background` name."),
        options: &[],
        read: waiting::read_cancel,
    },
    ActionKind {
        key: Key::new("sleep", value_schemas::duration, "Do nothing for this long."),
        options: &[],
        read: waiting::read_sleep,
    },
    ActionKind {
        key: Key::new("handshake", value_schemas::only_true, "Open a connection of its own, and check what the server says of itself."),
        options: &[],
        read: lifecycle::read_handshake,
    },
    ActionKind {
        key: Key::new("stop", lifecycle::stop_schema, "End the server in this way, and wait for it to exit."),
        options: &[],
        read: lifecycle::read_stop,
    },
    ActionKind {
        key: Key::new("read-file", value_schemas::string, "Read this file."),
        options: &[],
        read: local::read_read_file,
    },
    ActionKind {
        key: Key::new("copy", value_schemas::string, "Copy this file or directory to `${tmp}`."),
        options: &[
            Key::new("to", value_schemas::string, "The path of the copy, under `${tmp}`."),
        ],
        read: local::read_copy,
    },
    ActionKind {
        key: Key::new("write", value_schemas::string, "Write a file under `${tmp}`."),
        options: &[
            Key::new("content", value_schemas::any, "What to write."),
        ],
        read: local::read_write,
    },
    ActionKind {
        key: Key::new("run", value_schemas::command, "Run a program, without a shell."),
        options: &[
            Key::new("env", value_schemas::environment, "Variables for the program."),
            Key::new("cwd", value_schemas::string, "The program's working directory, relative to the project root."),
            Key::new("stdin", value_schemas::string, "The program's input."),
        ],
        read: local::read_run,
    },
    ActionKind {
        key: Key::new("agent", agent::runtimes_schema, "Give these agents a task."),
        options: agent::KEYS,
        read: local::read_agent,
    },
];

/// The keys of all kinds, once each, in the order in which the editor schema lists them.
pub static KEYS: LazyLock<Vec<Key>> = LazyLock::new(|| {
    let mut keys = Vec::from_iter(KINDS.iter().map(|kind| kind.key));
    let options = KINDS.iter().flat_map(|kind| kind.options);
    for option in agent::KEYS.iter().chain(options) {
        if !keys.iter().any(|key| key.name == option.name) {
            keys.push(*option);
        }
    }
    keys
});

/// Returns the keys that select a kind of step.
pub fn names() -> impl Iterator<Item = &'static str> {
    KINDS.iter().map(|kind| kind.key.name)
}

/// Finds the kind of the step, and reports any keys that belong to other kinds.
pub(super) fn find_kind(fields: &mut Fields) -> Option<&'static ActionKind> {
    let Some(kind) = KINDS.iter().find(|kind| fields.has(kind.key.name)) else {
        fields.report_missing(&format!("an action: one of {}", text::quoted_list(names())));
        return None;
    };
    let action = kind.key.name;
    for key in KEYS.iter().map(|key| key.name) {
        if key == action || !fields.has(key) || kind.options.iter().any(|option| option.name == key)
        {
            continue;
        }
        let reason = if names().any(|other| other == key) {
            format!("cannot be used with `{action}`: a step has only one action")
        } else {
            format!("cannot be used with `{action}`")
        };
        fields.forbid(&[key], &reason);
    }
    Some(kind)
}

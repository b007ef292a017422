//! Implements the `undeclared-request` rule, which checks what a server requests from the client.

use serde_json::Value;

use super::{Level, Rule, Violation, quote};
use crate::protocol::Revision;

pub const ELICIT: &str = "elicitation/create";
pub const SAMPLE: &str = "sampling/createMessage";
pub const LIST_ROOTS: &str = "roots/list";

/// Checks a JSON-RPC request from the server.
pub fn check_request(
    method: &str,
    params: &Value,
    offered: &Value,
    revision: Revision,
) -> Option<Violation> {
    if revision.has_handshake() {
        return check_input(method, params, offered, revision);
    }
    let method = quote(method);
    let message = format!(
        "the server sent the request `{method}`, but {revision} does not allow server requests"
    );
    Some(Violation::new(Rule::UndeclaredRequest, message).about(method))
}

/// Checks a server's request, sent directly or in an `input_required` result, against the client's
/// capabilities.
pub fn check_input(
    method: &str,
    params: &Value,
    offered: &Value,
    revision: Revision,
) -> Option<Violation> {
    let has_sub_capabilities = revision >= Revision::V2025_11_25;
    let needed = match method {
        ELICIT if has_sub_capabilities && params["mode"] == "url" => "elicitation.url",
        ELICIT => "elicitation",
        SAMPLE if has_sub_capabilities && params["tools"].is_array() => "sampling.tools",
        SAMPLE => "sampling",
        LIST_ROOTS => "roots",
        _ => return None,
    };
    if !needed
        .split('.')
        .fold(offered, |value, key| &value[key])
        .is_null()
    {
        return None;
    }
    let message =
        format!("the server asked for `{method}`, but the client did not offer `{needed}`");
    let mut violation = Violation::new(Rule::UndeclaredRequest, message).about(method);
    if revision < Revision::V2025_06_18 {
        violation.level = Level::Warning;
    }
    Some(violation)
}

/// Returns whether only clients send this method, in which case it is an echoed request on the
/// server's stdout.
pub fn is_client_method(method: &str) -> bool {
    let family = method.split('/').next().unwrap_or_default();
    matches!(
        family,
        "initialize" | "server" | "tools" | "resources" | "prompts" | "completion"
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_level_depends_on_capabilities_and_revision() {
        let offered = json!({ "elicitation": {} });
        let level = |method, params, revision| {
            check_request(method, &params, &offered, revision).map(|violation| violation.level)
        };
        assert_eq!(level(ELICIT, json!({}), Revision::V2025_11_25), None);
        assert_eq!(level("ping", json!({}), Revision::V2025_11_25), None);
        assert_eq!(
            level(SAMPLE, json!({}), Revision::V2025_03_26),
            Some(Level::Warning)
        );
        assert_eq!(
            level(SAMPLE, json!({}), Revision::V2025_06_18),
            Some(Level::Error)
        );
        assert_eq!(
            level(ELICIT, json!({ "mode": "url" }), Revision::V2025_11_25),
            Some(Level::Error)
        );
        assert_eq!(
            level("ping", json!({}), Revision::V2026_07_28),
            Some(Level::Error)
        );
    }
}

//! Implements the `bad-result` and `cache-hints` rules, which check the fields of each method's
//! result.

use serde_json::Value;

use super::{
    Level, Rule, Violation,
    envelope::as_integer,
    requests::{ELICIT, LIST_ROOTS, SAMPLE},
    shape::{ShapeResult, ValueAtPath},
};
use crate::protocol::{ListKind, Revision};

/// The content types, each with the revision that introduced it.
const CONTENT_KINDS: [(&str, Revision); 5] = [
    ("text", Revision::V2024_11_05),
    ("image", Revision::V2024_11_05),
    ("resource", Revision::V2024_11_05),
    ("audio", Revision::V2025_03_26),
    ("resource_link", Revision::V2025_06_18),
];

/// Returns the violation that makes this result unusable, if there is one.
pub fn check(method: &str, result: &Value, revision: Revision) -> Option<Violation> {
    let problem = check_shape(method, &ValueAtPath::root(result), revision).err()?;
    let message = format!("in the response to `{method}`, {problem}");
    Some(Violation::new(Rule::BadResult, message).about(method))
}

/// Checks that a list or read says how it may be cached, as 2026-07-28 requires.
pub fn check_cache_hints(method: &str, result: &Value, revision: Revision) -> Option<Violation> {
    let cacheable =
        matches!(method, "server/discover" | "resources/read") || list_kind(method).is_some();
    let unfinished = matches!(result["resultType"].as_str(), Some(kind) if kind != "complete");
    if revision.has_handshake() || !cacheable || unfinished {
        return None;
    }
    let result = ValueAtPath::root(result);
    let is_ttl = |value: &Value| as_integer(value).is_some_and(|ms| ms >= 0);
    let checks = [
        result
            .key("ttlMs")
            .must_be("an integer of 0 or more", is_ttl),
        result.key("cacheScope").one_of(&["public", "private"]),
    ];
    let problems: Vec<_> = checks.into_iter().filter_map(Result::err).collect();
    (!problems.is_empty()).then(|| {
        let message = format!("in the response to `{method}`, {}", problems.join("; "));
        Violation::new(Rule::CacheHints, message).about(method)
    })
}

/// Checks for content types from a later revision. This is only a warning, because the official
/// SDKs send them to every client.
pub fn check_content_revision(
    method: &str,
    result: &Value,
    revision: Revision,
) -> Option<Violation> {
    let parts = result["content"]
        .as_array()
        .filter(|_| method == "tools/call")?;
    let (kind, since) = CONTENT_KINDS
        .into_iter()
        .find(|&(kind, since)| since > revision && parts.iter().any(|part| part["type"] == kind))?;
    let message =
        format!("`{kind}` content was sent under {revision}, but was only introduced in {since}");
    let violation = Violation::new(Rule::BadResult, message).about(method);
    Some(Violation {
        level: Level::Warning,
        ..violation
    })
}

fn list_kind(method: &str) -> Option<ListKind> {
    ListKind::ALL
        .into_iter()
        .find(|kind| kind.method() == method)
}

fn check_shape(method: &str, result: &ValueAtPath, revision: Revision) -> ShapeResult {
    result.object()?;
    if !revision.has_handshake() {
        let kind = result.key("resultType");
        let may_require_input = matches!(method, "tools/call" | "resources/read" | "prompts/get");
        match kind.as_str() {
            Some("input_required") if may_require_input => return check_input_required(result),
            // The tasks extension defines its own shape.
            Some("task") if result.key("taskId").is_present() => return Ok(()),
            _ => kind.one_of(&["complete"])?,
        }
    }
    match method {
        "tools/call" => check_tool_result(result, revision),
        "resources/read" => result.key("contents").each(resource_contents),
        "prompts/get" => result.key("messages").each(|message| {
            message.key("role").one_of(&["user", "assistant"])?;
            content(&message.key("content"))
        }),
        "completion/complete" => result
            .key("completion")
            .key("values")
            .each(|it| it.string()),
        "initialize" => {
            result.key("capabilities").object()?;
            result.key("serverInfo").strings_at(&["name", "version"])
        }
        "server/discover" if !revision.has_handshake() => result.key("capabilities").object(),
        _ => list_kind(method).map_or(Ok(()), |kind| check_page(kind, result)),
    }
}

fn check_tool_result(result: &ValueAtPath, revision: Revision) -> ShapeResult {
    if revision == Revision::V2025_11_25 && result.key("task").key("taskId").is_present() {
        return Ok(());
    }
    result.key("content").each(content)?;
    result
        .key("isError")
        .if_present(|flag| flag.must_be("a boolean", Value::is_boolean))?;
    if matches!(revision, Revision::V2025_06_18 | Revision::V2025_11_25) {
        result
            .key("structuredContent")
            .if_present(ValueAtPath::object)?;
    }
    Ok(())
}

fn content(part: &ValueAtPath) -> ShapeResult {
    part.object()?;
    match part.key("type").as_str() {
        Some("text") => part.key("text").string(),
        Some("image" | "audio") => part.key("data").base64().and(part.key("mimeType").string()),
        Some("resource") => resource_contents(&part.key("resource")),
        Some("resource_link") => part.strings_at(&["uri", "name"]),
        _ => part
            .key("type")
            .one_of(&CONTENT_KINDS.map(|(kind, _)| kind)),
    }
}

fn resource_contents(contents: &ValueAtPath) -> ShapeResult {
    contents.strings_at(&["uri"])?;
    let (text, blob) = (contents.key("text"), contents.key("blob"));
    if blob.is_present() && !text.is_present() {
        blob.base64()
    } else {
        text.string()
    }
}

fn check_page(kind: ListKind, result: &ValueAtPath) -> ShapeResult {
    result.key("nextCursor").if_present(ValueAtPath::string)?;
    result.key(kind.field()).each(|item| {
        item.strings_at(&["name"])?;
        match kind {
            ListKind::Tools => item.key("inputSchema").object(),
            ListKind::Resources => item.key("uri").string(),
            ListKind::ResourceTemplates => item.key("uriTemplate").string(),
            ListKind::Prompts => item
                .key("arguments")
                .if_present(|all| all.each(|one| one.strings_at(&["name"]))),
        }
    })
}

fn check_input_required(result: &ValueAtPath) -> ShapeResult {
    let (requests, state) = (result.key("inputRequests"), result.key("requestState"));
    state.if_present(ValueAtPath::string)?;
    if state.is_present() && !requests.is_present() {
        return Ok(());
    }
    let is_known = |it: &Value| matches!(it["method"].as_str(), Some(ELICIT | SAMPLE | LIST_ROOTS));
    requests.must_be(
        "an object of elicitation, sampling or roots requests",
        |requests| {
            requests
                .as_object()
                .is_some_and(|all| all.values().all(is_known))
        },
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const OLD: Revision = Revision::V2025_11_25;
    const NEW: Revision = Revision::V2026_07_28;

    fn image(data: &str) -> Value {
        json!({ "content": [{ "type": "image", "data": data, "mimeType": "image/png" }] })
    }

    #[test]
    fn valid_results_have_no_violations() {
        let correct = [
            (
                "tools/call",
                OLD,
                json!({ "content": [], "isError": null, "extra": 1 }),
            ),
            ("tools/call", OLD, image("aGk")),
            ("tools/call", OLD, json!({ "task": { "taskId": "1" } })),
            (
                "tools/call",
                NEW,
                json!({ "resultType": "complete", "content": [], "structuredContent": 1 }),
            ),
            (
                "resources/read",
                NEW,
                json!({ "resultType": "input_required", "requestState": "" }),
            ),
            (
                "resources/read",
                OLD,
                json!({ "contents": [{ "uri": "a:b", "blob": "aGk=" }] }),
            ),
            (
                "tools/list",
                OLD,
                json!({ "tools": [], "nextCursor": null }),
            ),
            (
                "tools/list",
                NEW,
                json!({ "resultType": "complete", "tools": [], "ttlMs": 0, "cacheScope": "public" }),
            ),
            ("vendor/anything", OLD, json!({})),
        ];
        for (method, revision, result) in correct {
            let broken =
                check(method, &result, revision).or(check_cache_hints(method, &result, revision));
            assert_eq!(broken, None, "{result}");
        }
    }

    #[test]
    fn a_bad_result_reports_the_path() {
        let bad = [
            ("ping", OLD, json!(null), "result must be an object"),
            ("tools/call", OLD, json!({}), "result.content is missing"),
            (
                "tools/call",
                OLD,
                image("data:image/png;base64,aGk="),
                "content[0].data must be base64",
            ),
            (
                "tools/call",
                OLD,
                json!({ "content": [], "isError": "true" }),
                "result.isError",
            ),
            (
                "tools/call",
                OLD,
                json!({ "content": [], "structuredContent": [] }),
                "structuredContent",
            ),
            (
                "tools/call",
                NEW,
                json!({ "content": [] }),
                "result.resultType is missing",
            ),
            (
                "tools/call",
                NEW,
                json!({ "resultType": "input_required" }),
                "inputRequests",
            ),
            (
                "tools/list",
                OLD,
                json!({ "tools": [{ "name": "a" }] }),
                "tools[0].inputSchema",
            ),
            (
                "prompts/get",
                OLD,
                json!({ "messages": [{ "role": "system" }] }),
                "messages[0].role",
            ),
        ];
        for (method, revision, result, path) in bad {
            let message = check(method, &result, revision).unwrap().message;
            assert!(message.contains(path), "{message}");
        }
    }

    #[test]
    fn cache_hints_name_both_fields() {
        let result = json!({ "resultType": "complete", "tools": [], "ttlMs": -1 });
        let message = check_cache_hints("tools/list", &result, NEW)
            .unwrap()
            .message;
        assert!(message.contains("but is -1") && message.contains("cacheScope is missing"));
    }

    #[test]
    fn content_from_a_later_revision_only_warns() {
        let result = json!({ "content": [{ "type": "resource_link", "uri": "a:b", "name": "b" }] });
        let level =
            |revision| check_content_revision("tools/call", &result, revision).map(|it| it.level);
        assert_eq!(
            (level(Revision::V2025_03_26), level(OLD)),
            (Some(Level::Warning), None)
        );
    }
}

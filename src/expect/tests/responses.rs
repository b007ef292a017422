//! Tests the fields of each kind of response, error expectations, and verdicts.

use super::*;
use crate::protocol::ListKind;

fn tool_error() -> Response {
    result(
        ResponseKind::Tool,
        json!({ "isError": true, "content": [{ "type": "text", "text": "read-only" }] }),
    )
}

#[test]
fn text_joins_the_text_parts() {
    let part = |text| json!({ "type": "text", "text": text });
    let embedded = json!({ "type": "resource", "resource": { "uri": "a://b", "text": "b" } });
    let image = json!({ "type": "image", "data": "AAAA", "text": "no" });
    for (response_kind, raw) in [
        (
            ResponseKind::Tool,
            json!({ "content": [part("a"), image, embedded] }),
        ),
        (
            ResponseKind::Resource,
            json!({ "contents": [{ "text": "a" }, { "blob": "AAAA" }, { "text": "b" }] }),
        ),
        (
            ResponseKind::Prompt,
            json!({ "messages": [{ "content": part("a") }, { "content": embedded }] }),
        ),
    ] {
        assert_eq!(result(response_kind, raw).text(), Some("a\nb"));
    }
    let silent = result(ResponseKind::Tool, json!({ "content": [] }));
    assert!(failures("text.not.contains = 'x'", &silent).starts_with("text is missing"));
}

#[test]
fn json_prefers_structured_content() {
    let with = |structured| {
        result(
            ResponseKind::Tool,
            json!({ "structuredContent": structured, "content": [{ "type": "text", "text": "1" }] }),
        )
    };
    assert_eq!(with(json!({ "n": 2 })).json(), Some(&json!({ "n": 2 })));
    assert_eq!(with(Value::Null).json(), Some(&json!(1)));
    assert_eq!(
        failures("result.'$.content[0].text' = 2", &with(Value::Null)),
        r#"result.content[0].text is the string "1", expected the number 2"#
    );
}

#[test]
fn json_is_extracted_from_agent_output() {
    for (prose, json) in [
        (
            "See {\"a\":0}\n```sh\nls\n```\n```json\r\n{\"a\":1}\r\n```\r\n",
            Some(json!({ "a": 1 })),
        ),
        (
            "It is [sic] é {\"a\":\"}\"}, I think",
            Some(json!({ "a": "}" })),
        ),
        ("42", Some(json!(42))),
        ("Cut short: {\"a\": {\"b\": 1}", None),
        ("No idea.", None),
    ] {
        assert_eq!(
            Response::from_agent(prose.to_owned(), Vec::new(), DURATION).json(),
            json.as_ref(),
            "{prose}"
        );
    }
}

#[test]
fn checks_lists_notifications_calls_and_duration() {
    let templates = json!({ "resourceTemplates": [{ "name": "note", "uriTemplate": "n://{id}" }] });
    let list = result(ResponseKind::List(ListKind::ResourceTemplates), templates);
    assert_eq!(
        failures(
            "names = ['note']\nuris = ['n://{id}']\nduration = '20ms'",
            &list
        ),
        ""
    );
    assert_eq!(
        failures("duration = '19ms'", &list),
        "the response took 20.0ms, expected at most 19ms"
    );
    let nameless = result(
        ResponseKind::List(ListKind::Tools),
        json!({ "tools": [{}] }),
    );
    assert_ne!(failures("names.none.glob = 'dba_*'", &nameless), "");

    let progress = json!({ "jsonrpc": "2.0", "method": "notifications/progress", "params": { "progress": 1 } });
    let noisy = Response::from_reply(
        ResponseKind::Tool,
        Reply::Result(json!({})),
        vec![progress],
        DURATION,
    );
    assert_eq!(
        failures(
            "notifications = [{ method = 'notifications/progress', params.progress = 1 }]",
            &noisy
        ),
        ""
    );

    let agent = Response::from_agent(
        "I called drop".to_owned(),
        vec!["query".to_owned()],
        DURATION,
    );
    assert_eq!(
        failures("called.contains = 'drop'", &agent),
        r#"called is the array ["query"], expected it to contain the string "drop""#
    );
}

#[test]
fn an_error_fails_unless_that_error_is_expected() {
    #[rustfmt::skip]
    let table = [
        ("", tool_error(), "the tool returned an error: read-only"),
        ("error = false\ntext = 'read-only'", tool_error(), "the tool returned an error: read-only"),
        ("", protocol_error(-32602), "the server returned error -32602: no such thing"),
        ("error = true", text("fine"), "expected an error, but the request succeeded: fine"),
        ("error = true", tool_error(), ""),
        ("error = { kind = 'tool', message.contains = 'only' }", tool_error(), ""),
        ("error = { kind = 'protocol', code = -32602, data.'$.uri' = 'a://b' }", protocol_error(-32602), ""),
        ("error.kind = 'tool'", protocol_error(-32602), r#"error.kind is the string "protocol", expected the string "tool""#),
        ("error.code = -32602", tool_error(), "error.code is missing, expected the number -32602"),
        ("error.code = -32601", protocol_error(-32601), ""),
        ("error.message.contains = 'no such'", protocol_error(-32601), r#"the error is "method not found" (-32601), expected an error that rejects this specific request"#),
    ];
    for (toml, response, message) in table {
        assert_eq!(failures(toml, &response), message, "{toml}");
    }
    let calling = Fixture {
        accepts_method_not_found: true,
        ..Fixture::new()
    };
    assert_eq!(
        calling.failures("error = true", &protocol_error(-32601)),
        ""
    );
}

#[test]
fn a_command_must_exit_with_zero_by_default() {
    assert_eq!(
        failures("json = [1]\nstderr = 'careful'", &command(Some(0), "[1]\n")),
        ""
    );
    assert_eq!(
        failures("", &command(Some(3), "")),
        "the command ended with exit status 3, expected exit status 0"
    );
    assert_eq!(failures("exit = 3", &command(Some(3), "")), "");
    assert_eq!(
        failures("exit = 3", &command(Some(0), "")),
        "exit is the number 0, expected the number 3"
    );
    for toml in ["", "exit.not = 0", "exit.exists = false"] {
        assert!(
            failures(toml, &command(None, "")).starts_with("the command ended with signal 9"),
            "{toml}"
        );
    }
}

#[test]
fn verdicts_detect_errors_in_the_text() {
    // Each row has a response, and whether it passes under `keywords` and under `envelope`.
    #[rustfmt::skip]
    let table = [
        ("all is well; no errors, error_count 0", true, true),
        ("Query FAILED.", false, false),
        (r#"{"log":"ok\nException: x"}"#, false, false),
        (r#"{"status":"success","results":[{"error":"a column"}],"metadata":{}}"#, false, true),
        (r#"{"status":"Success","results":{"n":1}}"#, true, true),
        (r#"{"status":"success","results":{"error":null}}"#, false, false),
        (r#"{"status":"denied","results":[1]}"#, true, false),
        (r#"{"status":null,"metadata":{}}"#, true, false),
        (r#"{"status":"open"}"#, true, true),
        (r#"{"status":"error","message":"no"}"#, false, false),
    ];
    for (response, keywords, envelope) in table {
        for (verdict, passes) in [
            (ErrorDetection::Protocol, true),
            (ErrorDetection::Keywords, keywords),
            (ErrorDetection::Envelope, envelope),
        ] {
            let fixture = Fixture {
                verdict,
                ..Fixture::new()
            };
            assert_eq!(
                fixture.failures("", &text(response)).is_empty(),
                passes,
                "{verdict:?} {response}"
            );
            assert_eq!(
                fixture
                    .failures("error.kind = 'tool'", &text(response))
                    .is_empty(),
                !passes,
                "{verdict:?} {response}"
            );
        }
    }
}

#[test]
fn an_envelope_is_found_behind_wrapped_structured_content() {
    let envelope = r#"{"status":"denied","results":[]}"#;
    let raw = json!({ "structuredContent": { "result": envelope }, "content": [{ "type": "text", "text": envelope }] });
    let fixture = Fixture {
        verdict: ErrorDetection::Envelope,
        ..Fixture::new()
    };
    assert_eq!(
        fixture.failures("", &result(ResponseKind::Tool, raw)),
        r#"the response fails its verdict: its `status` is "denied", not "success""#
    );
}

#[test]
fn empty_results_are_a_warning() {
    let warns = |verdict, results| {
        let evaluation = Fixture {
            verdict,
            ..Fixture::new()
        }
        .evaluate(
            "",
            &data(json!({ "status": "success", "results": results })),
        );
        assert_eq!(evaluation.unmet, []);
        !evaluation.warnings.is_empty()
    };
    for empty in [json!([]), json!({}), json!(""), Value::Null] {
        assert!(
            warns(ErrorDetection::Envelope, empty.clone())
                && warns(ErrorDetection::Keywords, empty.clone())
        );
        assert!(!warns(ErrorDetection::Protocol, empty));
    }
    assert!(!warns(ErrorDetection::Envelope, json!([0])));
}

//! These tests cover `notify`, `send`, `meta`, `headers`, and the expectations for HTTP responses.

use crate::support::{
    Project,
    table::{ERAS, assert_refused, check, check_everywhere, projects, suite},
};

#[test]
#[rustfmt::skip]
fn notify_sends_a_notification() {
    let notify = "notify = 'notifications/x'; params.n = 1; meta = { trace = 't', progressToken = false }";
    let seen = "tool = 'history'; args.notified = 'notifications/x'; expect.json.'$.notifications[-1].params'.equals";
    check_everywhere("", &[
        (&format!("| {notify} | {seen} = {{ n = 1, _meta.trace = 't' }}"), "PASS"),
        (&format!("| {notify} | {seen} = {{ n = 2, _meta.trace = 't' }}"), "FAIL $.notifications[-1].params"),
        ("notify = 'notifications/x'", "PASS"),
        ("with.extra-args = ['--fault', 'crash@notifications/x']; notify = 'notifications/x'", "ERROR deliberate crash"),
    ]);
}

#[test]
#[rustfmt::skip]
fn send_takes_the_reply_to_any_text() {
    let unknown = r#"send = '{"jsonrpc":"2.0","id":"my-id","method":"nope"}'"#;
    for project in projects("") {
        project.write("broken.json", "{\n\"jsonrpc\":\n").write("invalid.json", "\u{feff}{\r\n  \"id\": 1\r\n}\r\n");
        check(&project, &[
            (r#"send = '{"jsonrpc":'; expect.error.code = -32700"#, "PASS"),
            (r#"send = '{"jsonrpc":'; expect.error.code = -32600"#, "FAIL error.code is the number -32700"),
            (r#"send = '{"jsonrpc":'"#, "FAIL the server returned error -32700"),
            ("send.file = 'broken.json'; expect.error.code = -32700", "PASS"),
            ("send.file = 'invalid.json'; expect.error.code = -32600", "PASS"),
            ("send.file = 'absent.json'; expect.error = true", "ERROR failed to read absent.json"),
            (&format!("{unknown}; expect.error.code.lt = 0"), "PASS"),
            (&format!("{unknown}; expect.error.code = 0"), "FAIL error.code is the number -32"),
            ("| send = 'garbage'; reply = false | tool = 'echo'; args.text = 'x'; expect.text = 'x'", "PASS"),
            ("with.extra-args = ['--fault', 'ignore-garbage']; send = 'garbage'; reply = false", "PASS"),
            // The reply to the first message is not the response to the second.
            ("| send = 'garbage'; reply = false; repeat = 50 | send = '{}'; expect.error.code = -32600", "PASS"),
            ("| send = 'garbage'; reply = false; repeat = 50 | send = '{}'; expect.error.code = -32700", "FAIL error.code is the number -32600"),
            ("with.extra-args = ['--fault', 'ignore-garbage'] | send = 'garbage'; timeout = '200ms'; expect.error = true", "ERROR reply"),
            ("with.extra-args = ['--fault', 'crash@garbage']; send = 'garbage'; expect.error = 'allowed'", "ERROR deliberate crash"),
            ("with.extra-args = ['--fault', 'crash@garbage']; send = 'garbage'; reply = false", "ERROR deliberate crash"),
        ]);
    }
}

#[test]
fn send_cannot_take_the_id_of_a_running_request() {
    let pings = (0..20).map(|id| format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"ping"}}"#));
    let batch = Vec::from_iter(pings).join(",");
    let body = format!(
        "| tool = 'block'; background = 'slow' | send = '[{batch}]'; expect.error = 'allowed' | cancel = 'slow'"
    );
    check_everywhere("", &[(&body, "ERROR use a string as the id")]);
}

#[test]
#[rustfmt::skip]
fn send_calls_a_tool_with_a_string_id() {
    for project in projects("") {
        for era in ERAS {
            let meta = if era == ERAS[0] { "" } else {
                r#","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}"#
            };
            let send = format!(r#"send = '{{"jsonrpc":"2.0","id":"1","method":"tools/call","params":{{"name":"inspect"{meta}}}}}'"#);
            project.write("suites/suite.toml", suite(&[
                (&format!("{send}; expect.result.'$.structuredContent.id' = '1'"), ""),
                (&format!("{send}; expect.result.'$.structuredContent.id' = 1"), ""),
            ]));
            project.run(&["--protocol", era]).statuses("PASS FAIL").finds(&[]).says(r#"is the string "1""#);
        }
    }
}

#[test]
#[rustfmt::skip]
fn meta_is_merged_into_that_of_the_runner() {
    let listens = "expect.notifications.type = 'array'";
    check_everywhere("", &[
        ("tool = 'inspect'; meta.trace = '${profile}'; expect.json.'$.meta.trace' = 'default'", "PASS"),
        ("tool = 'inspect'; expect.json.'$.meta.trace' = 'default'", "FAIL $.meta.trace is missing"),
        (&format!("tool = 'inspect'; meta.progressToken = 'mine'; {listens}; expect.json.'$.meta.progressToken' = 'mine'"), "PASS"),
        ("tool = 'progress'; meta.progressToken = 'mine'; expect.notifications.length = 3", "PASS"),
        ("tool = 'progress'; meta.progressToken = false; expect.notifications.length = 3", "FAIL notifications is the array []"),
        (&format!("tool = 'inspect'; meta.progressToken = false; {listens}; expect.json.'$.meta.progressToken'.exists = false"), "PASS"),
    ]);
}

#[test]
#[rustfmt::skip]
fn headers_and_the_status_need_http() {
    let [stdio, http] = projects("");
    let with_token = "with = { extra-args = ['--token', 'right-token'], headers.Authorization = 'Bearer right-token' }";
    let rows = [
        (r#"tool = 'inspect'; headers.X-Trace = 'a'; expect.json."$.headers['x-trace']" = 'a'"#, "PASS"),
        (r#"| tool = 'inspect'; headers.X-Trace = 'a' | tool = 'inspect'; expect.json."$.headers['x-trace']" = 'a'"#, "FAIL $.headers['x-trace'] is missing"),
        (r#"tool = 'set_header'; args = { name = 'X-Limit', value = '5' }; expect.status = 200; expect.headers."$['x-limit']" = '5'"#, "PASS"),
        (r#"tool = 'set_header'; args = { name = 'X-Limit', value = '5' }; expect.headers."$['x-limit']" = '6'"#, r#"FAIL is the string "5""#),
        (&format!("{with_token}; tool = 'unlisted'; headers.authorization = false; expect.status = 401"), "PASS"),
        (&format!("{with_token}; tool = 'pid'; expect.status = 401"), "FAIL status is the number 200"),
        (&format!("{with_token}; tool = 'pid'; headers.authorization = false; expect.status = 200"), "FAIL status is the number 401"),
        (&format!("{with_token}; tool = 'pid'; headers.authorization = false; expect.error = 'allowed'"), "ERROR 401"),
        ("tool = 'pid'; args.fault = 'http-503'; expect.status = 503; expect.text.length.gt = 0", "PASS"),
        ("list = 'tools'; expect.status = 500", "FAIL status is the number 200"),
        ("notify = 'notifications/x'; expect.status = 202", "PASS"),
        ("notify = 'notifications/x'; expect.status = 200", "FAIL status is the number 202"),
        ("send = 'garbage'; expect.status = 400; expect.error.code = -32700", "PASS"),
        ("send = 'garbage'; reply = false; expect.status = 202", "FAIL status is the number 400"),
    ];
    check(&http, &rows);
    let skipped = rows.iter().filter(|row| !row.0.starts_with("with"));
    check(&stdio, &Vec::from_iter(skipped.map(|row| (row.0, "SKIP needs HTTP, and `faulty` uses stdio"))));
}

#[test]
fn a_secret_in_the_headers_of_a_step_is_masked() {
    let [_, project] = projects("");
    let body = "tool = 'inspect'; headers.Authorization = 'Bearer made-up-token-123'; expect.json.'$.headers.authorization' = 'x'";
    project.write("suites/suite.toml", suite(&[(body, "")]));
    for era in ERAS {
        let run = project.run(&["--protocol", era]);
        run.statuses("FAIL")
            .says("$.headers.authorization is the string");
        let everything = format!("{run}{}{}", run.report, run.junit);
        assert!(!everything.contains("made-up-token"), "{everything}");
    }
    let sent = project.log("request").pop().unwrap();
    assert_eq!(sent["headers"]["authorization"], "Bearer made-up-token-123");
}

#[test]
#[rustfmt::skip]
fn keys_that_cannot_apply_to_a_message_are_refused() {
    assert_refused(&Project::with_suite(&[], ""), &[
        ("notify = 'x'; expect.error = true", "a `notify` step has no `expect.error`"),
        ("send = 'x'; reply = false; expect.error = true", "has no `expect.error`"),
        ("notify = 'x'; expect.json.'$.error'.exists = false", "a `notify` step gets no reply to check"),
        ("send = 'x'; meta.a = 1", "`meta` can only be used with"),
        ("send = 1", "a string, or `{ file = \"path\" }`"),
        ("send.path = 'x'", "unknown key `path`"),
        ("tool = 't'; reply = false", "`reply` cannot be used with `tool`"),
        ("run = ['true']; headers.a = 'b'", "`headers` can only be used with"),
        ("tool = 't'; expect.headers.\"$['X-Limit']\".exists = false", "header names are in lower case"),
    ]);
}

//! These tests record against a stand-in for the real API, and replay after it has stopped.

use std::fs;

use serde_json::{Value, json};

use super::{
    project,
    stand_in::{StandIn, json},
    with_flags,
};
use crate::support::{Project, case, cases};

pub const RECORDING: &str = "suites/__recordings__/suite_default_faulty_api_0d369405.json";

/// Answers with the request's path and query, and with the number of earlier requests.
fn counting_api() -> StandIn {
    StandIn::start(|request, count| {
        json(&json!({ "target": request.split(' ').nth(1), "count": count }))
    })
}

pub fn record_key(api: &StandIn) -> String {
    format!("record = \"{}\"", api.url())
}

fn fetch(path: &str) -> String {
    format!(r#"tool = "fetch"; args.path = "{path}"; expect.json."$.json.target" = "{path}""#)
}

fn recorded_cases(project: &Project) -> Vec<Value> {
    let recording: Value = serde_json::from_str(&project.read(RECORDING)).unwrap();
    let exchanges = recording["exchanges"].as_array().unwrap().iter();
    exchanges.map(|exchange| exchange["case"].clone()).collect()
}

#[test]
fn a_recording_replays_after_the_api_has_stopped() {
    let api = counting_api();
    let project = project(
        &record_key(&api),
        &cases(&[&fetch("/a?x=1&y=2"), &fetch("/b")]),
    );
    project
        .run(&[])
        .statuses("FAIL FAIL")
        .says_all(&["there is no recording", "--record"]);
    project.run(&["--record"]).exits(0).says(RECORDING);
    project.run(&[]).exits(0);
    assert_eq!(api.stop().len(), 2, "only `--record` reaches the API");
    project.run(&[]).exits(0).statuses("PASS PASS");

    let reordered = r#"tool = "fetch"; args.path = "/a?y=2&x=1"; expect.json."$.status" = 200"#;
    project.write(
        "suites/suite.toml",
        cases(&[reordered, &fetch("/a?x=1&y=3")]),
    );
    let run = project.run(&[]);
    run.statuses("PASS FAIL").says_all(&[
        &format!("it is not in {RECORDING}"),
        "nearest",
        r#""y":"2""#,
    ]);
}

#[test]
fn a_request_with_another_method_or_body_is_not_in_the_recording() {
    let api = counting_api();
    let post = |method, body| {
        format!(r#"tool = "fetch"; args = {{ method = "{method}", body = '{body}' }}"#)
    };
    let project = project(
        &record_key(&api),
        &case("1", &post("POST", r#"{"a":1,"b":[1,2]}"#)),
    );
    project.run(&["--record"]).exits(0);
    api.stop();
    let suite = cases(&[
        &post("POST", r#"{ "b": [1, 2], "a": 1 }"#),
        &post("PUT", r#"{"a":1,"b":[1,2]}"#),
        &post("POST", r#"{"a":1,"b":[2,1]}"#),
        &post("POST", r#"{"a":"1","b":[1,2]}"#),
        &post("POST", r#"{"a":1,"b":[1,2],"c":0}"#),
        &post("POST", ""),
    ]);
    project.write("suites/suite.toml", suite);
    project.run(&[]).statuses("PASS FAIL FAIL FAIL FAIL FAIL");
}

#[test]
fn repeated_requests_replay_in_order_also_when_one_case_is_selected() {
    let api = counting_api();
    let twice = r#"[[case.step]]; tool = "fetch"; repeat = 2; capture.count = "$.json.count"; [[case.step]]; tool = "json"; args.last = "${count}""#;
    let expect = |last| format!(r#"{twice}; expect.json."$.last" = {last}"#);
    let project = project(&record_key(&api), &cases(&[&expect(1), &expect(3)]));
    project.run(&["--record"]).exits(0);
    api.stop();
    project.run(&[]).statuses("PASS PASS");
    project
        .run(&["--exact", "default::suite::2"])
        .statuses("PASS");
}

#[test]
fn a_recording_is_the_same_from_run_to_run() {
    let record = |order: [&str; 2]| {
        let api = StandIn::start(|request, count| {
            let host = request.lines().find_map(|line| line.strip_prefix("host: "));
            let (head, body) =
                json(&json!({ "next": format!("http://{}/2", host.unwrap()), "now": count }));
            (
                format!("{head}\nDate: {count}\nX-Request-Id: {count}"),
                body,
            )
        });
        let body = r#"tool = "fetch"; args = { path = "/?at=${port.any}", body = "${tmp}" }; expect.json."$.json.next" = "${mock.api.url}/2""#;
        let mock = format!(
            r#"{}; redact = ["$.request.query.at", "$.response.json.now"]"#,
            record_key(&api)
        );
        let project = project(&mock, &order.map(|name| case(name, body)).concat());
        project.run(&["--record"]).exits(0);
        api.stop();
        project.run(&[]).exits(0);
        project.read(RECORDING)
    };
    assert_eq!(record(["a", "b"]), record(["b", "a"]));
}

#[test]
fn recording_again_keeps_what_did_not_run_or_did_not_pass() {
    let api = counting_api();
    let project = project(&record_key(&api), &cases(&[&fetch("/a"), &fetch("/b")]));
    project.run(&["--record"]).exits(0);
    let first = project.read(RECORDING);

    let failing = r#"tool = "fetch"; args.path = "/c"; expect.text = "no""#;
    project.write("suites/suite.toml", cases(&[failing, &fetch("/b")]));
    project
        .run(&["--record", "--exact", "default::suite::1"])
        .exits(1);
    assert_eq!(project.read(RECORDING), first);

    project.write("suites/suite.toml", cases(&[&fetch("/a")]));
    project.run(&["--record"]).exits(0);
    assert_eq!(recorded_cases(&project), ["1"]);

    let second = project.read(RECORDING);
    api.stop();
    project.run(&["--record"]).exits(1).says("no response from");
    assert_eq!(project.read(RECORDING), second);
}

#[test]
fn routes_come_before_the_api_and_requests_at_startup_are_recorded() {
    let api = counting_api();
    let routed = r#"route.response.status = 429; tool = "fetch"; expect.json."$.status" = 429"#;
    let project = with_flags(
        &["--fetch-at-start", "/me"],
        &record_key(&api),
        &case("1", routed),
    );
    project.run(&["--record"]).exits(0);
    assert_eq!(api.stop().len(), 1);
    assert_eq!(recorded_cases(&project), [Value::Null]);
    project.run(&[]).exits(0);
    project.run(&["check"]).never_says("unmatched-request");
}

#[test]
fn a_replay_notices_a_write_that_is_missing_or_another_cases() {
    let api = counting_api();
    let write = |method, path| {
        format!(r#"tool = "fetch"; args = {{ method = "{method}", path = "{path}" }}"#)
    };
    let (post, read) = (write("POST", "/items"), fetch("/items"));
    let (delete, nothing) = (write("DELETE", "/items/1"), r#"tool = "pid""#);
    let project = project(&record_key(&api), &cases(&[&post, &delete, &read]));
    project.run(&["--record"]).exits(0);
    api.stop();
    project.write(
        "suites/suite.toml",
        cases(&[nothing, &delete, nothing, &delete, &read]),
    );
    let run = project.run(&[]);
    run.statuses("FAIL PASS PASS FAIL PASS");
    run.says_all(&[
        "did not send `POST /items`",
        "only other cases have recorded it",
    ]);
}

#[test]
fn before_all_is_recorded_for_each_process() {
    let api = counting_api();
    let hook =
        "[[before-all]]\ntool = 'fetch'\nargs.method = 'POST'\ncapture.id = '$.json.count'\n";
    let body = fetch("/projects/${id}");
    let suite = cases(&[&body, &format!("isolated = true; {body}"), &body]);
    let project = project(&record_key(&api), &(hook.to_owned() + &suite));
    project
        .run(&["--record"])
        .exits(0)
        .never_says("partial-recording");
    project.run(&[]).exits(0).statuses("PASS PASS PASS");
    for (case, warns) in [("default::suite::2", false), ("default::suite::3", true)] {
        let run = project.run(&["--record", "--exact", case]);
        assert_eq!(
            run.exits(0).stderr.contains("partial-recording"),
            warns,
            "{run}"
        );
    }
    api.stop();
}

#[test]
fn the_server_gets_the_same_response_while_it_is_recorded() {
    let api = StandIn::start(|_, _| {
        let head = "200 OK\nETag: v1\nX-Other: 1\nSet-Cookie: a=b";
        (
            head.to_owned(),
            r#"{ "text": "${tmp} $${mock.url}", "input_token": 12 }"#.to_owned(),
        )
    });
    let suite = cases(&[
        r#"tool = "fetch"; expect.json."$.headers.etag" = "v1"; expect.json."$.text".matches = '^."text":"[$].tmp. [$]{2}.mock.url.","input_token":12.$'"#,
        r#"tool = "fetch"; expect.json."$.headers['x-other']" = "1""#,
        r#"tool = "fetch"; args.method = "HEAD"; expect.json."$.headers['content-length']" = "52""#,
    ]);

    let project = project(&record_key(&api), &suite);
    project.run(&["--record"]).statuses("PASS FAIL PASS");
    api.stop();
    project.run(&[]).statuses("PASS FAIL PASS");
}

#[test]
fn a_redaction_that_selects_nothing_is_a_warning() {
    let api = counting_api();
    let mock = format!(
        "{}; redact = ['$.response.json.count', '$.response.json.cuont']",
        record_key(&api)
    );
    let run = project(&mock, &case("1", &fetch("/"))).run(&["--record"]);
    run.exits(0)
        .says("`$.response.json.cuont` selects nothing")
        .never_says("json.count`");
    api.stop();
}

#[test]
fn a_response_past_the_limit_is_not_recorded() {
    let api = StandIn::start(|_, _| ("200 OK".to_owned(), "x".repeat((16 << 20) + 1)));
    let project = project(&record_key(&api), &case("1", r#"tool = "fetch""#));
    project
        .run(&["--record"])
        .exits(1)
        .says("the response exceeds the limit of 16 MiB");
    api.stop();
}

#[test]
fn format_1_replays_as_people_save_it_and_other_files_are_refused() {
    let project = project(
        r#"record = "http://127.0.0.1:1""#,
        &case("lists", &fetch("/issues")),
    );
    let recording = r#"{
      "format": 1,
      "exchanges": [{
        "case": "lists",
        "request": { "method": "GET", "path": "/issues" },
        "response": { "status": 200, "headers": { "content-type": "application/json" }, "json": { "target": "/issues" } }
      }]
    }"#;
    for saved in [
        recording.to_owned(),
        format!("\u{feff}{}", recording.replace('\n', "\r\n")),
    ] {
        project.write(RECORDING, saved).run(&[]).exits(0);
    }
    for (saved, reason) in [
        (
            recording.replace(r#""format": 1"#, r#""format": 2"#),
            "format 2",
        ),
        (format!("<<<<<<< HEAD\n{recording}"), RECORDING),
    ] {
        project.write(RECORDING, &saved);
        for args in [&[][..], &["--record"]] {
            project.run(args).exits(1).says(reason);
        }
        assert_eq!(project.read(RECORDING), saved);
    }
    fs::remove_file(project.root.join(RECORDING)).unwrap();
    project.write("suites/__recordings__/other.toml", "not a suite");
    project.run(&["list"]).exits(0);
}

//! These tests plant secrets in the traffic of a mock, and look for them in what a run writes.

use serde_json::json;

use super::{
    project,
    recording::{RECORDING, record_key},
    stand_in::{StandIn, json},
};

/// Every planted secret contains this text.
const PLANTED: &str = "planted";

/// The secrets are built from a variable whose name is ordinary, so the runner can only learn them
/// from the traffic. `API_TOKEN` is the one that it knows beforehand.
const SUITE: &str = r#"
[[case]]
name = "json"
tool = "fetch"
args.method = "POST"
args.path = "/bot${env.API_TOKEN}/items?api_key=${env.WORD}-query-1&X-Amz-Signature=${env.WORD}-query-2&page=2"
args.headers = { Authorization = "token ${env.WORD}-header-1", X-Api-Key = "${env.WORD}-header-2", Cookie = "sid=${env.WORD}-cookie-1" }
args.body = { user = { password = "${env.WORD}-body-1" }, note = "uses ${env.API_TOKEN}", title = "kept" }
expect.json."$.json.title" = "kept"

[[case]]
name = "form"
tool = "fetch"
args = { method = "POST", headers.Content-Type = "application/x-www-form-urlencoded", body = "client_secret=${env.WORD}%2Fform-1&scope=kept" }
expect.json."$.json.title" = "kept"

[[case]]
name = "multipart and XML"
tool = "fetch"
args.method = "POST"
args.headers.Content-Type = "multipart/form-data; boundary=b"
args.body = "--b\r\nContent-Disposition: form-data; name=\"password\"\r\n\r\n${env.WORD}\r\n--b\r\n\r\n<SessionToken>${env.WORD}-xml</SessionToken>\r\n--b--"
expect.json."$.json.title" = "kept"
"#;

/// Repeats the whole request in its response, and adds secrets of its own.
fn leaking_api() -> StandIn {
    StandIn::start(|request, _| {
        let (head, body) = json(&json!({
            "title": "kept",
            "request": request,
            "access_token": "planted-response-1",
            "hint": "send planted-response-1 or planted-cookie-2",
            "download": "https://files.invalid/a?token=planted-2&X-Amz-Signature=planted-3",
        "access_tokens": ["planted-4"],
        }));
        let headers = "Set-Cookie: sid=planted-cookie-2; Path=/\nX-Auth-Token: planted-header-3\nLocation: /next?access_token=planted-header-4";
        (format!("{head}\n{headers}"), body)
    })
}

#[test]
fn a_recording_holds_no_secret_and_replays_with_other_credentials() {
    let api = leaking_api();
    let project = project(&record_key(&api), SUITE);
    let real = [("API_TOKEN", "planted-env-1"), ("WORD", PLANTED)];
    project.run_with(&real, &["--record"]).exits(0);
    let sent = api.stop().concat();
    for secret in ["env-1", "query-1", "header-1", "cookie-1", "body-1"] {
        assert!(sent.contains(&format!("{PLANTED}-{secret}")), "{sent}");
    }

    let recording = project.read(RECORDING);
    assert!(!recording.contains(PLANTED), "{recording}");
    assert!(recording.contains(r#""page": "2""#), "{recording}");
    let made_up = [("API_TOKEN", "unused"), ("WORD", "other")];
    project
        .run_with(&made_up, &[])
        .exits(0)
        .statuses("PASS PASS PASS");
}

#[test]
fn paging_tokens_and_short_keys_are_kept_and_must_match() {
    let api = StandIn::start(|_, _| json(&json!({ "nextPageToken": "CgoIAhDo7-page-2-of-3" })));
    let suite = r#"
[[case]]
name = "1"

[[case.step]]
tool = "fetch"
capture.page_token = "$.json.nextPageToken"

[[case.step]]
tool = "fetch"
args.path = "/?pageToken=${page_token}&project_key=acmecorp1&token=ETH"
"#;
    let project = project(&record_key(&api), suite);
    project.run(&["--record"]).exits(0);
    api.stop();
    project.run(&[]).exits(0);
    for right in ["${page_token}", "acmecorp1", "ETH"] {
        project.write("suites/suite.toml", suite.replace(right, "undefined"));
        project.run(&[]).statuses("FAIL").says("it is not in");
    }
}

#[test]
fn a_failure_masks_the_credentials_that_the_server_sent() {
    let suite = r#"
[[case]]
name = "1"
tool = "fetch"
args = { path = "/?api_key=${env.WORD}-query-1", headers.Authorization = "Bearer ${env.WORD}-header-1" }
expect.mock.api."$[0].headers".equals = {}
"#;
    let project = project("", suite);
    let run = project.run_with(&[("WORD", PLANTED)], &[]);
    run.exits(1).says("api_key=[masked]").never_says(PLANTED);
    let files = project.read_all(&["target"]);
    assert!(files.len() >= 3, "JUnit, JSON and a transcript: {files:?}");
    for (file, text) in files {
        assert!(!text.contains(PLANTED), "{file:?}\n{text}");
    }
}

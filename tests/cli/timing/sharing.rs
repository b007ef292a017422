//! These tests cover cases that share a server: what each one sees, and when it runs.

use std::fs;

use super::twins::{ALL, assert_results, for_each, steps};

#[test]
fn a_case_sees_nothing_of_earlier_cases_and_hooks() {
    let suite = "[[before-each]]\ntool = 'notify'\nargs.method = 'x/hook'\n".to_owned()
        + &steps(
            "leaves a subscription and a notification",
            "subscribe.resources = 'faulty://store/a'
             tool = 'notify'; args.method = 'x/left'",
        )
        + &steps(
            "gets neither",
            "tool = 'put'; args = { key = 'a', value = '1' }
             wait-none = '*'; for = '100ms'",
        )
        + &steps(
            "gets its own",
            "tool = 'notify'; args.method = 'x/own'
             wait-none = '*'; for = '10ms'",
        );
    for_each(ALL, |setup| {
        let run = setup.project(&suite).run(&[]);
        assert_results(&run, &["PASS", "PASS", "FAIL | x/own"]);
    });
}

#[test]
fn a_case_that_watches_the_session_runs_alone() {
    let watchers = [
        "wait-none = 'x/noise'; for = '50ms'",
        "tool = 'sleep'; args.ms = 50; expect.asked = []",
        "tool = 'sleep'; args.ms = 50; background = 'a'\nawait = 'a'",
    ];
    let noisy = "tool = 'notify'; args = { method = 'x/noise', ms = 20 }";
    let mut suite = "[suite]\nparallel = true\n".to_owned();
    for (index, watcher) in watchers.iter().enumerate() {
        suite += &steps(&format!("watches {index}"), watcher);
        suite += &steps(&format!("notifies {index}"), noisy);
    }
    // Each of these returns only if the other runs at the same time.
    let overlapping = ["a", "b"].map(|name| steps(name, "tool = 'meet'; args.count = 2"));
    for_each(ALL, |setup| {
        let project = setup.project(&suite);
        project.run(&[]).exits(0);
        let requests = project.log("request").into_iter();
        let mut calls = requests.filter(|request| request["tool"].is_string());
        assert!(calls.all(|call| call["in_flight"] == 1));
        project.write("suites/suite.toml", suite.clone() + &overlapping.concat());
        project.run(&[]).exits(0);
    });
}

#[test]
fn a_transcript_has_the_traffic_between_steps() {
    let suite = steps("earlier", "tool = 'echo'; args.text = 'of another case'")
        + &steps(
            "fails",
            "subscribe.resources = 'faulty://store/a'
             tool = 'put'; args = { key = 'a', value = '1' }
             wait = 'notifications/resources/updated'
             tool = 'fail'",
        );
    for_each(ALL, |setup| {
        let project = setup.project(&suite);
        project.run(&[]).statuses("PASS FAIL");
        let mut files = fs::read_dir(project.root.join("target/mcp-test/transcripts")).unwrap();
        let transcript = project.read(files.next().unwrap().unwrap().path());
        let parts = ["subscri", r#""put""#, "resources/updated", r#""fail""#];
        let positions = parts.map(|part| transcript.find(part).expect(&transcript));
        assert!(positions.is_sorted(), "{transcript}");
        assert_eq!(transcript.matches(parts[1]).count(), 1, "{transcript}");
        assert!(!transcript.contains("of another case"), "{transcript}");
    });
}

#[test]
fn sleep_delays_the_next_step() {
    let suite = steps("sleeps", "tool = 'pid'\nsleep = '200ms'\ntool = 'pid'");
    for_each(ALL, |setup| {
        let project = setup.project(&suite);
        project.run(&[]).exits(0);
        let requests = project.log("request").into_iter();
        let calls = requests.filter(|request| request["tool"] == "pid");
        let times = Vec::from_iter(calls.map(|call| call["at"].as_f64().unwrap()));
        assert!(times[1] - times[0] >= 0.199, "{times:?}");
    });
}

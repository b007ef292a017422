//! These tests check that every report agrees with the run's summary.

use serde_json::json;

use super::*;

/// Asserts that all reports agree, and returns the failures and errors in the JUnit report.
#[track_caller]
fn blamed(bench: &Bench, seen: &Seen) -> Vec<String> {
    let red = |case: &JunitCase| ["failure", "error"].contains(&&*case.kind);
    let cases = bench.junit().into_iter().filter(red);
    let blamed = Vec::from_iter(cases.map(|case| format!("{} {}", case.kind, case.id)));
    assert_eq!(seen.conclusion.failed, !blamed.is_empty());
    assert_eq!(bench.json()["success"], blamed.is_empty());
    assert_eq!(bench.markdown().contains("tests passed"), blamed.is_empty());
    blamed
}

#[test]
fn results_come_in_plan_order_with_the_fields_of_the_contract() {
    let bench = Bench::new();
    let seen = bench.run([
        case(3, "d", skip(SkipCause::Asked)),
        case(1, "b", fail()),
        case(2, "c", Outcome::Error(Arc::new(explanation()))),
        case(0, "a", Outcome::Pass),
        coverage(&["query", "plan"], &["query"]),
    ]);
    let expected = ["failure dba::orders::b", "error dba::orders::c"];
    assert_eq!(blamed(&bench, &seen), expected);
    let places = Vec::from_iter(bench.junit().into_iter().map(|case| case.place));
    assert_eq!(
        places,
        [1, 2, 3, 4].map(|n| format!("suites/orders.toml:{n}"))
    );

    let report = bench.json();
    assert_eq!(
        report["summary"],
        json!({"total": 3, "passed": 1, "failed": 1, "errors": 1, "skipped": 1, "warnings": 0})
    );
    assert_eq!(
        report["results"][0],
        json!({
            "id": "dba::orders::a", "profile": "dba", "server": "warehouse", "suite": "orders",
            "tool": "query", "test": "a", "status": "PASS", "duration": 0.004,
            "response_length": 45, "error": null,
            "attempts": 1, "file": "suites/orders.toml", "line": 1,
        })
    );
    assert_eq!(report["results"][1]["error"], "text is \"4\", expected 3");
    assert_eq!(report["results"][3]["reason"], "not today");
    assert_eq!(
        report["coverage"],
        json!([{"profile": "dba", "server": "warehouse", "tested": ["query"], "untested": ["plan"]}])
    );
}

#[test]
fn a_rule_of_level_error_fails_a_run_without_cases() {
    let bench = Bench::new();
    let seen = bench.run(["one", "two"].map(|line| finding(Rule::StdoutNoise, "dba", line)));
    let expected = ["failure dba::rules @warehouse::stdout-noise"];
    assert_eq!(blamed(&bench, &seen), expected);
    assert_has(&bench.junit()[0].body, "one\n  │ two");
}

#[test]
fn each_kind_of_warning_fails_only_when_denied() {
    let kinds: [fn() -> Event; 3] = [
        || finding(Rule::NoExit, "dba", "careful"),
        || Event::Warning(Diagnostic::new("careful")),
        || {
            finished(CaseResult {
                warnings: vec!["careful".to_owned()],
                ..result(0, "a", Outcome::Pass)
            })
        },
    ];
    for warning in kinds {
        let mut bench = Bench::new();
        let seen = bench.run([warning()]);
        assert!(blamed(&bench, &seen).is_empty());
        assert_has(&seen.console, "careful");
        assert_eq!(bench.json()["summary"]["warnings"], 1);

        bench.settings.deny_warnings = true;
        let seen = bench.run([warning()]);
        assert_has(&blamed(&bench, &seen).concat(), "mcp-test::deny-warnings");
        assert_has(&bench.junit().last().unwrap().body, "careful");
    }
}

#[test]
fn coverage_must_reach_the_minimum() {
    let half = || vec![coverage(&["a", "b"], &["a", "not offered"])];
    for (minimum, events, missed) in [
        (50.0, half(), false),
        (50.1, half(), true),
        (1.0, vec![], true),
        (0.0, vec![], false),
        (100.0, vec![coverage(&[], &[])], false),
    ] {
        let mut bench = Bench::new();
        bench.settings.min_coverage = Some(minimum);
        let seen = bench.run(events);
        let expected = Vec::from_iter(missed.then_some("failure mcp-test::min-coverage"));
        assert_eq!(blamed(&bench, &seen), expected, "{minimum}");
    }
}

#[test]
fn a_run_that_did_not_get_to_its_end_is_not_green() {
    let mut bench = Bench::new();
    let seen = bench.run_planned(2, vec![case(0, "a", Outcome::Pass)]);
    assert_eq!(blamed(&bench, &seen), ["error mcp-test::lost-cases"]);

    bench.interrupted = true;
    let seen = bench.run_planned(2, vec![case(0, "a", Outcome::Pass)]);
    assert_eq!(blamed(&bench, &seen), ["error mcp-test::interrupted"]);
}

#[test]
fn skips_for_missing_tools_alone_leave_no_junit() {
    let bench = Bench::new();
    let missing = || case(0, "a", skip(SkipCause::MissingTool("drop".to_owned())));
    let seen = bench.run([missing(), case(1, "b", Outcome::Pass)]);
    assert!(!seen.conclusion.only_missing_tools && bench.settings.junit_path().exists());
    let seen = bench.run([missing()]);
    assert!(seen.conclusion.only_missing_tools && !bench.settings.junit_path().exists());
    assert!(!bench.run([]).conclusion.only_missing_tools);
}

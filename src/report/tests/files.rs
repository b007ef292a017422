//! These tests check the files that a run writes.

use super::*;
use crate::report::{discard_reports, previous_failures};

fn remembered(bench: &Bench) -> Vec<String> {
    let mut ids = Vec::from_iter(previous_failures(&bench.settings.output_dir).unwrap());
    ids.sort();
    ids
}

#[test]
fn a_failure_is_remembered_until_its_case_is_settled() {
    let bench = Bench::new();
    assert!(remembered(&bench).is_empty());
    bench.run([
        case(0, "a", fail()),
        case(1, "b", skip(SkipCause::NotRun)),
        case(2, "c", skip(SkipCause::Asked)),
        case(3, "d", Outcome::Pass),
    ]);
    assert_eq!(remembered(&bench), ["dba::orders::a", "dba::orders::b"]);
    bench.run([case(0, "a", Outcome::Pass)]);
    assert_eq!(remembered(&bench), ["dba::orders::b"]);
}

#[test]
fn a_damaged_list_of_failures_is_an_error_until_the_next_run() {
    let bench = Bench::new();
    bench.run([case(0, "a", fail())]);
    fs::write(bench.settings.output_dir.join("failed.json"), "[").unwrap();
    let error = previous_failures(&bench.settings.output_dir).unwrap_err();
    assert_has(&error, "failed.json");
    bench.run([case(0, "b", fail())]);
    assert_eq!(remembered(&bench), ["dba::orders::b"]);
}

#[test]
fn transcripts_have_safe_names_and_last_one_run() {
    let bench = Bench::new();
    let failing = |index, name: &str| {
        let explanation = Explanation {
            transcript: vec![format!("> {index}"), "< \x1b[2J".to_owned()],
            ..explanation()
        };
        case(index, name, Outcome::Fail(Arc::new(explanation)))
    };
    let long = "x".repeat(500);
    let seen = bench.run([failing(0, "../../a"), failing(1, "a"), failing(2, &long)]);
    let folder = bench.settings.transcript_dir();
    let first = folder.join("1-dba-orders-a.log");
    assert_eq!(fs::read_to_string(&first).unwrap(), "> 0\n< \\u001b[2J\n");
    assert_has(&seen.console, &format!("transcript  {}\n", first.display()));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 3);

    bench.run([case(0, "a", Outcome::Pass)]);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn an_unwritable_report_is_named_and_costs_no_other() {
    let mut bench = Bench::new();
    let obstacle = bench.folder.path().join("file");
    fs::write(&obstacle, "").unwrap();
    for path in [obstacle.join("junit.xml"), bench.folder.path().to_owned()] {
        bench.settings.junit = Some(path.clone());
        let seen = bench.run([case(0, "a", Outcome::Pass)]);
        assert!(seen.conclusion.unwritten && !seen.conclusion.failed);
        assert_has(
            &seen.console,
            &format!("failed to write {}", path.display()),
        );
        assert_eq!(bench.json()["summary"]["passed"], 1);
    }
}

#[cfg(unix)]
#[test]
fn reports_are_ordinary_files_and_links_stay_links() {
    let mut bench = Bench::new();
    let [ordinary, link] = ["ordinary", "link"].map(|name| bench.folder.path().join(name));
    fs::write(&ordinary, "").unwrap();
    bench.run([]);
    let permissions = |path| fs::metadata(path).unwrap().permissions();
    let junit = bench.settings.junit_path();
    assert_eq!(permissions(&junit), permissions(&ordinary));

    std::os::unix::fs::symlink(&ordinary, &link).unwrap();
    bench.settings.junit = Some(link.clone());
    bench.run([]);
    assert_has(&fs::read_to_string(&ordinary).unwrap(), "<testsuites");
    discard_reports(&bench.settings);
    assert!(link.is_symlink());
    assert_eq!(fs::read_to_string(&ordinary).unwrap(), "");
}

#[test]
fn a_flood_of_failures_fits_the_readers_of_the_reports() {
    let bench = Bench::new();
    let wordy = || Explanation {
        facts: vec![("stderr", "x".repeat(15_000))],
        ..explanation()
    };
    bench.run((0..100).map(|index| case(index, "a", Outcome::Fail(Arc::new(wordy())))));
    let markdown = bench.markdown();
    assert!(markdown.len() < 200_000);
    assert_has(&markdown, "… and 91 more");
    assert_eq!(bench.junit().len(), 100);
}

#[test]
fn junit_times_have_three_decimals_at_most() {
    let bench = Bench::new();
    bench.run([finished(CaseResult {
        duration: Duration::from_micros(1_118_200),
        ..result(0, "<a & b>", Outcome::Pass)
    })]);
    let text = fs::read_to_string(bench.settings.junit_path()).unwrap();
    assert_eq!(text.matches(r#" time="1.118""#).count(), 2);
    assert_eq!(bench.junit()[0].id, "dba::orders::<a & b>");
}

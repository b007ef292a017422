//! Tests snapshots on a real file system.

use std::{collections::HashSet, fs, path::PathBuf};

use tempfile::TempDir;

use super::*;

const PLAIN: &str = "snapshot = true";

fn fixture(dir: &TempDir, update: bool) -> Fixture {
    let key = SnapshotKey {
        suite_file: dir.path().join("orders.toml"),
        profile: "dba".to_owned(),
        server: Some("warehouse".to_owned()),
        case: "Counts [1]".to_owned(),
        ..SnapshotKey::default()
    };
    Fixture {
        key,
        snapshots: Snapshots::new(update),
        ..Fixture::new()
    }
}

fn file(key: &SnapshotKey) -> PathBuf {
    load(PLAIN, ResponseKind::Tool)
        .unwrap()
        .snapshot_file(key)
        .unwrap()
}

/// Returns the text that `--update` writes, starting at the `holds` header.
fn saved(fixture: &Fixture, toml: &str, response: &Response) -> String {
    assert_eq!(fixture.failures(toml, response), "");
    let whole = fs::read_to_string(file(&fixture.key)).unwrap();
    let header = "profile: dba\nserver: warehouse\ncase: Counts [1]\n";
    whole.strip_prefix(header).expect("the header").to_owned()
}

#[test]
fn only_update_writes_and_a_change_fails_with_a_diff() {
    let dir = TempDir::new().unwrap();
    let (checking, updating) = (fixture(&dir, false), fixture(&dir, true));
    let response = text(r#"{"b": 1.0, "a": 2}"#);
    assert!(
        checking
            .failures(PLAIN, &response)
            .starts_with("there is no snapshot")
    );
    assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 0);

    assert_eq!(
        saved(&updating, PLAIN, &response),
        "holds: json\n---\n{\n  \"a\": 2,\n  \"b\": 1\n}\n"
    );
    assert_eq!(updating.snapshots.written(), [file(&updating.key)]);
    assert_eq!(checking.failures(PLAIN, &text(r#"{"a":2,"b":1}"#)), "");
    let changed = checking
        .evaluate(PLAIN, &text(r#"{"a":3,"b":1}"#))
        .unmet
        .remove(0);
    assert!(
        changed
            .diff
            .unwrap()
            .contains("-  \"a\": 2,\n+  \"a\": 3,\n")
    );

    let again = fixture(&dir, true);
    assert_eq!(again.failures(PLAIN, &response), "");
    assert!(again.snapshots.written().is_empty());
}

#[test]
fn update_does_not_save_the_response_of_a_failing_step() {
    let dir = TempDir::new().unwrap();
    let fixture = fixture(&dir, true);
    assert_ne!(fixture.failures(PLAIN, &protocol_error(-32603)), "");
    assert_ne!(
        fixture.failures("snapshot = true\ntext = 'a'", &text("b")),
        ""
    );
    assert_ne!(fixture.failures("snapshot.redact = '$.id'", &text("b")), "");
    assert!(fixture.snapshots.written().is_empty());
    assert!(
        saved(
            &fixture,
            "snapshot = true\nerror = true",
            &protocol_error(-32603)
        )
        .contains("-32603")
    );
}

#[test]
fn line_endings_matter_in_the_response_but_not_in_the_file() {
    let dir = TempDir::new().unwrap();
    assert_eq!(
        saved(&fixture(&dir, true), PLAIN, &text("a\r\nb")),
        "holds: text\n---\na␍\nb\n"
    );
    let checking = fixture(&dir, false);
    let file = file(&checking.key);
    let converted = fs::read_to_string(&file).unwrap().replace('\n', "\r\n");
    fs::write(&file, format!("\u{feff}{converted}")).unwrap();
    assert_eq!(checking.failures(PLAIN, &text("a\r\nb")), "");
    for other in ["a\nb", "a\r\nb\n"] {
        assert_ne!(checking.failures(PLAIN, &text(other)), "");
    }
}

#[test]
fn values_that_vary_between_runs_are_replaced() {
    let dir = TempDir::new().unwrap();
    let fixture = fixture(&dir, true);
    fixture.secrets.learn("A_TOKEN", "hunter2hunter2");
    let response =
        data(json!({ "a/b": { "id": { "id": 7 } }, "/p/t1/f": "h:4123 841230 hunter2hunter2" }));
    let saved = saved(&fixture, "snapshot.redact = ['$..id']", &response);
    let (_, body) = saved.split_once("---").unwrap();
    let expected =
        json!({ "${tmp}/f": "h:${port} 841230 [masked]", "a/b": { "id": "[redacted]" } });
    assert_eq!(body.trim(), format!("{expected:#}"));
}

#[test]
fn non_text_parts_are_summarised() {
    let dir = TempDir::new().unwrap();
    let image = |data| {
        result(
            ResponseKind::Tool,
            json!({ "content": [{ "type": "image", "mimeType": "image/png", "data": data }] }),
        )
    };
    let saved = saved(&fixture(&dir, true), PLAIN, &image("AAAAAA=="));
    assert!(
        saved.starts_with("holds: no text\npart: {\"data\":\"[4 bytes, ")
            && saved.contains("image/png"),
        "{saved}"
    );
    assert_ne!(fixture(&dir, false).failures(PLAIN, &image("BAAAAA==")), "");
}

#[test]
fn file_names_are_safe_distinct_and_stable() {
    let long = "x".repeat(400);
    let cases = [
        "a b",
        "A b",
        "a-b",
        "a/b",
        "../../a",
        "CON",
        "é",
        "e\u{301}",
        "",
        &long,
        &long[1..],
    ];
    let mut names = HashSet::new();
    for (case, step) in cases.iter().flat_map(|case| [(case, ""), (case, "1")]) {
        let key = SnapshotKey {
            suite_file: "s/aux.toml".into(),
            case: case.to_string(),
            step: step.to_owned(),
            ..SnapshotKey::default()
        };
        let file = file(&key);
        assert_eq!(file.parent(), Some(Path::new("s/__snapshots__")));
        let name = file.file_name().unwrap().to_str().unwrap().to_owned();
        assert!(
            name.len() < 120 && name.is_ascii() && name.starts_with("aux_"),
            "{name}"
        );
        assert!(names.insert(name.to_lowercase()), "{name}");
    }
    // Users commit these file names, so they must not change.
    let file = file(&fixture(&TempDir::new().unwrap(), false).key);
    assert_eq!(
        file.file_name().unwrap(),
        "orders_dba_warehouse_counts-1_35c9a97c8d37254c.snap"
    );
}

#[test]
fn only_our_own_unused_files_are_found_and_removed() {
    let dir = TempDir::new().unwrap();
    let write = |suite: &str| {
        let mut fixture = fixture(&dir, true);
        fixture.key.suite_file = dir.path().join(suite);
        assert_eq!(fixture.failures(PLAIN, &text("a")), "");
        file(&fixture.key)
    };
    let (used, stale) = (write("used.toml"), write("deep/gone.toml"));
    write("fixture/other.toml");
    fs::write(dir.path().join("fixture/Cargo.toml"), "").unwrap();
    fs::write(used.with_file_name("app.test.js.snap"), "").unwrap();

    let roots = [dir.path().to_owned(), dir.path().join("deep/..")];
    assert_eq!(
        unused_snapshots(&roots, &[used].into()),
        std::slice::from_ref(&stale)
    );
    remove_snapshot(&stale).unwrap();
    assert!(!stale.parent().unwrap().exists());
}

//! Tests snapshots on a real file system.

use std::{collections::HashSet, fs, path::PathBuf};

use tempfile::TempDir;

use super::*;

const PLAIN: &str = "snapshot = true";

fn bench(folder: &TempDir, update: bool) -> Bench {
    let key = SnapshotKey {
        suite_file: folder.path().join("orders.toml"),
        profile: "dba".to_owned(),
        server: Some("warehouse".to_owned()),
        case: "Counts [1]".to_owned(),
        ..SnapshotKey::default()
    };
    Bench {
        key,
        snapshots: Snapshots::new(update),
        ..Bench::new()
    }
}

fn file(key: &SnapshotKey) -> PathBuf {
    load(PLAIN, ResponseKind::Tool)
        .unwrap()
        .snapshot_file(key)
        .unwrap()
}

/// Returns the text that `--update` writes, starting at the `holds` header.
fn kept(bench: &Bench, toml: &str, answer: &Response) -> String {
    assert_eq!(bench.says(toml, answer), "");
    let whole = fs::read_to_string(file(&bench.key)).unwrap();
    let header = "profile: dba\nserver: warehouse\ncase: Counts [1]\n";
    whole.strip_prefix(header).expect("the header").to_owned()
}

#[test]
fn only_update_writes_and_a_change_fails_with_a_diff() {
    let folder = TempDir::new().unwrap();
    let (checking, updating) = (bench(&folder, false), bench(&folder, true));
    let answer = text(r#"{"b": 1.0, "a": 2}"#);
    assert!(
        checking
            .says(PLAIN, &answer)
            .starts_with("there is no snapshot")
    );
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);

    assert_eq!(
        kept(&updating, PLAIN, &answer),
        "holds: json\n---\n{\n  \"a\": 2,\n  \"b\": 1\n}\n"
    );
    assert_eq!(updating.snapshots.written(), [file(&updating.key)]);
    assert_eq!(checking.says(PLAIN, &text(r#"{"a":2,"b":1}"#)), "");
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

    let again = bench(&folder, true);
    assert_eq!(again.says(PLAIN, &answer), "");
    assert!(again.snapshots.written().is_empty());
}

#[test]
fn update_does_not_keep_the_answer_of_a_failing_step() {
    let folder = TempDir::new().unwrap();
    let bench = bench(&folder, true);
    assert_ne!(bench.says(PLAIN, &refusal(-32603)), "");
    assert_ne!(bench.says("snapshot = true\ntext = 'a'", &text("b")), "");
    assert_ne!(bench.says("snapshot.redact = '$.id'", &text("b")), "");
    assert!(bench.snapshots.written().is_empty());
    assert!(kept(&bench, "snapshot = true\nerror = true", &refusal(-32603)).contains("-32603"));
}

#[test]
fn a_windows_checkout_matches_but_the_answers_own_line_endings_count() {
    let folder = TempDir::new().unwrap();
    assert_eq!(
        kept(&bench(&folder, true), PLAIN, &text("a\r\nb")),
        "holds: text\n---\na␍\nb\n"
    );
    let checking = bench(&folder, false);
    let file = file(&checking.key);
    let converted = fs::read_to_string(&file).unwrap().replace('\n', "\r\n");
    fs::write(&file, format!("\u{feff}{converted}")).unwrap();
    assert_eq!(checking.says(PLAIN, &text("a\r\nb")), "");
    for other in ["a\nb", "a\r\nb\n"] {
        assert_ne!(checking.says(PLAIN, &text(other)), "");
    }
}

#[test]
fn what_changes_between_runs_is_taken_out() {
    let folder = TempDir::new().unwrap();
    let bench = bench(&folder, true);
    bench.secrets.learn("A_TOKEN", "hunter2hunter2");
    let answer =
        data(json!({ "a/b": { "id": { "id": 7 } }, "/p/t1/f": "h:4123 841230 hunter2hunter2" }));
    let kept = kept(&bench, "snapshot.redact = ['$..id']", &answer);
    let (_, body) = kept.split_once("---").unwrap();
    let expected =
        json!({ "${tmp}/f": "h:${port} 841230 [masked]", "a/b": { "id": "[redacted]" } });
    assert_eq!(body.trim(), format!("{expected:#}"));
}

#[test]
fn other_parts_are_summarised() {
    let folder = TempDir::new().unwrap();
    let image = |data| {
        result(
            ResponseKind::Tool,
            json!({ "content": [{ "type": "image", "mimeType": "image/png", "data": data }] }),
        )
    };
    let kept = kept(&bench(&folder, true), PLAIN, &image("AAAAAA=="));
    assert!(
        kept.starts_with("holds: no text\npart: {\"data\":\"[4 bytes, ")
            && kept.contains("image/png"),
        "{kept}"
    );
    assert_ne!(bench(&folder, false).says(PLAIN, &image("BAAAAA==")), "");
}

#[test]
fn names_are_safe_distinct_and_fixed() {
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
    let file = file(&bench(&TempDir::new().unwrap(), false).key);
    assert_eq!(
        file.file_name().unwrap(),
        "orders_dba_warehouse_counts-1_35c9a97c8d37254c.snap"
    );
}

#[test]
fn only_our_own_unused_files_are_found_and_removed() {
    let folder = TempDir::new().unwrap();
    let write = |suite: &str| {
        let mut bench = bench(&folder, true);
        bench.key.suite_file = folder.path().join(suite);
        assert_eq!(bench.says(PLAIN, &text("a")), "");
        file(&bench.key)
    };
    let (used, stale) = (write("used.toml"), write("deep/gone.toml"));
    write("fixture/other.toml");
    fs::write(folder.path().join("fixture/Cargo.toml"), "").unwrap();
    fs::write(used.with_file_name("app.test.js.snap"), "").unwrap();

    let roots = [folder.path().to_owned(), folder.path().join("deep/..")];
    assert_eq!(
        unused_snapshots(&roots, &[used].into()),
        std::slice::from_ref(&stale)
    );
    remove_snapshot(&stale).unwrap();
    assert!(!stale.parent().unwrap().exists());
}

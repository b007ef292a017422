//! These tests cover the files and verdicts of `surface`. Unit tests cover how each change is
//! classified.

mod handshake;

use serde_json::{Value, json};

use crate::support::{FAULTY, Project};

const FILE: &str = "suites/__surface__/default/faulty.surface.json";

fn tools(required: &[&str], extra_names: &[&str]) -> Value {
    let schema =
        json!({ "type": "object", "required": required, "properties": { "a": {}, "b": {} } });
    ["find"]
        .iter()
        .chain(extra_names)
        .map(|name| json!({ "name": name, "inputSchema": schema }))
        .collect()
}

#[test]
fn surface_records_and_then_classifies_changes() {
    let project = Project::with_tools(&["--page-size", "1"], &tools(&["a"], &["other"]));
    project.run(&["surface"]).exits(1).says("surface --update");
    assert!(!project.has(FILE));
    project.run(&["surface", "--update"]).exits(0).says(FILE);
    let recorded = project.read(FILE);
    assert!(
        [
            "\"other\"",
            "faulty://config",
            "faulty://store/{key}",
            "\"greet\""
        ]
        .iter()
        .all(|part| recorded.contains(part)),
        "{recorded}"
    );
    project
        .run(&["surface", "--deny-warnings"])
        .exits(0)
        .finds(&[]);

    project.write("tools.json", tools(&[], &["other", "new"]).to_string());
    project
        .run(&["surface"])
        .exits(0)
        .finds(&["surface-changed"])
        .says_all(&[
            "new: the tool was added",
            "find: the input `a` is no longer required",
        ]);
    project.run(&["surface", "--deny-warnings"]).exits(1);

    project.write("tools.json", tools(&["a", "b"], &[]).to_string());
    let run = project.run(&["surface"]);
    run.exits(1)
        .statuses("FAIL")
        .finds(&["surface-breaking"])
        .says_all(&[
            "other: the tool was removed",
            "find: the input `b` is now required",
        ]);
    assert!(run.junit_text().contains("is now required"));
    assert_eq!((project.read(FILE), project.calls()), (recorded, vec![]));
}

#[test]
fn the_file_depends_on_neither_order_nor_era() {
    let recorded = |mut tools: Value, era: &str| {
        tools
            .as_array_mut()
            .unwrap()
            .rotate_left(usize::from(era == "old"));
        let project = Project::with_tools(&["--era", era], &tools);
        project.run(&["surface", "--update"]).exits(0);
        project.read(FILE)
    };
    assert_eq!(
        recorded(tools(&["a", "b"], &["x"]), "new"),
        recorded(tools(&["b", "a"], &["x"]), "old")
    );
}

#[test]
fn the_file_contains_no_secret_or_local_path() {
    let project = Project::with_tools(&[], &json!([]));
    let description = format!("Reads {}/data with hunter2-hunter2", project.root.display());
    project.write(
        "tools.json",
        json!([{ "name": "a", "description": description, "inputSchema": { "type": "object" } }])
            .to_string(),
    );
    project
        .write(".env", "DB_PASSWORD=hunter2-hunter2")
        .run(&["surface", "--update"])
        .exits(0);
    assert!(
        project
            .read(FILE)
            .contains("Reads ${root}/data with [masked]")
    );
    project.run(&["surface"]).exits(0).finds(&[]);
}

#[test]
fn a_removed_profile_or_server_is_breaking() {
    let project = Project::with_suite(&[], "");
    project
        .write("profiles/a.toml", "")
        .write("profiles/b.toml", "")
        .run(&["surface", "--update"])
        .exits(0);
    project.write(
        "profiles/b.toml",
        "[[server]]\nname = 'faulty'\nenabled = false",
    );
    project
        .run(&["surface"])
        .exits(1)
        .says("suites/__surface__/b/faulty.surface.json records it");
    project
        .run(&["surface", "--update", "-P", "a"])
        .exits(0)
        .never_says("Removed");
    project
        .run(&["surface", "--update"])
        .exits(0)
        .says("Removed");
    project.run(&["surface"]).exits(0);
}

#[test]
fn crlf_is_accepted_and_a_damaged_file_is_rejected() {
    let project = Project::with_suite(&[], "");
    project.run(&["surface", "--update"]).exits(0);
    let clean = project.read(FILE);
    project
        .write(FILE, format!("\u{feff}{}", clean.replace('\n', "\r\n")))
        .run(&["surface"])
        .exits(0)
        .finds(&[]);
    for (damaged, expected_text) in [
        (format!("<<<<<<< HEAD\n{clean}"), "invalid JSON"),
        (
            clean.replacen("\"version\": 2", "\"version\": 3", 1),
            "its `version` is 3",
        ),
        (
            clean.replace("\"capabilities\"", "\"other\""),
            "`server.capabilities` is missing",
        ),
        (
            clean.replace("\"prompts\"", "\"other\""),
            "`prompts` is missing",
        ),
        ("[]".to_owned(), "expected a surface of version 1 or 2"),
    ] {
        project
            .write(FILE, damaged)
            .run(&["surface"])
            .exits(1)
            .statuses("ERROR")
            .says(expected_text);
    }
}

#[test]
fn a_failed_list_is_never_recorded_as_empty() {
    let project = Project::with_suite(&["--fault", "crash@prompts/list"], "");
    project.run(&["surface", "--update"]).exits(1);
    assert!(!project.has(FILE));
}

#[test]
fn an_explicit_default_and_a_wider_object_are_not_breaking() {
    let tool = |filter: Value| json!({ "name": "find", "inputSchema": { "type": "object", "properties": { "filter": filter } } });
    let mut old = tool(json!({ "type": "object", "properties": { "tag": { "pattern": "^a" } } }));
    let project = Project::with_tools(&[], &json!([old]));
    project.run(&["surface", "--update"]).exits(0);
    let compare = |tool: &Value| {
        project
            .write("tools.json", json!([tool]).to_string())
            .run(&["surface"])
    };

    old["execution"] = json!({ "taskSupport": "forbidden" });
    compare(&old).exits(0).finds(&[]);
    compare(&tool(
        json!({ "anyOf": [{ "type": "object" }, { "type": "string" }] }),
    ))
    .exits(0)
    .finds(&["surface-changed"])
    .says("find: the input `filter` can now be any object");
    compare(&tool(
        json!({ "type": "object", "properties": { "tag": { "pattern": "^[ab]" } } }),
    ))
    .exits(1)
    .says(
        "find: cannot tell if this is compatible: the input `filter.tag` had its `pattern` changed",
    );
}

#[test]
fn one_change_in_an_enum_of_20_000_is_found() {
    let tools = |first: u32| {
        let values = Vec::from_iter((first..20_000).map(|number| format!("v{number}")));
        json!([{ "name": "find", "inputSchema": { "type": "object", "properties": { "zone": { "enum": values } } } }])
    };
    let project = Project::with_tools(&[], &tools(0));
    project.run(&["surface", "--update"]).exits(0);
    let run = project
        .write("tools.json", tools(1).to_string())
        .run(&["surface"]);
    assert_eq!(
        run.exits(1).column("findings", "message"),
        ["the input `zone` can no longer be \"v0\""]
    );
}

#[test]
fn items_that_are_not_compared_are_reported() {
    let mut twice = tools(&["a"], &["find"]);
    twice[1]["description"] = "Another.".into();
    Project::with_tools(&["--fault", "not-found@prompts/list"], &twice)
        .run(&["surface", "--update"])
        .exits(0)
        .finds(&["capability-unserved", "tool-name"])
        .says_all(&["only the last is compared", "the list is treated as empty"]);

    let nameless = json!([{ "inputSchema": { "type": "object" } }]);
    Project::with_tools(&[], &nameless)
        .run(&["surface", "--update"])
        .exits(1)
        .finds(&["bad-result"]);
}

#[cfg(unix)]
#[test]
fn a_directory_of_surfaces_that_cannot_be_read_is_reported() {
    let project = Project::with_suite(&[], "");
    project.run(&["surface", "--update"]).exits(0);
    std::os::unix::fs::symlink("gone", project.root.join("suites/__surface__/old")).unwrap();
    project
        .run(&["surface"])
        .says("cannot tell if a server or a profile was removed");
}

/// A file size limit makes a write fail halfway, as a full disk does.
#[cfg(unix)]
#[test]
fn a_failed_write_leaves_the_recorded_file() {
    let file = "suites/__surface__/default/ad-hoc.surface.json";
    let project = Project::empty();
    let update = |setup: &str, flags: &str| {
        project.run_in_shell(&format!(
            "{setup} cargo-mcp-test surface --update --command '{} {flags}'",
            FAULTY.display()
        ))
    };
    update("", "--hide echo").exits(0);
    let recorded = project.read(file);
    for is_link in [false, true] {
        if is_link {
            let [link, target] = [file, "target.json"].map(|path| project.root.join(path));
            std::fs::rename(&link, &target).unwrap();
            std::os::unix::fs::symlink(target, link).unwrap();
        }
        update("trap '' XFSZ; ulimit -f 8;", "")
            .exits(1)
            .says(&format!("failed to write {file}"));
        assert_eq!(project.read(file), recorded);
        let dir = std::fs::read_dir(project.root.join(file).parent().unwrap());
        assert_eq!(dir.unwrap().count(), 1);
    }
}

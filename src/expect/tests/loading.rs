//! Tests the errors for an invalid `expect` table, and the JSON Schema for editors.

use super::*;
use crate::protocol::ListKind;

fn matches_schema(definition: &str, toml: &str) -> bool {
    let schema = json!({ "$ref": format!("#/definitions/{definition}"), "definitions": schema_definitions() });
    jsonschema::draft7::new(&schema)
        .unwrap()
        .is_valid(&Node::from_toml(toml).to_json())
}

/// Each row has invalid TOML, a fragment of its error, and whether the editor schema rejects it
/// too.
#[rustfmt::skip]
const INVALID_TABLES: &[(&str, &str, bool)] = &[
    ("", "an empty `expect`", true),
    ("txet = 'a'", "unknown key `txet`", true),
    ("'$.a' = 1", "unknown key `$.a`", true),
    ("exit = 1", "a `tool` step has no `expect.exit`", false),
    ("json = {}", "an empty table of matchers", true),
    ("json.not = {}", "an empty table of matchers", true),
    ("json = { name = 'Ada' }", "unknown matcher `name`", true),
    ("json.gt = '1'", "`gt` takes a number, not a string", true),
    ("json.type = 'int'", "unknown type `int`", true),
    ("json.close-to = { value = 1 }", "`close-to` takes", true),
    ("json.contains-all = []", "checks nothing", true),
    ("json.sorted = true", "`sorted` takes \"ascending\" or \"descending\", not a boolean", true),
    ("json.sorted = 'asc'", "unknown order `asc`", true),
    ("json.unique = 'id'", "`unique` takes `true` or `false`", true),
    ("json.keys = {}", "an empty table of matchers", true),
    ("json.parsed = { id = 1 }", "unknown matcher `id`", true),
    ("json.keys = 'id'", "expected an array or matchers", false),
    ("json.keys.starts-with = 'a'", "can never match", false),
    ("json.keys.keys = []", "can never match", false),
    ("json.keys.parsed = 1", "can never match", false),
    ("json.keys.unique = true", "checks nothing", false),
    ("json.parsed.exists = false", "can never match", false),
    ("json.length.parsed = 1", "can never match", false),
    ("text.sorted = 'ascending'", "can never match", false),
    ("text.not.unique = true", "can never match", false),
    ("text.keys = []", "can never match", false),
    ("json.includes = {}", "checks nothing", false),
    ("json.schema = {}", "checks nothing", false),
    ("json.schema.type = 'nope'", "invalid JSON Schema", false),
    ("json.schema = 'no/such.json'", "failed to read no/such.json", false),
    ("json.'$.a-b' = 1", "invalid JSONPath", false),
    (r#"json."$['\\u" = 1"#, "invalid JSONPath", false),
    ("json.'$[?((((((((((@))))))))))]' = 1", "past the limit", false),
    ("text = 3", "expected a string or matchers, found a number", false),
    ("text.contains = ''", "checks nothing", false),
    ("text.matches = '('", "invalid regex", false),
    ("text.glob = '['", "invalid glob", false),
    ("text.gt = 1", "can never match", false),
    ("text.all = 'a'", "can never match", false),
    ("text.'$.a' = 1", "a JSONPath cannot be applied to a string", false),
    ("text = '${'", "never closed", false),
    ("error = 'read-only'", "expected `true`, \"allowed\", or a table", true),
    ("error = {}", "an empty `expect.error`", true),
    ("error.mesage = 'a'", "unknown key `mesage`", true),
    ("error.kind = 'crash'", "`crash` is not one of", true),
    ("duration = 5", "expected a duration", true),
    ("snapshot = 'a'", "expected `true`, or a table", true),
    ("snapshot.redact = ['id']", "invalid JSONPath", false),
    ("snapshot.name = '${x}'", "cannot contain variables", false),
];

#[test]
fn each_error_is_reported_once_with_its_line() {
    for (toml, message, schema_rejects) in INVALID_TABLES {
        let diagnostics = load(toml, ResponseKind::Tool).expect_err(toml);
        assert!(
            diagnostics.len() == 1 && diagnostics[0].message.contains(message),
            "{toml}: {diagnostics:?}"
        );
        assert_eq!(diagnostics[0].excerpt.as_ref().unwrap().text, *toml);
        assert_eq!(matches_schema("expect", toml), !schema_rejects, "{toml}");
    }
}

#[test]
fn all_errors_are_reported_together() {
    let toml = "text = { matches = '(', glob = '[' }\njson.'$.'.qt = 1\nerror.kind = 1";
    assert_eq!(load(toml, ResponseKind::Tool).unwrap_err().len(), 5);
}

#[test]
fn keys_are_rejected_on_the_wrong_kind_of_step() {
    let tools = ResponseKind::List(ListKind::Tools);
    for (toml, supported, unsupported) in [
        ("names = []", tools, ResponseKind::Tool),
        ("uris = []", ResponseKind::List(ListKind::Resources), tools),
        ("text = 'a'", ResponseKind::Prompt, tools),
        ("error = true", ResponseKind::Resource, ResponseKind::Run),
        ("called = []", ResponseKind::Agent, ResponseKind::Run),
        (
            "snapshot = true",
            ResponseKind::Run,
            ResponseKind::Empty("write"),
        ),
    ] {
        assert!(
            load(toml, supported).is_ok() && load(toml, unsupported).is_err(),
            "{toml}"
        );
    }
}

#[test]
fn a_full_table_loads_matches_the_schema_and_lists_its_variables() {
    let toml = r#"
        text.not.matches = "${a}"
        json."$.${b}".any.includes = { k = ["${c}"] }
        result."$.n".close-to = { value = "${d}", within = 1 }
        error = { kind = "tool", message.contains = "${e}" }
        snapshot = { name = "x", redact = ["$.${f}"] }
        notifications = { length.ge = 1, unique = true }
        text.parsed.keys = { sorted = "${g}", contains = "${h}" }
        duration = "1s"
    "#;
    let expect = load(toml, ResponseKind::Tool).unwrap();
    let mut variables = 0;
    expect.visit(&mut |text| variables += text.variables().count());
    assert_eq!(variables, 8);
    assert!(expect.needs_notifications() && expect.is_timed());
    let plain = load("text = 'a'", ResponseKind::Tool).unwrap();
    assert!(!plain.needs_notifications() && !plain.is_timed());
    assert!(matches_schema("expect", toml));
    assert!(matches_schema("expect", "error = 'allowed'"));
    assert!(matches_schema(
        "capture",
        "a = '$.a'\nb.text = 'x'\nc.result = '$.c'"
    ));
    assert!(!matches_schema("capture", "a.txet = 'x'"));
}

#[test]
fn a_schema_file_is_read_from_the_root() {
    let root = tempfile::tempdir().unwrap();
    std::fs::write(
        root.path().join("s.json"),
        "\u{feff}{\r\n\"type\": \"int\"}",
    )
    .unwrap();
    let mut diagnostics = Diagnostics::default();
    Expect::read(
        &Node::from_toml("json.schema = 's.json'"),
        ResponseKind::Tool,
        root.path(),
        &mut diagnostics,
    );
    assert!(
        diagnostics.into_errors()[0]
            .message
            .starts_with("invalid JSON Schema")
    );

    let file = root.path().join("t.json");
    std::fs::write(&file, r#"{"required": ["id"]}"#).unwrap();
    let toml = format!("json.schema = '{}'", file.display());
    assert_eq!(failures(&toml, &text(r#"{"id": 1}"#)), "");
    assert_ne!(failures(&toml, &text("{}")), "");
}

#[test]
fn more_patterns_than_the_cache_holds_still_match() {
    for n in 0..600 {
        let toml = format!("text.matches = '^n{n}$'");
        assert_eq!(failures(&toml, &text(&format!("n{n}"))), "");
        assert_ne!(failures(&toml, &text("n")), "");
    }
}

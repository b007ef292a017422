//! This module writes TOML that is meant for people to read, paste and keep.

use serde_json::Value;

use super::vars;
use crate::util::text::is_unprintable;

/// Formats a value on one line and escapes `${`, so that variable expansion restores the original.
pub fn data(value: &Value) -> String {
    inline(value, &vars::escape)
}

/// Formats a value on one line and leaves each `${…}` as a variable.
pub fn template(value: &Value) -> String {
    inline(value, &str::to_owned)
}

/// Formats a whole file from an object of tables and arrays of tables. Values are formatted by
/// [`template`].
pub fn file(document: &Value) -> String {
    let mut sections = Vec::new();
    for (name, value) in document.as_object().into_iter().flatten() {
        match value {
            Value::Array(tables) => sections.extend(
                tables
                    .iter()
                    .map(|table| format!("[[{}]]\n{}", key(name), lines("", table))),
            ),
            table => sections.push(format!("[{}]\n{}", key(name), lines("", table))),
        }
    }
    sections.join("\n")
}

/// Returns whether TOML can represent `value`. TOML integers are limited to `i64`.
pub fn fits(value: &Value) -> bool {
    match value {
        Value::Number(number) => number.is_i64() || number.is_f64(),
        Value::Array(items) => items.iter().all(fits),
        Value::Object(fields) => fields.values().all(fits),
        _ => true,
    }
}

/// Formats one key per line. `expect` is written with dotted keys, as people usually write it.
fn lines(prefix: &str, table: &Value) -> String {
    let line = |(name, value): (&String, &Value)| {
        let path = format!("{prefix}{}", key(name));
        match value {
            Value::Object(_) if ["expect", "expect.json"].contains(&path.as_str()) => {
                lines(&format!("{path}."), value)
            }
            _ => format!("{path} = {}\n", template(value)),
        }
    };
    table.as_object().into_iter().flatten().map(line).collect()
}

pub fn key(name: &str) -> String {
    let is_bare = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    if !name.is_empty() && name.chars().all(is_bare) {
        name.to_owned()
    } else {
        string(name)
    }
}

/// Formats a quoted string that is safe to print, whatever it contains.
pub fn string(text: &str) -> String {
    let mut quoted = String::new();
    // Every JSON escape is also a valid TOML escape.
    for c in Value::from(text).to_string().chars() {
        if is_unprintable(c) {
            quoted += &format!("\\u{:04x}", u32::from(c))
        } else {
            quoted.push(c)
        }
    }
    quoted
}

/// Formats each line of `text` as a `#` comment.
pub fn comment(text: &str) -> String {
    let line = |line: &str| {
        format!("# {}", line.replace(is_unprintable, " "))
            .trim_end()
            .to_owned()
            + "\n"
    };
    text.lines().map(line).collect()
}

fn inline(value: &Value, escape: &dyn Fn(&str) -> String) -> String {
    match value {
        Value::Null => string("${null}"),
        Value::Bool(_) | Value::Number(_) => value.to_string(),
        Value::String(text) => string(&escape(text)),
        Value::Array(items) => format!(
            "[{}]",
            Vec::from_iter(items.iter().map(|item| inline(item, escape))).join(", ")
        ),
        Value::Object(fields) if fields.is_empty() => "{}".to_owned(),
        Value::Object(fields) => {
            let pairs = fields
                .iter()
                .map(|(name, field)| format!("{} = {}", key(&escape(name)), inline(field, escape)));
            format!("{{ {} }}", Vec::from_iter(pairs).join(", "))
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::syntax::{
        document::Node,
        vars::{Scope, Template},
    };

    proptest::proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn data_round_trips(text in r#"(\$|\{|\}|"|\\|\r\n|[\x00-\u{ff}]|\u{202e}|\u{1f600}){0,8}"#, whole: u64, real: f64) {
            let value = json!({ &text: [text, whole, real, null, true, {}] });
            let file = Node::from_toml(&format!("{}args = {}", super::comment(&text), super::data(&value)));
            let template = Template::read(file.get("args").unwrap()).unwrap();
            assert_eq!(Scope::new(Default::default()).value(&template).unwrap(), value);
        }
    }
}

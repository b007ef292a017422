//! Writes TOML for a person to read, paste and keep.

use serde_json::Value;

use super::vars;
use crate::util::text::is_unprintable;

/// A value on one line, for a place where variables are filled in: it comes back as it is.
pub fn data(value: &Value) -> String {
    inline(value, &vars::escape)
}

/// A value on one line, with any `${…}` in it left to stand for a variable.
pub fn template(value: &Value) -> String {
    inline(value, &str::to_owned)
}

/// A whole file, from an object of tables and arrays of tables. Values are as for [`template`].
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

/// Whether TOML can hold it: its integers end with `i64`.
pub fn fits(value: &Value) -> bool {
    match value {
        Value::Number(number) => number.is_i64() || number.is_f64(),
        Value::Array(items) => items.iter().all(fits),
        Value::Object(fields) => fields.values().all(fits),
        _ => true,
    }
}

/// A key a line. What is expected is spread out, as people write it.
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
    match !name.is_empty() && name.chars().all(is_bare) {
        true => name.to_owned(),
        false => string(name),
    }
}

/// Safe to print, whatever it holds.
pub fn string(text: &str) -> String {
    let mut quoted = String::new();
    // Every escape of JSON's is one of TOML's too.
    for c in Value::from(text).to_string().chars() {
        match is_unprintable(c) {
            true => quoted += &format!("\\u{:04x}", u32::from(c)),
            false => quoted.push(c),
        }
    }
    quoted
}

/// One `#` line for each line of `text`.
pub fn comment(text: &str) -> String {
    let line = |line: &str| {
        format!("# {}", line.replace(is_unprintable, " "))
            .trim_end()
            .to_owned()
            + "\n"
    };
    text.lines().map(line).collect()
}

fn inline(value: &Value, spell: &dyn Fn(&str) -> String) -> String {
    match value {
        Value::Null => string("${null}"),
        Value::Bool(_) | Value::Number(_) => value.to_string(),
        Value::String(text) => string(&spell(text)),
        Value::Array(items) => format!(
            "[{}]",
            Vec::from_iter(items.iter().map(|item| inline(item, spell))).join(", ")
        ),
        Value::Object(fields) if fields.is_empty() => "{}".to_owned(),
        Value::Object(fields) => {
            let pairs = fields
                .iter()
                .map(|(name, field)| format!("{} = {}", key(&spell(name)), inline(field, spell)));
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
        fn data_comes_back_as_it_was(text in r#"(\$|\{|\}|"|\\|\r\n|[\x00-\u{ff}]|\u{202e}|\u{1f600}){0,8}"#, whole: u64, real: f64) {
            let value = json!({ &text: [text, whole, real, null, true, {}] });
            let file = Node::from_toml(&format!("{}args = {}", super::comment(&text), super::data(&value)));
            let template = Template::read(file.get("args").unwrap()).unwrap();
            assert_eq!(Scope::new(Default::default()).value(&template).unwrap(), value);
        }
    }
}

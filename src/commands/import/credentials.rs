//! This module replaces credentials in a server's settings with variables, since suites are
//! committed.

use std::{collections::HashMap, ops::Range, sync::LazyLock};

use regex::Regex;
use serde_json::Value;

use crate::secrets::{dsn_passwords, flag_before, is_secret_name, labelled_values, url_passwords};

/// A map from each variable to the credential it replaces, so that two credentials never share a
/// variable.
#[derive(Default)]
pub struct Credentials(HashMap<String, String>);

impl Credentials {
    /// Replaces the credentials in a `[[server]]` table, and lists every variable without a default
    /// in its `require-env`.
    pub fn hide_in_server(&mut self, table: &mut Value) {
        let name = table["name"].as_str().unwrap_or_default().to_owned();
        for (key, value) in table
            .as_object_mut()
            .into_iter()
            .flatten()
            .filter(|(key, _)| *key != "name")
        {
            match value {
                Value::String(text) => *text = self.hide_embedded(&name, text),
                Value::Array(args) => {
                    let words =
                        Vec::from_iter(args.iter().flat_map(Value::as_str).map(str::to_owned));
                    *value = self.hide_in_arguments(&name, &words).into();
                }
                Value::Object(pairs) => {
                    let owner = if key == "env" { "" } else { &name };
                    for (label, value) in pairs {
                        if let Value::String(text) = value {
                            *text = self.hide_labelled(owner, label, text);
                        }
                    }
                }
                _ => {}
            }
        }
        let required = required_variables(table);
        if !required.is_empty() {
            table["require-env"] = required.into();
        }
    }

    /// Replaces a credential in the value of a variable, header or flag. `owner` becomes part of
    /// the new variable's name.
    fn hide_labelled(&mut self, owner: &str, label: &str, value: &str) -> String {
        let is_setting = value.parse::<u16>().is_ok() || value.parse::<bool>().is_ok();
        if !is_secret_name(label) || is_setting || value.is_empty() || value.contains("${") {
            return self.hide_embedded(if owner.is_empty() { label } else { owner }, value);
        }
        match value.split_once(' ') {
            Some((scheme @ ("Bearer" | "Basic"), token)) => format!(
                "{scheme} {}",
                self.variable(
                    &format!("{}_TOKEN", if owner.is_empty() { label } else { owner }),
                    token
                )
            ),
            _ => self.variable(&format!("{owner}_{label}"), value),
        }
    }

    fn hide_in_arguments(&mut self, owner: &str, args: &[String]) -> Vec<String> {
        let hide = |(index, arg): (usize, &String)| match flag_before(args, index) {
            Some(flag) => self.hide_labelled(owner, flag, arg),
            None => self.hide_embedded(owner, arg),
        };
        args.iter().enumerate().map(hide).collect()
    }

    /// Replaces credentials embedded in text: `--token=…`, `?key=…`, `Authorization: Bearer …`,
    /// `"token": "…"` and passwords in URLs.
    fn hide_embedded(&mut self, owner: &str, text: &str) -> String {
        let mut text = text.to_owned();
        for password in Vec::from_iter(url_passwords(&text)).into_iter().rev() {
            self.hide_password(owner, &mut text, password);
        }
        let labelled =
            Vec::from_iter(labelled_values(&text).map(|(label, range)| (label.to_owned(), range)));
        for (label, range) in labelled.into_iter().rev() {
            // A quoted password may have spaces, and is found below.
            if !text[range.clone()].contains(['}', '\'']) {
                let hidden = self.hide_labelled(owner, &label, &text[range.clone()]);
                text.replace_range(range, &hidden);
            }
        }
        for password in Vec::from_iter(dsn_passwords(&text)).into_iter().rev() {
            self.hide_password(owner, &mut text, password);
        }
        text
    }

    fn hide_password(&mut self, owner: &str, text: &mut String, range: Range<usize>) {
        let variable = self.variable(&format!("{owner}_PASSWORD"), &text[range.clone()]);
        text.replace_range(range, &variable);
    }

    fn variable(&mut self, label: &str, value: &str) -> String {
        let base = variable_name(label);
        let mut names = [base.clone()]
            .into_iter()
            .chain((2..).map(|number| format!("{base}_{number}")));
        let free = names.find(|name| {
            self.0
                .entry(name.clone())
                .or_insert_with(|| value.to_owned())
                == value
        });
        format!(
            "${{env.{}}}",
            free.expect("the sequence of names is infinite")
        )
    }
}

/// Converts a label to a variable name, such as `--api-key` to `API_KEY`.
pub fn variable_name(label: &str) -> String {
    let words = label
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty());
    Vec::from_iter(words).join("_").to_uppercase()
}

fn required_variables(table: &Value) -> Vec<String> {
    static WITHOUT_DEFAULT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$\{env\.([\w-]+)\}").expect("a valid regex"));
    let text = table.to_string();
    let names = WITHOUT_DEFAULT
        .captures_iter(&text)
        .map(|found| found[1].to_owned());
    Vec::from_iter(std::collections::BTreeSet::from_iter(names))
}

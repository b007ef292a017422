//! Renders a response as snapshot text that has no secrets and is the same on every run and
//! machine.

use std::{borrow::Cow, cmp::Reverse, collections::BTreeSet, path::PathBuf};

use serde_json::{Map, Value};

use super::store::{SnapshotKey, fingerprint};
use crate::{
    expect::{Response, diff, path::JsonPathQuery, portable::Redactor, redactions::redacted},
    secrets::{MaskPurpose, Secrets},
};

const LARGE_INTEGERS: &str = "large integers";

/// The values that vary between runs of a step, and are replaced in its snapshot.
#[derive(Debug, Default)]
pub struct SnapshotContext {
    /// The secrets that are known regardless of which other cases are selected.
    pub secrets: Secrets,
    pub tmp: PathBuf,
    pub root: PathBuf,
    pub ports: Vec<u16>,
}

/// The ways in which a stored snapshot may have been rendered.
#[derive(Clone, Copy)]
pub enum SnapshotFormat<'a> {
    Current,
    /// The root is not replaced. This matches a snapshot from a machine with a different root,
    /// where text that happens to equal this machine's root was left unchanged.
    LiteralRoot,
    /// Every secret of the run is masked, ports are not replaced, and large integers are rounded.
    Format1(&'a Secrets),
}

/// Renders a header that identifies the step and the kind of content, a `---` line, and the
/// response.
pub fn render(
    response: &Response,
    redact: &[Cow<JsonPathQuery>],
    key: &SnapshotKey,
    context: &SnapshotContext,
    style: SnapshotFormat,
) -> Result<String, String> {
    let redactor = Redactor {
        secrets: &context.secrets,
        tmp: &context.tmp,
        root: matches!(style, SnapshotFormat::Current).then_some(&context.root),
        ports: &context.ports,
        bare_ports: false,
    };
    let normalizer = Normalizer {
        redactor: redactor.for_response(&response.shown()),
        context,
        style,
    };
    let mut large_integers = BTreeSet::new();
    let mut json = |value: &Value| {
        let value = normalizer.value(redacted(value, redact));
        large_integers = response.rounded_integers_in(&value);
        format!("{value:#}\n")
    };
    let (holds, body) = match (response.protocol_error(), response.json(), response.text()) {
        (Some(error), ..) => ("a protocol error", json(error)),
        (_, Some(value), _) => ("json", json(value)),
        _ if !redact.is_empty() => {
            return Err("`redact` requires JSON, but the response contains none".to_owned());
        }
        (.., Some(text)) if text.ends_with('\n') => {
            ("text that ends in a newline", normalizer.text(text))
        }
        (.., Some(text)) => ("text", normalizer.text(text) + "\n"),
        (.., None) => ("no text", String::new()),
    };
    let mut header: Vec<(&str, String)> = (key.labels().into_iter())
        .filter(|(_, label)| !label.is_empty())
        .map(|(name, label)| (name, normalizer.mask(label).into_owned()))
        .collect();
    header.push(("holds", holds.to_owned()));
    if !large_integers.is_empty() && !matches!(style, SnapshotFormat::Format1(_)) {
        let digits = Vec::from_iter(large_integers).join(" ");
        header.push((LARGE_INTEGERS, normalizer.mask(&digits).into_owned()));
    }
    header.extend(
        response
            .non_text_parts()
            .map(|part| ("part", normalizer.value(summary(part)).to_string())),
    );
    let line = |(name, value): &(&str, String)| format!("{name}: {}\n", value.replace('\n', " "));
    let whole = header.iter().map(line).collect::<String>() + "---\n" + &body;
    Ok(diff::escape_controls(&whole))
}

pub fn has_large_integers(snapshot: &str) -> bool {
    let mut header = snapshot.lines().take_while(|line| *line != "---");
    header.any(|line| line.starts_with(LARGE_INTEGERS))
}

/// Returns a content part with its base64 data replaced by its size and fingerprint.
fn summary(part: &Value) -> Value {
    let mut part = part.clone();
    for pointer in ["/data", "/blob", "/resource/blob"] {
        if let Some(Value::String(base64)) = part.pointer_mut(pointer) {
            let bytes = base64.trim_end_matches('=').len() * 3 / 4;
            *base64 = format!("[{bytes} bytes, {}]", fingerprint(base64));
        }
    }
    part
}

/// Replaces the values that differ between runs.
struct Normalizer<'a> {
    redactor: Redactor<'a>,
    context: &'a SnapshotContext,
    style: SnapshotFormat<'a>,
}

impl Normalizer<'_> {
    fn mask<'t>(&self, text: &'t str) -> Cow<'t, str> {
        match self.style {
            SnapshotFormat::Format1(secrets) => secrets.mask_for(MaskPurpose::Format1, text),
            SnapshotFormat::Current | SnapshotFormat::LiteralRoot => {
                self.context.secrets.mask_for(MaskPurpose::Stored, text)
            }
        }
    }

    fn text(&self, text: &str) -> String {
        if !matches!(self.style, SnapshotFormat::Format1(_)) {
            return self.redactor.text(text);
        }
        let mut dirs = [
            (&self.context.tmp, "${tmp}"),
            (&self.context.root, "${root}"),
        ];
        // The temporary directory may be inside the root, so replace the longer path first.
        dirs.sort_by_key(|(dir, _)| Reverse(dir.as_os_str().len()));
        let dirs = dirs.into_iter().filter(|(dir, _)| dir.parent().is_some());
        dirs.fold(self.mask(text).into_owned(), |text, (dir, placeholder)| {
            replace_whole(&text, &dir.to_string_lossy(), placeholder)
        })
    }

    fn value(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.text(&text).into(),
            Value::Number(number) => {
                let digits = number.to_string();
                match self.text(&digits) {
                    replaced if replaced != digits => replaced.into(),
                    // `1.0` equals `1`.
                    _ => digits
                        .strip_suffix(".0")
                        .and_then(|whole| whole.parse().ok())
                        .unwrap_or(number)
                        .into(),
                }
            }
            Value::Array(items) => items.into_iter().map(|item| self.value(item)).collect(),
            Value::Object(fields) => {
                let mut fields: Vec<_> = fields
                    .into_iter()
                    .map(|(key, value)| (self.text(&key), self.value(value)))
                    .collect();
                fields.sort_by(|a, b| {
                    a.0.cmp(&b.0)
                        .then_with(|| a.1.to_string().cmp(&b.1.to_string()))
                });
                let mut sorted = Map::new();
                for (mut key, value) in fields {
                    // If masking makes two keys equal, keep both values.
                    while sorted.contains_key(&key) {
                        key.push('\'');
                    }
                    sorted.insert(key, value);
                }
                sorted.into()
            }
            Value::Null | Value::Bool(_) => value,
        }
    }
}

/// Replaces `needle`, except where it is part of a longer word.
fn replace_whole(text: &str, needle: &str, placeholder: &str) -> String {
    let joins = |before: &str, after: &str| {
        before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric)
    };
    let mut replaced = String::new();
    let mut copied = 0;
    for (start, _) in text.match_indices(needle) {
        let end = start + needle.len();
        if !joins(&text[..start], needle) && !joins(needle, &text[end..]) {
            replaced.extend([&text[copied..start], placeholder]);
            copied = end;
        }
    }
    replaced + &text[copied..]
}

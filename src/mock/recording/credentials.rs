//! This module finds the credentials in an exchange, and keeps them out of its recording.

use std::collections::HashSet;

use hyper::{
    HeaderMap,
    header::{CONTENT_ENCODING, COOKIE, SET_COOKIE},
};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::names::{NameKind, embedded_values};
use crate::{
    mock::message::{Request, Response},
    protocol::json_schema::entries,
    secrets::{MASK, MaskPurpose, Secrets, is_secret_field, labelled_values, mask_ranges},
    util::json::map_strings,
};

/// Registers the credentials in the headers and the query of any request, so that no message shows
/// them.
pub fn learn_request(request: &Request, secrets: &Secrets) {
    for (name, value) in entries(&request.value["headers"]) {
        if is_secret_field(name) {
            secrets.learn_value(name, value);
        }
    }
    for (name, value) in entries(&request.value["query"]) {
        if is_secret_field(name) && NameKind::of(name, false, secrets).hides(&value.to_string()) {
            secrets.learn_value(name, value);
        }
    }
}

/// Registers the credentials of an exchange, so that they are masked wherever else they appear.
/// Fails if a body cannot be searched for them.
pub fn learn(
    request: &Request,
    response: &Response,
    encoded: &Value,
    secrets: &Secrets,
) -> Result<(), String> {
    learn_headers(&request.headers, secrets);
    learn_headers(&response.headers, secrets);
    for part in ["request", "response"] {
        learn_fields(&mut encoded[part].clone(), secrets);
    }
    for (part, headers, body) in [
        ("request", &request.headers, &request.body),
        ("response", &response.headers, &response.body),
    ] {
        if !body.is_empty()
            && headers
                .get(CONTENT_ENCODING)
                .is_some_and(|encoding| encoding != "identity")
        {
            return Err(format!(
                "the {part} is compressed, so it cannot be searched for secrets"
            ));
        }
        let text = encoded[part]
            .get("base64")
            .map(|_| String::from_utf8_lossy(body));
        if text.is_some_and(|text| secrets.mask_for(MaskPurpose::Stored, &text) != text) {
            return Err(format!(
                "the {part} is binary and contains a secret, which cannot be masked there"
            ));
        }
    }
    Ok(())
}

fn learn_headers(headers: &HeaderMap, secrets: &Secrets) {
    for (name, value) in headers {
        let value = String::from_utf8_lossy(value.as_bytes());
        if name == COOKIE || name == SET_COOKIE {
            // What follows the first pair of `Set-Cookie` are its attributes.
            let pairs = value
                .split(';')
                .take(if name == COOKIE { usize::MAX } else { 1 });
            for (_, cookie) in pairs.filter_map(|pair| pair.split_once('=')) {
                secrets.learn_credential(cookie.trim().trim_matches('"'));
            }
        } else if NameKind::of(name.as_str(), false, secrets).is_secret() {
            secrets.learn_credential(&value);
            // A scheme such as `token` or `Bot` may come first.
            secrets.learn_credential(value.rsplit(' ').next().unwrap_or_default());
        }
    }
}

fn learn_fields(message: &mut Value, secrets: &Secrets) {
    visit_strings(message, secrets, &mut |text, kind| {
        if kind.hides(text) {
            secrets.learn_credential(text);
        }
    });
}

/// Adds the paging tokens of a request or a response to `tokens`, unless the project has them as secrets.
pub fn find_paging_tokens(message: &mut Value, secrets: &Secrets, tokens: &mut HashSet<String>) {
    let of_project = secrets.sibling();
    visit_strings(message, secrets, &mut |text, kind| {
        if kind == NameKind::Paging && of_project.mask(text) == text {
            tokens.insert(text.to_owned());
        }
    });
}

/// Masks the values in a request or a response that are named like a credential, and every known
/// secret elsewhere. The runner takes some `paging_tokens` for secrets, but they are kept.
pub fn mask(message: &mut Value, secrets: &Secrets, paging_tokens: &HashSet<String>) {
    visit_fields(message, secrets, &mut |value, kind| match value {
        Value::String(text) if kind.hides(text) => *value = MASK.into(),
        Value::String(text) => *text = mask_embedded(text, secrets),
        number => {
            let digits = number.to_string();
            if kind.hides(&digits) || secrets.mask_stored_except(&digits, paging_tokens) == MASK {
                *number = MASK.into();
            }
        }
    });
    let base64 = message
        .as_object_mut()
        .and_then(|fields| fields.shift_remove("base64"));
    *message = map_strings(message.take(), &|text| {
        secrets.mask_stored_except(text, paging_tokens).into_owned()
    });
    if let Some(base64) = base64 {
        message["base64"] = base64;
    }
}

fn mask_embedded(text: &str, secrets: &Secrets) -> String {
    let hidden = embedded_values(text).filter_map(|(name, range)| {
        // In XML, as in JSON, `Key` is an identifier.
        let is_data = text[..range.start].ends_with('>');
        let kind = NameKind::of(name, is_data, secrets);
        kind.hides(&text[range.clone()]).then_some(range)
    });
    mask_ranges(text, &Vec::from_iter(hidden)).into_owned()
}

/// Calls `visit` with each string of a request or a response, and with each named value inside one.
fn visit_strings(message: &mut Value, secrets: &Secrets, visit: &mut dyn FnMut(&str, NameKind)) {
    visit_fields(message, secrets, &mut |value, kind| {
        let Some(text) = value.as_str() else { return };
        visit(text, kind);
        for (name, range) in embedded_values(text).chain(labelled_values(text)) {
            let is_data = !text[..range.start].ends_with('=');
            let (kind, inner) = (NameKind::of(name, is_data, secrets), &text[range]);
            visit(inner, kind);
            visit(&percent_decode_str(inner).decode_utf8_lossy(), kind);
        }
    });
}

/// Calls `visit` with each number and each string that is not empty in a request or a response, and
/// with the kind of the field that it is in.
fn visit_fields(
    message: &mut Value,
    secrets: &Secrets,
    visit: &mut dyn FnMut(&mut Value, NameKind),
) {
    fn walk(
        value: &mut Value,
        kind: NameKind,
        classify: &dyn Fn(&str) -> NameKind,
        visit: &mut dyn FnMut(&mut Value, NameKind),
    ) {
        match value {
            Value::Array(items) => items
                .iter_mut()
                .for_each(|item| walk(item, kind, classify, visit)),
            Value::Object(fields) => {
                for (name, field) in fields {
                    // A list of strings such as `access_tokens` has credentials, and one of objects describes them.
                    let singular = name.strip_suffix('s').filter(|_| field[0].is_string());
                    let own = classify(name).max(singular.map_or(NameKind::Plain, classify));
                    walk(field, kind.max(own), classify, visit);
                }
            }
            Value::Number(_) => visit(value, kind),
            Value::String(text) if !text.is_empty() => visit(value, kind),
            _ => {}
        }
    }
    for part in ["query", "form", "headers", "json", "text"] {
        let classify = |name: &str| NameKind::of(name, part == "json", secrets);
        if let Some(value) = message.get_mut(part) {
            walk(value, NameKind::Plain, &classify, visit);
        }
    }
}

//! This module finds the credentials in an exchange, and keeps them out of its recording.

use hyper::{
    HeaderMap,
    header::{CONTENT_ENCODING, COOKIE, SET_COOKIE},
};
use serde_json::Value;

use crate::{
    mock::message::{Request, Response},
    secrets::{MASK, MaskPurpose, Secrets, is_secret_field, is_secret_name, name_words},
    util::json::map_strings,
};

/// The words of a credential that matter only in HTTP traffic.
const FURTHER_WORDS: [&str; 5] = [
    "_SIGNATURE_",
    "_SIG_",
    "_JWT_",
    "_ASSERTION_",
    "_CREDENTIAL_",
];
/// The words of a token that only marks a place in a list.
const PAGING_WORDS: [&str; 6] = [
    "_PAGE_",
    "_PAGINATION_",
    "_NEXT_",
    "_CONTINUATION_",
    "_CURSOR_",
    "_SYNC_",
];
/// The last words of a field that describes a credential, as in `token_type`.
const DESCRIBING_WORDS: [&str; 12] = [
    "_TYPE_",
    "_COUNT_",
    "_LIMIT_",
    "_USAGE_",
    "_URL_",
    "_URI_",
    "_ENDPOINT_",
    "_NAME_",
    "_AT_",
    "_IN_",
    "_EXPIRY_",
    "_SUPPORTED_",
];

/// Returns whether a name stands for a credential. In data, `key` is far more often an identifier.
fn is_credential(name: &str, is_data: bool) -> bool {
    let words = name_words(name);
    let has = |list: &[&str]| list.iter().any(|word| words.contains(word));
    let is_secret = if is_data {
        is_secret_field(name)
    } else {
        is_secret_name(name)
    };
    (is_secret || has(&FURTHER_WORDS))
        && !(words.contains("TOKEN_") && has(&PAGING_WORDS))
        && !DESCRIBING_WORDS.iter().any(|word| words.ends_with(word))
}

/// Registers the credentials of an exchange, so that they are masked wherever else they appear. Fails
/// if a body cannot be searched for them.
pub fn learn(
    request: &Request,
    response: &Response,
    encoded: &Value,
    secrets: &Secrets,
) -> Result<(), String> {
    learn_headers(&request.headers, secrets);
    learn_headers(&response.headers, secrets);
    let mut copy = encoded.clone();
    for part in ["request", "response"] {
        visit_fields(
            &mut copy[part],
            secrets,
            &mut |value, is_credential| match value.as_str() {
                Some(text) if is_credential => secrets.learn_credential(text),
                // A text may have credentials inside, as in `?token=…`.
                Some(text) => secrets.learn("", text),
                None => {}
            },
        );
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
        } else if is_credential(name.as_str(), false) || secrets.is_listed(name.as_str()) {
            secrets.learn_credential(&value);
            // A scheme such as `token` or `Bot` may come first.
            secrets.learn_credential(value.rsplit(' ').next().unwrap_or_default());
        }
    }
}

/// Masks the fields of a request or a response that are named like a credential, and every known
/// secret elsewhere.
pub fn mask(message: &mut Value, secrets: &Secrets) {
    visit_fields(message, secrets, &mut |value, is_credential| {
        let number = value.as_number().map(ToString::to_string);
        if is_credential
            || number.is_some_and(|number| secrets.mask_for(MaskPurpose::Stored, &number) == MASK)
        {
            *value = MASK.into();
        }
    });
    let base64 = message
        .as_object_mut()
        .and_then(|fields| fields.shift_remove("base64"));
    *message = map_strings(message.take(), &|text| {
        secrets.mask_for(MaskPurpose::Stored, text).into_owned()
    });
    if let Some(base64) = base64 {
        message["base64"] = base64;
    }
}

/// Calls `visit` with each number and each string that is not empty in a request or a response, and
/// with whether it is in a field that is named like a credential.
fn visit_fields(message: &mut Value, secrets: &Secrets, visit: &mut dyn FnMut(&mut Value, bool)) {
    fn walk(
        value: &mut Value,
        is_inside: bool,
        is_named: &dyn Fn(&str) -> bool,
        visit: &mut dyn FnMut(&mut Value, bool),
    ) {
        match value {
            Value::Array(items) => items
                .iter_mut()
                .for_each(|item| walk(item, is_inside, is_named, visit)),
            Value::Object(fields) => {
                for (name, field) in fields {
                    walk(field, is_inside || is_named(name), is_named, visit);
                }
            }
            Value::Number(_) => visit(value, is_inside),
            Value::String(text) if !text.is_empty() => visit(value, is_inside),
            _ => {}
        }
    }
    for part in ["query", "form", "headers", "json", "text"] {
        let is_named = |name: &str| is_credential(name, part == "json") || secrets.is_listed(name);
        if let Some(value) = message.get_mut(part) {
            walk(value, false, &is_named, visit);
        }
    }
}

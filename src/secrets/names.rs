//! The one definition of what is a secret: by its name, or by its place in a URL or a command.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

/// The words that made a name secret when files of format 1 were first written.
const FORMAT_1_WORDS: &[&str] = &[
    "_TOKEN_",
    "_SECRET_",
    "_PASSWORD_",
    "_API_KEY_",
    "_APIKEY_",
    "_PRIVATE_KEY_",
    "_AUTHORIZATION_",
    "_COOKIE_",
];
/// Those without a leading `_` may end a longer word, as in `PGPASSWORD`.
const FURTHER_WORDS: &[&str] = &[
    "TOKEN_",
    "SECRET_",
    "PASSWORD_",
    "PASSWD_",
    "_PASSPHRASE_",
    "_ACCESS_KEY_",
    "_CREDENTIALS_",
    "_MYSQL_PWD_",
    "_AUTH_HEADER_",
];
/// These have other meanings too, so they count only as the last word.
const LAST_WORDS: &[&str] = &["_KEY", "_PASS", "_PAT", "_AUTH"];

/// Whether the value of a variable, header, flag or query parameter of this name is a secret.
pub fn is_secret_name(name: &str) -> bool {
    let words = words(name);
    has_secret_word(&words)
        || LAST_WORDS
            .iter()
            .any(|word| words.trim_end_matches('_').ends_with(word))
}

/// The same for a capture or a key in data, where `key` is far more often an identifier.
pub fn is_secret_field(name: &str) -> bool {
    has_secret_word(&words(name))
}

pub fn was_secret_in_format_1(name: &str) -> bool {
    let words = words(name);
    FORMAT_1_WORDS.iter().any(|word| words.contains(word))
}

fn has_secret_word(words: &str) -> bool {
    FORMAT_1_WORDS
        .iter()
        .chain(FURTHER_WORDS)
        .any(|word| words.contains(word))
}

/// Turns `SNAKE_CASE`, `kebab-case` and `camelCase` into `_UPPER_CASE_`.
fn words(name: &str) -> String {
    let mut words = String::from("_");
    let mut after_lowercase = false;
    for c in name.chars() {
        if after_lowercase && c.is_uppercase() {
            words.push('_');
        }
        words.push(if c.is_alphabetic() {
            c.to_ascii_uppercase()
        } else {
            '_'
        });
        after_lowercase = c.is_lowercase();
    }
    words.push('_');
    words
}

/// Whether a value is one short word, such as `postgres`, that other text may hold as well.
pub fn is_ordinary(value: &str) -> bool {
    let is_word = |text: &str, case: fn(&u8) -> bool| text.as_bytes().iter().all(case);
    let rest = value
        .strip_prefix(|c: char| c.is_ascii_uppercase())
        .unwrap_or(value);
    value.len() <= 12
        && (is_word(rest, u8::is_ascii_lowercase) || is_word(rest, u8::is_ascii_uppercase))
}

/// The places of passwords in URLs. Each runs to the last `@` before the path, as parsers read it.
pub fn url_passwords(text: &str) -> impl Iterator<Item = Range<usize>> {
    static PASSWORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#":(?:\\*/){2}[^:/@ \t\n"]*:([^/ \t\n"]+)@"#).expect("a valid regex")
    });
    text.contains('@')
        .then(|| values(&PASSWORD, text))
        .into_iter()
        .flatten()
}

/// The places of passwords in connection strings: `host=db password=x`, `Uid=a;Pwd={x}`,
/// `user:x@tcp(db)`, and URLs whose password has a `/` that should have been escaped.
pub fn dsn_passwords(text: &str) -> impl Iterator<Item = Range<usize>> {
    static PASSWORD: LazyLock<Regex> = LazyLock::new(|| {
        let name = r"(?-u:\b)(?:(?i-u:password|passwd)|[Pp]wd)=|;PWD=";
        let enclosed = r#"('[^'\n]+'|\{[^}\n]+\})|\\*"([^"\\\n,}\]][^"\\\n]*)\\*""#;
        let forms = [
            format!(r"(?:{name})(?:{enclosed})"),
            // Between semicolons, a value may have spaces.
            r#";(?i-u:password|pwd)=([^;\n"'{\\][^;\n"\\]*);"#.to_owned(),
            format!(r#"(?:{name})([^ \t\r\n;&"'`\\]+)"#),
            r#":([^ \t\n":]+)@(?:tcp|unix)\("#.to_owned(),
            r#"://[^:/@\[ \t\n"]*:([0-9]*[A-Za-z+][^/@ \t\n"]*/[^@ \t\n"]*)@"#.to_owned(),
        ];
        Regex::new(&forms.join("|")).expect("a valid regex")
    });
    text.contains(['=', '@'])
        .then(|| values(&PASSWORD, text))
        .into_iter()
        .flatten()
}

/// A `${…}` in a source line only stands for a value.
fn values<'a>(regex: &'a Regex, text: &'a str) -> impl Iterator<Item = Range<usize>> {
    let values = regex
        .captures_iter(text)
        .filter_map(|groups| groups.iter().skip(1).flatten().next());
    let is_variable = |text: &str| text.starts_with("${") && text.ends_with('}');
    values
        .filter(move |value| !is_variable(value.as_str()))
        .map(|value| value.range())
}

/// Each secret name inside a text, with the place of its value: `--token=…`, `?key=…`,
/// `Authorization: Bearer …`, `"token": "…"`.
pub fn labelled_values(text: &str) -> impl Iterator<Item = (&str, Range<usize>)> {
    static LABEL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"([A-Za-z0-9_-]+)(?:=|"?: *"?)"#).expect("a valid regex"));
    static VALUE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^(?:Bearer |Basic )?[^ \t\n&;?"/][^ \t\n&;?"]*"#).expect("a valid regex")
    });
    let labels = text.contains(['=', ':']).then(|| LABEL.captures_iter(text));
    let mut taken = 0;
    labels.into_iter().flatten().filter_map(move |groups| {
        let (label, start) = (groups.get(1)?, groups.get(0)?.end());
        if label.start() < taken || !is_secret_name(label.as_str()) {
            return None;
        }
        taken = start + VALUE.find(&text[start..])?.end();
        Some((label.as_str(), start..taken))
    })
}

/// The flag that the word at `index` of a command is the value of, as in `--token VALUE`.
pub fn flag_before(words: &[String], index: usize) -> Option<&str> {
    let flag = &words[index.checked_sub(1)?];
    (flag.starts_with('-') && !flag.contains('=') && !words[index].starts_with('-')).then_some(flag)
}

/// Where the rest of a line begins after its first secret name. In a line that does not parse,
/// nothing else tells where a value lies.
pub fn after_secret_name(line: &str) -> Option<usize> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"([A-Za-z0-9_-]+)["']?[ \t]*[=:,]?[ \t]*"#).expect("a valid regex")
    });
    let named = NAME
        .captures_iter(line)
        .find(|groups| is_secret_name(&groups[1]))?;
    Some(named.get(0)?.end()).filter(|end| *end < line.len())
}

//! Removes secrets, paths and ports from text, so that committed files are the same on every run
//! and machine.

use std::{path::Path, sync::LazyLock};

use regex::{Captures, Regex};

use crate::secrets::{MaskPurpose, Secrets};

/// The most five-digit numbers that a text may have for bare ports to be replaced. With more, one
/// of them could equal the port by chance.
const MAX_PORT_LIKE_NUMBERS: usize = 16;

/// Replaces the values that differ between runs or machines with placeholders.
#[derive(Clone, Copy)]
pub struct Redactor<'a> {
    /// The secrets that are known regardless of which cases are selected.
    pub secrets: &'a Secrets,
    pub tmp: &'a Path,
    /// The project root, or `None` to leave it unchanged.
    pub root: Option<&'a Path>,
    pub ports: &'a [u16],
    /// Whether to also replace a port that is not preceded by `:`.
    pub bare_ports: bool,
}

static NUMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"([:.]?)([0-9A-Za-z]+)").expect("a valid regex"));

impl Redactor<'_> {
    /// Sets `bare_ports` for a whole response, in a way that does not depend on the port.
    pub fn for_response(self, response: &str) -> Self {
        let is_like_port =
            |groups: &Captures| groups[2].len() == 5 && groups[2].parse::<u32>().is_ok();
        let bare_ports = NUMBER
            .captures_iter(response)
            .filter(is_like_port)
            .nth(MAX_PORT_LIKE_NUMBERS)
            .is_none();
        Self { bare_ports, ..self }
    }

    pub fn text(&self, text: &str) -> String {
        let text = self.secrets.mask_for(MaskPurpose::Stored, text);
        // The temporary directory may be inside the root, so it is replaced first.
        let mut text = match self.tmp.parent() {
            Some(_) => text.replace(&*self.tmp.to_string_lossy(), "${tmp}"),
            None => text.into_owned(),
        };
        if let Some(root) = self.root.filter(|root| root.parent().is_some()) {
            text = replace_path(&text, &root.to_string_lossy(), "${root}");
        }
        for port in self.ports.iter().map(u16::to_string) {
            if text.contains(&port) {
                let replace = |groups: &Captures| match &groups[1] {
                    before @ (":" | "")
                        if groups[2] == port && (self.bare_ports || before == ":") =>
                    {
                        format!("{before}${{port}}")
                    }
                    _ => groups[0].to_owned(),
                };
                text = NUMBER.replace_all(&text, replace).into_owned();
            }
        }
        text
    }
}

/// Replaces `dir` at the start of a path, but not inside another path, name or URL.
fn replace_path(text: &str, dir: &str, placeholder: &str) -> String {
    let is_name = |c: char| c.is_alphanumeric() || "-_~%+@".contains(c);
    let starts_path = |before: &str| {
        let without_slashes = before.trim_end_matches('/');
        match before.len() - without_slashes.len() {
            0 => {
                !before.ends_with(|c| is_name(c) || ".]}".contains(c))
                    || [r"\n", r"\t"].iter().any(|escape| before.ends_with(escape))
            }
            // Allow URLs without a host, such as `file://` and `sqlite:///`.
            slashes => slashes >= 2 && without_slashes.ends_with(':'),
        }
    };
    let ends_name = |after: &str| {
        !after
            .strip_prefix('.')
            .unwrap_or(after)
            .starts_with(is_name)
    };
    let (mut replaced, mut copied) = (String::new(), 0);
    for (start, _) in text.match_indices(dir) {
        let end = start + dir.len();
        if starts_path(&text[..start]) && ends_name(&text[end..]) {
            replaced.extend([&text[copied..start], placeholder]);
            copied = end;
        }
    }
    replaced + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_root_is_replaced_only_where_a_path_starts_with_it() {
        for (text, expected) in [
            ("/media", "${root}"),
            (
                "in /media/a.png and '/media'.",
                "in ${root}/a.png and '${root}'.",
            ),
            (
                "file:///media/a sqlite:////media/b",
                "file://${root}/a sqlite:///${root}/b",
            ),
            (r"a\n/media/b", r"a\n${root}/b"),
        ] {
            assert_eq!(replace_path(text, "/media", "${root}"), expected);
        }
        for text in [
            "https://cdn.example.com/media/logo.png",
            "https://media/x",
            "/srv/media",
            "./media",
            "/media-old",
            "/media.png",
            "/mediator",
        ] {
            assert_eq!(replace_path(text, "/media", "${root}"), text);
        }
    }

    #[test]
    fn a_port_among_many_numbers_needs_its_colon() {
        let redactor = Redactor {
            secrets: &Secrets::default(),
            tmp: Path::new("/t"),
            root: None,
            ports: &[41234],
            bare_ports: false,
        };
        let text = "h:41234 41234 841234 0.41234";
        assert_eq!(
            redactor.for_response(text).text(text),
            "h:${port} ${port} 841234 0.41234"
        );
        assert_eq!(
            redactor.for_response(&"40000 ".repeat(20)).text(text),
            "h:${port} 41234 841234 0.41234"
        );
    }
}

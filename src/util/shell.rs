//! This module formats commands as a person would type them.

/// Returns a line that a POSIX shell, even an interactive one, splits back into `words`.
pub fn join(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let quoted: Vec<String> = words.into_iter().map(|word| quote(word.as_ref())).collect();
    quoted.join(" ")
}

/// Quotes a word unless all of its characters are known to be safe. `shell_words::quote` leaves
/// `!`, `{` and `^` unquoted.
fn quote(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./:@,+".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.to_owned()
    } else {
        // `##[` is split, because the console would escape it as a GitHub Actions command.
        format!("'{}'", word.replace('\'', r"'\''").replace("##[", "##''["))
    }
}

#[cfg(test)]
mod tests {
    proptest::proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn splits_back_into_its_words(words: Vec<String>) {
            assert_eq!(shell_words::split(&super::join(&words)).unwrap(), words);
        }
    }
}

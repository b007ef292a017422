//! Commands as a person would type them.

/// A line that a POSIX shell, interactive ones included, splits back into `words`.
pub fn join(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let quoted: Vec<String> = words.into_iter().map(|word| quote(word.as_ref())).collect();
    quoted.join(" ")
}

/// Goes by what is known to be plain: `shell_words::quote` leaves `!`, `{` and `^` bare.
fn quote(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./:@,+".contains(c);
    match !word.is_empty() && word.chars().all(is_plain) {
        true => word.to_owned(),
        // Split, since the console would escape what GitHub's runner takes for a command.
        false => format!("'{}'", word.replace('\'', r"'\''").replace("##[", "##''[")),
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

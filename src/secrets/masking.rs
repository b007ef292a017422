//! Defines which secrets are masked in each kind of output.

/// The purpose of the masked text, which decides which secrets are masked.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MaskPurpose {
    /// The text is for the console or a report, where masking too much does little harm.
    Shown,
    /// The text is for a committed file, which must match on a machine with different secrets.
    Stored,
    /// The text is compared with a format 1 file, which used a narrower definition of a secret.
    Format1,
}

/// The properties of a secret that decide where it is masked.
#[derive(Clone, Copy, Debug)]
pub struct SecretFlags {
    /// Whether the secret is a plain word, which may occur in text for other reasons.
    pub is_ordinary: bool,
    pub is_masked_in_format_1: bool,
}

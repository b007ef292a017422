//! This module defines the results of the containment check.

/// One way in which the narrow schema is not contained in the wide one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Incompatibility {
    /// The location, such as `.filter.tags[]`. It is empty for the root.
    pub path: String,
    pub text: String,
    pub kind: IncompatibilityKind,
}

/// The severity of an incompatibility, most severe first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum IncompatibilityKind {
    Certain,
    /// The wide schema may still allow every value, but that was not proved.
    Unproved,
    /// A new optional field. It breaks neither side, since no caller knew of it.
    Addition,
}

impl Incompatibility {
    pub fn new(kind: IncompatibilityKind, path: &str, text: impl Into<String>) -> Self {
        Self {
            path: path.to_owned(),
            text: text.into(),
            kind,
        }
    }

    pub fn certain(path: &str, text: impl Into<String>) -> Self {
        Self::new(IncompatibilityKind::Certain, path, text)
    }

    pub fn unproved(text: impl Into<String>) -> Self {
        Self::new(IncompatibilityKind::Unproved, "", text)
    }

    pub fn is_significant(&self) -> bool {
        self.kind != IncompatibilityKind::Addition
    }

    pub fn mark_unproved(&mut self) {
        self.kind = self.kind.max(IncompatibilityKind::Unproved);
    }
}

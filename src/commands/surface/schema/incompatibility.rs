//! One way in which the narrow schema is not within the wide one.

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Gap {
    /// As in `.filter.tags[]`; empty for the whole.
    pub path: String,
    pub text: String,
    pub kind: GapKind,
}

/// The most important comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum GapKind {
    Certain,
    /// The wide schema may still allow every value, but that was not proved.
    Unproved,
    /// A new optional field. It counts against neither side, since no caller knew of it.
    Addition,
}

impl Gap {
    pub fn new(kind: GapKind, path: &str, text: impl Into<String>) -> Self {
        Self {
            path: path.to_owned(),
            text: text.into(),
            kind,
        }
    }

    pub fn certain(path: &str, text: impl Into<String>) -> Self {
        Self::new(GapKind::Certain, path, text)
    }

    pub fn unproved(text: impl Into<String>) -> Self {
        Self::new(GapKind::Unproved, "", text)
    }

    pub fn counts(&self) -> bool {
        self.kind != GapKind::Addition
    }

    pub fn doubt(&mut self) {
        self.kind = self.kind.max(GapKind::Unproved);
    }
}

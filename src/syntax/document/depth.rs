//! This module limits how deeply the values in a document may be nested.

use super::{Diagnostic, Span};

pub const MAX_DEPTH: usize = 128;

pub fn too_deep(span: &Span) -> Diagnostic {
    Diagnostic::at(
        span,
        format!("values are nested past the limit of {MAX_DEPTH} levels"),
    )
}

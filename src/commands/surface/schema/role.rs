//! This module distinguishes input schemas from output schemas.

/// Whether a schema describes arguments or a result.
#[derive(Clone, Copy, PartialEq)]
pub enum SchemaRole {
    Input,
    Output,
}

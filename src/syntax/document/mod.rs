//! TOML and JSON files as one kind of tree, in which every value knows where it was written.

mod chunks;
mod diagnostic;
mod fields;
mod json;
mod merge;
mod node;
mod source;
mod toml;

pub use diagnostic::{Diagnostic, Diagnostics};
pub use fields::Fields;
pub use json::{JsonDialect, parse_exact_json, parse_json};
pub use node::{Entry, Node, NodeKind, parse_duration};
pub use source::{Excerpt, Source, Span, Spanned};
pub use toml::parse_toml;

const MAX_DEPTH: usize = 128;

fn too_deep(span: &Span) -> Diagnostic {
    Diagnostic::at(
        span,
        format!("values are nested past the limit of {MAX_DEPTH} levels"),
    )
}

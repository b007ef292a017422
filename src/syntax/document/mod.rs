//! This module parses TOML and JSON into one kind of tree, in which every value has a source span.

mod chunks;
mod depth;
mod diagnostic;
mod fields;
mod json;
mod merge;
mod node;
mod read_file;
mod source;
mod toml;

use depth::{MAX_DEPTH, too_deep};
pub use diagnostic::{Diagnostic, Diagnostics};
pub use fields::Fields;
pub use json::{JsonDialect, parse_exact_json, parse_json};
pub use node::{Entry, Node, NodeKind, parse_duration};
pub use read_file::{MAX_FILE_MIB, read_bytes};
pub use source::{Excerpt, Source, Span, Spanned};
pub use toml::parse_toml;

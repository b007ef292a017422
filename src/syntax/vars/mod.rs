//! This module parses and expands `${…}` variables.

mod environment;
mod scope;
mod template;
#[cfg(test)]
mod tests;

pub use environment::Environment;
pub use scope::{
    BUILT_IN, Definitions, MAX_CHAIN, MAX_EXPANSIONS, MockPorts, Scope, chain_too_long, mock_url,
    to_text, too_many_expansions,
};
pub use template::{REPEAT_INDEX, Template, Text, Variable, escape, escape_all, is_name};

//! This module converts a client's server lists to `[[server]]` tables.

use std::collections::HashSet;

use serde_json::Value;

use super::{
    credentials::Credentials,
    server_entry,
    server_lists::is_comment,
    variables::{Directories, VariableSyntax},
};
use crate::syntax::document::{Diagnostic, Diagnostics, Node, NodeKind};

/// Converts every server in `lists`. It is an error if there is none, since empty output would look
/// like success.
pub fn tables(
    file_name: &str,
    lists: &[(&Node, VariableSyntax)],
    directories: &Directories,
    diagnostics: &mut Diagnostics,
) -> Option<Vec<Value>> {
    let mut credentials = Credentials::default();
    let (mut tables, mut names) = (Vec::new(), HashSet::new());
    for &(list, syntax) in lists {
        let entries = list.entries().map_err(|diagnostic| match list.kind {
            NodeKind::String(_) => diagnostic.help("if this names another file, import that file"),
            _ => diagnostic,
        });
        for entry in diagnostics
            .keep(entries)?
            .iter()
            .filter(|it| !is_comment(it))
        {
            if names.insert(&entry.key) {
                tables.extend(server_entry::table(
                    entry,
                    syntax,
                    directories,
                    &mut credentials,
                    diagnostics,
                ));
            } else {
                diagnostics.warn(Diagnostic::new(format!(
                    "`{}` is in two lists, and the second is left out",
                    entry.key
                )));
            }
        }
    }
    if tables.is_empty() && !diagnostics.has_errors() {
        let diagnostic = if names.is_empty() {
            Diagnostic::new(format!("{file_name} lists no servers"))
                .help("servers that are commented out are not imported")
        } else {
            Diagnostic::new(format!("no server of {file_name} can be imported"))
        };
        return diagnostics.reject(diagnostic);
    }
    if !tables.is_empty() && tables.iter().all(|table| table["enabled"] == false) {
        diagnostics.warn(
            Diagnostic::new(format!("every server of {file_name} is disabled"))
                .help("remove `enabled = false` from those that you want to test"),
        );
    }
    Some(tables)
}

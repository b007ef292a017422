//! A client's lists of servers, as `[[server]]` tables.

use std::collections::HashSet;

use serde_json::Value;

use super::{
    credentials::Credentials,
    server_entry,
    server_lists::is_comment,
    variables::{Directories, VariableSyntax},
};
use crate::syntax::document::{Diagnostic, Diagnostics, Node, NodeKind};

/// Rejects lists that yield no server, since empty output would look like success.
pub fn tables(
    file_name: &str,
    lists: &[(&Node, VariableSyntax)],
    directories: &Directories,
    problems: &mut Diagnostics,
) -> Option<Vec<Value>> {
    let mut credentials = Credentials::default();
    let (mut tables, mut names) = (Vec::new(), HashSet::new());
    for &(list, syntax) in lists {
        let entries = list.entries().map_err(|problem| match list.kind {
            NodeKind::String(_) => problem.help("if this names another file, import that file"),
            _ => problem,
        });
        for entry in problems.keep(entries)?.iter().filter(|it| !is_comment(it)) {
            if names.insert(&entry.key) {
                tables.extend(server_entry::table(
                    entry,
                    syntax,
                    directories,
                    &mut credentials,
                    problems,
                ));
            } else {
                problems.warn(Diagnostic::new(format!(
                    "`{}` is in two lists, and the second is left out",
                    entry.key
                )));
            }
        }
    }
    if tables.is_empty() && !problems.has_errors() {
        let problem = if names.is_empty() {
            Diagnostic::new(format!("{file_name} lists no servers"))
                .help("servers that are commented out are not imported")
        } else {
            Diagnostic::new(format!("no server of {file_name} can be imported"))
        };
        return problems.reject(problem);
    }
    if !tables.is_empty() && tables.iter().all(|table| table["enabled"] == false) {
        problems.warn(
            Diagnostic::new(format!("every server of {file_name} is disabled"))
                .help("remove `enabled = false` from those that you want to test"),
        );
    }
    Some(tables)
}

//! This module finds every undefined `${name}` before anything runs.

use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use super::{Cell, CellScope};
use crate::{
    config::{Hook, Mock, Project, Server, Step},
    syntax::{
        document::{Diagnostic, Diagnostics},
        vars::{
            BUILT_IN, MAX_CHAIN, MAX_EXPANSIONS, REPEAT_INDEX, Scope, Text, Variable,
            chain_too_long, too_many_expansions,
        },
    },
    util::text,
};

pub(super) fn check(project: &Project, cells: &[Cell], diagnostics: &mut Diagnostics) {
    for cell in cells {
        let scope = CellScope::with_placeholders(
            project,
            cell.profile,
            &cell.suite.settings.vars,
            &Arc::default(),
        )
        .scope;
        let used_mocks = RefCell::default();
        let mut known = DefinedNames {
            project,
            used_mocks: &used_mocks,
            scope,
            captures: Vec::new(),
        };
        for value in cell.profile.env.iter().flat_map(|(_, value)| value) {
            known.check_text(value, diagnostics);
        }
        let without_captures = known.clone();
        known.check_steps(cell.hooks(Hook::Setup), diagnostics);
        let mut seen = BTreeSet::new();
        let without_with = cell
            .cases
            .iter()
            .filter(|planned| planned.case.with.is_none());
        let servers = without_with.flat_map(|planned| &planned.servers);
        for server in servers.filter(|server| seen.insert(&server.name)) {
            known.check_server(server, diagnostics);
        }
        for planned in cell
            .cases
            .iter()
            .filter(|planned| planned.case.with.is_some())
        {
            let mut known = known.clone();
            planned.row.inspect(|row| known.scope.define(row));
            for server in &planned.servers {
                known.check_server(server, diagnostics);
            }
        }
        known.check_steps(cell.hooks(Hook::BeforeAll), diagnostics);
        for planned in &cell.cases {
            let mut with_row = planned.row.map(|row| {
                let mut known = known.clone();
                known.scope.define(row);
                known
            });
            let shared = known.captures.len();
            let own = with_row.as_mut().unwrap_or(&mut known);
            own.check_steps(cell.steps_with_hooks(planned), diagnostics);
            // A route is expanded when a request comes, so it may use any capture of its case.
            for route in planned.case.routes.iter() {
                route.visit(&mut |text| own.check_text(text, diagnostics));
            }
            known.captures.truncate(shared);
        }
        known.check_steps(
            cell.hooks(Hook::AfterAll).chain(cell.hooks(Hook::Teardown)),
            diagnostics,
        );
        for mock in used_mocks
            .take()
            .iter()
            .filter_map(|name| project.mocks.get(name.as_str()))
        {
            without_captures.check_mock(mock, diagnostics);
        }
    }
}

/// The variables that are defined at one point in a cell.
#[derive(Clone)]
struct DefinedNames<'p> {
    project: &'p Project,
    /// The names of the mocks that the cell refers to.
    used_mocks: &'p RefCell<BTreeSet<String>>,
    scope: Scope,
    captures: Vec<&'p str>,
}

impl<'p> DefinedNames<'p> {
    fn check_steps(
        &mut self,
        steps: impl Iterator<Item = &'p Step>,
        diagnostics: &mut Diagnostics,
    ) {
        for step in steps {
            let length = self.captures.len();
            self.captures.extend(step.repeat.map(|_| REPEAT_INDEX));
            step.visit(&mut |text| self.check_text(text, diagnostics));
            self.captures.truncate(length);
            self.captures.extend(step.captures.names());
        }
    }

    fn check_server(&self, server: &Server, diagnostics: &mut Diagnostics) {
        let mut known = self.clone();
        known.scope.define_defaults(&server.vars);
        server.visit(&mut |text| known.check_text(text, diagnostics));
    }

    fn check_mock(&self, mock: &Mock, diagnostics: &mut Diagnostics) {
        let mut known = self.clone();
        known.scope.define_defaults(&mock.vars);
        mock.visit(&mut |text| known.check_text(text, diagnostics));
    }

    fn check_text(&self, text: &Text, diagnostics: &mut Diagnostics) {
        if self.count_uses(text, &mut HashMap::new(), 0, diagnostics)
            > MAX_EXPANSIONS + text.variables().count()
        {
            diagnostics.add(too_many_expansions(&text.span));
        }
    }

    /// Checks each definition that `text` depends on once, and returns how many variables its
    /// expansion would use. In `uses`, a definition is `None` while it is being checked.
    fn count_uses(
        &self,
        text: &Text,
        uses: &mut HashMap<String, Option<usize>>,
        depth: usize,
        diagnostics: &mut Diagnostics,
    ) -> usize {
        let mut total = 0_usize;
        for variable in text.variables() {
            total = total.saturating_add(1);
            if let Variable::Mock { name, .. } = variable {
                diagnostics.keep(self.project.mock(name, &text.span));
                self.used_mocks.borrow_mut().insert(name.clone());
            }
            let Variable::Named(name) = variable else {
                continue;
            };
            if BUILT_IN.contains(&name.as_str()) || self.captures.contains(&name.as_str()) {
                continue;
            }
            match (self.scope.definition(name), uses.get(name)) {
                (None, _) => diagnostics.add(self.unknown(name, text)),
                (_, Some(Some(known))) => total = total.saturating_add(*known),
                (_, Some(None)) => {
                    let message = format!("`${{{name}}}` is defined in terms of itself");
                    diagnostics.add(Diagnostic::at(&text.span, message));
                }
                _ if depth > MAX_CHAIN => diagnostics.add(chain_too_long(name, &text.span)),
                (Some(definition), None) => {
                    uses.insert(name.clone(), None);
                    let mut own = 0_usize;
                    definition.visit(&mut |inner| {
                        own =
                            own.saturating_add(self.count_uses(inner, uses, depth + 1, diagnostics))
                    });
                    uses.insert(name.clone(), Some(own));
                    total = total.saturating_add(own);
                }
            }
        }
        total
    }

    fn unknown(&self, name: &str, text: &Text) -> Diagnostic {
        let names =
            (self.scope.defined_names()).chain(self.captures.iter().chain(BUILT_IN).copied());
        let help = match text::nearest(name, names) {
            _ if name == REPEAT_INDEX => "it exists only in a step with `repeat`".to_owned(),
            Some(near) => format!("did you mean `${{{near}}}`?"),
            None if name == name.to_uppercase() => {
                format!("for the environment variable, write `${{env.{name}}}`")
            }
            None => "define it in [vars] for every profile, capture it in an earlier step, or \
                     write `$${` for a literal `${`"
                .to_owned(),
        };
        Diagnostic::at(&text.span, format!("unknown variable `${{{name}}}`")).help(help)
    }
}

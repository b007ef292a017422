//! Profiles times suites times servers: the whole matrix, before any filter.

use std::{collections::HashMap, sync::Arc};

use super::{
    CaseGroup, Cell, CellScope, PlannedCase,
    case_names::{self, CaseInstance},
    scope::skip_without,
    variables,
};
use crate::{
    config::{AD_HOC, Action, Case, NamePattern, Profile, Project, Server, Step, Suite},
    events::{Skip, SkipCause},
    syntax::{
        document::{Diagnostic, Diagnostics, Span},
        vars::Environment,
    },
    util::text,
};

pub struct Matrix<'p> {
    /// By profile, then by suite.
    pub cells: Vec<Cell<'p>>,
    /// The cases that a profile does not run, in cells without a server.
    pub left_out: Vec<Cell<'p>>,
}

pub fn expand<'p>(
    project: &'p Project,
    environment: &Arc<Environment>,
    diagnostics: &mut Diagnostics,
) -> Matrix<'p> {
    let mut left_out = Vec::new();
    let mut by_profile: Vec<Vec<Cell>> = project.profiles.iter().map(|_| Vec::new()).collect();
    let mut families = 0;
    for suite in &project.suites {
        let mut matrix = SuiteMatrix::new(project, suite, environment);
        for case in &suite.cases {
            let placed = matrix.place(case, &mut families);
            diagnostics.keep(placed);
        }
        for (cells, column) in by_profile.iter_mut().zip(matrix.columns) {
            cells.extend(column.cells);
            left_out.extend(Some(column.left_out).filter(|cell| !cell.cases.is_empty()));
        }
    }
    let mut cells: Vec<Cell> = by_profile.into_iter().flatten().collect();
    cells.retain(|cell| !cell.cases.is_empty());
    if !project.is_partial {
        variables::check(project, &cells, diagnostics);
    }
    Matrix { cells, left_out }
}

struct SuiteMatrix<'p> {
    project: &'p Project,
    suite: &'p Suite,
    columns: Vec<ProfileColumn<'p>>,
    names: HashMap<Arc<str>, &'p Span>,
}

/// The suite under one profile.
struct ProfileColumn<'p> {
    profile: &'p Profile,
    environment: Arc<Environment>,
    cells: Vec<Cell<'p>>,
    left_out: Cell<'p>,
}

impl<'p> SuiteMatrix<'p> {
    fn new(project: &'p Project, suite: &'p Suite, environment: &Arc<Environment>) -> Self {
        let column = |profile| ProfileColumn {
            profile,
            environment: CellScope::sketch(project, profile, &suite.group.vars, environment)
                .scope
                .environment,
            cells: Vec::new(),
            left_out: Cell {
                profile,
                suite,
                server: None,
                cases: Vec::new(),
            },
        };
        Self {
            project,
            suite,
            columns: project.profiles.iter().map(column).collect(),
            names: HashMap::with_capacity(suite.cases.len()),
        }
    }

    fn place(&mut self, case: &'p Case, families: &mut usize) -> Result<(), Diagnostic> {
        let targets = self.targets(case)?;
        for CaseInstance { name, row, agent } in case_names::instances(self.suite, case)? {
            let name = self.claim(name, case)?;
            for &target in &targets {
                let name = match target {
                    Some(server) if targets.len() > 1 => {
                        self.claim(format!("{name} @{server}"), case)?
                    }
                    _ => Arc::clone(&name),
                };
                *families += 1;
                let mut family = CaseGroup {
                    id: *families,
                    size: 0,
                };
                let planned = |servers, skip, family| PlannedCase {
                    index: 0,
                    name: Arc::clone(&name),
                    case,
                    row,
                    agent,
                    servers,
                    skip,
                    family,
                };
                let mut homes = Vec::new();
                for column in &mut self.columns {
                    match column.home_of(case, self.suite, target) {
                        Some((cell, servers)) => {
                            check_isolation(case, column.profile, &servers)?;
                            let skip = skip(case, column.profile, &servers, &column.environment);
                            family.size += usize::from(skip.is_none());
                            homes.push((&mut column.cells[cell], servers, skip));
                        }
                        None => column
                            .left_out
                            .cases
                            .push(planned(Vec::new(), None, family)),
                    }
                }
                for (cell, servers, skip) in homes {
                    cell.cases.push(planned(servers, skip, family));
                }
            }
        }
        Ok(())
    }

    fn claim(&mut self, name: String, case: &'p Case) -> Result<Arc<str>, Diagnostic> {
        let name: Arc<str> = name.into();
        match self.names.insert(Arc::clone(&name), &case.name.span) {
            None => Ok(name),
            Some(first) => Err(Diagnostic::at(
                &case.name.span,
                format!("the name `{name}` is already taken, at {first}"),
            )),
        }
    }

    /// The servers to run `case` against, or one `None` if it does without a server of its own.
    fn targets(&self, case: &Case) -> Result<Vec<Option<&'p str>>, Diagnostic> {
        let declared = &self.project.server_names;
        let patterns = &case.options.servers;
        if !patterns.is_empty() {
            let named = declared
                .iter()
                .filter(|name| NamePattern::any_matches(patterns, name));
            return Ok(named.map(|name| Some(name.as_str())).collect());
        }
        let implied = match (&self.suite.group.own_servers[..], &declared[..]) {
            ([only], _) => Some(only.as_str()),
            _ if self.project.profiles[0].servers.contains_key(AD_HOC) => Some(AD_HOC),
            (_, [only]) => Some(only.as_str()),
            _ => None,
        };
        let mut steps = case.steps.iter().chain(self.suite.all_hooks());
        let needs_one = steps.any(|step| {
            let can_do_without = match &step.action {
                Action::Agent(task) => {
                    let has_commands = task.skip_permissions || !task.allow_commands.is_empty();
                    (has_commands || declared.is_empty()) && !step.expect.needs_calls()
                }
                action => !action.needs_server(),
            };
            !can_do_without && step.server.is_none()
        });
        if implied.is_some() || !needs_one || self.project.is_partial {
            return Ok(vec![implied]);
        }
        let help = match declared.is_empty() {
            true => "declare a [[server]], or pass `--command` or `--url`".to_owned(),
            false => format!(
                "set `server` here or under [suite], to one of {}",
                text::quoted_list(declared)
            ),
        };
        Err(Diagnostic::at(&case.span, "it is not said which server this case is for").help(help))
    }
}

impl<'p> ProfileColumn<'p> {
    /// The index of the cell that `case` belongs in, and the servers that it needs, unless the profile
    /// leaves it or one of them out.
    fn home_of(
        &mut self,
        case: &Case,
        suite: &'p Suite,
        target: Option<&str>,
    ) -> Option<(usize, Vec<&'p Server>)> {
        let profile = self.profile;
        let server = target.and_then(|name| profile.servers.get(name));
        if !applies(case, profile) || (server.is_none() && !case.options.servers.is_empty()) {
            return None;
        }
        let name = server.map(|server| &server.name);
        let known = (self.cells.iter()).position(|cell| cell.server.map(|own| &own.name) == name);
        let at = known.unwrap_or_else(|| {
            self.cells.push(Cell {
                profile,
                suite,
                server,
                cases: Vec::new(),
            });
            self.cells.len() - 1
        });
        let cell = &self.cells[at];
        let mut servers: Vec<&Server> = Vec::new();
        let hooks = suite.all_hooks();
        for step in case
            .steps
            .iter()
            .chain(hooks)
            .filter(|step: &&Step| step.action.needs_server())
        {
            // Only an agent gets this far without a server.
            if target.is_none() && step.server.is_none() {
                continue;
            }
            let server = cell.server_of(step)?;
            if !servers.iter().any(|known| known.name == server.name) {
                servers.push(server);
            }
        }
        Some((at, servers))
    }
}

fn applies(case: &Case, profile: &Profile) -> bool {
    let options = &case.options;
    let has_any = |tags: &[String]| tags.iter().any(|tag| options.tags.contains(tag));
    (options.profiles.is_empty() || NamePattern::any_matches(&options.profiles, &profile.name))
        && !NamePattern::any_matches(&options.exclude_profiles, &profile.name)
        && (profile.tags.is_empty() || has_any(&profile.tags))
        && !has_any(&profile.exclude_tags)
}

fn check_isolation(case: &Case, profile: &Profile, servers: &[&Server]) -> Result<(), Diagnostic> {
    let running = servers.iter().find(|server| server.launch.is_none());
    let (Some(isolated), Some(server)) = (&case.options.isolated, running) else {
        return Ok(());
    };
    let message = format!(
        "`isolated` needs a process of its own, but under `{}` the server `{}` has only a `url`",
        profile.name, server.name
    );
    Err(Diagnostic::at(isolated, message).help("leave the case out there, with `exclude-profiles`"))
}

fn skip(
    case: &Case,
    profile: &Profile,
    servers: &[&Server],
    environment: &Environment,
) -> Option<Skip> {
    if let Some(reason) = &case.options.skip {
        return Some(Skip {
            reason: reason.clone(),
            cause: SkipCause::Asked,
        });
    }
    let required = (case.options.require_env.iter().chain(&profile.require_env))
        .chain(servers.iter().flat_map(|server| &server.require_env));
    skip_without(required, environment)
}

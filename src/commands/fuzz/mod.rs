//! This module implements `fuzz`, which calls tools with generated arguments and shrinks those that
//! cause a failure.

mod client;
mod reproducer;

use std::{cell::RefCell, collections::BTreeSet};

use serde_json::Value;

use self::{
    client::{CallOutcome, FuzzClient, FuzzFailure},
    reproducer::Reproducer,
};
use super::arguments::{ArgumentGenerator, simpler};
use crate::{
    events::Event,
    protocol::{
        is_read_only, json_schema,
        rules::{Rule, Violation},
    },
    runner::{CaseError, ServerContext},
    util::text::{count, quoted_list, stable_hash},
};

const SHRINK_CALLS: usize = 300;
/// The maximum number of hangs while shrinking. Each costs a full timeout.
const SHRINK_HANGS: usize = 3;

/// The settings and progress of one `fuzz` command.
pub struct Fuzzer<'a> {
    pub seed: u64,
    pub runs: usize,
    /// The tools from `--tool`. If there are any, only these are called, even if they may write.
    pub named: &'a [String],
    /// The tools fuzzed so far on all servers, or `None` until a server has listed its tools.
    pub fuzzed: RefCell<Option<BTreeSet<String>>>,
}

impl Fuzzer<'_> {
    pub async fn run(&self, visit: &ServerContext<'_>) -> Result<(), CaseError> {
        let mut bench = FuzzClient::new(visit).await?;
        let outcome = self.fuzz_all(visit, &mut bench).await;
        bench.close().await;
        outcome
    }

    /// Describes any requested work that was not done, so that it is not mistaken for a clean
    /// result.
    pub fn shortfall(&self) -> Option<String> {
        let fuzzed = self.fuzzed.take()?;
        let missing = Vec::from_iter(self.named.iter().filter(|tool| !fuzzed.contains(*tool)));
        if !missing.is_empty() {
            return Some(format!("no server lists {}", quoted_list(missing)));
        }
        let advice = "annotate read-only tools with `readOnlyHint`, or name one with `--tool`";
        fuzzed
            .is_empty()
            .then(|| format!("no tool was called: {advice}"))
    }

    async fn fuzz_all(
        &self,
        visit: &ServerContext<'_>,
        bench: &mut FuzzClient<'_, '_>,
    ) -> Result<(), CaseError> {
        let listed = bench.tools().await?;
        let tools = listed
            .iter()
            .filter_map(|tool| Some((tool["name"].as_str()?, tool)));
        let (chosen, others): (Vec<_>, Vec<_>) = tools.partition(|(name, tool)| match self.named {
            [] => is_read_only(tool),
            named => named.iter().any(|named| named == name),
        });
        if !others.is_empty() {
            let why = if self.named.is_empty() {
                "not annotated read-only; `--tool NAME` calls one anyway"
            } else {
                "not named by `--tool`"
            };
            note(
                visit,
                "Left out",
                format!(
                    "{} ({why})",
                    quoted_list(others.iter().map(|(name, _)| name))
                ),
            );
        }
        self.fuzzed
            .borrow_mut()
            .get_or_insert_default()
            .extend(chosen.iter().map(|(name, _)| name.to_string()));
        for (name, tool) in chosen {
            self.fuzz(visit, bench, name, &tool["inputSchema"]).await?;
        }
        Ok(())
    }

    /// Fuzzes one tool. It stops at the first failure, since later ones would mostly be duplicates.
    async fn fuzz(
        &self,
        visit: &ServerContext<'_>,
        bench: &mut FuzzClient<'_, '_>,
        tool: &str,
        schema: &Value,
    ) -> Result<(), CaseError> {
        // Seed by name, so that a tool gets the same arguments regardless of which others are
        // fuzzed.
        let runs = ArgumentGenerator::new(schema, self.seed ^ stable_hash(tool))
            .runs()
            .take(self.runs);
        let validator = json_schema::validator(schema);
        let is_valid = |arguments: &Value| {
            validator
                .as_ref()
                .is_none_or(|validator| validator.is_valid(arguments))
        };
        let (mut refused, mut previous) = (0, None);
        for (run, arguments) in (1..).zip(runs) {
            match bench.call(tool, &arguments).await? {
                CallOutcome::Answered => {}
                CallOutcome::Refused => refused += 1,
                CallOutcome::Troubled(trouble) => {
                    let suspects = [arguments].into_iter().chain(previous).collect();
                    let reproducer =
                        isolate_failure(bench, tool, trouble, suspects, &is_valid).await?;
                    note(
                        visit,
                        "Fuzzed",
                        format!("`{tool}`: a finding at call {run}"),
                    );
                    reproducer.report(visit, tool, self.seed);
                    return Ok(());
                }
            }
            previous = Some(arguments);
        }
        if refused == self.runs {
            let seen = format!(
                "none of its {} got a result, so it does not count as tested",
                count(refused, "call")
            );
            visit.report([Violation::new(Rule::FuzzRefused, seen).about(tool)]);
        }
        note(
            visit,
            "Fuzzed",
            format!("`{tool}`: {}, {refused} refused", count(self.runs, "call")),
        );
        Ok(())
    }
}

/// Finds which of `suspects` reproduces the failure, and shrinks it. A server may crash just after
/// replying, so the previous call is also a suspect.
async fn isolate_failure(
    bench: &mut FuzzClient<'_, '_>,
    tool: &str,
    trouble: FuzzFailure,
    suspects: Vec<Value>,
    is_valid: &dyn Fn(&Value) -> bool,
) -> Result<Reproducer, CaseError> {
    let reproducer = |arguments: &Value, trouble, repeats| Reproducer {
        is_valid: is_valid(arguments),
        arguments: arguments.clone(),
        trouble,
        repeats,
    };
    for arguments in &suspects {
        if let CallOutcome::Troubled(again) = bench.call(tool, arguments).await? {
            return shrink(bench, tool, reproducer(arguments, again, true), is_valid).await;
        }
    }
    Ok(reproducer(&suspects[0], trouble, false))
}

async fn shrink(
    bench: &mut FuzzClient<'_, '_>,
    tool: &str,
    mut found: Reproducer,
    is_valid: &dyn Fn(&Value) -> bool,
) -> Result<Reproducer, CaseError> {
    let (mut tried, mut hangs) = (BTreeSet::new(), 0);
    'simplify: loop {
        let current = found.arguments.clone();
        for candidate in
            simpler(&current).filter(|candidate| !found.is_valid || is_valid(candidate))
        {
            if tried.len() == SHRINK_CALLS || hangs == SHRINK_HANGS {
                return Ok(found);
            }
            if tried.insert(candidate.to_string())
                && let CallOutcome::Troubled(trouble) = bench.call(tool, &candidate).await?
            {
                hangs += usize::from(trouble.violation.rule == Rule::FuzzHang);
                if trouble.is_like(&found.trouble) {
                    found = Reproducer {
                        is_valid: is_valid(&candidate),
                        arguments: candidate,
                        trouble,
                        repeats: true,
                    };
                    continue 'simplify;
                }
            }
        }
        return Ok(found);
    }
}

fn note(visit: &ServerContext, word: &'static str, text: String) {
    visit.launcher.emitter.emit(Event::Note {
        word,
        text: format!("{}: {text}", visit.title()),
    });
}

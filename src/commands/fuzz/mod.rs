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
use super::arguments::{ArgumentGenerator, shrink_candidates};
use crate::{
    events::Event,
    protocol::{
        is_read_only,
        rules::{Rule, Violation},
        validator::Validator,
    },
    runner::{CaseError, StandaloneServer},
    util::text::{count, quoted_list, stable_hash},
};

const MAX_SHRINK_CALLS: usize = 300;
/// The maximum number of hangs while shrinking. Each costs a full timeout.
const MAX_SHRINK_HANGS: usize = 3;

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
    pub async fn run(&self, context: &StandaloneServer<'_>) -> Result<(), CaseError> {
        let mut client = FuzzClient::new(context).await?;
        let outcome = self.fuzz_all(context, &mut client).await;
        client.close().await;
        if outcome? == 0 {
            context.check_findings()?;
            return Err(CaseError::skipped("none of its tools was called"));
        }
        Ok(())
    }

    /// Describes any requested work that was not done, so that it is not mistaken for a clean
    /// result.
    pub fn unmet_request(&self) -> Option<String> {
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

    /// Fuzzes the selected tools of one server, and returns how many there are.
    async fn fuzz_all(
        &self,
        context: &StandaloneServer<'_>,
        client: &mut FuzzClient<'_, '_>,
    ) -> Result<usize, CaseError> {
        let listed = client.tools().await?;
        let tools = listed
            .iter()
            .filter_map(|tool| Some((tool["name"].as_str()?, tool)));
        let (chosen, others): (Vec<_>, Vec<_>) = tools.partition(|(name, tool)| match self.named {
            [] => is_read_only(tool),
            named => named.iter().any(|named| named == name),
        });
        if !others.is_empty() {
            let reason = if self.named.is_empty() {
                "not annotated read-only; `--tool NAME` calls one anyway"
            } else {
                "not named by `--tool`"
            };
            note(
                context,
                "Left out",
                format!(
                    "{} ({reason})",
                    quoted_list(others.iter().map(|(name, _)| name))
                ),
            );
        }
        self.fuzzed
            .borrow_mut()
            .get_or_insert_default()
            .extend(chosen.iter().map(|(name, _)| name.to_string()));
        for (name, tool) in &chosen {
            self.fuzz(context, client, name, &tool["inputSchema"])
                .await?;
        }
        Ok(chosen.len())
    }

    /// Fuzzes one tool. It stops at the first failure, since later ones would mostly be duplicates.
    async fn fuzz(
        &self,
        context: &StandaloneServer<'_>,
        client: &mut FuzzClient<'_, '_>,
        tool: &str,
        schema: &Value,
    ) -> Result<(), CaseError> {
        // Seed by name, so that a tool gets the same arguments regardless of which others are
        // fuzzed.
        let runs = ArgumentGenerator::new(schema, self.seed ^ stable_hash(tool))
            .sequence()
            .take(self.runs);
        let validator = Validator::lenient(schema);
        let is_valid = |arguments: &Value| {
            validator
                .as_ref()
                .is_none_or(|validator| validator.is_valid(arguments))
        };
        let (mut refused, mut previous) = (0, None);
        for (run, arguments) in (1..).zip(runs) {
            match client.call(tool, &arguments).await? {
                CallOutcome::Succeeded => {}
                CallOutcome::Refused => refused += 1,
                CallOutcome::Failed(failure) => {
                    let suspects = [arguments].into_iter().chain(previous).collect();
                    let reproducer =
                        isolate_failure(client, tool, failure, suspects, &is_valid).await?;
                    note(
                        context,
                        "Fuzzed",
                        format!("`{tool}`: a finding at call {run}"),
                    );
                    reproducer.report(context, tool, self.seed);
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
            context.report([Violation::new(Rule::FuzzRefused, seen).about(tool)]);
        }
        note(
            context,
            "Fuzzed",
            format!("`{tool}`: {}, {refused} refused", count(self.runs, "call")),
        );
        Ok(())
    }
}

/// Finds which of `suspects` reproduces the failure, and shrinks it. A server may crash just after
/// replying, so the previous call is also a suspect.
async fn isolate_failure(
    client: &mut FuzzClient<'_, '_>,
    tool: &str,
    failure: FuzzFailure,
    suspects: Vec<Value>,
    is_valid: &dyn Fn(&Value) -> bool,
) -> Result<Reproducer, CaseError> {
    let reproducer = |arguments: &Value, failure, is_reproducible| Reproducer {
        is_valid: is_valid(arguments),
        arguments: arguments.clone(),
        failure,
        is_reproducible,
    };
    for arguments in &suspects {
        if let CallOutcome::Failed(again) = client.call(tool, arguments).await? {
            return shrink(client, tool, reproducer(arguments, again, true), is_valid).await;
        }
    }
    Ok(reproducer(&suspects[0], failure, false))
}

async fn shrink(
    client: &mut FuzzClient<'_, '_>,
    tool: &str,
    mut found: Reproducer,
    is_valid: &dyn Fn(&Value) -> bool,
) -> Result<Reproducer, CaseError> {
    let (mut tried, mut hangs) = (BTreeSet::new(), 0);
    'simplify: loop {
        let current = found.arguments.clone();
        for candidate in
            shrink_candidates(&current).filter(|candidate| !found.is_valid || is_valid(candidate))
        {
            if tried.len() == MAX_SHRINK_CALLS || hangs == MAX_SHRINK_HANGS {
                return Ok(found);
            }
            if tried.insert(candidate.to_string())
                && let CallOutcome::Failed(failure) = client.call(tool, &candidate).await?
            {
                hangs += usize::from(failure.violation.rule == Rule::FuzzHang);
                if failure.is_same_failure(&found.failure) {
                    found = Reproducer {
                        is_valid: is_valid(&candidate),
                        arguments: candidate,
                        failure,
                        is_reproducible: true,
                    };
                    continue 'simplify;
                }
            }
        }
        return Ok(found);
    }
}

fn note(context: &StandaloneServer, word: &'static str, text: String) {
    context.launcher.emitter.emit(Event::Note {
        word,
        text: format!("{}: {text}", context.title()),
    });
}

//! This module groups findings by rule and server, so that many similar ones form a single entry.

use std::{cmp::Reverse, collections::BTreeMap};

use indexmap::IndexSet;

use super::{escape::one_line, truncate};
use crate::{
    events::Finding,
    protocol::rules::{Level, Rule},
    syntax::document::Diagnostic,
};

/// The findings of one rule at one level on one server.
pub struct FindingGroup<'a> {
    pub level: Level,
    pub rule: Rule,
    pub server: &'a str,
    profiles: IndexSet<&'a str>,
    occurrences: IndexSet<(Option<&'a str>, &'a str)>,
}

/// Groups the findings, with errors first.
pub fn group<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Vec<FindingGroup<'a>> {
    let mut groups = BTreeMap::new();
    for finding in findings {
        let key = (Reverse(finding.level), &finding.server, finding.rule);
        let group = groups.entry(key).or_insert_with(|| FindingGroup {
            level: finding.level,
            rule: finding.rule,
            server: &finding.server,
            profiles: IndexSet::new(),
            occurrences: IndexSet::new(),
        });
        group.profiles.insert(&finding.profile);
        let subject = finding.subject.as_deref();
        group.occurrences.insert((subject, &finding.message));
    }
    groups.into_values().collect()
}

impl FindingGroup<'_> {
    /// The number of occurrences that are shown by default.
    pub const DEFAULT_LIMIT: usize = 10;

    pub fn title(&self) -> String {
        let profiles = Vec::from_iter(self.profiles.iter().copied()).join(", ");
        one_line(&format!("{}: {} ({profiles})", self.rule, self.server)).into_owned()
    }

    pub fn occurrences(&self) -> impl Iterator<Item = String> {
        self.occurrences.iter().map(|occurrence| match occurrence {
            (Some(subject), message) => format!("{}: {message}", truncate::value(subject)),
            (None, message) => (*message).to_owned(),
        })
    }

    pub fn diagnostic(&self, limit: usize) -> Diagnostic {
        let mut lines = vec![self.title()];
        lines.extend(self.occurrences().take(limit));
        if let more @ 1.. = self.occurrences.len().saturating_sub(limit) {
            lines.push(format!("… and {more} more, in the JSON report"));
        }
        Diagnostic::new(lines.join("\n")).help(self.rule.advice())
    }
}

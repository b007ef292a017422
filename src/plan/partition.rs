//! This module implements `--partition M/N`, which splits the suites into N parts.

use std::str::FromStr;

/// A partition is one of several disjoint sets of suites.
#[derive(Clone, Copy, Debug)]
pub struct Partition {
    part: u64,
    parts: u64,
}

impl Partition {
    /// Returns whether the suite is in this partition. Only the id is used, so a suite does not
    /// move when others are added or removed.
    pub fn includes(self, suite_id: &str) -> bool {
        crate::util::text::stable_hash(suite_id) % self.parts == self.part - 1
    }
}

impl FromStr for Partition {
    type Err = &'static str;

    fn from_str(written: &str) -> Result<Self, Self::Err> {
        let numbers = written.split_once('/');
        match numbers.map(|(part, parts)| (part.parse(), parts.parse())) {
            Some((Ok(part), Ok(parts))) if (1..=parts).contains(&part) => Ok(Self { part, parts }),
            _ => Err("expected M/N with M from 1 to N, such as 2/4"),
        }
    }
}

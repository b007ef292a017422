//! `--partition M/N`: one of several shares of the suites.

use std::str::FromStr;

#[derive(Clone, Copy, Debug)]
pub struct Partition {
    part: u64,
    parts: u64,
}

impl Partition {
    /// Goes by the id alone, so that a suite stays in its part as others come and go.
    pub fn holds(self, suite_id: &str) -> bool {
        crate::util::text::stable_hash(suite_id) % self.parts == self.part - 1
    }
}

impl FromStr for Partition {
    type Err = &'static str;

    fn from_str(written: &str) -> Result<Self, Self::Err> {
        let numbers = written.split_once('/');
        match numbers.map(|(part, parts)| (part.parse(), parts.parse())) {
            Some((Ok(part), Ok(parts))) if (1..=parts).contains(&part) => Ok(Self { part, parts }),
            _ => Err("write it as M/N, with M from 1 to N, as in 2/4"),
        }
    }
}

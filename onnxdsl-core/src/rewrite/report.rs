//! What a rewrite did, and what it nearly did.

use std::fmt;

use super::Rule;
use crate::text::Escaped;

/// How many near misses of a rule are printed.
const MAX_PRINTED: usize = 10;

/// What a set of rules did to a model. It prints each rule's count and its first near misses.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// One for each rule, in their order.
    pub rules: Vec<RuleReport>,
}

/// What one rule did to a model.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RuleReport {
    /// The name of the pattern's graph or script.
    pub name: String,
    /// How many matches were replaced. One in a function counts for each call.
    pub replaced: usize,
    /// The parts of the new model that the rule nearly matches.
    pub near_misses: Vec<NearMiss>,
}

/// A part of a model that a rule would match, but for one detail.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NearMiss {
    /// The node that would have made the pattern's first output.
    pub node: String,
    /// How the part differs from the pattern.
    pub reason: String,
}

impl Report {
    pub(super) fn of(rules: &[&Rule]) -> Self {
        let idle = |rule: &&Rule| RuleReport {
            name: rule.name.to_string(),
            replaced: 0,
            near_misses: Vec::new(),
        };
        Self { rules: rules.iter().map(idle).collect() }
    }

    /// How many matches all the rules replaced.
    pub fn replaced(&self) -> usize {
        self.rules.iter().map(|rule| rule.replaced).sum()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for RuleReport { name, replaced, near_misses } in &self.rules {
            writeln!(
                f,
                "{}: {replaced} replaced, {} nearly matched",
                Escaped(name),
                near_misses.len()
            )?;
            for NearMiss { node, reason } in near_misses.iter().take(MAX_PRINTED) {
                writeln!(f, "  not at {}, since {}", Escaped(node), Escaped(reason))?;
            }
            if let Some(more @ 1..) = near_misses.len().checked_sub(MAX_PRINTED) {
                writeln!(f, "  and {more} more")?;
            }
        }
        Ok(())
    }
}

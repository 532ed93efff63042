//! What a check finds, and where.

use std::fmt;

use crate::SourceLocation;
use crate::text::Escaped;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Some tools refuse or mishandle the model, or a part of it could not be checked.
    Warning,
    /// The model breaks the standard's rules.
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub severity: Severity,
    /// The node, after the function, nodes and subgraphs that it lies in. `None` for the model
    /// or the main graph as a whole.
    pub node: Option<String>,
    /// The line of the script that made the node.
    pub origin: Option<SourceLocation>,
    pub message: String,
}

impl Problem {
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", self.severity)?;
        if let Some(origin) = self.origin {
            write!(f, "{origin}: ")?;
        }
        if let Some(node) = &self.node {
            write!(f, "{}: ", Escaped(node))?;
        }
        Escaped(&self.message).fmt(f)
    }
}

/// Collects problems, each with the place that was being checked.
#[derive(Default)]
pub(super) struct Report {
    problems: Vec<Problem>,
    places: Vec<(String, Option<SourceLocation>)>,
}

impl Report {
    pub(super) fn enter(&mut self, place: String, origin: Option<SourceLocation>) {
        self.places.push((place, origin));
    }

    pub(super) fn leave(&mut self) {
        self.places.pop();
    }

    pub(super) fn error(&mut self, message: impl Into<String>) {
        self.add(Severity::Error, message.into());
    }

    pub(super) fn warn(&mut self, message: impl Into<String>) {
        self.add(Severity::Warning, message.into());
    }

    fn add(&mut self, severity: Severity, message: String) {
        let places: Vec<&str> = self.places.iter().map(|(place, _)| place.as_str()).collect();
        let node = (!places.is_empty()).then(|| places.join(" > "));
        let origin = self.places.iter().rev().find_map(|&(_, origin)| origin);
        self.problems.push(Problem { severity, node, origin, message });
    }

    pub(super) fn into_problems(self) -> Vec<Problem> {
        self.problems
    }
}

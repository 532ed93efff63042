//! What a check finds, and where.

use std::fmt;

use rustc_hash::FxHashSet;

use crate::ir::Node;
use crate::text::Escaped;
use crate::{Error, SourceLocation};

/// How bad a [`Problem`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Some tools refuse or mishandle the model, or a part of it could not be checked.
    Warning,
    /// The model breaks the standard's rules.
    Error,
}

/// Something that is wrong with a model.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// How bad it is.
    pub severity: Severity,
    /// The node, after the function, nodes and subgraphs that it lies in. `None` for the model
    /// or the main graph as a whole.
    pub node: Option<String>,
    /// The line of the script that made the node.
    pub origin: Option<SourceLocation>,
    /// What is wrong.
    pub message: String,
}

impl Problem {
    /// Whether it makes the model invalid.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// For a model that cannot even be read.
impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let (origin, message) = (error.location(), error.message().into());
        Self { severity: Severity::Error, node: None, origin, message }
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
    places_with_errors: FxHashSet<Option<String>>,
}

impl Report {
    pub(super) fn enter(&mut self, place: String, origin: Option<SourceLocation>) {
        self.places.push((place, origin));
    }

    pub(super) fn enter_node(&mut self, node: &Node) {
        self.enter(format!("{} ({})", node.label(), node.op_type), node.origin);
    }

    pub(super) fn enter_subgraph(&mut self, name: &str) {
        self.enter(format!("graph `{name}`"), None);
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

    pub(super) fn has_errors(&self) -> bool {
        !self.places_with_errors.is_empty()
    }

    pub(super) fn has_error_here(&self) -> bool {
        self.has_errors() && self.places_with_errors.contains(&self.place())
    }

    fn place(&self) -> Option<String> {
        let places: Vec<&str> = self.places.iter().map(|(place, _)| place.as_str()).collect();
        (!places.is_empty()).then(|| places.join(" > "))
    }

    fn add(&mut self, severity: Severity, message: String) {
        let node = self.place();
        if severity == Severity::Error {
            self.places_with_errors.insert(node.clone());
        }
        let origin = self.places.iter().rev().find_map(|&(_, origin)| origin);
        self.problems.push(Problem { severity, node, origin, message });
    }

    pub(super) fn into_problems(self) -> Vec<Problem> {
        self.problems
    }
}

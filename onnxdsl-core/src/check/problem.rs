//! What a check finds, and where.

use std::fmt;

use rustc_hash::FxHashSet;

use crate::ir::Node;
use crate::text::Escaped;
use crate::{Error, SourceLocation};

/// Whether a [`Problem`] makes a model invalid, or is only a warning.
///
/// ```
/// use onnxdsl::Severity;
///
/// assert!(Severity::Warning < Severity::Error);
/// assert_eq!(Severity::Warning.to_string(), "warning");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Some tools refuse or mishandle the model, or a part of it could not be checked.
    Warning,
    /// The model breaks the standard's rules.
    Error,
}

/// An error or a warning that `Model::check` has found in a model.
///
/// It prints as one line, with its severity and its place.
///
/// ```
/// # use onnxdsl::prelude::*;
/// let model: Model = r#"
///     <ir_version: 10, opset_import: ["": 21]>
///     wrong (float[2] a, float[3] b) => (float[3] sum) { sum = Add (a, b) }
/// "#
/// .parse()?;
/// let problem = &model.check()[0];
/// assert_eq!(problem.severity, onnxdsl::Severity::Error);
/// assert!(problem.message.contains("do not broadcast"));
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[doc(alias("ValidationError"))]
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// Whether the problem is an error or a warning.
    pub severity: Severity,
    /// The node that has the problem, preceded by any function, nodes and subgraphs that it lies
    /// in. This is `None` for a problem of the whole model or of the main graph.
    pub node: Option<String>,
    /// The line of the script that made the node, if that is known.
    pub origin: Option<SourceLocation>,
    /// A description of what is wrong.
    pub message: String,
}

impl Problem {
    /// Whether the problem makes the model invalid, as opposed to being a warning.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     wrong (float[2] a, float[3] b) => (float[3] sum) { sum = Add (a, b) }
    /// "#
    /// .parse()?;
    /// assert!(model.check().iter().any(|problem| problem.is_error()));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// Turns an error into a problem, for example to report a model that cannot even be read.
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

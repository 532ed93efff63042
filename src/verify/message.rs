//! How a message names the node that is to blame.

use std::fmt;

use onnxdsl_core::ir::Node;
use onnxdsl_core::{Name, SourceLocation};

/// A node as a message names it: by its operator and its line.
#[derive(Clone, PartialEq)]
pub(super) struct Maker {
    pub(super) op_type: Name,
    pub(super) line: Option<SourceLocation>,
}

impl Maker {
    pub(super) fn of(node: &Node) -> Self {
        Self { op_type: node.op_type.clone(), line: node.origin }
    }
}

impl fmt::Display for Maker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.op_type)?;
        self.line.map_or(Ok(()), |line| write!(f, " at {line}"))
    }
}

/// `run` is which of how many runs of the operator at that line it was.
pub(super) fn first_difference(
    name: &str,
    maker: &Maker,
    run: (usize, usize),
    how: &str,
) -> String {
    format!("the first value that differs is `{name}`, made by {maker}{}: {how}", which_run(run))
}

pub(super) fn which_run((run, runs): (usize, usize)) -> String {
    if runs > 1 { format!(", in run {run} of {runs}") } else { String::new() }
}

//! The nodes that stand for assertions.
//!
//! ONNX has no operator that fails on request. A check is a Gather whose index is out of range when
//! the assertion does not hold. Runtimes report a failing node by its name, so the message is there.

use std::fmt;

use super::Node;

const MARK: &str = "Check_";

/// The parts of a check's name, which is `{path}Check_{number}: {message}`.
#[derive(Clone, Copy)]
pub struct CheckName<'a> {
    pub path: &'a str,
    /// Tells apart the checks that have one message.
    pub number: usize,
    pub message: &'a str,
}

impl fmt::Display for CheckName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{MARK}{}: {}", self.path, self.number, self.message)
    }
}

impl<'a> CheckName<'a> {
    /// `None` unless a node with this operator and name is a check.
    pub fn of(op_type: &str, name: &'a str) -> Option<Self> {
        let (head, message) = (op_type == "Gather").then(|| name.split_once(": "))??;
        let (path, number) = head.rsplit_once(MARK)?;
        Some(Self { path, number: number.parse().ok()?, message })
    }
}

impl Node {
    /// The parts of the name, if this node is a check.
    pub fn as_check(&self) -> Option<CheckName<'_>> {
        CheckName::of(&self.op_type, &self.name)
    }
}

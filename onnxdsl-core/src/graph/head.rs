//! All of a node but its wiring.

use crate::ir::{self, Attribute, AttributeValue, Attributes, CheckName, Notes};
use crate::schema::{NEWEST_OPSET, Schema};
use crate::{Name, Op, SourceLocation};

#[derive(Clone, Debug, Default)]
pub struct Head {
    /// `None` unless the domain and the name are those of a known operator.
    pub op: Option<Op>,
    pub domain: Name,
    pub op_type: Name,
    pub overload: Name,
    /// The version of its domain in which it is written, if that is known.
    pub opset: Option<i64>,
    /// A graph among them is only a [`Nested`].
    pub attributes: Attributes,
    pub name: Name,
    pub notes: Notes,
    /// The line of the script that made it.
    pub origin: Option<SourceLocation>,
}

/// The value of a graph attribute. It holds the place of one of the node's blocks.
pub struct Nested;

impl From<Nested> for AttributeValue {
    fn from(Nested: Nested) -> Self {
        ir::Graph::default().into()
    }
}

impl Head {
    /// The newest version of an operator.
    pub fn new(op: Op, attributes: Attributes) -> Self {
        let opset = if op.domain().is_empty() { NEWEST_OPSET } else { op.newest().since };
        Self {
            op: Some(op),
            domain: Name::new_static(op.domain()),
            op_type: Name::new_static(op.name()),
            opset: Some(opset),
            attributes,
            ..Self::default()
        }
    }

    /// An operator of any domain, or a call of a function. Outside the standard, its meaning is up
    /// to the caller.
    pub fn of(domain: Name, op_type: Name, attributes: Attributes) -> Self {
        let op = Op::find_standard(&domain, &op_type);
        Self { op, domain, op_type, attributes, ..Self::default() }
    }

    pub(super) fn read(node: &ir::Node, opset: Option<i64>) -> Self {
        let emptied = |Attribute { name, value, notes }: &Attribute| {
            let value = match value {
                AttributeValue::Graph(_) => Nested.into(),
                AttributeValue::Graphs(all) => {
                    AttributeValue::Graphs(vec![ir::Graph::default(); all.len()])
                }
                other => other.clone(),
            };
            Attribute { name: name.clone(), value, notes: notes.clone() }
        };
        let attributes = Attributes(node.attributes.iter().map(emptied).collect());
        let op = Op::find(&node.domain, &node.op_type);
        // onnxruntime takes the newest version of another domain that is not imported.
        let implied = || Some(op.filter(|op| !op.domain().is_empty())?.newest().since);
        Self {
            op,
            domain: node.domain.clone(),
            op_type: node.op_type.clone(),
            overload: node.overload.clone(),
            opset: opset.or_else(implied),
            attributes,
            name: node.name.clone(),
            notes: node.notes.clone(),
            origin: node.origin,
        }
    }

    pub fn is(&self, op: Op) -> bool {
        self.op == Some(op)
    }

    /// Whether the standard says how it runs its subgraphs. Those of other nodes are left as they
    /// are, since their operators may look for names and forms in them.
    pub fn is_control(&self) -> bool {
        matches!(self.op, Some(Op::If | Op::Loop | Op::Scan | Op::SequenceMap))
            && !self.attributes.has_references()
    }

    /// The version of its operator in which it is written.
    pub fn schema(&self) -> Option<&'static Schema> {
        self.op?.at(self.opset?)
    }

    /// The parts of the name, if this is a check.
    pub fn as_check(&self) -> Option<CheckName<'_>> {
        CheckName::of(&self.op_type, &self.name)
    }

    /// What a function that it calls goes by.
    pub fn callee(&self) -> [&str; 3] {
        [&self.domain, &self.op_type, &self.overload]
    }
}

//! Tables with a row per operator.

use super::{Absent, Arity, AttributeKind, AttributeSpec, Op, Parameter, Schema, TypeSet};

/// Finds an operator's rule or kernel, from the lists that each family keeps.
pub struct OpTable<T>(Vec<Option<T>>);

impl<T: Copy> OpTable<T> {
    /// # Panics
    ///
    /// If an operator is listed twice.
    pub fn new(families: &[&[(Op, T)]]) -> Self {
        let mut rows = vec![None; Op::all().len()];
        for &(op, entry) in families.iter().copied().flatten() {
            assert!(rows[op as usize].replace(entry).is_none(), "{op} is listed twice");
        }
        Self(rows)
    }

    pub fn get(&self, op: Op) -> Option<T> {
        self.0[op as usize]
    }
}

pub(super) const fn schema(
    op: Op,
    since: i64,
    inputs: &'static [Parameter],
    outputs: &'static [Parameter],
    attributes: &'static [AttributeSpec],
    constraints: &'static [TypeSet],
) -> Schema {
    Schema {
        op,
        since,
        deprecated: false,
        is_standard: true,
        inputs,
        outputs,
        attributes,
        constraints,
    }
}

impl Schema {
    pub(super) const fn deprecated(self) -> Self {
        Self { deprecated: true, ..self }
    }

    pub(super) const fn of_onnxruntime(self) -> Self {
        Self { is_standard: false, ..self }
    }
}

pub(super) const fn single(name: &'static str, constraint: usize) -> Parameter {
    Parameter { name, constraint, arity: Arity::Single }
}

pub(super) const fn optional(name: &'static str, constraint: usize) -> Parameter {
    Parameter { name, constraint, arity: Arity::Optional }
}

pub(super) const fn variadic(
    name: &'static str,
    constraint: usize,
    at_least: usize,
    one_type: bool,
) -> Parameter {
    Parameter { name, constraint, arity: Arity::Variadic { at_least, one_type } }
}

pub(super) const fn attribute(
    name: &'static str,
    kind: AttributeKind,
    absent: Absent,
) -> AttributeSpec {
    AttributeSpec { name, kind, absent }
}

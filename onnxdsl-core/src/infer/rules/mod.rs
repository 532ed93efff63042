//! The shape rules, by family. The kernels of a family are in the evaluator's file of the same name.

mod arithmetic;

use std::sync::LazyLock;

use super::Rule;
use crate::Op;
use crate::schema::OpTable;

const FAMILIES: &[&[(Op, Rule)]] = &[
    // One per line.
    arithmetic::RULES,
];

pub(super) fn find(op: Op) -> Option<Rule> {
    static TABLE: LazyLock<OpTable<Rule>> = LazyLock::new(|| OpTable::new(FAMILIES));
    TABLE.get(op)
}

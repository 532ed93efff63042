//! Operators on truth values and on the bits of integers.

use super::arithmetic::{broadcast, same_shape};
use crate::infer::{Rule, Site};
use crate::{Op, Result};

pub(super) const RULES: &[(Op, Rule)] = &[
    (Op::And, broadcast),
    (Op::BitShift, bit_shift),
    (Op::BitwiseAnd, broadcast),
    (Op::BitwiseNot, same_shape),
    (Op::BitwiseOr, broadcast),
    (Op::BitwiseXor, broadcast),
    (Op::Not, same_shape),
    (Op::Or, broadcast),
    (Op::Xor, broadcast),
];

fn bit_shift(site: &mut Site<'_>) -> Result<()> {
    site.choice("direction", &[("LEFT", ()), ("RIGHT", ())])?;
    broadcast(site)
}

//! Running totals by doubling: each round combines every element with the one `distance` before.

use super::activation::in_full_precision;
use super::{Expansion, Original};
use crate::graph::{Builder, Operand};
use crate::{Op, Result, emit};

pub(super) const EXPANSIONS: &[(Op, Expansion)] =
    &[(Op::LogCumSumExp, |builder, node| in_full_precision(builder, node, log_cum_sum_exp))];

/// An axis of unknown size gets the rounds for this one, whose row would take four terabytes.
const LONGEST_AXIS: i64 = 1 << 40;

fn log_cum_sum_exp(builder: &mut Builder<'_>, node: &Original<'_>, x: &Operand) -> Result<Operand> {
    let axis = node.int("axis")?;
    let size = x.fact.shape().dim(axis).fixed().unwrap_or(LONGEST_AXIS);
    let mut totals = x.clone();
    for distance in (0..63).map(|round| 1_i64 << round).take_while(|&distance| distance < size) {
        let finished = emit!(builder, Slice(totals, [0], [distance], [axis]))?;
        let earlier = emit!(builder, Slice(totals, [0], [-distance], [axis]))?;
        let later = emit!(builder, Slice(totals, [distance], [i64::MAX], [axis]))?;
        // Equal infinities have no difference.
        let gap = emit!(builder, Where(Equal(earlier, later), 0.0, Abs(Sub(earlier, later))))?;
        let sums = emit!(builder, Add(Max(earlier, later), Log(Add(Exp(Neg(gap)), 1.0))))?;
        totals = emit!(builder, Concat(finished, sums, axis = axis))?;
    }
    Ok(totals)
}

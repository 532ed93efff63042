//! Running totals.

use super::activation::in_full_precision;
use super::{Expansion, Original};
use crate::array::resolve_axis;
use crate::graph::{Builder, Operand};
use crate::{Op, Result, emit, error};

pub(super) const EXPANSIONS: &[(Op, Expansion)] = &[
    (Op::CumProd, |builder, node| in_full_precision(builder, node, cum_prod)),
    (Op::LogCumSumExp, |builder, node| in_full_precision(builder, node, log_cum_sum_exp)),
];

/// One factor after the other. Any other order could multiply a zero by an overflow.
fn cum_prod(builder: &mut Builder<'_>, node: &Original<'_>, x: &Operand) -> Result<Operand> {
    let axis = node.input(1)?.fact.only_size().fixed();
    let axis = axis.ok_or_else(|| error!("its axis is not a constant"))?;
    let axis = resolve_axis(axis, x.rank()?)? as i64;
    let in_order = |builder: &mut Builder<'_>, x: &Operand| match node.flag("reverse") {
        true => emit!(builder, Slice(x, [-1], [i64::MIN], [axis], [-1])),
        false => Ok(x.clone()),
    };
    let factors = in_order(builder, x)?;
    let ones = emit!(builder, ReduceProd(Slice(x, [0], [0], [axis]), [axis], keepdims = false))?;
    let (_, products) = builder.scan(&ones, &[factors], axis, &mut |builder, so_far, factor| {
        let product = emit!(builder, Mul(so_far, factor[0]))?;
        let shown = if node.flag("exclusive") { so_far } else { &product };
        Ok((product.clone(), vec![shown.clone()]))
    })?;
    in_order(builder, &products[0])
}

/// An axis of unknown size gets the rounds for this one, whose row would take four terabytes.
const LONGEST_AXIS: i64 = 1 << 40;

/// By doubling: each round combines every element with the one `distance` before.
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

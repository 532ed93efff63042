//! Changes to the operators that read or change a shape.

use super::{Builder, Change, Draft, Outcome};
use crate::infer::Fact;
use crate::{DataType, Dim, Op, Result, emit, error};

pub(super) const CHANGES: &[Change] = &[
    Change::at(8, &[Op::Expand]).down(expand_by_tiling),
    Change::at(13, &[Op::Squeeze, Op::Unsqueeze]).up(axes_to_input).down(axes_to_attribute),
    Change::at(14, &[Op::Reshape]).down(reshape_without_allowzero),
    Change::at(15, &[Op::Shape]).down(slice_whole_shape),
];

pub(super) fn axes_to_input(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    draft.move_to_inputs(builder, &["axes"])
}

/// As an attribute, an empty list would mean every axis of size 1.
fn axes_to_attribute(_: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    draft.move_to_attributes(&["axes"])?;
    match draft.operation().optional_ints("axes") {
        Some([]) => Ok(draft.input(0)?.clone().into()),
        _ => Ok(Outcome::Kept),
    }
}

/// Only an axis of size 1 is repeated.
fn expand_by_tiling(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let (mut x, mut wanted) = (draft.input(0)?.clone(), draft.input(1)?.clone());
    let length =
        wanted.fact.sizes().ok_or_else(|| error!("it needs a shape of known length there"))?.len();
    let rank = x.rank()?;
    if length == 0 {
        return Ok(x.into());
    }
    if rank < length {
        x = emit!(builder, Unsqueeze(x, (Vec::from_iter(0..(length - rank) as i64))))?;
    } else if length < rank {
        wanted = emit!(builder, Concat(vec![1_i64; rank - length], wanted, axis = 0))?;
    }
    let is_single = emit!(builder, Cast(Equal(Shape(x), 1_i64), to = DataType::I64))?;
    Ok(emit!(builder, Tile(x, Add(Mul(is_single, Sub(wanted, 1_i64)), 1_i64)))?.into())
}

/// Without `allowzero`, a 0 copies the input's size on that axis. A 0 is only valid for an empty
/// input, so it is enough to give an empty input the result's rank with every size 0.
fn reshape_without_allowzero(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let allows_zero = draft.operation().flag("allowzero");
    draft.attributes.remove("allowzero");
    let (data, shape) = (draft.input(0)?, draft.input(1)?);
    if !allows_zero || copying_changes_nothing(&data.fact, &shape.fact) {
        return Ok(Outcome::Kept);
    }
    let Some(rank) = shape.fact.sizes().map(|sizes| sizes.len()) else {
        let ones_or_zeros = emit!(builder, Expand(Min(Size(data), 1_i64), Shape(shape)))?;
        draft.set_input(0, emit!(builder, Expand(Reshape(data, [-1]), ones_or_zeros))?);
        return Ok(Outcome::Kept);
    };
    let mut column_sizes = vec![1; rank];
    column_sizes[0] = -1;
    let column = emit!(builder, Reshape(data, column_sizes))?;
    let ones_or_zeros = emit!(builder, Min(Size(data), vec![1_i64; rank]))?;
    draft.set_input(0, emit!(builder, Expand(column, ones_or_zeros))?);
    Ok(Outcome::Kept)
}

fn copying_changes_nothing(data: &Fact, shape: &Fact) -> bool {
    let is_safe = |(axis, size): (i64, &Dim)| {
        size.is_at_least(1) || size.fixed() == Some(-1) || size.is(&data.shape().dim(axis))
    };
    data.shape().element_count().is_at_least(1)
        || shape.sizes().is_some_and(|sizes| (0..).zip(&sizes).all(is_safe))
}

/// Slice clamps its bounds just as Shape does.
fn slice_whole_shape(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let (start, end) = (draft.operation().int("start")?, draft.operation().optional_int("end"));
    if (start, end) == (0, None) {
        return Ok(Outcome::Kept);
    }
    Ok(emit!(builder, Slice(Shape(draft.input(0)?), [start], [end.unwrap_or(i64::MAX)]))?.into())
}

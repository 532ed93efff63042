//! Changes to the operators that read or change a shape.

use super::{Builder, Change, Draft, Outcome};
use crate::infer::Fact;
use crate::{Dim, Op, Result, bail, emit};

pub(super) const CHANGES: &[Change] = &[
    Change::at(13, &[Op::Squeeze, Op::Unsqueeze]).up(axes_to_input),
    Change::at(14, &[Op::Reshape]).down(reshape_without_allowzero),
    Change::at(15, &[Op::Shape]).down(slice_whole_shape),
];

pub(super) fn axes_to_input(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    draft.move_to_inputs(builder, &["axes"])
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
        bail!("`allowzero` needs a shape of known length there");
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

//! Reshaping whose sizes are constants where they are fixed, and computed where they are not.

use crate::graph::{Builder, Operand};
use crate::{Array, Dim, Op, Result, attributes, emit};

#[derive(Clone, Copy)]
pub(crate) enum Size<'a> {
    Is(i64),
    /// The size of one axis.
    Of(&'a Operand, i64),
}

impl Size<'_> {
    fn fixed(self) -> Option<i64> {
        match self {
            Self::Is(size) => Some(size),
            Self::Of(operand, axis) => operand.fact.shape().dim(axis).fixed(),
        }
    }
}

/// The sizes as an `int64` list.
pub(crate) fn size_list(builder: &mut Builder<'_>, sizes: &[Size<'_>]) -> Result<Operand> {
    if let Some(fixed) = sizes.iter().map(|size| size.fixed()).collect::<Option<Vec<_>>>() {
        return builder.ints(&fixed);
    }
    let part = |size: &Size<'_>| match *size {
        Size::Is(size) => builder.ints(&[size]),
        Size::Of(operand, axis) => builder.size(operand, axis),
    };
    let parts = sizes.iter().map(part).collect::<Result<Vec<_>>>()?;
    let parts: Vec<_> = parts.iter().collect();
    builder.apply_with(Op::Concat, &parts, &attributes!(axis = 0))
}

/// The size of one axis as a scalar.
pub(crate) fn scalar_size(builder: &mut Builder<'_>, x: &Operand, axis: i64) -> Result<Operand> {
    match x.fact.shape().dim(axis).fixed() {
        Some(size) => builder.constant(Array::scalar(size)),
        None => emit!(builder, Gather(Shape(x), axis)),
    }
}

/// The indices of one axis.
pub(crate) fn positions(builder: &mut Builder<'_>, x: &Operand, axis: i64) -> Result<Operand> {
    emit!(builder, Range(0_i64, Gather(Shape(x), axis), 1_i64))
}

/// Keeps the first `kept` axes, and gives the rest the sizes `tail`, of which one may be -1.
pub(crate) fn regroup(
    builder: &mut Builder<'_>,
    x: &Operand,
    kept: usize,
    tail: &[i64],
) -> Result<Operand> {
    // Reshape cannot work out a -1 in an empty tensor, so it is worked out here if it can be.
    let dims = x.fact.shape().dims().and_then(|dims| dims.split_at_checked(kept));
    let rest: Dim = dims.map_or(Dim::Unknown, |(_, rest)| rest.iter().product());
    let given = tail.iter().fold(Dim::Fixed(1), |product, &size| product * size.max(1));
    let missing = rest.exact_div(&given).fixed();
    let head = dims.and_then(|(head, _)| head.iter().map(Dim::fixed).collect::<Option<Vec<_>>>());
    let (mut sizes, missing, allowzero) = match (head, missing) {
        (Some(head), Some(0)) => (head, 0, true),
        _ => (vec![0; kept], missing.filter(|&size| size > 0).unwrap_or(-1), false),
    };
    sizes.extend(tail.iter().map(|&size| if size == -1 { missing } else { size }));
    match allowzero {
        true => emit!(builder, Reshape(x, sizes, allowzero = true)),
        false => emit!(builder, Reshape(x, sizes)),
    }
}

/// Undoes [`regroup`].
pub(crate) fn reshape_like(
    builder: &mut Builder<'_>,
    x: &Operand,
    like: &Operand,
) -> Result<Operand> {
    match like.fact.shape().element_count() {
        Dim::Fixed(0) => emit!(builder, Reshape(x, Shape(like), allowzero = true)),
        _ => emit!(builder, Reshape(x, Shape(like))),
    }
}

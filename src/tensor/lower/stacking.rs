//! Joining what a loop has collected, which may be nothing.

use onnxdsl_core::array::resolve_axis;
use onnxdsl_core::graph::Head;
use onnxdsl_core::ir::Attributes;
use onnxdsl_core::{Context, DataType, Dim, Op, Type, ensure, error};

use super::{concat, generate};
use crate::Result;
use crate::trace::{self, Filling, Handle, apply};

#[derive(Clone, Copy)]
pub(crate) enum Join {
    /// Along a new axis.
    Stack,
    Concat,
}

/// `declared` are the sizes of an item, if the user gave them.
pub(crate) fn join(
    items: &Handle,
    dtype: DataType,
    declared: Option<&Handle>,
    how: Join,
    axis: i64,
) -> Result<Handle> {
    if let Some(sizes) = declared {
        return with_spare_item(items, dtype, sizes.clone(), how, axis)
            .context(|| "a sequence made by `with_item_shape`");
    }
    ensure!(
        !items.is_empty_sequence(),
        "the sequence is empty, so the shape of its items is unknown; make it with \
         `Sequence::with_item_shape`"
    );
    match (trace::filling(items), how, axis) {
        (None, ..) => plainly(items, how, axis),
        // The export turns this into an output of the loop, which may be empty.
        (Some(Filling::EveryTrip), Join::Stack, 0) => with_row_sizes(plainly(items, how, axis)?),
        _ => match inferred_sizes(items, how, axis)? {
            Some(sizes) => with_spare_item(items, dtype, sizes, how, axis),
            None => plainly(items, how, axis),
        },
    }
}

fn plainly(items: &Handle, how: Join, axis: i64) -> Result<Handle> {
    match how {
        Join::Stack => apply!(ConcatFromSequence(items), axis = axis, new_axis = true),
        Join::Concat => apply!(ConcatFromSequence(items), axis = axis),
    }
}

/// ConcatFromSequence needs an item, so this adds one that leaves no trace in the result.
fn with_spare_item(
    items: &Handle,
    dtype: DataType,
    mut sizes: Handle,
    how: Join,
    axis: i64,
) -> Result<Handle> {
    if let Join::Concat = how {
        let rank = sizes.size(0).fixed().ok_or_else(|| error!("the items' rank is unknown"))?;
        let mut factors = vec![1; rank as usize];
        factors[resolve_axis(axis, rank as usize)?] = 0;
        sizes = apply!(Mul(sizes, factors))?;
    }
    let spare = generate::zeros(dtype, sizes)?;
    let padded = match items.is_empty_sequence() {
        true => apply!(SequenceConstruct(spare))?,
        false => apply!(SequenceInsert(items, spare))?,
    };
    let joined = plainly(&padded, how, axis)?;
    match how {
        Join::Stack => apply!(Slice(joined, vec![0], vec![-1], vec![axis])),
        Join::Concat => Ok(joined),
    }
}

/// The sizes of an item, if the export knows them all.
fn inferred_sizes(items: &Handle, how: Join, axis: i64) -> Result<Option<Handle>> {
    let Type::Sequence(item) = items.ty().into_owned() else { return Ok(None) };
    let Some(mut dims) = item.shape().dims().map(<[Dim]>::to_vec) else { return Ok(None) };
    if let Join::Concat = how {
        let joined = resolve_axis(axis, dims.len())?;
        dims[joined] = Dim::Fixed(0);
    }
    let mut parts = Vec::new();
    for dim in &dims {
        let size = dim.fixed().map(|size| Ok(Handle::list(&[size])));
        let Some(size) = size.or_else(|| named_size(dim).transpose()) else { return Ok(None) };
        parts.push(size?);
    }
    if parts.is_empty() { Ok(Some(Handle::list(&[]))) } else { concat(parts, 0).map(Some) }
}

/// A size that has a name, as a vector of one element, if a value here has an axis of that size.
fn named_size(size: &Dim) -> Result<Option<Handle>> {
    let is_named = size.fixed().is_none() && *size != Dim::Unknown;
    let source = if is_named { trace::value_with_size(size)? } else { None };
    source.map(|(value, axis)| apply!(Gather(apply!(Shape(value))?, vec![axis as i64]))).transpose()
}

/// After no trips, runtimes give 0 for each size of a row that is not fixed. This restores those
/// that have a name. In Reshape's operand, 0 keeps a size.
pub(crate) fn with_row_sizes(stack: Handle) -> Result<Handle> {
    let mut sizes = Vec::new();
    for size in stack.shape().dims().unwrap_or_default() {
        sizes.push(named_size(size)?.unwrap_or_else(|| vec![0].into()));
    }
    if sizes.iter().all(|size| size.constant().is_some()) {
        return Ok(stack);
    }
    // Straight from a Concat, onnxruntime makes a size -1, which no empty tensor can resolve.
    let sizes = apply!(Max(concat(sizes, 0)?, apply!(Shape(&stack))?))?;
    let (reshape, ty) = (Head::new(Op::Reshape, Attributes::NONE), stack.ty().into_owned());
    Ok(trace::add_node(reshape, &[Some(stack), Some(sizes)], &[], vec![ty])?.swap_remove(0))
}

//! Joining what a loop has collected, which may be nothing.

use onnxdsl_core::array::resolve_axis;
use onnxdsl_core::graph::Head;
use onnxdsl_core::ir::Attributes;
use onnxdsl_core::{Array, Context, DataType, Dim, Op, Type, ensure, error};

use super::{Term, concat, generate, require, term};
use crate::Result;
use crate::trace::{self, Candidates, Filling, Handle, Pushes, apply};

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
    if let Some(pushes) = Pushes::to(items)
        && let Some(joined) = join_outputs(pushes, dtype, declared, how, axis)?
    {
        return Ok(joined);
    }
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

/// The number of items.
pub(crate) fn count(items: &Handle, dtype: DataType) -> Result<Handle> {
    if let Some(pushes) = Pushes::to(items)
        && let Some(rows) = pushed_rows(pushes, dtype, None)?
    {
        return rows.size(0).finish();
    }
    apply!(SequenceLength(items))
}

/// Joins what loops [pushed under a condition](Pushes) without the sequence, if that can be done.
fn join_outputs(
    pushes: Pushes,
    dtype: DataType,
    declared: Option<&Handle>,
    how: Join,
    axis: i64,
) -> Result<Option<Handle>> {
    if let Join::Stack = how {
        let rows = pushed_rows(pushes, dtype, declared)?;
        return rows.map(|rows| rows.move_axis(0, axis)?.finish()).transpose();
    }
    // The size that is declared for the joined axis means nothing, so the items must show theirs.
    let shape = pushes.item_shape.clone();
    let Some(dims) = shape.dims() else { return Ok(None) };
    let joined = resolve_axis(axis, dims.len())?;
    let agrees = |declared: &Handle| {
        declared.fact().sizes().is_some_and(|sizes| {
            let mut pairs = sizes.iter().zip(dims).enumerate();
            sizes.len() == dims.len() && pairs.all(|(at, (a, b))| at == joined || a.is(b))
        })
    };
    let rows = if declared.is_none_or(agrees) { pushed_rows(pushes, dtype, None)? } else { None };
    let Some(rows) = rows else { return Ok(None) };
    let is_joined = Array::vector(Vec::from_iter((0..dims.len()).map(|at| at == joined)));
    let sizes = term!(Shape(&rows), start = 1_i64) * term!(Where(is_joined, rows.size(0), 1));
    let result = rows.move_axis(0, joined as i64)?.reshape(sizes);
    let mut dims = dims.to_vec();
    dims[joined] = Dim::Unknown;
    result.stated(&dims.into()).finish().map(Some)
}

/// The items along a first axis, if their sizes are known or `declared`.
fn pushed_rows(pushes: Pushes, dtype: DataType, declared: Option<&Handle>) -> Result<Option<Term>> {
    let shape = pushes.item_shape.clone();
    let is_proven =
        |declared: &&Handle| declared.fact().sizes().is_some_and(|it| shape.is(&it.into()));
    let unproven = declared.filter(|declared| !is_proven(declared));
    let may_hold = |declared: &Handle| {
        let sizes = declared.fact().sizes().filter(|_| shape.rank().is_some());
        sizes.is_some_and(|sizes| shape.unify(&sizes.into()).is_ok())
    };
    if !unproven.is_none_or(may_hold) {
        return Ok(None);
    }
    let mut sizes = declared.cloned();
    let stand_in = || {
        if let (None, Some(dims)) = (&sizes, shape.dims()) {
            sizes = known_sizes(dims)?;
        }
        sizes.clone().map(|sizes| generate::zeros(dtype, sizes)).transpose()
    };
    let (Some(all), Some(sizes)) = (pushes.lead_out(stand_in)?, sizes) else { return Ok(None) };
    let (sizes, mut parts) = (Term::from(sizes), Vec::new());
    for Candidates { items, flags, leading_axes } in all {
        let items = Term::from(items);
        let count = (0..leading_axes as i64).map(|axis| items.length(axis)).reduce(|a, b| a * b);
        let count = count.unwrap_or(vec![1].into());
        if unproven.is_some() {
            let own = || term!(Shape(&items), start = leading_axes as i64);
            let message = "an item of a sequence made by `with_item_shape` has another shape";
            require(message, || own().equal(&sizes) | count.equal(0))?;
        }
        // After no trips, runtimes give 0 for each size that is not fixed.
        let rows = match (leading_axes, shape.to_fixed()) {
            (0, _) => items.unsqueeze([0]),
            (1, Some(_)) => items,
            // Straight from a Concat, onnxruntime makes a size -1, which no empty tensor can resolve.
            _ => items.reshape(Term::concat([count, sizes.clone()], 0).max(0)),
        };
        parts.push(match flags {
            Some(flags) => term!(Compress(rows, Term::from(flags).flat()), axis = 0_i64),
            None => rows,
        });
    }
    let dims = shape.dims().unwrap_or_default().iter().cloned();
    Ok(Some(Term::concat(parts, 0).stated(&[Dim::Unknown].into_iter().chain(dims).collect())))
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
    known_sizes(&dims)
}

fn known_sizes(dims: &[Dim]) -> Result<Option<Handle>> {
    let mut parts = Vec::new();
    for dim in dims {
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

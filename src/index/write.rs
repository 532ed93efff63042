//! Assignment through an index.

use onnxdsl_core::{DataType, Dim, Op, Shape, error};

use super::advanced::check_mask;
use super::basic::check_position;
use super::convert::to_i64;
use super::splice::spliced;
use super::{IndexItem, first_axes, read};
use crate::Result;
use crate::tensor::lower::{concat, sizes, squeeze, unsqueeze};
use crate::trace::{self, Handle, apply, apply_in_place, check_same_size, unless_first_trip};

/// Sets `target[items] = value`. After a mistake, `target` is as it was.
pub(crate) fn write(target: &mut Handle, index: &[IndexItem], value: Handle) -> Result<()> {
    let axes = first_axes(target, index)?;
    // The axes after the last item that selects are written whole.
    let items = &index
        [..index.iter().rposition(|item| !item.keeps_everything()).map_or(0, |last| last + 1)];
    let Some((last, before)) = items.split_last() else {
        return overwrite(target, value);
    };
    let last_axis = axes[before.len()];
    if items.iter().all(IndexItem::is_scalar) {
        return write_block(target, items, value);
    }
    if let IndexItem::Tensor(mask) = last
        && last.is_mask()
        && before.iter().all(IndexItem::keeps_everything)
        && value.rank() == Some(0)
        && runtimes_select(value.dtype()?)
    {
        return fill_masked(target, last_axis, mask, value);
    }
    target.known_rank("the tensor that is written to")?;
    if is_spliced(target, items, &value) {
        // An ellipsis gets its width from the whole index.
        return write_spliced(target, index, value);
    }
    write_rows(target, items, last_axis as usize + last.axis_count()?, value)
}

fn overwrite(target: &mut Handle, value: Handle) -> Result<()> {
    let sizes = apply!(Shape(&*target))?;
    let mut filled = fit(value, &sizes)?;
    // Expand also grows sizes of 1, which would change the target's shape; Reshape refuses that.
    if filled.shape().dims().is_none_or(|dims| dims.contains(&Dim::Unknown))
        || filled.shape() != target.shape()
    {
        filled = sizes::reshape(filled, sizes)?;
    }
    *target = filled;
    Ok(())
}

/// Scalars on the leading axes name one block.
fn write_block(target: &mut Handle, items: &[IndexItem], value: Handle) -> Result<()> {
    let coordinate = |(axis, item): (usize, &IndexItem)| match item {
        IndexItem::Integer(index) => Ok(vec![check_position(target, axis as i64, *index)?].into()),
        IndexItem::Tensor(index) => unsqueeze(to_i64((**index).clone())?, vec![0]),
        _ => unreachable!("every item is a scalar"),
    };
    let coordinates = concat(items.iter().enumerate().map(coordinate).collect::<Result<_>>()?, 0)?;
    let block = fit(value, &sizes::sizes(target, items.len()..usize::MAX)?)?;
    apply_in_place(target, Op::ScatterND, [coordinates, block])
}

fn is_spliced(target: &Handle, items: &[IndexItem], value: &Handle) -> bool {
    // A scatter of whole rows suits a step, and on data it needs no copy.
    let scatters_rows = matches!(items, [IndexItem::Slice(slice)]
        if !trace::is_active() || !slice.has_unit_step());
    items.iter().all(|item| item.is_scalar() || !matches!(item, IndexItem::Tensor(_)))
        && !scatters_rows
        && value.rank().is_some()
        && target.shape().element_count() != Dim::Fixed(0)
}

/// Leading scalars name the one block that has to be cut and joined.
fn write_spliced(target: &mut Handle, items: &[IndexItem], value: Handle) -> Result<()> {
    let (leading, rest) = items.split_at(items.iter().take_while(|it| it.is_scalar()).count());
    if leading.is_empty() {
        *target = spliced(target, items, value)?;
        return Ok(());
    }
    let block = spliced(&read(target, leading)?, rest, value)?;
    write_block(target, leading, block)
}

/// Whether onnxruntime has Where for this type.
fn runtimes_select(dtype: DataType) -> bool {
    use DataType::{F16, F32, F64, I8, I32, I64, U8, U32};
    matches!(dtype, F16 | F32 | F64 | I8 | I32 | I64 | U8 | U32)
}

fn fill_masked(target: &mut Handle, axis: i64, mask: &Handle, value: Handle) -> Result<()> {
    check_mask(target, axis, mask)?;
    let rank = target.known_rank("the tensor that is written to")? as i64;
    let trailing = rank - axis - mask.known_rank("the mask")? as i64;
    let mask = unsqueeze(mask.clone(), (-trailing..0).collect())?;
    *target = apply!(Where(mask, value, &*target))?;
    Ok(())
}

/// Numbers the positions of the `leading` axes, and reads those numbers through the same index.
/// So a write reaches exactly what a read would.
fn write_rows(
    target: &mut Handle,
    items: &[IndexItem],
    leading: usize,
    value: Handle,
) -> Result<()> {
    let mut count = Handle::from(1);
    for axis in 0..leading as i64 {
        let size = sizes::size(target, axis)?;
        count = if axis == 0 { size } else { apply!(Mul(count, size))? };
    }
    let mut numbers = apply!(Range(0, count, 1))?;
    if leading != 1 {
        numbers = sizes::reshape(numbers, sizes::sizes(target, 0..leading)?)?;
    }
    let rows = read(&numbers, items)?;
    let mut selection = vec![apply!(Shape(&rows))?];
    if target.rank() != Some(leading) {
        selection.push(sizes::sizes(target, leading..usize::MAX)?);
    }
    let may_grow = value.shape().element_count() != Dim::Fixed(1);
    let updates = fit(value, &concat(selection, 0)?)?;

    let may_repeat = items
        .iter()
        .any(|item| matches!(item, IndexItem::Tensor(_)) && !item.is_mask() && !item.is_scalar());
    if leading == 1 && !may_repeat {
        return apply_in_place(target, Op::ScatterND, [unsqueeze(rows, vec![-1])?, updates]);
    }
    let picked = rows.known_rank("the indices")? as i64;
    // Expand also grows a selection's sizes of 1. ScatterND refuses that, and ScatterElements not.
    for axis in (0..picked).filter(|_| may_repeat && may_grow) {
        let message = "the value has a shape that cannot be written to the selection";
        check_same_size(message, (&updates, axis), (&rows, axis))?;
    }
    let (rows, updates) =
        (apply!(Flatten(rows), axis = picked)?, apply!(Flatten(updates), axis = picked)?);
    let table = apply!(Flatten(&*target), axis = leading as i64)?;
    // onnxruntime's ScatterND races on a repeated index, while its ScatterElements keeps the order.
    let written = match may_repeat {
        true => apply!(ScatterElements(
            table,
            sizes::expand(rows, &apply!(Shape(&updates))?)?,
            updates
        ))?,
        false => apply!(ScatterND(table, rows, updates))?,
    };
    *target = sizes::reshape(written, apply!(Shape(&*target))?)?;
    Ok(())
}

/// Broadcasts the value to the selection's sizes. As in NumPy, it may have extra leading 1s.
fn fit(mut value: Handle, selection: &Handle) -> Result<Handle> {
    let shape = value.shape();
    if let (Some(dims), Some(wanted)) = (shape.dims(), selection.fact().sizes()) {
        check_fit(&shape, &wanted)?;
        value = squeeze(value, (0..dims.len().saturating_sub(wanted.len()) as i64).collect())?;
    }
    sizes::expand(value, selection)
}

/// Fails if a value of this shape is known not to broadcast to the `wanted` sizes.
pub(super) fn check_fit(shape: &Shape, wanted: &[Dim]) -> Result<()> {
    let padded = wanted.iter().rev().chain(std::iter::repeat(&Dim::Fixed(1)));
    let mut pairs = shape.dims().unwrap_or_default().iter().rev().zip(padded);
    match pairs.all(|(dim, wanted)| *dim == Dim::Fixed(1) || dim.unify(wanted).is_ok()) {
        true => Ok(()),
        false => unless_first_trip(error!(
            "a value of the shape {shape} cannot be written to a selection of the shape {}",
            Shape::from_iter(wanted.iter().cloned())
        )),
    }
}

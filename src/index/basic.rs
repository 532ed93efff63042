//! Scalars, slices and new axes.

use onnxdsl_core::{DataType, Dim, error};

use super::advanced::ArrayItem;
use super::convert::to_i64;
use super::slice::Cuts;
use super::{IndexItem, first_axes};
use crate::Result;
use crate::tensor::lower::{gather, squeeze, unsqueeze};
use crate::trace::{Handle, unless_first_trip};

/// Applies every item but the arrays, and says which axes of the result those take.
/// The result is `None` if nothing changes.
pub(super) fn select(
    value: &Handle,
    items: &[IndexItem],
) -> Result<(Option<Handle>, Vec<ArrayItem>)> {
    let axes = first_axes(value, items)?;
    let mut cuts = Cuts::default();
    let (mut positions, mut computed) = (Vec::new(), Vec::new());
    for (item, &axis) in items.iter().zip(&axes) {
        match item {
            IndexItem::Integer(index) => {
                positions.push((axis, check_position(value, axis, *index)?))
            }
            IndexItem::Tensor(index) if item.is_scalar() => {
                computed.push((axis, gather_indices(index)?))
            }
            IndexItem::Slice(slice) if !slice.keeps_everything() => {
                cuts.add_slice(value, axis, slice)?
            }
            _ => {}
        }
    }
    if let ([(axis, index)], true) = (&positions[..], cuts.is_empty()) {
        computed.push((*axis, (*index).into()));
        positions.clear();
    }
    positions.iter().for_each(|&(axis, index)| cuts.add_position(axis, index));
    let (new_axes, arrays) = surviving_axes(items, &axes, value.rank().is_some())?;
    if cuts.is_empty() && computed.is_empty() && new_axes.is_empty() {
        return Ok((None, arrays));
    }

    let mut dropped: Vec<i64> = positions.into_iter().map(|(axis, _)| axis).collect();
    let mut selected = squeeze(cuts.apply(value.clone())?, dropped.clone())?;
    // A computed index gets a Gather: fewer nodes than a slice's bounds would take.
    for (axis, index) in computed {
        selected = gather(selected, index, after_dropping(axis, &dropped))?;
        dropped.push(axis);
    }
    Ok((Some(unsqueeze(selected, new_axes)?), arrays))
}

pub(super) fn check_position(value: &Handle, axis: i64, index: i64) -> Result<i64> {
    if let Dim::Fixed(size) = value.size(axis)
        && !(-size..size).contains(&index)
    {
        unless_first_trip(error!(
            "index {index} is out of range for axis {axis} of the shape {}",
            value.shape()
        ))?;
    }
    Ok(index)
}

/// Gather takes `i32` as it is.
pub(super) fn gather_indices(indices: &Handle) -> Result<Handle> {
    if indices.dtype()? == DataType::I32 { Ok(indices.clone()) } else { to_i64(indices.clone()) }
}

/// Where `axis` is once the `dropped` ones are gone. Negative axes count from the end.
fn after_dropping(axis: i64, dropped: &[i64]) -> i64 {
    let count = |range: std::ops::Range<i64>| {
        dropped.iter().filter(|other| range.contains(other)).count() as i64
    };
    if axis < 0 { axis + count(axis..0) } else { axis - count(0..axis) }
}

/// The new axes and the arrays, placed in the tensor that the other items leave.
fn surviving_axes(
    items: &[IndexItem],
    first_axes: &[i64],
    rank_is_known: bool,
) -> Result<(Vec<i64>, Vec<ArrayItem>)> {
    // A mask of rank 0 makes a new axis, and then masks it.
    let is_new = |item: &IndexItem| {
        matches!(item, IndexItem::NewAxis) || item.is_mask() && item.axis_count() == Ok(0)
    };
    let change = |item: &IndexItem| i64::from(is_new(item)) - i64::from(item.is_scalar());
    let ellipsis = items.iter().position(|item| matches!(item, IndexItem::Ellipsis));
    let (mut new_axes, mut arrays) = (Vec::new(), Vec::new());
    for (position, (item, &axis)) in items.iter().zip(first_axes).enumerate() {
        if item.is_scalar() || !matches!(item, IndexItem::NewAxis | IndexItem::Tensor(_)) {
            continue;
        }
        let from_the_end = !rank_is_known && ellipsis.is_some_and(|ellipsis| ellipsis < position);
        let axis = match from_the_end {
            true => axis - items[position..].iter().map(change).sum::<i64>(),
            false => axis + items[..position].iter().map(change).sum::<i64>(),
        };
        if is_new(item) {
            new_axes.push(axis);
        }
        if let IndexItem::Tensor(tensor) = item {
            let tensor = if is_new(item) {
                unsqueeze((**tensor).clone(), vec![0])?
            } else {
                (**tensor).clone()
            };
            arrays.push(ArrayItem { axis, tensor });
        }
    }
    Ok((new_axes, arrays))
}

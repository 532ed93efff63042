//! Integer arrays and masks.
//!
//! NumPy broadcasts the arrays of an index against each other. Their shape takes the place of
//! the axes that they index if they stand side by side, and goes first if they do not.

use std::ops::Range;

use onnxdsl_core::{DataType, Shape, error};

use super::IndexItem;
use super::basic::gather_indices;
use super::convert::to_i64;
use crate::Result;
use crate::tensor::lower::{concat, sizes, transpose, unsqueeze};
use crate::trace::{Handle, apply, check_same_size, unless_first_trip};

/// An array of an index, and the first axis that it takes.
pub(super) struct ArrayItem {
    pub(super) axis: i64,
    pub(super) tensor: Handle,
}

impl ArrayItem {
    fn is_mask(&self) -> bool {
        self.tensor.dtype() == Ok(DataType::Bool)
    }

    fn axes(&self) -> Range<i64> {
        let count = self.tensor.rank().filter(|_| self.is_mask()).unwrap_or(1);
        self.axis..self.axis + count as i64
    }

    /// The coordinates that this selects, along a last axis.
    fn coordinates(&self) -> Result<Handle> {
        if self.is_mask() {
            transpose(apply!(NonZero(&self.tensor))?, [1, 0])
        } else {
            unsqueeze(to_i64(self.tensor.clone())?, vec![-1])
        }
    }
}

/// Whether nothing stands between the arrays. Beside an array, a scalar counts as one.
pub(super) fn are_adjacent(items: &[IndexItem]) -> bool {
    let is_array = |item: &IndexItem| matches!(item, IndexItem::Integer(_) | IndexItem::Tensor(_));
    items.split(|item| !is_array(item)).filter(|run| !run.is_empty()).count() <= 1
}

pub(super) fn check_mask(value: &Handle, axis: i64, mask: &Handle) -> Result<()> {
    let (shape, rank) = (mask.shape(), mask.known_rank("the mask")? as i64);
    let masked: Shape = (axis..axis + rank).map(|axis| value.size(axis)).collect();
    if shape.unify(&masked).is_err() {
        return unless_first_trip(error!(
            "the mask has the shape {shape}, but the axes that it masks have {masked}"
        ));
    }
    // Compress and NonZero take a mask that is too short, and Where broadcasts one.
    (0..rank).try_for_each(|own| {
        let message = "the mask does not have the shape of the axes that it masks";
        check_same_size(message, (mask, own), (value, axis + own))
    })
}

pub(super) fn gather(value: Handle, arrays: Vec<ArrayItem>, adjacent: bool) -> Result<Handle> {
    for mask in arrays.iter().filter(|array| array.is_mask()) {
        check_mask(&value, mask.axis, &mask.tensor)?;
    }
    if let [only] = &arrays[..]
        && (adjacent || only.axis == 0)
        && only.axes().count() == 1
    {
        return match only.is_mask() {
            true => apply!(Compress(value, &only.tensor), axis = only.axis),
            false => crate::tensor::lower::gather(value, gather_indices(&only.tensor)?, only.axis),
        };
    }

    let coordinates = broadcast_coordinates(&arrays)?;
    let taken: Vec<i64> = arrays.iter().flat_map(ArrayItem::axes).collect();
    if taken.iter().copied().eq(0..taken.len() as i64) {
        return apply!(GatherND(value, coordinates));
    }
    let rank = value.known_rank("the indexed tensor")?;
    let others = (0..rank).filter(|&axis| !taken.contains(&(axis as i64)));
    let leading = transpose(value, taken.iter().map(|&axis| axis as usize).chain(others))?;
    let gathered = apply!(GatherND(leading, &coordinates))?;
    if !adjacent {
        return Ok(gathered);
    }
    let (picked, before) = (coordinates.known_rank("the indices")? - 1, taken[0] as usize);
    let after = picked + before..picked + rank - taken.len();
    transpose(gathered, (picked..picked + before).chain(0..picked).chain(after))
}

/// The coordinates of all arrays, broadcast against each other and joined along a last axis.
fn broadcast_coordinates(arrays: &[ArrayItem]) -> Result<Handle> {
    let parts = arrays.iter().map(ArrayItem::coordinates).collect::<Result<Vec<_>>>()?;
    if parts.len() == 1 {
        return concat(parts, -1);
    }
    // Adding the first column of each gives the common shape; the sum itself is never used.
    let mut common = Handle::from(0);
    for (array, part) in arrays.iter().zip(&parts) {
        let column = if array.axes().count() == 1 {
            part.clone()
        } else {
            apply!(Gather(part, vec![0]), axis = -1_i64)?
        };
        common = apply!(Add(common, column)).map_err(|_| {
            let shapes: Vec<_> = arrays.iter().map(|array| array.tensor.ty().to_string()).collect();
            error!("the index arrays {} do not broadcast", shapes.join(", "))
        })?;
    }
    let common = apply!(Shape(common))?;
    concat(parts.into_iter().map(|part| sizes::expand(part, &common)).collect::<Result<_>>()?, -1)
}

//! Products of matrices.
//!
//! No result depends on the strides, on whether a weight has been packed, or on how the work is cut.

mod blocks;
mod bytes;
mod copy;
mod floats;
mod panels;
mod parts;
mod sources;
#[cfg(test)]
mod tests;
mod tiles;
mod view;
mod wide;

use std::ops::Range;
use std::sync::Arc;

pub(crate) use blocks::Workspace;
pub(crate) use bytes::{BytePanels, PER_WORD, Words};
use ndarray::ArrayViewMut2;
use onnxdsl_core::array::element_count;
use onnxdsl_core::{Array, Result, error};
pub(crate) use parts::{ALIGNMENT, Part};
pub(crate) use view::{Matrix, Offsets};

use crate::number::Number;

/// The most terms that are added one after another. A longer sum adds the totals of such chunks.
pub(crate) const CHUNK: usize = 256;

pub(crate) trait Multiply: Number {
    /// A right operand in the layout that is fastest to multiply by.
    type Panels: Send + Sync;

    /// Each matrix of a stack in that layout, if it is a weight for which that pays.
    fn pack(_stack: &Array) -> Result<Option<Arc<Vec<Self::Panels>>>> {
        Ok(None)
    }

    /// The rows or the columns of `target` must be dense.
    fn multiply(
        product: Product<'_, Self>,
        target: ArrayViewMut2<'_, Self>,
        work: &mut Workspace<Self>,
    );

    /// For a `left` of one row, and a `target` of zeros. It may round otherwise than `multiply`.
    fn multiply_row(
        left: Matrix<'_, Self>,
        right: Right<'_, Self>,
        target: ArrayViewMut2<'_, Self>,
        work: &mut Workspace<Self>,
    ) {
        Self::multiply(Product::new(left, right), target, work);
    }
}

pub(crate) struct Product<'a, T: Multiply> {
    pub(crate) left: Matrix<'a, T>,
    pub(crate) right: Right<'a, T>,
    /// What the sums of each column start from.
    pub(crate) bias: Option<&'a [T]>,
    /// See [`chunks`].
    pub(crate) period: usize,
}

impl<'a, T: Multiply> Product<'a, T> {
    pub(crate) fn new(left: Matrix<'a, T>, right: Right<'a, T>) -> Self {
        Self { left, right, bias: None, period: left.width() }
    }
}

pub(crate) enum Right<'a, T: Multiply> {
    Plain(Matrix<'a, T>),
    /// With the columns that are meant, of which the first is a multiple of [`ALIGNMENT`].
    Packed(&'a T::Panels, Range<usize>),
}

/// A stack of right operands.
pub(crate) enum Stack<'a, T: Multiply> {
    Plain(&'a Array, &'a [T]),
    Packed(Arc<Vec<T::Panels>>),
}

impl<'a, T: Multiply> Stack<'a, T> {
    pub(crate) fn new(stack: &'a Array) -> Result<Self> {
        Ok(match T::pack(stack)? {
            Some(panels) => Self::Packed(panels),
            None => Self::Plain(stack, stack.buffer()?),
        })
    }

    /// Some columns of one matrix.
    pub(crate) fn get(&self, index: usize, columns: Range<usize>) -> Right<'_, T> {
        match self {
            Self::Plain(stack, buffer) => {
                Right::Plain(Matrix::of(stack, buffer, index).with_columns(columns))
            }
            Self::Packed(panels) => Right::Packed(&panels[index], columns),
        }
    }
}

/// The chunks of a sum of `len` terms. One starts at each multiple of `period`, so that a
/// convolution can keep the taps of a channel together.
fn chunks(len: usize, period: usize) -> impl Iterator<Item = Range<usize>> {
    pieces(0..len, period).flat_map(|period| pieces(period, CHUNK))
}

/// `range` in pieces of `size`, and then the rest.
fn pieces(range: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    let end = range.end;
    range.step_by(size).map(move |start| start..end.min(start + size))
}

/// Zeros for a copy of an operand. A run's memory limit does not count them.
fn allocate<T: Clone + Default>(dims: &[usize]) -> Result<Vec<T>> {
    let (count, mut items) = (element_count(dims)?, Vec::new());
    items
        .try_reserve_exact(count)
        .map_err(|_| error!(LimitExceeded, "there is no memory to pack an operand"))?;
    items.resize(count, T::default());
    Ok(items)
}

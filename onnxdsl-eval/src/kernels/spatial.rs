//! What the kernels for batches of images have in common.

use onnxdsl_core::array::element_count;
use onnxdsl_core::infer::{Slide, WindowAxis};
use onnxdsl_core::ir::{Attributes, Operation};
use onnxdsl_core::{Array, DataType, Op, Result, error};

use crate::execute::{check_memory, execute};

/// The windows of each spatial axis, from the dims of the batch that they slide over and of the
/// batch that has an element per window.
pub(super) fn place(
    slides: &[Slide],
    image: &[usize],
    windows: &[usize],
) -> Result<Vec<WindowAxis>> {
    let sizes = image[2..].iter().zip(&windows[2..]);
    slides.iter().zip(sizes).map(|(slide, (&size, &windows))| slide.place(size, windows)).collect()
}

/// Working memory, whose size no shape rule has checked.
pub(super) fn filled<T: Clone>(value: T, dims: &[usize]) -> Result<Vec<T>> {
    let count = element_count(dims)?;
    let bytes = count
        .checked_mul(size_of::<T>())
        .ok_or_else(|| error!(LimitExceeded, "{dims:?} is too large"))?;
    check_memory(DataType::U8, &[bytes])?;
    Ok(vec![value; count])
}

/// Splits a row-major position into one per axis, from the last axis to the first.
pub(crate) fn unravel(
    mut flat: usize,
    sizes: impl DoubleEndedIterator<Item = usize>,
) -> impl Iterator<Item = usize> {
    sizes.rev().map(move |size| {
        let position = flat % size;
        flat /= size;
        position
    })
}

/// Applies another operator, which can reuse the memory of the inputs.
pub(super) fn apply<const N: usize>(
    op: Op,
    attributes: &Attributes,
    inputs: [Array; N],
) -> Result<Array> {
    let operation = Operation { op, attributes, output_count: 1 };
    execute(operation, &mut inputs.map(|array| Some(array.into())))?.remove(0).into_tensor()
}

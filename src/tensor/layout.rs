//! How the elements lie in memory, and that memory as ndarray's.

use ndarray::{ArrayD, ArrayViewD, Dimension};
use onnxdsl_core::{Array, error};

use crate::trace::OrRaise;
use crate::{Element, Result, Tensor};

/// The order of a tensor's elements in memory. It never changes the tensor's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Layout {
    /// With no gaps, the last axis varying fastest. A tensor that is in both orders is in this one.
    RowMajor,
    /// With no gaps, the first axis varying fastest.
    ColumnMajor,
    /// Any other view of storage, such as a slice with a step.
    Strided,
}

impl Layout {
    fn of(array: &Array) -> Self {
        if array.is_dense() {
            Self::RowMajor
        } else if axes_reversed(array).is_ok_and(|reversed| reversed.is_dense()) {
            Self::ColumnMajor
        } else {
            Self::Strided
        }
    }
}

fn axes_reversed(array: &Array) -> Result<Array> {
    array.permuted(&(0..array.rank()).rev().collect::<Vec<_>>())
}

/// These need data: on a graph value they fail the export at the caller's line.
impl<T: Element> Tensor<T> {
    /// The order of the elements in memory.
    #[track_caller]
    pub fn layout(&self) -> Layout {
        Layout::of(self.array().or_raise())
    }

    /// For each axis, the distance in elements between neighbours.
    #[track_caller]
    pub fn strides(&self) -> &[isize] {
        self.array().or_raise().strides()
    }

    /// The same value in row-major layout, copied unless it is in that layout already.
    #[must_use]
    #[track_caller]
    pub fn to_row_major(&self) -> Self {
        Self::wrap(self.array().or_raise().to_dense())
    }

    /// The same memory, as ndarray sees it.
    #[track_caller]
    pub fn view(&self) -> ArrayViewD<'_, T> {
        self.array().and_then(Array::view).or_raise()
    }

    /// An ndarray with this value. It takes over storage that only this tensor holds, in row- or
    /// column-major layout; anything else is copied.
    #[track_caller]
    pub fn into_ndarray(self) -> ArrayD<T> {
        self.into_array().and_then(into_ndarray).or_raise()
    }
}

fn into_ndarray<T: Element>(mut array: Array) -> Result<ArrayD<T>> {
    let is_by_column = Layout::of(&array) == Layout::ColumnMajor;
    if is_by_column {
        array = axes_reversed(&array)?;
    }
    let dims = ndarray::IxDyn(array.dims());
    let rows =
        ArrayD::from_shape_vec(dims, array.into_vec()?).map_err(|cause| error!("{cause}"))?;
    Ok(if is_by_column { rows.reversed_axes() } else { rows })
}

/// Takes over the memory, in whatever layout it has.
impl<T: Element, D: Dimension> From<ndarray::Array<T, D>> for Tensor<T> {
    #[track_caller]
    fn from(array: ndarray::Array<T, D>) -> Self {
        Self::wrap(Array::from_ndarray(array.into_dyn()).or_raise())
    }
}

/// The same as [`Tensor::into_ndarray`].
impl<T: Element> From<Tensor<T>> for ArrayD<T> {
    #[track_caller]
    fn from(tensor: Tensor<T>) -> Self {
        tensor.into_ndarray()
    }
}

//! How the elements lie in memory, and that memory as ndarray's.

use ndarray::{ArrayD, ArrayViewD, Dimension};
use onnxdsl_core::{Array, error};

use crate::trace::OrRaise;
use crate::{Element, Result, Tensor};

/// The order in which a tensor's elements lie in memory, as [`Tensor::layout`] reports it.
///
/// The layout never affects the value of a tensor.
///
/// ```
/// # use onnxdsl::prelude::*;
/// use onnxdsl::Layout;
///
/// assert_eq!(tensor![1, 2, 3].layout(), Layout::RowMajor);
/// assert_eq!(tensor![1, 2, 3].at(ix![::2]).layout(), Layout::Strided);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Layout {
    /// The elements have no gaps, and the last axis varies fastest, as in NumPy's C order. A tensor
    /// that is in both orders, such as a vector, has this layout.
    RowMajor,
    /// The elements have no gaps, and the first axis varies fastest, as in NumPy's Fortran order.
    ColumnMajor,
    /// The elements lie in any other way, as those of a slice with a step do.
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

/// These methods concern the memory of a tensor, so they need a tensor with data.
impl<T: Element> Tensor<T> {
    /// Returns the order in which the elements lie in memory.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::Layout;
    ///
    /// let x = tensor![[1, 2], [3, 4]];
    /// assert_eq!(x.layout(), Layout::RowMajor);
    /// assert_eq!(x.transpose(..).layout(), Layout::ColumnMajor);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics on a [graph value](Tensor#data-and-graph-values), which has no data.
    #[doc(alias = "is_contiguous")]
    #[track_caller]
    pub fn layout(&self) -> Layout {
        Layout::of(self.array().or_raise())
    }

    /// Returns, for each axis, the distance in memory between neighbouring elements.
    ///
    /// The distances count elements, whereas NumPy counts bytes.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[1, 2, 3], [4, 5, 6]].strides(), [3, 1]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics on a [graph value](Tensor#data-and-graph-values), which has no data.
    #[doc(alias = "stride")]
    #[track_caller]
    pub fn strides(&self) -> &[isize] {
        self.array().or_raise().strides()
    }

    /// Returns an equal tensor whose [layout](Self::layout) is row-major.
    ///
    /// The elements are copied unless they already have that layout.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let x = tensor![[1, 2], [3, 4]].transpose(..).to_row_major();
    /// assert_eq!(x.as_slice(), Some(&[1, 3, 2, 4][..]));
    /// ```
    ///
    /// # Panics
    ///
    /// Panics on a [graph value](Tensor#data-and-graph-values), which has no data.
    #[doc(alias("contiguous", "ascontiguousarray"))]
    #[must_use]
    #[track_caller]
    pub fn to_row_major(&self) -> Self {
        Self::wrap(self.array().or_raise().to_dense())
    }

    /// Borrows the elements as a view of the [`ndarray`] crate, without copying them.
    ///
    /// For PyTorch's `view`, which changes the shape, use [`reshape`](Self::reshape).
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let x = tensor![[1, 2], [3, 4]];
    /// assert_eq!(x.view()[[1, 0]], 3);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics on a [graph value](Tensor#data-and-graph-values), which has no data.
    #[track_caller]
    pub fn view(&self) -> ArrayViewD<'_, T> {
        self.array().and_then(Array::view).or_raise()
    }

    /// Converts the tensor into an array of the [`ndarray`] crate.
    ///
    /// The array takes over the memory if no other tensor shares it and the [layout](Self::layout)
    /// is row-major or column-major. Otherwise the elements are copied.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let array = tensor![[1, 2], [3, 4]].into_ndarray();
    /// assert_eq!(array, onnxdsl::ndarray::array![[1, 2], [3, 4]].into_dyn());
    /// ```
    ///
    /// # Panics
    ///
    /// Panics on a [graph value](Tensor#data-and-graph-values), which has no data.
    #[doc(alias = "numpy")]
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

/// Creates a tensor that takes over the memory of the array, whatever its layout is.
///
/// ```
/// # use onnxdsl::prelude::*;
/// assert_eq!(Tensor::from(onnxdsl::ndarray::array![[1, 2]]), tensor![[1, 2]]);
/// ```
impl<T: Element, D: Dimension> From<ndarray::Array<T, D>> for Tensor<T> {
    #[track_caller]
    fn from(array: ndarray::Array<T, D>) -> Self {
        Self::wrap(Array::from_ndarray(array.into_dyn()).or_raise())
    }
}

/// Converts the tensor as [`Tensor::into_ndarray`] does.
impl<T: Element> From<Tensor<T>> for ArrayD<T> {
    #[track_caller]
    fn from(tensor: Tensor<T>) -> Self {
        tensor.into_ndarray()
    }
}

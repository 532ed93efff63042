//! `tensor![..]`.

use crate::trace::at_caller;
use crate::{Element, Tensor};

/// Creates a [`Tensor`] from a list of elements, or from nested lists for more axes.
///
/// Rows of unequal length do not compile. String literals give a `Tensor<String>`. For a tensor
/// with no axes, use [`Tensor::scalar`].
///
/// ```
/// # use onnxdsl::prelude::*;
/// let grid = tensor![[1.0_f32, 2.0, 3.0], [4.0, 5.0, 6.0]];
/// assert_eq!(grid.dims(), [2, 3]);
/// assert_eq!(tensor!["paris", "rome"].to_vec(), ["paris", "rome"]);
/// ```
#[doc(alias("array", "asarray"))]
#[macro_export]
macro_rules! tensor {
    (@rows $([$($row:tt)*]),+ $(,)?) => { [$($crate::tensor!(@rows $($row)*)),+] };
    (@rows $($element:expr),* $(,)?) => { $crate::__private::Row($crate::__private::row![$($element),*]) };
    ($($rows:tt)*) => { $crate::__private::from_nested($crate::tensor!(@rows $($rows)*)) };
}

/// Marks the innermost arrays, so that their elements' type can come from the context.
pub struct Row<T, const N: usize>(pub [T; N]);

#[doc(hidden)]
pub trait Nested<T> {
    fn push_dims(dims: &mut Vec<usize>);
    fn push_elements(self, elements: &mut Vec<T>);
}

impl<T, const N: usize> Nested<T> for Row<T, N> {
    fn push_dims(dims: &mut Vec<usize>) {
        dims.push(N);
    }

    fn push_elements(self, elements: &mut Vec<T>) {
        elements.extend(self.0);
    }
}

impl<T, R: Nested<T>, const N: usize> Nested<T> for [R; N] {
    fn push_dims(dims: &mut Vec<usize>) {
        dims.push(N);
        R::push_dims(dims);
    }

    fn push_elements(self, elements: &mut Vec<T>) {
        self.into_iter().for_each(|row| row.push_elements(elements));
    }
}

#[doc(hidden)]
#[track_caller]
pub fn from_nested<T: Element, R: Nested<T>>(rows: R) -> Tensor<T> {
    let (mut dims, mut elements) = (Vec::new(), Vec::new());
    R::push_dims(&mut dims);
    rows.push_elements(&mut elements);
    at_caller(|| Tensor::from_vec(dims, elements))
}

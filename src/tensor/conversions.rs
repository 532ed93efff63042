//! Tensors from Rust's own lists and iterators.

use std::iter::{Product, Sum};

use onnxdsl_core::Array;

use crate::tensor::lower;
use crate::trace::at_caller;
use crate::{Element, Number, Operand, Tensor};

/// Creates a tensor of rank 1 that takes over the memory of the `Vec`.
///
/// ```
/// # use onnxdsl::prelude::*;
/// assert_eq!(Tensor::from(vec![1, 2]), tensor![1, 2]);
/// assert_eq!((1..3).collect::<Tensor<i32>>(), Tensor::from(&[1, 2][..]));
/// ```
impl<T: Element> From<Vec<T>> for Tensor<T> {
    fn from(elements: Vec<T>) -> Self {
        Self::wrap(Array::vector(elements))
    }
}

macro_rules! vectors {
    ($([$($generics:tt)*] $ty:ty: |$list:ident| $elements:expr;)*) => {$(
        /// Creates a tensor of rank 1 with these elements.
        impl<T: Element, $($generics)*> From<$ty> for Tensor<T> {
            fn from($list: $ty) -> Self {
                Self::from($elements)
            }
        }
    )*};
}

vectors! {
    [] &[T]: |list| list.to_vec();
    [] &Vec<T>: |list| list.clone();
    [const N: usize] [T; N]: |list| Vec::from(list);
    [const N: usize] &[T; N]: |list| list.to_vec();
}

/// Creates a scalar, as [`Tensor::scalar`] does.
impl<T: Element> From<T> for Tensor<T> {
    fn from(element: T) -> Self {
        Self::scalar(element)
    }
}

/// Collects elements into a tensor of rank 1.
impl<T: Element> FromIterator<T> for Tensor<T> {
    fn from_iter<I: IntoIterator<Item = T>>(elements: I) -> Self {
        Self::from(Vec::from_iter(elements))
    }
}

/// Stacks the tensors along a new first axis. An empty iterator gives an empty vector.
///
/// ```
/// # use onnxdsl::prelude::*;
/// let powers: Tensor<i32> = (1..3).map(|power| tensor![2, 3].pow(power)).collect();
/// assert_eq!(powers, tensor![[2, 3], [4, 9]]);
/// ```
///
/// # Panics
///
/// Panics if the shapes of the tensors differ.
impl<T: Element> FromIterator<Self> for Tensor<T> {
    #[track_caller]
    fn from_iter<I: IntoIterator<Item = Self>>(rows: I) -> Self {
        let rows = rows.into_iter().map(Into::into).collect();
        Self::wrap(at_caller(|| lower::list(rows, T::TYPE)))
    }
}

macro_rules! folds {
    ($($(#[$doc:meta])* $Trait:ident::$method:ident = $operator:tt, $neutral:literal;)*) => {$(
        $(#[$doc])*
        impl<T: Number> $Trait for Tensor<T> {
            #[track_caller]
            fn $method<I: Iterator<Item = Self>>(mut terms: I) -> Self {
                let neutral = || Self::wrap(at_caller(|| Operand::<T>::to_handle(&$neutral)));
                let mut result = terms.next().unwrap_or_else(neutral);
                for term in terms {
                    result $operator term;
                }
                result
            }
        }

        impl<'a, T: Number> $Trait<&'a Self> for Tensor<T> {
            #[track_caller]
            fn $method<I: Iterator<Item = &'a Self>>(terms: I) -> Self {
                <Self as $Trait>::$method(terms.cloned())
            }
        }
    )*};
}

folds! {
    /// Adds up tensors element by element. An empty iterator gives a scalar zero.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!([tensor![1, 2], tensor![10]].iter().sum::<Tensor<i32>>(), tensor![11, 12]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the shapes do not broadcast.
    Sum::sum = +=, 0;
    /// Multiplies tensors element by element. An empty iterator gives a scalar one.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!([tensor![1, 2], tensor![10]].iter().product::<Tensor<i32>>(), tensor![10, 20]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the shapes do not broadcast.
    Product::product = *=, 1;
}

//! Whole tensors compared by shape and values, whatever their layout.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use onnxdsl_core::{Array, DataType, ensure, error};

use crate::element::{Complex32, Complex64};
use crate::trace::OrRaise;
use crate::{Element, Result, Tensor};

/// Two tensors are equal if they have the same shape and equal elements. Inside a script, `==`
/// compares element by element instead, as [`Tensor::equal`] does.
///
/// # Panics
///
/// Panics on a [graph value](Tensor#data-and-graph-values), which has no data.
impl<T: Element> PartialEq for Tensor<T> {
    #[track_caller]
    fn eq(&self, other: &Self) -> bool {
        let (a, b) = (self.array().or_raise(), other.array().or_raise());
        a.dims() == b.dims() && a.values::<T>() == b.values::<T>()
    }
}

impl<T: Element + Eq> Eq for Tensor<T> {}

/// Hashes the shape and the elements. Equal tensors have equal hashes, so `0.0` and `-0.0` hash
/// alike.
///
/// # Panics
///
/// Panics on a [graph value](Tensor#data-and-graph-values), which has no data.
impl<T: Element> Hash for Tensor<T> {
    #[track_caller]
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.array().and_then(|array| hash_values(array, state)).or_raise();
    }
}

fn hash_values(array: &Array, mut state: &mut dyn Hasher) -> Result<()> {
    array.dims().hash(&mut state);
    // Adding zero turns a negative zero into a positive one.
    let mut float = |value: f64| state.write_u64((value + 0.0).to_bits());
    match array.dtype() {
        DataType::String => array.values::<String>()?.hash(&mut state),
        DataType::Complex64 => (array.values::<Complex32>()?.iter())
            .for_each(|z| [z.re, z.im].into_iter().map(f64::from).for_each(&mut float)),
        DataType::Complex128 => (array.values::<Complex64>()?.iter())
            .for_each(|z| [z.re, z.im].into_iter().for_each(&mut float)),
        dtype if dtype.is_float() => array.to_f64s()?.into_iter().for_each(float),
        _ => array.cast(DataType::I64)?.values::<i64>()?.hash(&mut state),
    }
    Ok(())
}

impl<T: Element + PartialOrd> Tensor<T> {
    /// Orders two tensors of one shape by the first element, in row-major order, in which they
    /// differ.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1, 9].compare(&tensor![2, 0])?, std::cmp::Ordering::Less);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if the shapes differ, or if a NaN comes before any difference.
    ///
    /// # Panics
    ///
    /// Panics if either tensor is a [graph value](Tensor#data-and-graph-values).
    #[track_caller]
    pub fn compare(&self, other: &Self) -> Result<Ordering> {
        let (a, b) = (self.array().or_raise().dims(), other.array().or_raise().dims());
        ensure!(a == b, "tensors of the shapes {a:?} and {b:?} have no order");
        self.iter().partial_cmp(other.iter()).ok_or_else(|| error!("a NaN has no order"))
    }
}

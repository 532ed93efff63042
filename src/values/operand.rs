//! What an operator accepts where it takes a tensor.

use onnxdsl_core::element::Real;
use onnxdsl_core::{Array, DataType, dispatch, ensure};

use crate::tensor::lower;
use crate::trace::Handle;
use crate::{Element, Float, Number, Result, Tensor, bf16, f16};

/// An argument that can stand for a `Tensor<T>`: a tensor, a reference to one, or a plain Rust
/// number, `bool` or string.
///
/// An array, slice, `Vec` or tuple of operands is an operand too. Its items are stacked along a new
/// first axis, so they must have one shape.
///
/// A plain number becomes a scalar of the type `T`. An integer that does not fit `T` is a
/// [mistake](Tensor#mistakes). A float does not compile if `T` is an integer type.
///
/// ```
/// # use onnxdsl::prelude::*;
/// let x = tensor![1.0_f32, 5.0];
/// assert_eq!(x.maximum(2), tensor![2.0, 5.0]);
/// assert_eq!(x.maximum([0.5, 7.5]), tensor![1.0, 7.5]);
/// assert_eq!(x.maximum(&x), x);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot stand for a `Tensor<{T}>`",
    label = "expected a `Tensor<{T}>`, or a host number that fits `{T}`",
    note = "nothing is promoted implicitly: `cast` one tensor to the other's element type"
)]
pub trait Operand<T> {
    #[doc(hidden)]
    fn to_handle(&self) -> Result<Handle>;

    #[doc(hidden)]
    fn into_handle(self) -> Result<Handle>
    where
        Self: Sized,
    {
        self.to_handle()
    }
}

#[diagnostic::do_not_recommend]
impl<T: Element> Operand<T> for Tensor<T> {
    fn to_handle(&self) -> Result<Handle> {
        Ok(self.handle().clone())
    }

    fn into_handle(self) -> Result<Handle> {
        Ok(self.into())
    }
}

#[diagnostic::do_not_recommend]
impl<T, O: Operand<T> + ?Sized> Operand<T> for &O {
    fn to_handle(&self) -> Result<Handle> {
        O::to_handle(self)
    }
}

#[diagnostic::do_not_recommend]
impl<T, O: Operand<T> + ?Sized> Operand<T> for &mut O {
    fn to_handle(&self) -> Result<Handle> {
        O::to_handle(self)
    }
}

#[diagnostic::do_not_recommend]
impl Operand<bool> for bool {
    fn to_handle(&self) -> Result<Handle> {
        Ok(Array::scalar(*self).into())
    }
}

macro_rules! host_strings {
    ($($host:ty),+) => {$(
        #[diagnostic::do_not_recommend]
        impl Operand<String> for $host {
            fn to_handle(&self) -> Result<Handle> {
                Ok(Array::scalar(self.to_string()).into())
            }
        }
    )+};
}

host_strings!(str, String);

macro_rules! host_numbers {
    ($bound:ident, |$value:ident, $dtype:ident| $convert:expr, $($host:ty),+) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: $bound> Operand<T> for $host {
            fn to_handle(&self) -> Result<Handle> {
                let ($value, $dtype) = (*self, T::TYPE);
                $convert
            }
        }
    )+};
}

host_numbers! {
    Number, |value, dtype| integer(dtype, value as i128),
    u8, u16, u32, u64, usize, i8, i16, i32, i64, i128, isize
}
host_numbers!(Float, |value, dtype| float(dtype, Real::to_f64(value)), f16, bf16, f32, f64);

/// The scalar of type `dtype` with this value. An integer type must hold it exactly.
pub(crate) fn integer(dtype: DataType, value: i128) -> Result<Handle> {
    dispatch!(dtype, T in [integers, halves, floats] => {
        let element = T::from_i128(value);
        let fits = if dtype.is_float() { Real::to_f64(element).is_finite() } else { element.to_i128() == value };
        ensure!(fits, "{value} does not fit the tensor's element type, {dtype}");
        Ok(Array::scalar(element).into())
    })
}

/// The scalar of type `dtype` that is nearest to `value`.
pub(crate) fn float(dtype: DataType, value: f64) -> Result<Handle> {
    Ok(Array::from_f64s(dtype, &[], &[value])?.into())
}

/// Any number of [`Operand`]s of one element type: an array, slice, `Vec` or tuple of them.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a list of tensors of `{T}`")]
pub trait Operands<T> {
    #[doc(hidden)]
    fn to_handles(&self) -> Result<Vec<Handle>>;
}

impl<T, O: Operand<T>> Operands<T> for [O] {
    fn to_handles(&self) -> Result<Vec<Handle>> {
        self.iter().map(O::to_handle).collect()
    }
}

impl<T, O: Operand<T>, const N: usize> Operands<T> for [O; N] {
    fn to_handles(&self) -> Result<Vec<Handle>> {
        self[..].to_handles()
    }
}

impl<T, O: Operand<T>> Operands<T> for Vec<O> {
    fn to_handles(&self) -> Result<Vec<Handle>> {
        self[..].to_handles()
    }
}

impl<T, L: Operands<T> + ?Sized> Operands<T> for &L {
    fn to_handles(&self) -> Result<Vec<Handle>> {
        L::to_handles(self)
    }
}

/// A list is also one operand: its items, stacked.
macro_rules! lists {
    ($([$($generics:tt)*] $ty:ty,)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Element, $($generics)*> Operand<T> for $ty {
            fn to_handle(&self) -> Result<Handle> {
                lower::list(Operands::<T>::to_handles(self)?, T::TYPE)
            }
        }
    )*};
}

lists! {
    [O: Operand<T>] [O],
    [O: Operand<T>, const N: usize] [O; N],
    [O: Operand<T>] Vec<O>,
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        #[doc(hidden)]
        impl<T, $first: Operand<T>, $($rest: Operand<T>),*> Operands<T> for ($first, $($rest,)*) {
            #[allow(non_snake_case)]
            fn to_handles(&self) -> Result<Vec<Handle>> {
                let ($first, $($rest,)*) = self;
                Ok(vec![$first.to_handle()?, $($rest.to_handle()?),*])
            }
        }

        lists!([$first: Operand<T>, $($rest: Operand<T>),*] ($first, $($rest,)*),);
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L);

//! The element types that Rust lacks, and groups of types for the bounds of generic scripts.
//!
//! The floats of 8 bits or fewer and the integers of 4 bits or fewer are storage types, which have
//! no arithmetic. To compute with such a tensor, [`cast`](crate::Tensor::cast) it to a wider type.
//!
//! A complex type is named after the size of each of its two parts. So [`Complex32`] is ONNX's
//! `complex64`, and [`Complex64`] is ONNX's `complex128`.

pub use onnxdsl_core::element::{
    Complex32, Complex64, F4E2M1, F6E2M3, F6E3M2, F8E4M3FN, F8E4M3FNUZ, F8E5M2, F8E5M2FNUZ, F8E8M0,
    I2, I4, U2, U4, bf16, f16,
};

use crate::{Element, Operand};

macro_rules! group {
    ($(#[$attribute:meta])* $name:ident: [$($parent:tt)+] = $($member:ty),+) => {
        $(#[$attribute])*
        pub trait $name: $($parent)+ {}
        $(impl $name for $member {})+
    };
}

group! {
    /// An element type with arithmetic and an order: the integers of 8 to 64 bits, `f16`, `bf16`,
    /// `f32` and `f64`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// fn total<T: Number>(x: &Tensor<T>) -> T {
    ///     x.sum(..).item()
    /// }
    ///
    /// assert_eq!((total(&tensor![1, 2]), total(&tensor![0.5, 1.0])), (3, 1.5));
    /// ```
    #[diagnostic::on_unimplemented(
        message = "tensors of `{Self}` have no arithmetic or order",
        note = "`cast` the tensor to an integer or float type first"
    )]
    Number: [Element + Copy + PartialOrd + Operand<Self>] =
        u8, u16, u32, u64, i8, i16, i32, i64, f16, bf16, f32, f64
}

group! {
    /// An element type that can be negative: the signed integers and the floats among the
    /// [`Number`] types.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// fn negated<T: Signed>(x: &Tensor<T>) -> Tensor<T> {
    ///     -x
    /// }
    ///
    /// assert_eq!(negated(&tensor![1, -2]), tensor![-1, 2]);
    /// ```
    #[diagnostic::on_unimplemented(
        message = "tensors of `{Self}` cannot be negative",
        note = "`cast` the tensor to a signed type first"
    )]
    Signed: [Number] = i8, i16, i32, i64, f16, bf16, f32, f64
}

group! {
    /// A floating-point element type with arithmetic: `f16`, `bf16`, `f32` or `f64`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// fn halved<T: Float>(x: &Tensor<T>) -> Tensor<T> {
    ///     x * 0.5
    /// }
    ///
    /// assert_eq!(halved(&tensor![3.0_f32]), tensor![1.5]);
    /// ```
    #[doc(alias = "floating")]
    #[diagnostic::on_unimplemented(
        message = "this needs a tensor of floats, not of `{Self}`",
        note = "nothing is promoted implicitly: write `.cast::<f32>()`"
    )]
    Float: [Signed] = f16, bf16, f32, f64
}

group! {
    /// An element type with the operators `&`, `|`, `^` and `!`, which are logical on `bool` and
    /// bitwise on integers.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// fn both<T: Bits>(a: &Tensor<T>, b: &Tensor<T>) -> Tensor<T> {
    ///     a & b
    /// }
    ///
    /// assert_eq!(both(&tensor![0b110], &tensor![0b011]), tensor![0b010]);
    /// assert_eq!(both(&tensor![true], &tensor![false]), tensor![false]);
    /// ```
    #[diagnostic::on_unimplemented(message = "`&`, `|`, `^` and `!` need `bool` or integers, not `{Self}`")]
    Bits: [Element + Copy] = bool, u8, u16, u32, u64, i8, i16, i32, i64
}

group! {
    /// An element type that is a signed or unsigned integer of 8 to 64 bits.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// fn is_odd<T: Integer>(x: &Tensor<T>) -> Tensor<bool> {
    ///     (x & 1).equal(1)
    /// }
    ///
    /// assert_eq!(is_odd(&tensor![2_u8, 3]), tensor![false, true]);
    /// ```
    #[diagnostic::on_unimplemented(message = "this needs a tensor of integers, not of `{Self}`")]
    Integer: [Number + Bits] = u8, u16, u32, u64, i8, i16, i32, i64
}

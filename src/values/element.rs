//! The element types that Rust lacks, and groups of types for the bounds of generic scripts.
//!
//! The types of 8 bits or fewer are for storage: [`cast`](crate::Tensor::cast) a tensor of them
//! to compute with it. Complex types are named by their parts, so [`Complex32`] is ONNX's
//! `complex64` and [`Complex64`] is its `complex128`.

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
    /// An element type with arithmetic and an order: the integers and floats of 8 bits or more
    /// that runtimes compute with.
    #[diagnostic::on_unimplemented(
        message = "tensors of `{Self}` have no arithmetic or order",
        note = "`cast` the tensor to an integer or float type first"
    )]
    Number: [Element + Copy + PartialOrd + Operand<Self>] =
        u8, u16, u32, u64, i8, i16, i32, i64, f16, bf16, f32, f64
}

group! {
    /// A [`Number`] that can be negative.
    #[diagnostic::on_unimplemented(
        message = "tensors of `{Self}` cannot be negative",
        note = "`cast` the tensor to a signed type first"
    )]
    Signed: [Number] = i8, i16, i32, i64, f16, bf16, f32, f64
}

group! {
    /// `f16`, `bf16`, `f32` or `f64`.
    #[diagnostic::on_unimplemented(
        message = "this needs a tensor of floats, not of `{Self}`",
        note = "nothing is promoted implicitly: write `.cast::<f32>()`"
    )]
    Float: [Signed] = f16, bf16, f32, f64
}

group! {
    /// An element type with `&`, `|`, `^` and `!`: logical on `bool`, bitwise on integers.
    #[diagnostic::on_unimplemented(message = "`&`, `|`, `^` and `!` need `bool` or integers, not `{Self}`")]
    Bits: [Element + Copy] = bool, u8, u16, u32, u64, i8, i16, i32, i64
}

group! {
    /// A signed or unsigned integer of 8 to 64 bits.
    #[diagnostic::on_unimplemented(message = "this needs a tensor of integers, not of `{Self}`")]
    Integer: [Number + Bits] = u8, u16, u32, u64, i8, i16, i32, i64
}

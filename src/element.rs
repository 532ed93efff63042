//! Groups of element types, for the bounds of generic scripts.

use crate::{Element, Operand, bf16, f16};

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

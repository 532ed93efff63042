//! Element types: their run-time names and the Rust types that hold them.

mod data_type;
mod dispatch;
mod encoding;
mod narrow;
mod real;
pub(crate) mod storage;
#[cfg(test)]
mod tests;

use std::fmt::Debug;

pub use data_type::DataType;
pub use encoding::{Encoding, RoundMode, Rounding};
pub use half::{bf16, f16};
pub use narrow::{
    F4E2M1, F6E2M3, F6E3M2, F8E4M3FN, F8E4M3FNUZ, F8E5M2, F8E5M2FNUZ, F8E8M0, I2, I4, U2, U4,
};
pub use num_complex::{Complex32, Complex64};
pub use real::Real;
pub use storage::{Recipe, SharedBytes, Word};

/// A Rust type that the elements of a tensor can have.
///
/// These are `bool`, `String`, the integers of 8 to 64 bits, `f16`, `bf16`, `f32`, `f64`, and the
/// narrow and complex types of the module `onnxdsl::element`. You cannot implement this trait for a
/// type of your own.
///
/// ```
/// # use onnxdsl::prelude::*;
/// fn reversed<T: Element>(x: &Tensor<T>) -> Tensor<T> {
///     x.at(ix![::-1])
/// }
///
/// assert_eq!(reversed(&tensor![1, 2]), tensor![2, 1]);
/// assert_eq!(reversed(&tensor![true, false]), tensor![false, true]);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an element type of ONNX",
    note = "use `bool`, a sized integer such as `i64`, or a float; `usize` is not one"
)]
pub trait Element: Stored + Clone + Default + PartialEq + Debug + Send + Sync + 'static {
    /// The element type of ONNX that this Rust type stands for.
    ///
    /// ```
    /// use onnxdsl::{DataType, Element};
    ///
    /// assert_eq!(f32::TYPE, DataType::F32);
    /// ```
    const TYPE: DataType;
}

pub(crate) use sealed::Stored;

mod sealed {
    /// How an element lies in memory.
    ///
    /// # Safety
    ///
    /// `Self` and `Word` have one size and alignment, and every `Self` is a valid `Word`. Every
    /// `Word` is a valid `Self`, except for `bool`, whose bytes `Array` checks.
    pub unsafe trait Stored {
        type Word: super::Word;
    }
}

macro_rules! elements {
    ($($rust:ty => $variant:ident in $word:ty,)*) => {$(
        impl Element for $rust {
            const TYPE: DataType = DataType::$variant;
        }

        // SAFETY: the layouts are asserted below; these types have no padding, and all but
        // `bool` accept any bits of their word.
        unsafe impl Stored for $rust {
            type Word = $word;
        }

        const _: () = assert!(
            size_of::<$rust>() == size_of::<$word>() && align_of::<$rust>() == align_of::<$word>()
        );
    )*};
}

elements! {
    bool => Bool in u8,
    u8 => U8 in u8,
    u16 => U16 in u16,
    u32 => U32 in u32,
    u64 => U64 in u64,
    i8 => I8 in u8,
    i16 => I16 in u16,
    i32 => I32 in u32,
    i64 => I64 in u64,
    f16 => F16 in u16,
    bf16 => BF16 in u16,
    f32 => F32 in u32,
    f64 => F64 in u64,
    F4E2M1 => F4E2M1 in u8,
    F6E2M3 => F6E2M3 in u8,
    F6E3M2 => F6E3M2 in u8,
    F8E4M3FN => F8E4M3FN in u8,
    F8E4M3FNUZ => F8E4M3FNUZ in u8,
    F8E5M2 => F8E5M2 in u8,
    F8E5M2FNUZ => F8E5M2FNUZ in u8,
    F8E8M0 => F8E8M0 in u8,
    I2 => I2 in u8,
    I4 => I4 in u8,
    U2 => U2 in u8,
    U4 => U4 in u8,
    Complex32 => Complex64 in Complex32,
    Complex64 => Complex128 in Complex64,
    String => String in String,
}

//! A function for every current operator of `ai.onnx` and `ai.onnx.ml`, with its newest signature.
//!
//! Each function's page has an example, and a table of its inputs and attributes with their
//! defaults and allowed values. To find one, search for its name in ONNX, NumPy or PyTorch, or
//! look through [the operators by purpose](#the-operators-by-purpose).
//!
//! Everyday operations are also methods of [`Tensor`](crate::Tensor), which are shorter to write.
//!
//! # Calling an operator
//!
//! ```
//! use onnxdsl::prelude::*;
//!
//! #[script]
//! fn peaks(#[shape(1, 1, n)] x: &Tensor<f32>) -> (Tensor<f32>, Tensor<i64>) {
//!     op::max_pool(op::clip(x, max = 4.0), kernel_shape = [2], strides = [2], outputs = 2)
//! }
//!
//! let (values, positions) = peaks::verify(&tensor![[[1.0, 9.0, 3.0, 2.0]]]);
//! assert_eq!((values, positions), (tensor![[[4.0, 3.0]]], tensor![[[1, 2]]]));
//! ```
//!
//! Required inputs go by position. In a script, attributes and optional inputs go by name, and
//! `outputs = N` asks for the first `N` results. A required attribute, such as `kernel_shape`
//! here, may go by position instead if the call names nothing.
//!
//! Rust has no named arguments outside a script, so there you give them to a builder. It has the
//! operator's name, a method for each named argument, and `call` to apply it. For more results
//! there are `call2`, `call3` and so on.
//!
//! ```
//! use onnxdsl::prelude::*;
//!
//! let clipped = op::Clip::new(tensor![1.5_f32, 9.0]).max(4).call();
//! assert_eq!(op::cast::<u8>(clipped), tensor![1, 4]);
//! ```
//!
//! If no input decides the element type of the result, as with [`cast`](fn@cast), that type is
//! the first type parameter. It sets the attribute that ONNX has for the purpose.
//!
//! # Reading the tables
//!
//! Where a table says "a tensor", you may also give a Rust number or a list of numbers, as
//! [`Operand`](crate::Operand) and [`Input`] describe. [`Attribute`] lists what an attribute takes.
//!
//! The column "Opset" gives the version of ONNX that introduced the argument. You always write
//! the newest form, and an export converts each call to the opset that you choose. It writes an
//! operator that is too new with older ones where it can, and otherwise names the lowest opset
//! that works.
//!
//! # Mistakes
//!
//! An unknown name, or an element type that the operator does not take, does not compile. Other
//! mistakes show when the call is made: shapes that do not fit, an axis or an index that is out
//! of range, or a value that an attribute does not allow. An eager call then panics at your line,
//! unless it runs inside [`attempt`](crate::attempt). An export returns the same message as an
//! [`Error`](crate::Error).
//!
//! ```
//! use onnxdsl::prelude::*;
//!
//! let error = onnxdsl::attempt(|| op::bit_shift(tensor![1_u8], 1, "UP")).unwrap_err();
//! assert!(error.message().contains(r#"the choices are ["LEFT", "RIGHT"]"#));
//! ```
#![doc = include_str!("generated/families.md")]

/// Defines a bound: a group of element types, if any, and the others one by one.
macro_rules! type_set {
    ($name:ident, $list:literal, [$($group:ident)?], [$($member:ty),*]) => {
        #[doc = $list]
        #[diagnostic::on_unimplemented(
            message = "this operator does not take tensors of `{Self}`",
            label = $list,
            note = "nothing is promoted implicitly: `cast` the tensor"
        )]
        pub trait $name: Element {}
        $(#[diagnostic::do_not_recommend] impl<T: $group> $name for T {})?
        $(#[diagnostic::do_not_recommend] impl $name for $member {})*
    };
}

/// A derive would ask the same of the element types.
macro_rules! builder_traits {
    ($name:ident $(<$($T:ident),*>)?) => {
        impl$(<$($T),*>)? Clone for $name$(<$($T),*>)? {
            fn clone(&self) -> Self {
                Self(self.0.clone(), PhantomData)
            }
        }

        impl$(<$($T),*>)? std::fmt::Debug for $name$(<$($T),*>)? {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Debug::fmt(&self.0, f)
            }
        }
    };
}

mod arguments;
mod bodies;
mod containers;
mod custom;
#[rustfmt::skip]
#[allow(clippy::new_without_default, clippy::too_many_arguments, clippy::type_complexity)]
mod generated;
mod invocation;

pub use self::arguments::{Attribute, Input};
pub use self::bodies::{Scan, State, if_, loop_, scan, sequence_map};
pub use self::containers::{identity, optional, optional_get_element, optional_has_element};
pub use self::custom::{Attributes, Custom};
pub use self::generated::*;
pub use crate::values::Operands;

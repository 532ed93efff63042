//! Every current operator of `ai.onnx` and `ai.onnx.ml`, with its newest signature.
//!
//! Required inputs are positional. In a script, attributes and optional inputs go by name, and
//! `outputs = N` asks for optional outputs. An export converts each call to its opset.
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
//! Outside a script, the names are methods of a builder. Where the result's element type is open,
//! it is the first type parameter, and sets the attribute that ONNX has for it.
//!
//! ```
//! use onnxdsl::prelude::*;
//!
//! let clipped = op::Clip::new(tensor![1.5_f32, 9.0]).max(4).call();
//! assert_eq!(op::cast::<u8>(clipped), tensor![1, 4]);
//! ```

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

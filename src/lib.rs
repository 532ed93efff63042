//! Write ONNX models as ordinary Rust functions.
//!
//! A function with [`#[script]`](script) runs eagerly on [`Tensor`]s, and exports a [`Model`] that
//! any ONNX runtime loads. Both go through the same operators, so what ran is what is exported.
//!
//! ```
//! use onnxdsl::prelude::*;
//!
//! #[script]
//! fn differences(#[shape(n)] x: &Tensor<f32>) -> Tensor<f32> {
//!     x[ix![1:]] - x[ix![:-1]]
//! }
//!
//! let x = tensor![1.0, 4.0, 9.0];
//! assert_eq!(differences(&x), tensor![3.0, 5.0]);
//!
//! let model = differences::export().build()?;
//! assert_eq!(model.run::<Tensor<f32>>(&x)?, tensor![3.0, 5.0]);
//! # Ok::<(), onnxdsl::Error>(())
//! ```

#![warn(missing_docs)]

// Lets this crate's own scripts use the macros' absolute paths.
extern crate self as onnxdsl;

#[doc(hidden)]
#[path = "private/mod.rs"]
pub mod __private;
mod apply;
mod attr;
mod axes;
mod display;
#[cfg(doctest)]
mod docs;
mod dynamic;
pub mod element;
mod export;
mod failure;
#[allow(missing_docs, reason = "only expansions reach it")]
mod flow;
#[allow(missing_docs, reason = "only expansions reach it")]
mod handle;
mod index;
mod lower;
mod macros;
mod model;
pub mod nn;
#[cfg(feature = "ort")]
mod onnxruntime;
pub mod op;
mod operand;
mod optional;
mod sequence;
mod shape;
mod sizes;
mod tensor;
pub mod testing;
mod to_rust;
mod trace;
#[allow(missing_docs, reason = "only expansions reach it")]
mod tracked;
mod values;
#[allow(missing_docs, reason = "only expansions reach it")]
mod verify;
mod watch;
mod weights;

pub use half::{bf16, f16};
pub use ndarray;
pub use onnxdsl_core::check::{Problem, Severity};
pub use onnxdsl_core::compare::Difference;
pub use onnxdsl_core::{DataType, Element, Error, Result};

pub use self::attr::Attr;
pub use self::axes::{Axes, KeepDims};
pub use self::dynamic::Value;
pub use self::element::{Bits, Float, Integer, Number, Signed};
pub use self::export::{Export, GraphBuilder};
pub use self::failure::attempt;
pub use self::index::{Index, IntoIndex, StridedSlice};
pub use self::macros::{Values, ix, script, shape};
pub use self::model::{
    Function, Graph, LoadOptions, Model, Node, Outputs, RunOptions, SaveOptions, Summary,
    ValueInfo, WeightInfo,
};
pub use self::operand::Operand;
pub use self::optional::{Optional, OptionalItem};
pub use self::sequence::Sequence;
pub use self::shape::Shape;
pub use self::sizes::IntoSizes;
pub use self::tensor::{Layout, Tensor, TensorProto};
pub use self::to_rust::RustScript;
pub use self::trace::eagerly;
pub use self::values::{FromValues, Values};
pub use self::weights::Weights;

/// What nearly every script needs: `use onnxdsl::prelude::*;`.
pub mod prelude {
    pub use crate::{
        Attr, Bits, Element, Export, Float, Integer, KeepDims, Model, Number, Optional, Sequence,
        Signed, Tensor, Values, Weights, bf16, f16, host, ix, op, script, shape, tensor,
    };
}

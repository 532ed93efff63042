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
pub mod edit;
mod index;
mod model;
pub mod nn;
pub mod op;
pub mod quantize;
mod tensor;
mod trace;
mod values;
mod verify;

pub use half::{bf16, f16};
pub use ndarray;
pub use onnxdsl_core::check::{Problem, Severity};
pub use onnxdsl_core::compare::Difference;
pub use onnxdsl_core::{DataType, Element, Error, ErrorKind, Result};

pub use self::__private::macros::{Values, ix, script, shape};
pub use self::index::{Index, IntoIndex, StridedSlice};
pub use self::model::{
    CompareOptions, ComparedValue, Comparison, Function, Graph, LoadOptions, Model, Node, Outputs,
    RunOptions, RustScript, SaveOptions, Summary, ValueInfo, WeightInfo, Weights, abandon_saves,
};
pub use self::tensor::{Layout, MelFilters, MelScale, Padding, Tensor, TensorProto};
pub use self::trace::{Export, GraphBuilder, attempt, eagerly};
pub use self::values::element::{Bits, Float, Integer, Number, Signed};
pub use self::values::{
    Attr, Axes, FromValues, IntoSizes, KeepDims, Operand, Optional, OptionalItem, Sequence, Shape,
    Trips, Value, Values, Widths, element,
};
pub use self::verify::testing;

/// What nearly every script needs: `use onnxdsl::prelude::*;`.
pub mod prelude {
    pub use crate::{
        Attr, Bits, Element, Export, Float, Integer, KeepDims, Model, Number, Optional, Sequence,
        Signed, Tensor, Values, Weights, bf16, f16, host, ix, op, script, shape, tensor,
    };
}

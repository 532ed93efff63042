//! Write ONNX models as ordinary Rust functions, and change the models that you already have.
//!
//! A function with [`#[script]`](script) is called a script. When you call it, it runs at once on
//! [`Tensor`]s, which is called running eagerly. The same function also exports a [`Model`] that
//! any ONNX runtime loads.
//!
//! ```
//! use onnxdsl::prelude::*;
//!
//! #[script]
//! fn differences(#[shape(n)] x: &Tensor<f32>) -> Tensor<f32> {
//!     x[ix![1:]] - x[ix![:-1]]
//! }
//!
//! fn main() -> onnxdsl::Result<()> {
//!     let x = tensor![1.0, 4.0, 9.0];
//!     assert_eq!(differences(&x), tensor![3.0, 5.0]);
//!
//!     let model = differences::export().build()?;
//!     assert_eq!(model.run::<Tensor<f32>>(&x)?, tensor![3.0, 5.0]);
//!
//!     let fixed = model.with_size("n", 3)?.optimize()?;
//!     assert_eq!(fixed.value("x")?.type_name(), "float[3]");
//!     Ok(())
//! }
//! ```
//!
//! The tables below lead from a task to its part of the API. The search box also knows the names
//! that NumPy, PyTorch and ONNX use, such as `arccos`, `clamp` and `ReduceSum`. The manual, with
//! a tutorial and a cookbook, is in the folder `docs` of the source.
//!
//! # Write a model
//!
//! | To | Use |
//! |---|---|
//! | Import what nearly every script needs | [`prelude`] |
//! | Turn a function into a script, with `if` and loops on tensors | [`#[script]`](script) |
//! | Make a tensor | [`tensor!`], [`Tensor::from_vec`], [`Tensor::zeros`], [`Tensor::arange`] |
//! | Index and slice as in NumPy | [`ix!`] in a script, and [`Tensor::at`] or [`Tensor::set_at`] outside |
//! | Compute, reduce, sort and reshape | The methods of [`Tensor`], with [`Axes`] and [`KeepDims`] |
//! | Call any ONNX operator | [`op`], and [`op::Custom`] for other domains |
//! | Build a network from layers | [`nn`] |
//! | Read a checkpoint | [`Weights::load`] |
//! | Put processing round an existing model | [`Model::call`] |
//! | Collect tensors in a loop, or have one that may be absent | [`Sequence`], [`Optional`] |
//! | Take or return a struct of tensors | [`#[derive(Values)]`](derive@Values) |
//! | Write one script for several element types | [`Float`], [`Integer`], [`Number`], [`element`] |
//! | Choose the opset, and write the file | [`Export::opset`], [`Export::save`] |
//! | Define inputs and outputs at run time | [`Export::new`], [`GraphBuilder`] |
//!
//! # Test it
//!
//! | To | Use |
//! |---|---|
//! | Check that the export gives the eager result | `f::verify`, which [`#[script]`](script) defines, and [`testing::Verify`] |
//! | Compare floats | [`testing::assert_close`] |
//! | Notice when a graph changes | [`testing::assert_golden`] |
//! | Write or run cases in ONNX's test layout | [`testing::write_case`], [`testing::run_case`] |
//!
//! # Load, run and inspect a model
//!
//! | To | Use |
//! |---|---|
//! | Read and write files | [`Model::load`], [`Model::save`], [`SaveOptions`] |
//! | Run it | [`Model::run`], [`Model::run_named`], [`RunOptions`] |
//! | Pass data in and out | [`Tensor::to_vec`], [`Tensor::into_ndarray`], [`Tensor::load_npy`], [`TensorProto`] |
//! | Handle types that you learn only at run time | [`Value`], [`DataType`] |
//! | See its inputs, outputs and nodes | [`Model::graph`], [`Model::value`], [`Model::summary`], [`Model::draw`] |
//! | Find out whether it is valid | [`Model::check`] |
//! | Turn it into a script | [`Model::to_rust`] |
//!
//! # Change a model
//!
//! | To | Use |
//! |---|---|
//! | Cut out a part, or add an output | [`Model::extract`], [`Model::with_outputs`] |
//! | Change the names, types or sizes of inputs | [`Model::renamed`], [`Model::with_input_type`], [`Model::with_input_shape`] |
//! | Read or replace weights | [`Model::weights`], [`Model::with_weights`] |
//! | Replace nodes | [`Model::replace_nodes`], or [`Model::rewrite`] with an [`edit::Rule`] |
//! | Move to another opset, or to standard operators | [`Model::to_opset`], [`Model::to_standard`] |
//! | Remove needless nodes, or fuse them | [`Model::optimize`], [`Model::fuse`] |
//! | Make it smaller with `f16`, `int8` or `int4` | [`Model::quantize`], [`quantize`] |
//! | See what a change did | [`Model::compare`] for the values, and [`Model::diff`] for the graph |
//!
//! # Handle failures
//!
//! Exports and everything that reads, runs or changes a model return an [`Error`], whose
//! [`ErrorKind`] tells a program what went wrong. A mistake in an eager operation, such as shapes
//! that do not fit, is a panic at your own line. [`attempt`] turns that panic into an `Error`.
//!
//! # Cargo features
//!
//! | Feature | Adds |
//! |---|---|
//! | `image` | Running the operator [`op::image_decoder`](fn@op::image_decoder) |
//! | `regex` | Running the operator [`op::regex_full_match`](fn@op::regex_full_match) |
//! | `npz` | Reading and writing NumPy's `.npz` files as [`Weights`] |
//! | `ort` | Running models in onnxruntime, which `verify` then does too |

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

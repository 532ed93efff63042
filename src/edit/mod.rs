//! Editing an existing model: cutting it, changing its inputs, and replacing its weights or nodes.
//!
//! The edits are methods of [`Model`], and this module holds the types that they take and return.
//! Start by [loading](Model::load) a model and printing its [outline](Model::outline), since edits
//! refer to values by their names. Then choose a method from the list below.
//!
//! ```
//! use onnxdsl::prelude::*;
//!
//! let model: Model = r#"
//!     <ir_version: 10, opset_import: ["": 21]>
//!     chain (float[n] x) => (float[n] y) { size = Abs (x)  root = Sqrt (size)  y = Neg (root) }
//! "#
//! .parse()?;
//! let front = model.with_only_outputs(["root"])?.renamed("x", "readings")?;
//! let outputs = front.run_named(&[("readings", &tensor![-9.0_f32])])?;
//! assert_eq!(outputs.get::<Tensor<f32>>("root")?, tensor![3.0]);
//! # Ok::<(), onnxdsl::Error>(())
//! ```
//!
//! - To look inside a model, use [`value`](Model::value), [`weights`](Model::weights) and
//!   [`Node::attributes`](crate::Node::attributes).
//! - To cut it, use [`extract`](Model::extract), [`with_outputs`](Model::with_outputs),
//!   [`with_only_outputs`](Model::with_only_outputs) and
//!   [`without_outputs`](Model::without_outputs).
//! - To change its inputs, use [`renamed`](Model::renamed),
//!   [`with_input_type`](Model::with_input_type), [`with_size`](Model::with_size) and
//!   [`with_input_shape`](Model::with_input_shape).
//! - To replace its parts, use [`with_weights`](Model::with_weights),
//!   [`replace_nodes`](Model::replace_nodes), [`rewrite`](Model::rewrite) and
//!   [`fuse`](Model::fuse).
//! - To store its weights in fewer bits, use [`quantize`](Model::quantize).
//! - To measure what an edit did to the results, use [`compare`](Model::compare).
//!
//! Each edit gives a new model, which shares its weights in memory with the old one. The new model
//! keeps the opset, and everything else that the edit does not need to touch. [`Model::warnings`]
//! lists what you should know about the new model.
//!
//! # Errors
//!
//! Each method lists its own causes of failure. Besides those, an edit fails if it would make the
//! model invalid. It also fails if a value of the old model is not defined exactly once, or if
//! onnxdsl does not know the model's opset.

mod interface;
mod replace;
mod rule;
mod values;
mod weights;

use std::panic::Location;

use onnxdsl_core::edit::{Edit, Edited};
use onnxdsl_core::graph::{ROOT, WorkModel};
pub use onnxdsl_core::rewrite::{NearMiss, Report, RuleReport};
use onnxdsl_core::{Value as Data, passes};
use onnxdsl_eval::{CustomKernel, Plan, RunOptions};

pub use self::replace::OldNode;
pub use self::rule::{Example, Rule};
pub use self::values::ValueView;
use crate::{Model, Result};

impl Model {
    #[track_caller]
    fn edited<'a>(&'a self, job: impl FnOnce(Edit<'a>) -> Result<Edited>) -> Result<Self> {
        let edited = Edit::open(self.ir(), onnxdsl_eval::execute).and_then(job);
        Ok(Self::of_edit(at_callers_line(edited)?, self.kernels().to_vec()))
    }

    fn of_edit(Edited { model, warnings }: Edited, kernels: Vec<CustomKernel>) -> Self {
        Self::with_warnings(model, kernels, warnings)
    }
}

#[track_caller]
pub(crate) fn at_callers_line<T>(result: Result<T>) -> Result<T> {
    let caller = Location::caller();
    result.map_err(|error| error.at(caller))
}

/// Runs a part of a model for a [trial](onnxdsl_core::edit::Run).
pub(crate) fn run_part(
    mut part: WorkModel,
    inputs: Vec<Data>,
    kernels: &[CustomKernel],
) -> Result<Vec<Data>> {
    // Seeded inputs may be sizes or trip counts.
    const MEMORY: usize = 3 << 30;
    const TRIPS: u64 = 1 << 16;
    passes::normalize(&mut part)?;
    let names = part.graph[ROOT].parameters().iter().map(|&input| part.graph[input].name().clone());
    let inputs = names.zip(inputs).collect();
    let options = RunOptions {
        seed: Some(0),
        memory_limit: Some(MEMORY),
        trip_limit: Some(TRIPS),
        ..Default::default()
    };
    Plan::of(part.graph, kernels)?.run_with(inputs, options)
}

//! Changing a model that exists.
//!
//! Each edit is a method of [`Model`] that gives a new model, which shares its weights with the old
//! one. It keeps the opset and whatever else it does not need to touch. The result is valid, or
//! else the edit is refused. [`Model::warnings`] lists what you should know about it.
//!
//! | Job | Methods |
//! |---|---|
//! | Cut | [`extract`](Model::extract), [`with_outputs`](Model::with_outputs), [`with_only_outputs`](Model::with_only_outputs), [`without_outputs`](Model::without_outputs) |
//! | Change the interface | [`renamed`](Model::renamed), [`with_input_type`](Model::with_input_type), [`with_size`](Model::with_size), [`with_input_shape`](Model::with_input_shape) |
//! | Look inside | [`value`](Model::value), [`weights`](Model::weights), [`Node::attributes`](crate::Node::attributes) |
//! | Replace | [`with_weights`](Model::with_weights), [`replace_nodes`](Model::replace_nodes), [`rewrite`](Model::rewrite), [`fuse`](Model::fuse) |
//! | Shrink | [`quantize`](Model::quantize) |
//! | Measure the change | [`compare`](Model::compare) |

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

//! Type and shape inference.
//!
//! An operator's rule is also its validation: the evaluator runs it on the actual inputs before
//! each kernel. So a mistake has one message, eagerly and in an export, and kernels take their
//! output sizes from the rule.

mod disputes;
mod fact;
mod rules;
mod site;
mod tracking;
mod window;

pub use disputes::{Dispute, OPSET_WITH_SETTLED_POOLS, dispute};
pub use fact::Fact;
pub use rules::ml;
pub use rules::{
    Coordinates, Interpolation, Outside, Packing, ResizeModes, block_sizes, misjudged_axes,
    resized_axes,
};
pub use rules::{Equation, Label, reduced_axes};
pub use rules::{GateFunction, Sweep};
pub use rules::{Reduction, shape_span, sliced, transpose_order};
pub use rules::{ScanAxis, ScanLayout, numbers_per_byte};
pub(crate) use rules::{fused_activation, fused_transposition};
pub use site::{Site, Subgraphs};
use smallvec::SmallVec;
pub use window::{Slide, WindowAxis};

use crate::ir::Operation;
use crate::{Context, Error, Result, ensure};

/// What is known of each output of a node.
pub type Facts = SmallVec<[Fact; 1]>;

/// Sets what is proven of the outputs, and fails only on what is certainly wrong.
pub type Rule = fn(&mut Site<'_>) -> Result<()>;

/// Checks one use of an operator and says what is known of its outputs.
pub fn infer(operation: Operation<'_>, inputs: &[Option<&Fact>]) -> Result<Facts> {
    apply_rule(operation, inputs, false, None).map_err(|error| describe(error, operation, inputs))
}

/// Like [`infer`], for a node of a graph. It follows the elements of small constants too.
pub(crate) fn infer_in_graph<'a>(
    operation: Operation<'a>,
    inputs: &'a [Option<&'a Fact>],
    subgraphs: Option<&'a mut dyn Subgraphs>,
) -> Result<Facts> {
    apply_rule(operation, inputs, true, subgraphs)
        .map_err(|error| describe(error, operation, inputs))
}

fn apply_rule<'a>(
    operation: Operation<'a>,
    inputs: &'a [Option<&'a Fact>],
    is_in_graph: bool,
    subgraphs: Option<&'a mut dyn Subgraphs>,
) -> Result<Facts> {
    let schema = operation.op.newest();
    schema.check_attributes(operation.attributes)?;
    let types = inputs.iter().map(|input| input.map(|fact| &fact.ty));
    let outputs = schema.check_types(types, operation.output_count)?.map(Fact::from).collect();
    let mut site = Site { operation, inputs, outputs, is_in_graph, subgraphs };
    if let Some(rule) = rules::find(operation.op) {
        rule(&mut site)?;
    }
    for (position, fact) in site.outputs.iter().enumerate() {
        let allowed = schema.output(position).map(|output| &schema.constraints[output.constraint]);
        ensure!(allowed.is_some_and(|set| set.allows(&fact.ty)), "it cannot give {}", fact.ty);
        check_sizes(fact).context(|| format!("the result would be {}", fact.ty))?;
    }
    Ok(site.outputs)
}

fn check_sizes(fact: &Fact) -> Result<()> {
    let dims = fact.shape().dims().unwrap_or_default();
    ensure!(dims.len() <= crate::array::MAX_RANK, LimitExceeded, "the rank is too high");
    ensure!(dims.iter().all(|dim| dim.fixed().is_none_or(|size| size >= 0)), "a size is negative");
    Ok(())
}

/// Puts the operator and its input types before the message: `Add(float[2], float[3]): ...`.
#[cold]
pub fn describe(error: Error, operation: Operation<'_>, inputs: &[Option<&Fact>]) -> Error {
    let show = |input: &Option<&Fact>| input.map_or("_".into(), |fact| fact.ty.to_string());
    let types: Vec<String> = inputs.iter().map(show).collect();
    error.within(format_args!("{}({})", operation.op, types.join(", ")))
}

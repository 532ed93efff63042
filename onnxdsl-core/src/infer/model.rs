//! Inference over a whole model.

use super::{Inferred, Scope};
use crate::ir::Model;
use crate::{Result, passes};

/// The same model with no functions, its nodes in order, and of the opset that rules and kernels
/// speak. It shares the weights.
pub fn normalized(model: &Model) -> Result<Model> {
    Ok(passes::normalized(model)?.export())
}

/// What is known of every value, through subgraphs and calls, and each node that breaks its rule.
/// Fails if the model cannot be [`normalized`].
pub fn infer_model(model: &Model) -> Result<Inferred> {
    let graph = normalized(model)?.graph;
    Ok(Scope::new(&graph, None).infer_graph(&graph))
}

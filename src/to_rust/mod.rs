//! Writes a model as the source of a script.
//!
//! The `translator` makes a statement of each node, through `idioms`, `calls` and `control`.
//! Then `tidy` joins and names them, and `layout` breaks the lines.

mod calls;
mod constants;
mod control;
mod idioms;
mod indexing;
mod interface;
mod layout;
mod literals;
mod names;
mod save;
mod sizes;
mod syntax;
#[cfg(test)]
mod tests;
mod tidy;
mod translator;

use onnxdsl_core::file::NamedArrays;
use onnxdsl_core::infer::{Scope, normalized};
use onnxdsl_core::{Type, ensure, ir, passes};

use self::interface::Interface;
use self::syntax::{Expr, call};
use self::translator::Translator;
use crate::export::DEFAULT_OPSET;
use crate::{Model, Result, Weights};

/// A model as Rust source and weights. [`Model::to_rust`] makes one.
#[derive(Clone, Debug)]
pub struct RustScript {
    source: String,
    weights: Option<Weights>,
}

impl RustScript {
    /// A module with one public `#[script]`.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// What the script takes as its last argument, if it has large constants.
    pub fn weights(&self) -> Option<&Weights> {
        self.weights.as_ref()
    }
}

impl Model {
    /// Writes this model as a `#[script]` that computes the same, with the same interface.
    ///
    /// Functions are inlined, and an input that has a default becomes a constant.
    ///
    /// ```
    /// use onnxdsl::prelude::*;
    ///
    /// #[script]
    /// fn differences(#[shape(n)] x: &Tensor<f32>) -> Tensor<f32> {
    ///     x[ix![1:]] - x[ix![:-1]]
    /// }
    ///
    /// let script = differences::export().build()?.to_rust()?;
    /// assert!(script.source().contains("x[ix![1:]] - x[ix![:-1]]"));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the model is not valid, or holds what a script cannot: sparse tensors, maps as inputs,
    /// or an operator of another domain that takes a graph or whose results have no declared type.
    pub fn to_rust(&self) -> Result<RustScript> {
        let mut model = self.ir().clone();
        model.graph.inputs = model.graph.required_inputs().cloned().collect();
        let mut model = normalized(&model)?;
        passes::remove_dead_code(&mut model.graph);
        let (inputs, outputs) = (model.graph.inputs.clone(), model.graph.outputs.clone());
        let declared =
            ir::Graph { name: model.graph.name.clone(), inputs, outputs, ..Default::default() };
        ensure!(!declared.outputs.is_empty(), "the model has no outputs");
        forget_shapes(&mut model.graph);
        let known = Scope::new(&model.graph, None).infer_graph(&model.graph);
        if let Some(error) = known.broken_nodes.first() {
            return Err(error.clone());
        }

        let mut translator = Translator::new(&model.graph, &model.opsets);
        let parameter =
            |input: &ir::ValueInfo| translator.variable(&input.name, None, input.ty.clone().into());
        let inputs: Vec<_> = model.graph.inputs.iter().map(parameter).collect();
        let mut results = Vec::new();
        let mut body = translator.block(|this| {
            let outputs = this.graph(&model.graph, &known, &inputs)?;
            results.extend(outputs.iter().map(|&id| this.values[id].fact.ty.clone()));
            this.owned(&outputs).map(Some)
        })?;

        let mut uses = vec![0; translator.values.len()];
        tidy::drop_unused(&mut body, &mut uses);
        let read = translator.weights.into_iter().filter(|(_, (id, _))| uses[*id] > 0);
        let weights: NamedArrays = read.map(|(name, (_, array))| (name, array)).collect();
        let interface = Interface::of(&declared, &results, |position| uses[inputs[position]] > 0)?;
        tidy::inline(&mut body, &uses);
        let hints: Vec<_> = translator.values.into_iter().map(|value| value.hint).collect();
        let mut namer = tidy::Namer::new(&hints, uses);
        inputs.iter().zip(&interface.parameters).for_each(|(&id, name)| namer.declare_as(id, name));
        namer.block(&mut body);
        if !weights.is_empty() {
            body.result = body.result.map(|result| call("Ok", [*result]).into());
        }
        let mut body = Expr::Block(body);
        layout::parenthesize(&mut body);

        let mut page = layout::Page::default();
        let doc = if self.doc().is_empty() { &model.graph.notes.doc } else { self.doc() };
        let opset = self.opset().filter(|&opset| opset > DEFAULT_OPSET);
        interface.write(&mut page, doc, opset, !weights.is_empty());
        page.broken(&body, 0);
        page.new_line();
        let weights = (!weights.is_empty()).then(|| Weights::of(weights));
        Ok(RustScript { source: page.finish(), weights })
    }
}

/// Keeps the shapes that the script declares for its inputs. An export will know no others, so no
/// idiom may rely on them.
fn forget_shapes(graph: &mut ir::Graph) {
    let inputs = std::mem::take(&mut graph.inputs);
    graph.walk_mut(&mut |graph| {
        let infos = graph.inputs.iter_mut().chain(&mut graph.outputs).chain(&mut graph.value_info);
        infos.for_each(|info| info.ty = info.ty.without_shapes());
    });
    graph.inputs = inputs;
    for input in &mut graph.inputs {
        let item = if let Type::Optional(item) = &input.ty { item } else { &input.ty };
        if item.dtype().is_none() {
            input.ty = input.ty.without_shapes();
        }
    }
}

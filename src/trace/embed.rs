//! Copies the nodes of another model into the trace.

use onnxdsl_core::convert::{Belief, Survey, proven_part};
use onnxdsl_core::graph::{BlockId, Builder, Label, NodeId, Place, ROOT, ValueId, Weight};
use onnxdsl_core::graph::{WorkGraph, WorkModel};
use onnxdsl_core::ir::{AttributeValue, CheckName};
use onnxdsl_core::{Array, Op, Type, ensure, error};
use smol_str::{ToSmolStr, format_smolstr};

use super::{DeclaredSizes, Handle, Trace, current_line, unless_first_trip, with};
use crate::Result;

/// `model` is [normalized](onnxdsl_core::passes::normalize), and `arguments` are its required inputs.
pub(crate) fn embed(model: &WorkModel, arguments: &[Handle]) -> Result<Vec<Handle>> {
    let mut graph = model.graph.clone();
    graph.freeze_defaults(|_| true);
    check_arguments(&graph, arguments)?;
    drop_unproven_sizes_of_bodies(&mut graph)?;
    // Size names are global to a model, so those of a part from elsewhere would clash.
    graph.edit_declarations(|ty, input_of| {
        if input_of.is_some() { ty.without_names() } else { ty.without_shapes() }
    });
    for (input, argument) in graph.parameters_of(ROOT).into_iter().zip(arguments) {
        graph[input].declared = argument.ty().into_owned();
    }
    if let Err(mistake) = graph.infer_or_fail() {
        let message = format!("these arguments do not suit the model: {}", mistake.message());
        unless_first_trip(mistake.reworded(message))?;
    }
    for value in graph.values_of(ROOT) {
        if graph[value].producer().is_some() {
            graph[value].declared = graph[value].fact.ty.clone();
        }
    }
    // A declared size may be stale, so only the rank is believed, where inference finds none.
    let types = model.graph[ROOT].outputs().iter().map(|output| {
        let proven = &graph[output.value()].fact.ty;
        let declared = output.info.ty.without_sizes();
        proven.unify(&declared).unwrap_or_else(|_| proven.clone())
    });
    with(|trace| trace.adopt(&graph, arguments, types.collect()))
}

/// onnxruntime needs the declared ranks of a body's inputs, but a declared size may be stale.
fn drop_unproven_sizes_of_bodies(graph: &mut WorkGraph) -> Result<()> {
    let blocks = graph.blocks_within(ROOT).into_iter().skip(1);
    let parameters: Vec<_> = blocks.flat_map(|block| graph.parameters_of(block)).collect();
    if !parameters.is_empty() {
        Survey::new(Belief::Checked).infer(graph)?;
    }
    for parameter in parameters {
        let parameter = &mut graph[parameter];
        if let Type::Tensor(_, shape) = &mut parameter.declared {
            *shape = proven_part(shape, parameter.fact.shape());
        }
    }
    Ok(())
}

fn check_arguments(graph: &WorkGraph, arguments: &[Handle]) -> Result<()> {
    let mut sizes = DeclaredSizes::of(format_smolstr!("the model `{}`", graph[ROOT].name));
    for (&input, argument) in graph[ROOT].parameters().iter().zip(arguments) {
        let (name, expected, found) =
            (graph[input].name(), graph[input].declared.without_placeholders(), argument.ty());
        let is_same_kind = expected.without_shapes().unify(&found).is_ok();
        ensure!(is_same_kind, "input `{name}`: expected {expected}, found {found}");
        sizes.check(name, expected.shape(), argument)?;
    }
    Ok(())
}

impl Trace {
    fn adopt(
        &mut self,
        graph: &WorkGraph,
        arguments: &[Handle],
        types: Vec<Type>,
    ) -> Result<Vec<Handle>> {
        let arguments = arguments.iter().map(|argument| self.value_of(argument).map(Some));
        let arguments = arguments.collect::<Result<Vec<_>>>()?;
        let prefix = format_smolstr!("{}{}/", self.call_path(), graph[ROOT].name);
        let label = Label { node: prefix, values: None, origin: current_line() };
        let (copy, depth) = (self.graph.copy_in(graph), self.scopes.len() - 1);
        Adoption { trace: self, label }.block(copy, depth)?;
        let end = Place::end_of(self.scope().block);
        let results = self.graph.dissolve(copy, &arguments, end)?.into_iter().zip(types);
        Ok(results.map(|(result, ty)| self.handle(result, ty.into())).collect())
    }
}

/// Makes a copy of another model look as if it had been traced here.
struct Adoption<'a> {
    trace: &'a mut Trace,
    label: Label,
}

impl Adoption<'_> {
    fn block(&mut self, block: BlockId, depth: usize) -> Result<()> {
        self.trace.check_depth(depth)?;
        self.trace.graph.weights_to_nodes(block, |weight| matches!(weight, Weight::Sparse(_)));
        for value in self.trace.graph.stored(block) {
            if let Some(Weight::Dense(stored)) = self.trace.graph.unstore(value) {
                let name = self.trace.graph[value].name().clone();
                self.share(value, &stored.array.named(name));
            }
        }
        self.trace.graph.node_list(block).into_iter().try_for_each(|it| self.node(it, depth))?;
        let graph = &mut self.trace.graph;
        graph.values_of(block).into_iter().for_each(|value| graph[value].set_hint(None));
        graph.drop_declarations(block);
        Builder::new(graph, Place::end_of(block)).labelled(self.label.clone()).own_outputs();
        Ok(())
    }

    fn node(&mut self, node: NodeId, depth: usize) -> Result<()> {
        let Trace { graph, imports, .. } = &mut *self.trace;
        let head = &graph[node];
        if let (Some(Op::Constant), Some(AttributeValue::Tensor(stored)), &[value]) =
            (head.op, head.attributes.get("value"), head.results())
        {
            let array = stored.array.clone();
            self.share(value, &array);
            self.trace.graph.erase(node);
            return Ok(());
        }
        let version = head
            .opset
            .ok_or_else(|| error!(InvalidModel, "the model does not import `{}`", head.domain))?;
        match head.op {
            Some(op) => imports.require_operator(op, version)?,
            None if head.domain.is_empty() => {}
            None => imports.require(&head.domain, version..=version)?,
        }
        let check = head.as_check().map(|check| CheckName { path: &self.label.node, ..check });
        graph[node].name = check.map_or_else(|| self.label.node.clone(), |it| it.to_smolstr());
        graph[node].origin = self.label.origin;
        graph.blocks_of(node).into_iter().try_for_each(|it| self.block(it, depth + 1))
    }

    /// Gives the uses of `value` to the trace's constant of these contents.
    fn share(&mut self, value: ValueId, array: &Array) {
        let constant = self.trace.constant(array);
        self.trace.graph.replace_uses(value, constant);
    }
}

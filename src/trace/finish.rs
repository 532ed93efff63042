//! From a trace to a graph: outputs, dead code and readable names.

use onnxdsl_core::graph::{BlockId, ROOT, WorkGraph};
use onnxdsl_core::ir::MAX_GRAPH_DEPTH;
use onnxdsl_core::{Name, Type, ensure, passes};

use super::checks::{Owner, tie_checks};
use super::{Handle, Imports, Trace, constant_work, fits, scan_outputs, tied};
use crate::Result;

/// What the user calls the main graph's inputs, in order, and its outputs.
#[derive(Default)]
pub(crate) struct Interface {
    pub(crate) inputs: Vec<Name>,
    pub(crate) outputs: Vec<(Name, Handle, Type)>,
}

impl Trace {
    pub(super) fn finish(
        mut self,
        interface: Interface,
        owner: Owner,
    ) -> Result<(WorkGraph, Imports)> {
        ensure!(!interface.outputs.is_empty(), "a model needs at least one output");
        for (name, handle, ty) in interface.outputs {
            self.add_output(&name, &handle, ty)?;
        }
        let graph = &mut self.graph;
        for (input, name) in graph.parameters_of(ROOT).into_iter().zip(interface.inputs) {
            graph[input].set_hint(Some(name));
        }
        graph.erase_unowned_blocks();
        fits::drop_needless(graph, &self.fits);
        tie_checks(graph, owner);
        passes::remove_dead_code(graph);
        constant_work::fold(graph, &self.constant_work);
        scan_outputs::introduce(graph);
        tied::share_transposes(graph);
        if self.settings.optimizes {
            passes::optimize_traced(graph, self.settings.opset);
        }
        for block in graph.blocks_within(ROOT) {
            if graph.outwards(block).count() > MAX_GRAPH_DEPTH {
                flatten_types(graph, block)?;
            }
        }
        graph.name_by_operator();
        Ok((self.graph, self.imports))
    }
}

/// Protobuf's limit on nesting leaves the deepest graph room for one container, with no shape.
fn flatten_types(graph: &mut WorkGraph, block: BlockId) -> Result<()> {
    let flatten = |ty: &mut Type| {
        if let Type::Sequence(item) | Type::Optional(item) = ty {
            ensure!(
                matches!(**item, Type::Tensor(..)),
                LimitExceeded,
                "runtimes cannot load {ty} in a branch or loop that is nested {MAX_GRAPH_DEPTH} deep"
            );
            *ty = ty.without_shapes();
        }
        Ok(())
    };
    let mut inputs = graph.parameters_of(block).into_iter();
    inputs.try_for_each(|input| flatten(&mut graph[input].declared))?;
    graph[block].output_infos().try_for_each(|output| flatten(&mut output.ty))
}

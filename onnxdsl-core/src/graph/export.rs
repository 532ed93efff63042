//! Back to the file form. What nothing has changed is written as it was read.

use std::mem::take;

use rustc_hash::FxHashSet;

use super::{BlockId, Builder, NodeId, Place, ROOT, ValueId, Weight, WorkGraph};
use crate::ir::{Graph, Initializer, Model, Node, SparseInitializer, ValueInfo};
use crate::{Error, Name, Result};

/// A model whose main graph is in the working form.
#[derive(Clone, Debug)]
pub struct WorkModel {
    pub graph: WorkGraph,
    /// Everything else. Its own graph is empty.
    pub rest: Model,
}

impl WorkModel {
    pub fn import(model: Model) -> Result<Self> {
        let (model, fault) = Self::import_anyway(model);
        fault.map_or(Ok(model), Err)
    }

    /// See [`WorkGraph::import_anyway`].
    pub fn import_anyway(mut rest: Model) -> (Self, Option<Error>) {
        let (graph, fault) = WorkGraph::import_anyway(&take(&mut rest.graph), &rest.opsets);
        (Self { graph, rest }, fault)
    }

    /// Before IR version 4, every weight had to be listed as an input, and was a constant all the
    /// same. This takes them off the lists, after which the model needs that version.
    pub fn freeze_listed_weights(&mut self) {
        if self.rest.lists_weights_as_inputs() {
            self.graph.freeze_defaults(|_| true);
        }
    }

    pub fn export(mut self) -> Model {
        Model { graph: self.graph.export(), ..self.rest }
    }
}

impl WorkGraph {
    /// Adds an Identity and invents a name wherever the format needs one, and writes the graph.
    pub fn export(&mut self) -> Graph {
        for block in self.blocks_within(ROOT) {
            for position in 0..self[block].outputs.len() {
                let output = &self[block].outputs[position];
                if !output.is_as_read || self.block_of(output.value) != Some(block) {
                    Builder::new(self, Place::end_of(block)).own_output(position);
                }
            }
        }
        self.settle_names();
        self.write_block(ROOT)
    }

    /// One node with its subgraphs, under the names that their values have now.
    pub fn write_node(&self, node: NodeId) -> Node {
        let mut written = self.outline(node);
        for (graph, &block) in written.subgraphs_mut().zip(&self[node].blocks) {
            *graph = self.write_block(block);
        }
        written
    }

    /// Like [`write_node`](Self::write_node), but its subgraphs are empty.
    pub fn outline(&self, node: NodeId) -> Node {
        let node = &self[node];
        let name =
            |value: Option<ValueId>| value.map_or(Name::default(), |it| self[it].name.clone());
        Node {
            name: node.name.clone(),
            domain: node.domain.clone(),
            op_type: node.op_type.clone(),
            overload: node.overload.clone(),
            inputs: node.inputs.iter().copied().map(name).collect(),
            outputs: node.results.iter().map(|&result| name(Some(result))).collect(),
            attributes: node.attributes.clone(),
            notes: node.notes.clone(),
            origin: node.origin,
        }
    }

    /// Says that `error` happened at this node, and at which line if a script made it.
    #[cold]
    pub fn blame(&self, node: NodeId, error: Error) -> Error {
        self.outline(node).blame(error)
    }

    fn write_block(&self, block: BlockId) -> Graph {
        let (own, name) = (&self[block], |value: ValueId| self[value].name.clone());
        let input = |&value: &ValueId| {
            let (ty, notes) = (self[value].declared.clone(), self[value].notes.clone());
            ValueInfo { name: name(value), ty, notes }
        };
        let outputs =
            own.outputs.iter().map(|it| ValueInfo { name: name(it.value), ..it.info.clone() });
        let declaration = |(value, info): &(Option<ValueId>, ValueInfo)| {
            let Some(value) = *value else { return Some(info.clone()) };
            let ty =
                if self[value].producer().is_some() { &self[value].declared } else { &info.ty };
            let info = ValueInfo { name: name(value), ty: ty.clone(), notes: info.notes.clone() };
            (self.block_of(value) == Some(block)).then_some(info)
        };
        let mut graph = Graph {
            name: own.name.clone(),
            inputs: own.parameters.iter().map(input).collect(),
            outputs: outputs.collect(),
            nodes: self.node_list(block).into_iter().map(|node| self.write_node(node)).collect(),
            value_info: own.declarations.iter().filter_map(declaration).collect(),
            notes: own.notes.clone(),
            ..Graph::default()
        };
        for value in self.stored(block) {
            let named = |tensor: &Initializer| Initializer { name: name(value), ..tensor.clone() };
            match self[value].weight().expect("it is stored") {
                Weight::Dense(dense) => graph.initializers.push(named(dense)),
                Weight::Sparse(it) => {
                    let sparse = SparseInitializer { values: named(&it.values), ..*it.clone() };
                    graph.sparse_initializers.push(sparse);
                }
            }
        }
        graph
    }

    /// Leaves the `value_info` of `block` out of the file. Its values keep their declared types.
    pub fn drop_declarations(&mut self, block: BlockId) {
        self[block].declarations.clear();
    }

    /// Like [`drop_declarations`](Self::drop_declarations), for some of its values.
    pub fn drop_declarations_of(&mut self, block: BlockId, values: &FxHashSet<ValueId>) {
        self[block].declarations.retain(|(value, _)| value.is_none_or(|it| !values.contains(&it)));
    }

    /// Drops the file's declarations of names that their graph does not define.
    pub fn drop_stray_declarations(&mut self, block: BlockId) {
        self[block].declarations.retain(|(value, _)| value.is_some());
    }
}

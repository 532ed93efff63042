//! From the file form: resolves scopes, sorts the nodes, and finds what is invalid.

use rustc_hash::FxHashMap;

use super::{BlockId, Blocks, Head, Maker, Naming, Output, Place, ROOT, Results, ValueId};
use super::{Weight, WorkGraph, WorkValue};
use crate::ir::{Graph, Node, Opsets, ValueInfo};
use crate::{Error, Name, Result, Type, error};

impl WorkGraph {
    /// Shares the weights. Each node keeps the form that it has under `opsets`.
    ///
    /// Fails unless each value is defined exactly once, and none depends on itself.
    pub fn import(graph: &Graph, opsets: &Opsets) -> Result<Self> {
        let (graph, fault) = Self::import_anyway(graph, opsets);
        fault.map_or(Ok(graph), Err)
    }

    /// For looking at a graph that may be invalid. Also gives its first fault.
    ///
    /// A value that is not defined has no maker, and a second definition hides the first.
    pub fn import_anyway(graph: &Graph, opsets: &Opsets) -> (Self, Option<Error>) {
        let opsets = opsets.by_domain();
        let mut importer = Importer { graph: Self::default(), opsets, scopes: vec![], fault: None };
        importer.block(graph, ROOT);
        (importer.graph, importer.fault)
    }
}

struct Importer<'a> {
    graph: WorkGraph,
    opsets: FxHashMap<&'a str, i64>,
    /// For each graph that is open, outermost first, the values that it defines.
    scopes: Vec<FxHashMap<&'a Name, ValueId>>,
    fault: Option<Error>,
}

impl<'a> Importer<'a> {
    fn block(&mut self, source: &'a Graph, block: BlockId) {
        (self.graph[block].name, self.graph[block].notes) =
            (source.name.clone(), source.notes.clone());
        self.scopes.push(FxHashMap::default());
        self.parameters_and_weights(source, block);
        // A node may come before those that it reads from, so all results exist before any is read.
        let define_all = |node: &'a Node| {
            node.outputs.iter().map(|name| self.define(name, Some(node))).collect()
        };
        let mut results: Vec<Results> = source.nodes.iter().map(define_all).collect();
        let order = source.run_order().unwrap_or_else(|cycle| {
            self.fault.get_or_insert(cycle);
            (0..source.nodes.len()).collect()
        });
        for position in order {
            self.node(&source.nodes[position], std::mem::take(&mut results[position]), block);
        }
        for info in &source.outputs {
            let value = self.resolve(&info.name, None);
            let output = Output { info: info.clone(), value, use_slot: 0, is_as_read: true };
            self.graph.add_output(block, output);
        }
        for info in &source.value_info {
            let value = self.own(&info.name);
            if let Some(value) = value.filter(|&it| self.graph[it].producer().is_some())
                && info.ty != Type::Unknown
            {
                self.graph[value].declared = info.ty.clone();
            }
            self.graph[block].declarations.push((value, info.clone()));
        }
        self.scopes.pop();
        self.graph.assume_declared(block);
    }

    fn parameters_and_weights(&mut self, source: &'a Graph, block: BlockId) {
        let parameter = |input: &'a ValueInfo| {
            let value = self.define(&input.name, None);
            (self.graph[value].declared, self.graph[value].notes) =
                (input.ty.clone(), input.notes.clone());
            value
        };
        let parameters = source.inputs.iter().map(parameter).collect();
        self.graph.edit_parameters(block, |none| *none = parameters);

        let dense = source.initializers.iter().map(|it| Weight::Dense(it.clone()));
        let sparse = source.sparse_initializers.iter().map(|it| Weight::Sparse(it.clone().into()));
        for (name, weight) in source.initializer_names().zip(dense.chain(sparse)) {
            let lacks_default = |&value: &ValueId| {
                self.graph[value].maker == Maker::Parameter(block)
                    && self.graph[value].weight.is_none()
            };
            let value =
                self.own(name).filter(lacks_default).unwrap_or_else(|| self.define(name, None));
            self.graph.store(block, value, weight);
        }
    }

    fn node(&mut self, node: &'a Node, results: Results, block: BlockId) {
        let given = |name: &'a Name| (!name.is_empty()).then(|| self.resolve(name, Some(node)));
        let inputs = node.inputs.iter().map(given).collect();
        let nested = |subgraph: &'a Graph| {
            let inner = self.graph.new_block();
            self.block(subgraph, inner);
            inner
        };
        let blocks: Blocks = node.subgraphs().map(nested).collect();
        let head = Head::read(node, self.opsets.get(&*node.domain).copied());
        self.graph.insert(Place::end_of(block), head, inputs, results, &blocks);
    }

    fn define(&mut self, name: &'a Name, maker: Option<&Node>) -> ValueId {
        let value = self.new_value(name);
        let scope = self.scopes.last_mut().expect("a graph is open");
        if !name.is_empty() && scope.insert(name, value).is_some() {
            self.report(error!(InvalidModel, "`{name}` is defined twice"), maker);
        }
        value
    }

    fn own(&self, name: &Name) -> Option<ValueId> {
        self.scopes.last()?.get(name).copied()
    }

    fn resolve(&mut self, name: &'a Name, reader: Option<&Node>) -> ValueId {
        let found = self.scopes.iter().rev().find_map(|scope| scope.get(name));
        found.copied().unwrap_or_else(|| {
            let fault = match (reader, name.is_empty()) {
                (Some(_), _) => error!(InvalidModel, "`{name}` is not defined"),
                (None, false) => {
                    error!(InvalidModel, "the graph's outputs: `{name}` is not defined")
                }
                (None, true) => error!(InvalidModel, "an output of a graph has no name"),
            };
            self.report(fault, reader);
            let value = self.new_value(name);
            self.scopes[0].insert(name, value);
            value
        })
    }

    fn new_value(&mut self, name: &Name) -> ValueId {
        let naming = if name.is_empty() { Naming::Omitted } else { Naming::AsRead };
        self.graph.push_value(WorkValue { name: name.clone(), naming, ..WorkValue::default() })
    }

    fn report(&mut self, fault: Error, node: Option<&Node>) {
        self.fault.get_or_insert_with(|| match node {
            Some(node) => node.blame(fault),
            None => fault,
        });
    }
}

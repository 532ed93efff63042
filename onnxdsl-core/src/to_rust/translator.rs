//! Goes through a graph and writes a statement for each node.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::indexing::Selection;
use super::syntax::{Binding, Block, Expr, Id, LetKind, Statement, Usage};
use super::{names, syntax};
use crate::file::safetensors;
use crate::graph::{BlockId, Mistake, NodeId, ValueId, WorkGraph, WorkNode};
use crate::infer::Fact;
use crate::ir::{Attribute, AttributeValue, Operation};
use crate::{Array, Context, DataType, Name, Op, Result, bail, ensure};

pub(super) struct Translator<'m> {
    pub(super) graph: &'m WorkGraph,
    /// The nodes that fail whenever they run. Nothing is known inside their blocks.
    pub(super) broken: FxHashSet<NodeId>,
    pub(super) values: Vec<Value<'m>>,
    /// What the stored weights are called in their file, and the variables that hold them.
    pub(super) weights: FxHashMap<Name, (Id, Array)>,
    pub(super) weight_names: names::Pool,
    /// The blocks that are being written, outermost first.
    pub(super) blocks: Vec<Vec<Statement>>,
    /// What stands for each value of the graph.
    ids: FxHashMap<ValueId, Id>,
}

#[derive(Default)]
pub(super) struct Value<'m> {
    /// The value of the graph that it was made for.
    pub(super) original: Option<ValueId>,
    /// What the model calls it.
    pub(super) name: Name,
    /// What its variable would best be called.
    pub(super) hint: String,
    pub(super) fact: Fact,
    /// Set until the constant has a variable, which it gets only if it needs one.
    pub(super) lacks_variable: bool,
    pub(super) constant: Option<Array>,
    pub(super) maker: Option<Rc<Step<'m>>>,
    /// Set if it is an index into another value, which its only reader may extend.
    pub(super) selection: Option<Selection>,
}

/// A node of a standard operator, with its values looked up.
pub(super) struct Step<'m> {
    pub(super) id: NodeId,
    pub(super) node: &'m WorkNode,
    pub(super) op: Op,
    pub(super) inputs: Vec<Option<Id>>,
}

impl<'m> Step<'m> {
    pub(super) fn input(&self, position: usize) -> Option<Id> {
        self.inputs.get(position).copied().flatten()
    }

    pub(super) fn operation(&self) -> Operation<'m> {
        let output_count = self.node.results().len();
        Operation { op: self.op, attributes: &self.node.attributes, output_count }
    }

    /// The attributes that do not just repeat their default.
    pub(super) fn attributes(&self) -> impl Iterator<Item = &'m Attribute> {
        self.node.attributes.iter().filter(|attribute| !is_default(self.op, attribute))
    }

    /// Whether it sets no attribute but these.
    pub(super) fn sets_only(&self, names: &[&str]) -> bool {
        self.attributes().all(|attribute| names.contains(&attribute.name.as_str()))
    }
}

fn is_default(op: Op, attribute: &Attribute) -> bool {
    let slides = matches!(op, Op::Conv | Op::ConvTranspose | Op::MaxPool | Op::AveragePool);
    match (attribute.name.as_str(), &attribute.value) {
        ("strides" | "dilations", AttributeValue::Ints(steps)) if slides => {
            steps.iter().all(|&step| step == 1)
        }
        ("pads", AttributeValue::Ints(pads)) if slides => pads.iter().all(|&pad| pad == 0),
        _ => attribute.is_default_of(op.newest()),
    }
}

impl<'m> Translator<'m> {
    pub(super) fn new(graph: &'m WorkGraph, mistakes: &[Mistake]) -> Self {
        let broken = mistakes.iter().filter(|it| it.is_broken).map(|it| it.node).collect();
        let (values, weights, blocks, ids) = Default::default();
        let weight_names = names::Pool::without([safetensors::METADATA]);
        Self { graph, broken, values, weights, weight_names, blocks, ids }
    }

    pub(super) fn variable_for(&mut self, value: ValueId, maker: Option<Op>) -> Id {
        let id = self.variable(self.graph[value].name(), maker, self.graph[value].fact.clone());
        self.values[id].original = Some(value);
        id
    }

    pub(super) fn parameters(&mut self, block: BlockId) -> Vec<Id> {
        self.graph[block].parameters().iter().map(|&it| self.variable_for(it, None)).collect()
    }

    pub(super) fn variable(&mut self, name: &str, maker: Option<Op>, fact: Fact) -> Id {
        let hint = names::hint(name, maker);
        self.values.push(Value { name: name.into(), hint, fact, ..Value::default() });
        self.values.len() - 1
    }

    pub(super) fn constant(&mut self, name: &str, array: Array) -> Id {
        let id = self.variable(name, None, array.clone().into());
        (self.values[id].constant, self.values[id].lacks_variable) = (Some(array), true);
        id
    }

    pub(super) fn dtype(&self, id: Id) -> Option<DataType> {
        self.values[id].fact.dtype()
    }

    pub(super) fn rank(&self, id: Id) -> Option<usize> {
        self.values[id].fact.rank()
    }

    pub(super) fn ints(&self, id: Id) -> Option<Vec<i64>> {
        self.values[id].constant.as_ref().filter(|array| array.dtype().is_integer())?.to_i64s().ok()
    }

    pub(super) fn made_by(&self, id: Id, op: Op) -> Option<Rc<Step<'m>>> {
        self.values[id].maker.clone().filter(|step| step.op == op)
    }

    pub(super) fn has_one_reader(&self, value: Option<ValueId>) -> bool {
        value.is_some_and(|value| self.graph[value].uses().len() == 1)
    }

    pub(super) fn write(&mut self, binding: Option<Binding>, value: Expr) {
        self.blocks.last_mut().expect("a block is open").push(Statement { binding, value });
    }

    pub(super) fn bind(&mut self, pattern: Expr, value: Expr) {
        self.write(Some(Binding::new(pattern, LetKind::Temporary)), value);
    }

    /// Collects what `write` writes, and the result that it gives.
    pub(super) fn block(
        &mut self,
        write: impl FnOnce(&mut Self) -> Result<Option<Expr>>,
    ) -> Result<Block> {
        self.blocks.push(Vec::new());
        let result = write(self)?.map(Box::new);
        Ok(Block { statements: self.blocks.pop().unwrap_or_default(), result })
    }

    /// The values as a tuple that owns them.
    pub(super) fn owned(&mut self, ids: &[Id]) -> Expr {
        syntax::tuple(ids.iter().map(|&id| self.tensor(id, Usage::Owned)))
    }

    /// Writes a graph into the open block, and gives its outputs.
    pub(super) fn graph(&mut self, block: BlockId, inputs: &[Id]) -> Result<Vec<Id>> {
        let graph = self.graph;
        ensure!(
            inputs.len() == graph[block].parameters().len(),
            "a body has the wrong number of inputs"
        );
        for value in graph.stored(block) {
            let name = graph[value].name();
            let Some(array) = graph[value].stored_constant() else {
                bail!("`{name}` is a sparse tensor, which a script cannot hold");
            };
            let id = self.constant(name, array.clone());
            self.ids.insert(value, id);
        }
        self.ids.extend(graph[block].parameters().iter().zip(inputs));
        for node in graph.nodes(block) {
            let outputs = self.node(node).map_err(|error| graph.blame(node, error))?;
            self.ids.extend(graph[node].results().iter().zip(&outputs));
        }
        Ok(graph[block].output_values().map(|output| self.ids[&output]).collect())
    }

    /// Variables for the outputs, but for omitted ones at the end.
    pub(super) fn results(&mut self, node: &WorkNode) -> Vec<Id> {
        let last = node.results().iter().rposition(|&result| !self.graph[result].is_omitted());
        let given = &node.results()[..last.map_or(0, |at| at + 1)];
        given.iter().map(|&result| self.variable_for(result, node.op)).collect()
    }

    fn node(&mut self, id: NodeId) -> Result<Vec<Id>> {
        let node = &self.graph[id];
        let inputs: Vec<_> =
            node.inputs().iter().map(|input| input.map(|it| self.ids[&it])).collect();
        let in_op = |op: &Op| matches!(op.domain(), "" | "ai.onnx.ml") && !op.newest().deprecated;
        let Some(op) = node.op.filter(in_op) else { return self.custom(id, &inputs) };
        let (step, schema) = (Rc::new(Step { id, node, op, inputs }), op.newest());
        // Inference passes over a broken node in a branch, and what follows relies on this much.
        let types = step.inputs.iter().map(|input| input.map(|id| &self.values[id].fact.ty));
        (schema.check_attributes(&node.attributes))
            .and_then(|()| schema.check_types(types, node.results().len()).map(drop))
            .context(|| op.name())?;

        if !node.blocks().is_empty() {
            return self.control(&step);
        }
        if let Some(array) = self.folded(&step) {
            return Ok(vec![self.constant(self.graph[node.results()[0]].name(), array)]);
        }
        let results = self.results(node);
        results.iter().for_each(|&id| self.values[id].maker = Some(step.clone()));
        match self.idiom(&step, &results)? {
            Some(outputs) => Ok(outputs),
            None => self.operator(&step, &results).map(|()| results),
        }
    }

    /// The value of a Constant, or of a constant that is only given another shape or integer type.
    fn folded(&self, step: &Step<'_>) -> Option<Array> {
        use Op::{Cast, Concat, Constant, Reshape, Squeeze, Unsqueeze};
        let is_simple = matches!(step.op, Cast | Concat | Constant | Reshape | Squeeze | Unsqueeze)
            && step.inputs.iter().flatten().all(|&id| self.values[id].constant.is_some());
        self.graph[*step.node.results().first()?].fact.constant().filter(|_| is_simple).cloned()
    }
}

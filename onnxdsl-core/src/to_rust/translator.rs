//! Goes through a graph and writes a statement for each node.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::indexing::Selection;
use super::syntax::{Binding, Block, Expr, Id, LetKind, Statement, Usage};
use super::{names, syntax};
use crate::infer::{Fact, Inferred};
use crate::ir::{Attribute, AttributeValue, Graph, Node, Opsets};
use crate::schema::{Absent, Operation};
use crate::{Array, Context, DataType, Name, Op, Result, bail, ensure, error};

pub(super) struct Translator<'m> {
    pub(super) values: Vec<Value<'m>>,
    /// What the stored weights are called in their file, and the variables that hold them.
    pub(super) weights: FxHashMap<Name, (Id, Array)>,
    pub(super) opsets: &'m Opsets,
    /// The blocks that are being written, outermost first.
    pub(super) blocks: Vec<Vec<Statement>>,
    scopes: Vec<FxHashMap<&'m Name, Id>>,
    readers: FxHashMap<&'m Name, usize>,
}

#[derive(Default)]
pub(super) struct Value<'m> {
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
    pub(super) node: &'m Node,
    pub(super) op: Op,
    pub(super) inputs: Vec<Option<Id>>,
}

impl<'m> Step<'m> {
    pub(super) fn input(&self, position: usize) -> Option<Id> {
        self.inputs.get(position).copied().flatten()
    }

    pub(super) fn operation(&self) -> Operation<'m> {
        let output_count = self.node.outputs.len();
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
    let Some(spec) = op.newest().attribute(&attribute.name) else { return false };
    match (spec.absent, &attribute.value) {
        (Absent::Int(default), AttributeValue::Int(given)) => default == *given,
        (Absent::Float(default), AttributeValue::Float(given)) => {
            default.to_bits() == given.to_bits()
        }
        (Absent::String(default), AttributeValue::String(given)) => default.as_bytes() == given,
        (Absent::Ints(default), AttributeValue::Ints(given)) => default == given,
        (Absent::Floats(default), AttributeValue::Floats(given)) => default == given,
        (Absent::Strings(default), AttributeValue::Strings(given)) => {
            default.iter().map(|text| text.as_bytes()).eq(given)
        }
        (Absent::Unset, AttributeValue::Ints(given)) if slides => match spec.name {
            "strides" | "dilations" => given.iter().all(|&step| step == 1),
            "pads" => given.iter().all(|&pad| pad == 0),
            _ => false,
        },
        _ => false,
    }
}

/// What a node comes to.
pub(super) enum Outcome {
    /// Its outputs are these values, which already have their statements.
    Values(Vec<Id>),
    Expr(Expr),
    Selection(Selection),
}

impl<'m> Translator<'m> {
    pub(super) fn new(graph: &'m Graph, opsets: &'m Opsets) -> Self {
        let mut readers = FxHashMap::default();
        graph.walk(&mut |graph| {
            let inputs = graph.nodes.iter().flat_map(|node| &node.inputs);
            let reads = inputs.chain(graph.outputs.iter().map(|output| &output.name));
            reads.for_each(|name| *readers.entry(name).or_default() += 1);
        });
        let (values, weights, blocks, scopes) = Default::default();
        Self { values, weights, opsets, blocks, scopes, readers }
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

    pub(super) fn has_one_reader(&self, name: &Name) -> bool {
        self.readers.get(name) == Some(&1)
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
    pub(super) fn owned(&mut self, ids: &[Id]) -> Result<Expr> {
        let items = ids.iter().map(|&id| self.tensor(id, Usage::Owned));
        Ok(syntax::tuple(items.collect::<Result<Vec<_>>>()?))
    }

    /// Writes a graph into the open block, and gives its outputs.
    pub(super) fn graph(
        &mut self,
        graph: &'m Graph,
        known: &Inferred,
        inputs: &[Id],
    ) -> Result<Vec<Id>> {
        ensure!(inputs.len() == graph.inputs.len(), "a body has the wrong number of inputs");
        if let Some(sparse) = graph.sparse_initializers.first() {
            bail!("`{}` is a sparse tensor, which a script cannot hold", sparse.values.name);
        }
        let mut scope = FxHashMap::default();
        for stored in &graph.initializers {
            scope.insert(&stored.name, self.constant(&stored.name, stored.array.clone()));
        }
        scope.extend(graph.inputs.iter().map(|input| &input.name).zip(inputs.iter().copied()));
        self.scopes.push(scope);
        for node in &graph.nodes {
            let outputs = self.node(node, known).map_err(|error| node.blame(error))?;
            self.scopes.last_mut().expect("it was pushed").extend(node.outputs.iter().zip(outputs));
        }
        let outputs = graph.outputs.iter().map(|output| self.find(&output.name)).collect();
        self.scopes.pop();
        outputs
    }

    fn find(&self, name: &Name) -> Result<Id> {
        let found = self.scopes.iter().rev().find_map(|scope| scope.get(name));
        found.copied().ok_or_else(|| error!("nothing gives the value `{name}`"))
    }

    /// Variables for the outputs, but for omitted ones at the end.
    pub(super) fn results(&mut self, node: &Node, known: &Inferred) -> Vec<Id> {
        let count = node.outputs.iter().rposition(|name| !name.is_empty()).map_or(0, |at| at + 1);
        let result = |name: &Name| self.variable(name, node.op(), known.fact(name).clone());
        node.outputs[..count].iter().map(result).collect()
    }

    fn node(&mut self, node: &'m Node, known: &Inferred) -> Result<Vec<Id>> {
        let given = |name: &Name| (!name.is_empty()).then(|| self.find(name)).transpose();
        let inputs = node.inputs.iter().map(given).collect::<Result<Vec<_>>>()?;
        let in_op = |op: &Op| matches!(op.domain(), "" | "ai.onnx.ml") && !op.newest().deprecated;
        let Some(op) = node.op().filter(in_op) else { return self.custom(node, &inputs, known) };
        let (step, schema) = (Rc::new(Step { node, op, inputs }), op.newest());
        // Inference passes over a broken node in a branch, and what follows relies on this much.
        let types = step.inputs.iter().map(|input| input.map(|id| &self.values[id].fact.ty));
        (schema.check_attributes(&node.attributes))
            .and_then(|()| schema.check_types(types, node.outputs.len()).map(drop))
            .context(|| op.name())?;

        if node.subgraphs().next().is_some() {
            return self.control(&step, known);
        }
        if let Some(array) = self.folded(&step, known) {
            return Ok(vec![self.constant(&node.outputs[0], array)]);
        }
        let results = self.results(node, known);
        results.iter().for_each(|&id| self.values[id].maker = Some(step.clone()));
        let value = match self.idiom(&step, &results).transpose()? {
            Some(Outcome::Values(ids)) => return Ok(ids),
            Some(Outcome::Expr(value)) => value,
            Some(Outcome::Selection(selection)) => {
                self.values[results[0]].selection = Some(selection.clone());
                self.indexed(&selection)?
            }
            None => return self.operator(&step, &results).map(|()| results),
        };
        self.bind(syntax::declared(results[0]), value);
        Ok(results)
    }

    /// The value of a Constant, or of a constant that is only given another shape or integer type.
    fn folded(&self, step: &Step<'_>, known: &Inferred) -> Option<Array> {
        use Op::{Cast, Concat, Constant, Reshape, Squeeze, Unsqueeze};
        let mut inputs = step.inputs.iter().flatten();
        match step.op {
            Constant => step.node.constant_value(),
            Cast | Concat | Reshape | Squeeze | Unsqueeze
                if inputs.all(|&id| self.values[id].constant.is_some()) =>
            {
                known.fact(&step.node.outputs[0]).constant().cloned()
            }
            _ => None,
        }
    }
}

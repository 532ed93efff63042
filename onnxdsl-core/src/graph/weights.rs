//! The tensors that a block stores: its constants, and the defaults of its parameters.

use rustc_hash::FxHashMap;

use super::{BlockId, Builder, Head, Maker, ROOT, ValueId, WorkGraph, WorkValue};
use crate::infer::Fact;
use crate::ir::{AttributeValue, Initializer, SparseInitializer};
use crate::{Array, Name, Op, Shape, Type, attributes};

/// The name inside is not kept up: its value's counts.
#[derive(Clone, Debug)]
pub enum Weight {
    Dense(Initializer),
    Sparse(Box<SparseInitializer>),
}

impl Weight {
    pub fn as_dense(&self) -> Option<&Array> {
        if let Self::Dense(dense) = self { Some(&dense.array) } else { None }
    }

    pub(super) fn fact(&self) -> Fact {
        match self {
            Self::Dense(dense) => dense.array.clone().into(),
            Self::Sparse(it) => {
                Type::Tensor(it.values.array.dtype(), Shape::fixed(&it.dims)).into()
            }
        }
    }
}

impl WorkValue {
    /// For a parameter, this is its default.
    pub fn weight(&self) -> Option<&Weight> {
        self.weight.as_ref().map(|stored| &stored.0)
    }

    /// Its tensor, if it is a dense weight that no caller can override.
    pub fn stored_constant(&self) -> Option<&Array> {
        self.weight().filter(|_| matches!(self.maker, Maker::Stored(_)))?.as_dense()
    }
}

impl WorkGraph {
    /// The values for which `block` has a weight, in the order of the file.
    pub fn stored(&self, block: BlockId) -> Vec<ValueId> {
        self[block].stored.iter().copied().flatten().collect()
    }

    /// The same for every block.
    pub fn all_stored(&self) -> Vec<ValueId> {
        self.blocks_within(ROOT).into_iter().flat_map(|block| self.stored(block)).collect()
    }

    /// Adds a weight to the root block, even if that has an equal one.
    pub fn add_constant(&mut self, array: Array, hint: Option<Name>) -> ValueId {
        let value = self.push_value(WorkValue { fact: array.clone().into(), ..Default::default() });
        self[value].set_hint(hint);
        self.store(ROOT, value, Weight::Dense(Initializer::new("", array)));
        value
    }

    /// `value` is a parameter of `block`, or has no maker yet.
    pub(super) fn store(&mut self, block: BlockId, value: ValueId, weight: Weight) {
        self[value].weight = Some(Box::new((weight, self[block].stored.len())));
        self[block].stored.push(Some(value));
        if self[value].maker == Maker::Nothing {
            self[value].maker = Maker::Stored(block);
        }
    }

    /// Takes a value's weight out of the graph. A constant must be unused, or get another maker.
    pub fn unstore(&mut self, value: ValueId) -> Option<Weight> {
        let block = self.block_of(value)?;
        let (weight, slot) = *self[value].weight.take()?;
        self[block].stored[slot] = None;
        if self[value].maker == Maker::Stored(block) {
            self[value].maker = Maker::Nothing;
            self[value].fact.forget_elements();
        }
        Some(weight)
    }

    /// Gives other contents to a value that has a weight.
    pub fn set_weight(&mut self, value: ValueId, array: Array) {
        if let Some(stored) = &mut self[value].weight {
            stored.0 = Weight::Dense(Initializer::new("", array));
        }
    }

    /// Moves a constant to the end of the weights of `block`, which encloses all its uses.
    pub fn move_weight(&mut self, value: ValueId, block: BlockId) {
        if let Some(weight) = self.unstore(value) {
            self[value].fact = weight.fact();
            self.store(block, value, weight);
        }
    }

    /// Makes constants of the parameters that have a default, in the blocks that `is_meant`.
    pub fn freeze_defaults(&mut self, is_meant: impl Fn(&BlockId) -> bool) {
        for block in self.blocks_within(ROOT).into_iter().filter(is_meant) {
            let required = self.required_parameters(block).collect();
            self.edit_parameters(block, |parameters| *parameters = required);
        }
    }

    /// Turns constants of `block` into Constant nodes at its start, as a function's body needs.
    pub fn weights_to_nodes(&mut self, block: BlockId, is_meant: impl Fn(&Weight) -> bool) {
        let start = self.start_of(block);
        for value in self.stored(block) {
            let is_constant = self[value].maker == Maker::Stored(block);
            let attributes = match self[value].weight().filter(|it| is_constant && is_meant(it)) {
                Some(Weight::Dense(dense)) => attributes![value = dense.array.clone()],
                Some(Weight::Sparse(sparse)) => {
                    attributes![sparse_value = AttributeValue::SparseTensor(sparse.clone())]
                }
                None => continue,
            };
            Builder::new(self, start).remake(value, Head::new(Op::Constant, attributes), []);
        }
    }
}

/// Constants of the root block, each stored once.
#[derive(Default)]
pub struct ConstantPool(FxHashMap<Array, ValueId>);

impl ConstantPool {
    /// The constant that has these contents. If it is the first, it is added with this hint.
    pub fn get(&mut self, graph: &mut WorkGraph, array: &Array, hint: Option<Name>) -> ValueId {
        *self.0.entry(array.clone()).or_insert_with(|| graph.add_constant(array.clone(), hint))
    }

    /// Takes in a dense constant of any block, or else gives its uses to its twin.
    pub fn adopt(&mut self, graph: &mut WorkGraph, value: ValueId) {
        let Some(array) = graph[value].stored_constant() else { return };
        let twin = self.0.entry(array.clone()).or_insert(value);
        if graph[*twin].weight.is_none() {
            *twin = value;
        }
        let shared = *twin;
        if shared == value {
            graph.move_weight(value, ROOT);
        } else {
            graph.replace_uses(value, shared);
            graph.unstore(value);
        }
    }
}

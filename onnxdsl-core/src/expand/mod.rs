//! Operators written in terms of simpler ones, by family.
//!
//! An expansion has two uses. The converter takes it when the target opset cannot express the node
//! in any other way, and the evaluator takes it for an operator that has no kernel.

mod activation;
mod arrange;
pub(crate) mod attention;
mod convolution;
mod cumulative;
mod normalization;
mod onnxruntime;
mod pack;
mod precision;
mod random;
mod sample;
mod signal;
pub(crate) mod sizes;
mod subgraph;
mod term;
mod training;

use std::sync::LazyLock;

pub use term::{AsTerm, Term};

use crate::graph::{Builder, Operand};
use crate::ir::Operation;
use crate::schema::OpTable;
use crate::{Op, Result, error};

/// Gives at least the outputs that the node asks for. It must not emit the same node again.
pub type Expansion = fn(&mut Builder<'_>, &Original<'_>) -> Result<Vec<Operand>>;

const FAMILIES: &[&[(Op, Expansion)]] = &[
    // One per line.
    activation::EXPANSIONS,
    arrange::EXPANSIONS,
    attention::EXPANSIONS,
    convolution::EXPANSIONS,
    cumulative::EXPANSIONS,
    normalization::EXPANSIONS,
    onnxruntime::attention::EXPANSIONS,
    onnxruntime::blocked::EXPANSIONS,
    onnxruntime::experimental::EXPANSIONS,
    onnxruntime::fused::EXPANSIONS,
    onnxruntime::normalization::EXPANSIONS,
    onnxruntime::quantized::EXPANSIONS,
    pack::EXPANSIONS,
    random::EXPANSIONS,
    sample::EXPANSIONS,
    signal::EXPANSIONS,
    training::EXPANSIONS,
];

pub fn find(op: Op) -> Option<Expansion> {
    static TABLE: LazyLock<OpTable<Expansion>> = LazyLock::new(|| OpTable::new(FAMILIES));
    TABLE.get(op)
}

/// The node to expand, which has passed its shape rule. Dereferences to its attributes.
pub struct Original<'a> {
    pub operation: Operation<'a>,
    pub inputs: &'a [Option<Operand>],
}

impl<'a> std::ops::Deref for Original<'a> {
    type Target = Operation<'a>;

    fn deref(&self) -> &Operation<'a> {
        &self.operation
    }
}

impl<'a> Original<'a> {
    pub fn input(&self, position: usize) -> Result<&'a Operand> {
        self.optional_input(position).ok_or_else(|| error!("input {position} is missing"))
    }

    pub fn optional_input(&self, position: usize) -> Option<&'a Operand> {
        self.inputs.get(position)?.as_ref()
    }
}

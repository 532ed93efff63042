//! What a model is made of.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use onnxdsl_core::ir::{self, AttributeValue};
use onnxdsl_core::{Arrange, Array, text};

use crate::{DataType, Model};

/// The operators and weights of a [`Model`], with those of its subgraphs and functions.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// How many nodes each operator has, the most first. A domain other than the main one comes
    /// before the name, with a dot.
    pub operators: Vec<(String, usize)>,
    /// The initializers and the tensors of Constant nodes, the largest first.
    pub weights: Vec<WeightInfo>,
}

/// A tensor that a model stores. For a sparse one, this describes the stored values.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WeightInfo {
    /// The name of its value in the graph.
    pub name: String,
    /// The element type.
    pub dtype: DataType,
    /// The size of each axis.
    pub dims: Vec<usize>,
    /// The size of its elements in a file.
    pub bytes: usize,
}

impl Model {
    /// Counts the operators and lists the weights.
    ///
    /// ```
    /// use onnxdsl::prelude::*;
    ///
    /// #[script]
    /// fn cubic(x: &Tensor<f32>) -> Tensor<f32> {
    ///     x * x * x + tensor![1.0, 2.0]
    /// }
    ///
    /// let summary = cubic::export().build()?.summary();
    /// assert_eq!(summary.operators, [("Mul".into(), 2), ("Add".into(), 1)]);
    /// assert_eq!(summary.weights[0].bytes, 8);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn summary(&self) -> Summary {
        let (mut counts, mut weights) = (BTreeMap::<_, usize>::new(), Vec::new());
        for graph in self.all_graphs() {
            let sparse = graph.sparse_initializers.iter().map(|sparse| &sparse.values);
            let stored = graph.initializers.iter().chain(sparse);
            weights.extend(stored.map(|stored| WeightInfo::of(&stored.name, &stored.array)));
            weights.extend(graph.nodes.iter().filter_map(WeightInfo::of_constant));
            for node in &graph.nodes {
                let dot = if node.domain.is_empty() { "" } else { "." };
                *counts.entry(format!("{}{dot}{}", node.domain, node.op_type)).or_default() += 1;
            }
        }
        let mut operators: Vec<_> = counts.into_iter().collect();
        operators.arrange_by_key(|&(_, count)| Reverse(count));
        weights.arrange_by_key(|weight| Reverse(weight.bytes));
        Summary { operators, weights }
    }

    /// The model's text with a digest in place of each large weight, as a golden file has it.
    pub fn outline(&self) -> String {
        text::print_golden(self.ir())
    }
}

impl WeightInfo {
    fn of(name: &str, array: &Array) -> Self {
        let bytes = match array.dtype().bits() {
            Some(bits) => array.len().saturating_mul(bits).div_ceil(8),
            None => array.values::<String>().map_or(0, |all| all.iter().map(String::len).sum()),
        };
        Self { name: name.into(), dtype: array.dtype(), dims: array.dims().to_vec(), bytes }
    }

    fn of_constant(node: &ir::Node) -> Option<Self> {
        match node.attributes.get("value")? {
            AttributeValue::Tensor(stored) if node.op_type == "Constant" => {
                Some(Self::of(node.outputs.first()?, &stored.array))
            }
            _ => None,
        }
    }
}

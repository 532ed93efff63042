//! What a model is made of.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use onnxdsl_core::ir::{self, AttributeValue};
use onnxdsl_core::{Arrange, Array, text};

use crate::{DataType, Model};

/// The operators that a [`Model`] uses and the weights that it stores.
///
/// [`Model::summary`] makes one. It covers subgraphs and functions too.
///
/// ```
/// # use onnxdsl::prelude::*;
/// let model: Model = r#"
///     <ir_version: 10, opset_import: ["": 21]>
///     scale (float[2] x) => (float[2] y) <float[2] by = {2, 3}> { y = Mul (x, by) }
/// "#
/// .parse()?;
/// let summary = model.summary();
/// assert_eq!(summary.operators, [("Mul".into(), 1)]);
/// assert_eq!(summary.weights[0].name, "by");
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// Each operator with the number of its nodes, the most frequent first. An operator outside the
    /// main domain is written with its domain, as in `com.microsoft.Gelu`.
    pub operators: Vec<(String, usize)>,
    /// The tensors that the model stores, as initializers or in Constant nodes, the largest first.
    pub weights: Vec<WeightInfo>,
}

/// The name, type and size of a tensor that a model stores, as a [`Summary`] lists it.
///
/// For a sparse tensor, the fields describe the values that are stored.
///
/// ```
/// # use onnxdsl::prelude::*;
/// let model: Model = r#"
///     <ir_version: 10, opset_import: ["": 21]>
///     scale (float[3] x) => (float[3] y) <float[3] by = {2, 3, 4}> { y = Mul (x, by) }
/// "#
/// .parse()?;
/// let by = &model.summary().weights[0];
/// assert_eq!((by.dtype, &by.dims[..], by.bytes), (onnxdsl::DataType::F32, &[3][..], 12));
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WeightInfo {
    /// The name by which the nodes of the graph refer to the tensor.
    pub name: String,
    /// The element type.
    pub dtype: DataType,
    /// The size of each axis.
    pub dims: Vec<usize>,
    /// The number of bytes that the elements take in a file.
    pub bytes: usize,
}

impl Model {
    /// Counts the model's nodes by operator, and lists its weights with their sizes.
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

    /// Prints the model in ONNX's textual syntax, without the elements of its large weights.
    ///
    /// A digest, which is a hash of the elements, stands for each large weight. The text therefore
    /// stays short, but a model with such a digest cannot be parsed again. A [golden
    /// file](crate::testing::assert_golden) holds this text.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let export = Export::new("shift", |graph| {
    ///     let x = graph.input::<f32>("x", shape![1000]);
    ///     graph.output("y", x + Tensor::from_iter((0..1000).map(|it| it as f32)));
    /// });
    /// let model = export.build()?;
    /// assert!(model.to_string().contains("998.0, 999.0"));
    /// assert!(!model.outline().contains("998.0, 999.0"));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias("printable_graph", "to_text"))]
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

//! Checking and comparing a model.

use onnxdsl_core::{Op, check, compare, ir};

use crate::{Difference, Model, Problem};

impl Model {
    /// Checks the model's structure, operators, types and shapes, and lists every problem.
    ///
    /// A model is valid if none of its problems [is an error](Problem::is_error). The other
    /// problems are warnings. They include things that the standard allows but onnxruntime is known
    /// to refuse.
    ///
    /// ```
    /// use onnxdsl::prelude::*;
    ///
    /// #[script]
    /// fn tangent(#[shape(n)] x: &Tensor<f64>) -> Tensor<f64> {
    ///     op::tan(x)
    /// }
    ///
    /// let problems = tangent::export().build()?.check();
    /// assert!(!problems[0].is_error());
    /// assert_eq!(problems[0].message, "onnxruntime has no CPU kernel for Tan on double");
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias("check_model", "checker", "validate"))]
    pub fn check(&self) -> Vec<Problem> {
        check::check_fully(self.ir())
    }

    /// Compares the contents of two models, without running them.
    ///
    /// The result is `None` if the models have the same inputs, outputs, opsets, operators,
    /// connections and constants. The comparison ignores the names inside the graph, the order of
    /// the nodes, doc strings, metadata, the producer and the IR version. To compare what two
    /// models compute, use [`compare`](Self::compare).
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let text = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     root (float[n] x) => (float[n] y) { size = Abs (x)  y = Sqrt (size) }
    /// "#;
    /// let model: Model = text.parse()?;
    /// assert!(model.diff(&text.replace("size", "magnitude").parse()?).is_none());
    /// assert!(model.diff(&text.replace("Abs", "Relu").parse()?).is_some());
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn diff(&self, other: &Self) -> Option<Difference> {
        compare::compare_models(self.ir(), other.ir())
    }

    /// The main graph, the bodies of functions, and every graph inside them.
    pub(super) fn all_graphs(&self) -> Vec<&ir::Graph> {
        let mut graphs = Vec::new();
        for root in self.ir().roots() {
            root.walk(&mut |graph| graphs.push(graph));
        }
        graphs
    }

    pub(crate) fn has_node(&self, predicate: impl Fn(&ir::Node) -> bool) -> bool {
        self.all_graphs().into_iter().flat_map(|graph| &graph.nodes).any(predicate)
    }

    /// Whether the results may depend on a runtime's own random numbers.
    pub(crate) fn is_random(&self) -> bool {
        self.has_node(|node| match node.op() {
            // The third input turns training on.
            Some(Op::Dropout) => node.inputs.get(2).is_some_and(|name| !name.is_empty()),
            Some(Op::Bernoulli | Op::Multinomial) => true,
            Some(Op::RandomNormal | Op::RandomNormalLike) => true,
            Some(Op::RandomUniform | Op::RandomUniformLike) => true,
            _ => false,
        })
    }
}

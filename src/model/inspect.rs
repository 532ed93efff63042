//! Checking and comparing a model.

use onnxdsl_core::{Op, check, compare, ir};

use crate::{Difference, Model, Problem};

impl Model {
    /// Every problem in the model's structure, operators, types and shapes.
    ///
    /// A valid model has no [errors](Problem::is_error). The warnings include what onnxruntime is
    /// known to refuse although the standard allows it.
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
    pub fn check(&self) -> Vec<Problem> {
        check::check_fully(self.ir())
    }

    /// How `other` differs from this model, or `None` if they have the same interface, opsets,
    /// operators, wiring and constants.
    ///
    /// Internal names, the order of nodes, doc strings, metadata, the producer and the IR version
    /// make no difference.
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

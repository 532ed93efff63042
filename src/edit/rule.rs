//! Rewrite rules, and the fusions.

use std::fmt;

use onnxdsl_core::edit::Edit;
use onnxdsl_core::schema::NEWEST_OPSET;
use onnxdsl_core::{fuse, rewrite};
use onnxdsl_eval::{CustomKernel, execute};

use super::{Report, at_callers_line, run_part};
use crate::{Export, Model, Result};

/// What to find in a model, and what to put there.
///
/// The pattern's inputs stand for any values of the types that it declares. It matches by meaning:
/// the order of a sum's operands, an attribute that spells out its default, the sign of an axis, the
/// opset and the rounding of a constant make no difference.
///
/// ```
/// use onnxdsl::edit::Rule;
/// use onnxdsl::prelude::*;
///
/// #[script]
/// fn spelled_out(x: &Tensor<f32>) -> Tensor<f32> {
///     1 / ((-x).exp() + 1)
/// }
///
/// #[script]
/// fn sigmoid(x: &Tensor<f32>) -> Tensor<f32> {
///     x.sigmoid()
/// }
///
/// let model = spelled_out::export().build()?;
/// let rule = Rule::new(spelled_out::export(), sigmoid::export())?;
/// let (model, report) = model.rewrite([&rule])?;
/// assert_eq!((report.replaced(), model.graph().nodes().len()), (1, 1));
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[derive(Clone)]
pub struct Rule {
    rule: rewrite::Rule,
    kernels: Vec<CustomKernel>,
}

/// One side of a [`Rule`]: a script's [`Export`], or a [`Model`].
pub trait Example {
    /// A pattern is taken as it is written, with no checks and no optimisation.
    #[doc(hidden)]
    fn __into_model(self, is_pattern: bool) -> Result<Model>;
}

impl Example for Export<'_> {
    fn __into_model(self, is_pattern: bool) -> Result<Model> {
        let export = self.opset(NEWEST_OPSET);
        if is_pattern { export.checks(false).optimize(false) } else { export }.build()
    }
}

impl Example for Model {
    fn __into_model(self, _: bool) -> Result<Model> {
        Ok(self)
    }
}

impl Example for &Model {
    fn __into_model(self, _: bool) -> Result<Model> {
        Ok(self.clone())
    }
}

impl Rule {
    /// The inputs of the two are paired by name if the pattern has all the replacement's names, and
    /// else by position. The outputs are paired by position.
    ///
    /// # Errors
    ///
    /// If a side is invalid, if their inputs or outputs do not pair up, or if the pattern has a
    /// subgraph, is not in one piece, or has more than 256 nodes.
    #[track_caller]
    pub fn new(find: impl Example, replace: impl Example) -> Result<Self> {
        let (find, replace) = (find.__into_model(true)?, replace.__into_model(false)?);
        let rule = at_callers_line(rewrite::Rule::new(find.ir(), replace.ir(), execute))?;
        Ok(Self { rule, kernels: [replace.kernels(), find.kernels()].concat() })
    }

    /// Lets the rule change results, so that it is applied without a check. A rule for an operator
    /// that cannot run here needs this too.
    ///
    /// ```no_run
    /// use onnxdsl::{Model, edit::Rule};
    ///
    /// let rule = Rule::new(Model::load("gelu.onnxtxt")?, Model::load("relu.onnxtxt")?)?.changing_results();
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[must_use]
    pub fn changing_results(mut self) -> Self {
        self.rule.changes_results = true;
        self
    }
}

impl fmt::Debug for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rewrite::Rule { name, changes_results, .. } = &self.rule;
        f.debug_struct("Rule")
            .field("name", name)
            .field("changes_results", changes_results)
            .finish_non_exhaustive()
    }
}

impl Model {
    /// This model with `rules` applied until none matches, in subgraphs and functions too, and a
    /// report of the matches and near misses. [`Rule`] has an example.
    ///
    /// Each match and its replacement are run on seeded inputs, at the sizes that the model has there.
    ///
    /// # Errors
    ///
    /// If a rule changes results and does not [say so](Rule::changing_results), if the model's opset
    /// cannot express a replacement, or if the rules never settle.
    #[track_caller]
    pub fn rewrite<'r>(&self, rules: impl IntoIterator<Item = &'r Rule>) -> Result<(Self, Report)> {
        at_callers_line(self.rewrite_by(&Vec::from_iter(rules)))
    }

    fn rewrite_by(&self, rules: &[&Rule]) -> Result<(Self, Report)> {
        let kernels = self.kernels().iter().chain(rules.iter().flat_map(|rule| &rule.kernels));
        let kernels: Vec<_> = kernels.cloned().collect();
        let rules: Vec<_> = rules.iter().map(|rule| &rule.rule).collect();
        let run = |part, inputs| run_part(part, inputs, &kernels);
        let (edited, report) = rewrite::rewrite(Edit::open(self.ir(), execute)?, &rules, &run)?;
        Ok((Self::of_edit(edited, kernels), report))
    }

    /// Like [`optimize`](Self::optimize), but it also fuses groups of nodes into the standard
    /// operators that the model's opset has, such as LayerNormalization, Gelu and Attention, and
    /// folds what it can into weights. The results then differ by rounding.
    ///
    /// ```
    /// let model: onnxdsl::Model = r#"
    ///     <ir_version: 12, opset_import: ["": 24]>
    ///     silu (float[n] x) => (float[n] y) { gate = Sigmoid (x)  y = Mul (x, gate) }
    /// "#
    /// .parse()?;
    /// assert_eq!(model.fuse()?.summary().operators, [("Swish".into(), 1)]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for `optimize`.
    pub fn fuse(&self) -> Result<Self> {
        self.rewritten(|model| {
            fuse::fuse(model, execute, &|part, inputs| run_part(part, inputs, &[]))
        })
    }
}

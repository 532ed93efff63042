//! Rewrite rules, and the fusions.

use std::fmt;

use onnxdsl_core::edit::Edit;
use onnxdsl_core::schema::NEWEST_OPSET;
use onnxdsl_core::{fuse, rewrite};
use onnxdsl_eval::{CustomKernel, execute};

use super::{Report, at_callers_line, run_part};
use crate::{Export, Model, Result};

/// A search and replace for graphs: a pattern of nodes to find, and the nodes to put in its place.
///
/// You write each side as a script or as a small model, and [`Model::rewrite`] applies the rule. An
/// input of the pattern matches any value of the type that the pattern declares.
///
/// A pattern matches nodes that mean the same, even if they are written differently. For example,
/// the order of a sum's operands makes no difference. Nor does an attribute that spells out its
/// default, an axis that is counted from the other end, the opset, or the rounding of a constant.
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
#[doc(alias("RewriteRule", "pattern"))]
#[derive(Clone)]
pub struct Rule {
    rule: rewrite::Rule,
    kernels: Vec<CustomKernel>,
}

/// A type that can be the pattern or the replacement of a [`Rule`]: the [`Export`] of a script, or
/// a [`Model`].
///
/// ```
/// # use onnxdsl::prelude::*;
/// use onnxdsl::edit::Rule;
///
/// #[script]
/// fn product(x: &Tensor<f32>) -> Tensor<f32> {
///     x * x
/// }
///
/// let model: Model = r#"
///     <ir_version: 10, opset_import: ["": 21]>
///     power (float[] x) => (float[] y) <float two = {2}> { y = Pow (x, two) }
/// "#
/// .parse()?;
/// let rule = Rule::new(&model, product::export())?;
/// assert_eq!(model.rewrite([&rule])?.0.summary().operators, [("Mul".into(), 1)]);
/// # Ok::<(), onnxdsl::Error>(())
/// ```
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
    /// Makes a rule that finds the nodes of `find` and puts the nodes of `replace` in their place.
    ///
    /// The inputs of the two sides are paired by name if the pattern has all the names of the
    /// replacement's inputs. Otherwise they are paired by position. The outputs are always paired
    /// by position.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::edit::Rule;
    ///
    /// #[script]
    /// fn add_negated(a: &Tensor<f32>, b: &Tensor<f32>) -> Tensor<f32> {
    ///     a + -b
    /// }
    ///
    /// #[script]
    /// fn subtract(a: &Tensor<f32>, b: &Tensor<f32>) -> Tensor<f32> {
    ///     a - b
    /// }
    ///
    /// let rule = Rule::new(add_negated::export(), subtract::export())?;
    /// let (model, _) = add_negated::export().build()?.rewrite([&rule])?;
    /// assert_eq!(model.summary().operators, [("Sub".into(), 1)]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if a side cannot be exported or is not valid, or if the inputs or the outputs of the
    /// two sides do not pair up. Also fails if the pattern computes nothing, has a subgraph, has
    /// more than 256 nodes, or falls into parts that share no value.
    #[track_caller]
    pub fn new(find: impl Example, replace: impl Example) -> Result<Self> {
        let (find, replace) = (find.__into_model(true)?, replace.__into_model(false)?);
        let rule = at_callers_line(rewrite::Rule::new(find.ir(), replace.ir(), execute))?;
        Ok(Self { rule, kernels: [replace.kernels(), find.kernels()].concat() })
    }

    /// Allows the rule to change the model's results.
    ///
    /// [`Model::rewrite`] normally tests each replacement, and fails if the results differ. This
    /// turns the test off. You also need it for a pattern with an operator that onnxdsl cannot run.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::edit::Rule;
    ///
    /// let text = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     activate (float[] x) => (float[] y) { y = Gelu (x) }
    /// "#;
    /// let (gelu, relu): (Model, Model) = (text.parse()?, text.replace("Gelu", "Relu").parse()?);
    /// let rule = Rule::new(&gelu, &relu)?;
    /// assert!(gelu.rewrite([&rule]).is_err());
    /// assert_eq!(gelu.rewrite([&rule.changing_results()])?.1.replaced(), 1);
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
    /// Applies [rules](Rule) to the model until none matches, and gives the new model with a
    /// report.
    ///
    /// The rules apply in subgraphs and functions too. The report counts the matches, and says why
    /// some nodes nearly matched.
    ///
    /// Each match is tested: the old nodes and the new nodes run on generated inputs, which have
    /// the sizes that the model has at that place.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::edit::Rule;
    ///
    /// let text = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     size (float[] x) => (float[] y) { a = Neg (x)  y = Abs (a) }
    /// "#;
    /// let model: Model = text.parse()?;
    /// let shorter: Model = text.replace("a = Neg (x)  y = Abs (a)", "y = Abs (x)").parse()?;
    ///
    /// let (edited, report) = model.rewrite([&Rule::new(&model, shorter)?])?;
    /// assert_eq!((report.replaced(), edited.graph().nodes().len()), (1, 1));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if a rule changes the results or cannot be tested, unless you [allow
    /// that](Rule::changing_results). Also fails if the model's opset cannot express a replacement,
    /// or if the rules keep matching their own replacements.
    #[doc(alias("rewriter", "replace_pattern"))]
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

    /// [Optimises](Self::optimize) the model, and also joins groups of nodes into single standard
    /// operators.
    ///
    /// Examples are LayerNormalization, Gelu and Attention. Only operators that the model's opset
    /// has are used. Work that can be merged into weights is merged too. The results of the new
    /// model differ from the old ones by rounding.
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
    /// Fails if a value of the model is not defined exactly once, or if onnxdsl does not know the
    /// model's opset.
    #[doc(alias("fusion", "optimize_model"))]
    pub fn fuse(&self) -> Result<Self> {
        self.rewritten(|model| {
            fuse::fuse(model, execute, &|part, inputs| run_part(part, inputs, &[]))
        })
    }
}

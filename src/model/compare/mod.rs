//! Runs two models side by side, and measures how far their values are apart.

mod distance;
mod inputs;
mod lockstep;
mod pairing;

use onnxdsl_core::{Context, Name, ensure, ir};
use rustc_hash::FxHashMap;

pub(crate) use self::distance::Distance;
use crate::testing::Tolerance;
use crate::{Model, Result, Values};

/// Options for [`Model::compare_with`]: the tolerance, and how missing inputs are made up.
///
/// ```
/// # use onnxdsl::prelude::*;
/// use onnxdsl::CompareOptions;
///
/// let model: Model = r#"
///     <ir_version: 10, opset_import: ["": 21]>
///     double (float[n] x) => (float[n] y) { y = Add (x, x) }
/// "#
/// .parse()?;
/// let options = CompareOptions::new().size("n", 128).seed(7);
/// let comparison = model.compare_with(&model.to_opset(13)?, &[], &options)?;
/// assert!(comparison.first_difference().is_none());
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct CompareOptions {
    tolerance: Option<Tolerance>,
    seed: u64,
    sizes: Vec<(Name, usize)>,
}

impl CompareOptions {
    /// Makes the default options, which [`Model::compare`] uses.
    ///
    /// ```
    /// use onnxdsl::CompareOptions;
    ///
    /// assert_eq!(CompareOptions::new(), CompareOptions::new().seed(0));
    /// ```
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets how far a value may differ between the two models and still count as agreeing.
    ///
    /// The largest difference between two elements may be `atol` plus `rtol` times the value's
    /// largest element. For `f32`, the default `rtol` is 1e-4 and the default `atol` is 1e-6. Other
    /// float types have defaults that suit their precision, and all other types must be equal.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::CompareOptions;
    /// use onnxdsl::testing::Tolerance;
    ///
    /// let text = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     whole (float[n] x) => (float[n] y) { y = Floor (x) }
    /// "#;
    /// let (down, up): (Model, Model) = (text.parse()?, text.replace("Floor", "Ceil").parse()?);
    /// assert!(down.compare(&up, &[])?.first_difference().is_some());
    ///
    /// let within_one = CompareOptions::new().tolerance(Tolerance { rtol: 0.0, atol: 1.0 });
    /// assert!(down.compare_with(&up, &[], &within_one)?.first_difference().is_none());
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias("rtol", "atol"))]
    pub fn tolerance(mut self, tolerance: Tolerance) -> Self {
        self.tolerance = Some(tolerance);
        self
    }

    /// Sets the seed for the inputs that are made up, and for random operators. The default is 0.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::CompareOptions;
    ///
    /// let text = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     smooth (float[n] x) => (float[n] y) { y = Sin (x) }
    /// "#;
    /// let (sin, tanh): (Model, Model) = (text.parse()?, text.replace("Sin", "Tanh").parse()?);
    /// let compare = |seed| sin.compare_with(&tanh, &[], &CompareOptions::new().seed(seed));
    /// assert_eq!(compare(1)?, compare(1)?);
    /// assert_ne!(compare(1)?, compare(2)?);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// Gives a value to a named size, such as `batch`, in the inputs that are made up.
    ///
    /// By default such a size is 2 if it belongs to the first of several axes, and 32 otherwise.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let text = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     count (float[n] x) => (int64 y) { size = Size (x)  y = Abs (size) }
    /// "#;
    /// let (plus, minus): (Model, Model) = (text.parse()?, text.replace("Abs", "Neg").parse()?);
    /// let options = onnxdsl::CompareOptions::new().size("n", 5);
    /// let comparison = plus.compare_with(&minus, &[], &options)?;
    /// assert_eq!(comparison.first_difference().unwrap().absolute_error, 10.0); // 5 and -5
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn size(mut self, name: &str, size: usize) -> Self {
        self.sizes.push((name.into(), size));
        self
    }
}

/// The result of [`Model::compare`], which says how far apart each value of two models is.
///
/// ```
/// # use onnxdsl::prelude::*;
/// let model: Model = r#"
///     <ir_version: 10, opset_import: ["": 21]>
///     root (float[n] x) => (float[n] y) { size = Abs (x)  y = Sqrt (size) }
/// "#
/// .parse()?;
/// let comparison = model.compare(&model, &[])?;
/// assert!(comparison.values.iter().map(|value| &value.name).eq(["size", "y"]));
/// assert_eq!(comparison.seeded_inputs, ["x"]);
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Comparison {
    /// The values that both models compute, in the order in which the first model computes them.
    pub values: Vec<ComparedValue>,
    /// The names of the inputs that the caller did not give, and that were made up from a seed.
    pub seeded_inputs: Vec<String>,
    /// The outputs of either model that have no counterpart in the other, and were not compared.
    pub uncompared_outputs: Vec<String>,
}

/// How far one value differs between the two models of a [`Comparison`].
///
/// For a value inside a loop, the figures cover all passes through the loop.
///
/// ```
/// # use onnxdsl::prelude::*;
/// let text = r#"
///     <ir_version: 10, opset_import: ["": 21]>
///     double (float[n] x) => (float[n] y) { y = Add (x, x) }
/// "#;
/// let (double, square): (Model, Model) = (text.parse()?, text.replace("Add", "Mul").parse()?);
/// // For an input of 3, the results are 6 and 9.
/// let y = &double.compare(&square, &[("x", &tensor![3.0_f32])])?.values[0];
/// assert_eq!((y.absolute_error, y.relative_error, y.cosine), (3.0, 0.5, 1.0));
/// assert!(y.op_type == "Add" && y.is_output && !y.agrees);
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ComparedValue {
    /// The name of the value in the first model.
    pub name: String,
    /// The name of the node that makes the value in the first model. It may be empty.
    pub node: String,
    /// The operator of that node. It is empty for an output that no node makes.
    pub op_type: String,
    /// Whether the value is an output of the first model.
    pub is_output: bool,
    /// The largest difference between an element in one model and the same element in the other. It
    /// is infinite if the two cannot be subtracted, as when only one is NaN, or if there is a
    /// [`mismatch`](Self::mismatch).
    pub absolute_error: f64,
    /// The absolute error divided by the largest finite magnitude in the first model's value.
    pub relative_error: f64,
    /// The cosine of the angle between the two values, taken as vectors of their finite elements.
    /// It is 1 if they point the same way.
    pub cosine: f64,
    /// A description of how the two values differ in shape or in kind, if they do.
    pub mismatch: Option<String>,
    /// Whether the error is within the tolerance.
    pub agrees: bool,
}

impl Comparison {
    /// The first value that differs by more than the tolerance, or `None` if the models agree.
    ///
    /// The node that makes this value is where the differences begin.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let text = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     chain (float[n] x) => (float[n] y) { a = Neg (x)  b = Floor (a)  y = Exp (b) }
    /// "#;
    /// let (down, up): (Model, Model) = (text.parse()?, text.replace("Floor", "Ceil").parse()?);
    /// let comparison = down.compare(&up, &[("x", &tensor![0.5_f32])])?;
    /// assert_eq!(comparison.first_difference().unwrap().name, "b");
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn first_difference(&self) -> Option<&ComparedValue> {
        self.values.iter().find(|value| !value.agrees)
    }
}

impl Model {
    /// Runs this model and `other` on the same inputs, and measures how far apart their values are.
    ///
    /// This compares every value that has the same name in both models. Outputs whose names the
    /// other model lacks are paired in order if both models have equally many of them. Otherwise
    /// they are listed in [`Comparison::uncompared_outputs`].
    ///
    /// Give the inputs by name. Any input that you leave out is made up from random numbers with a
    /// fixed seed.
    ///
    /// The two models run in step with each other, so a value takes memory only while it is needed.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let text = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     cap (float[n] x) => (float[n] y) <float most = {6}> { a = Min (x, most)  y = Neg (a) }
    /// "#;
    /// let (six, four): (Model, Model) = (text.parse()?, text.replace("{6}", "{4}").parse()?);
    /// let comparison = six.compare(&four, &[("x", &tensor![5.0_f32])])?;
    /// let first = comparison.first_difference().expect("5 and 4 differ");
    /// assert_eq!((first.name.as_str(), first.absolute_error), ("a", 1.0));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if the models have no value in common, if an input is unknown or wrong, or if a
    /// missing input cannot be made up. Also fails if either model fails to [run](Self::run). A
    /// difference between the models is not an error.
    pub fn compare(&self, other: &Self, inputs: &[(&str, &dyn Values)]) -> Result<Comparison> {
        self.compare_with(other, inputs, &CompareOptions::new())
    }

    /// Compares two models as [`compare`](Self::compare) does, with options such as a tolerance.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::CompareOptions;
    /// use onnxdsl::testing::Tolerance;
    ///
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     double (float[n] x) => (float[n] y) { y = Add (x, x) }
    /// "#
    /// .parse()?;
    /// let exact = CompareOptions::new().tolerance(Tolerance { rtol: 0.0, atol: 0.0 });
    /// assert!(model.compare_with(&model.optimize()?, &[], &exact)?.first_difference().is_none());
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails in the same cases as [`compare`](Self::compare), and if the options set a
    /// [size](CompareOptions::size) that no input has.
    pub fn compare_with(
        &self,
        other: &Self,
        inputs: &[(&str, &dyn Values)],
        options: &CompareOptions,
    ) -> Result<Comparison> {
        let graphs = [self, other].map(|model| &model.ir().graph);
        let (shared, outputs) = (pairing::shared_values(graphs), pairing::outputs(graphs));
        ensure!(!shared.is_empty() || !outputs.is_empty(), "the models have no value in common");
        let (inputs, seeded_inputs) = inputs::of_both(graphs, super::named_data(inputs)?, options)?;
        let second = Self::with_kernels(
            pairing::in_order_of(graphs[0], other.ir()),
            other.kernels().to_vec(),
        );
        let outcome = lockstep::run([self, &second], inputs, &shared, options.seed);
        let lockstep::Outcome { mut distances, outputs: results } = match seeded_inputs.is_empty() {
            true => outcome?,
            false => outcome.context(|| format!("with inputs made up for {seeded_inputs:?}"))?,
        };
        let uncompared_outputs = pairing::left_over(graphs, &outputs, &shared);
        for [first, second] in outputs {
            let name = &graphs[0].outputs[first].name;
            if !shared.contains(name) && distances.iter().all(|(known, _)| known != name) {
                let mut distance = Distance::default();
                distance.add(&results[0][first], &results[1][second]);
                distances.push((name.clone(), distance));
            }
        }
        let makers = makers(graphs[0]);
        let judged = |(name, distance): (Name, Distance)| {
            let (node, op_type) = makers
                .get(&name)
                .map(|it| (it.name.to_string(), it.op_type.to_string()))
                .unwrap_or_default();
            ComparedValue {
                is_output: graphs[0].outputs.iter().any(|output| output.name == name),
                name: name.into(),
                node,
                op_type,
                absolute_error: distance.absolute(),
                relative_error: distance.relative(),
                cosine: distance.cosine(),
                agrees: distance.is_within(options.tolerance.map(Tolerance::to_core)),
                mismatch: distance.mismatch,
            }
        };
        let values = distances.into_iter().map(judged).collect();
        Ok(Comparison { values, seeded_inputs, uncompared_outputs })
    }
}

fn makers(graph: &ir::Graph) -> FxHashMap<&Name, &ir::Node> {
    let mut makers = FxHashMap::default();
    graph.walk(&mut |graph| {
        makers.extend(
            graph.nodes.iter().flat_map(|node| node.outputs.iter().map(move |name| (name, node))),
        );
    });
    makers
}

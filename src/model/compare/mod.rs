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

/// How [`Model::compare_with`] runs and judges two models.
///
/// ```no_run
/// use onnxdsl::testing::Tolerance;
/// use onnxdsl::{CompareOptions, Model};
///
/// let options = CompareOptions::new().size("length", 128).tolerance(Tolerance { rtol: 1e-2, atol: 0.0 });
/// let comparison = Model::load("a.onnx")?.compare_with(&Model::load("b.onnx")?, &[], &options)?;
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
    /// The options of [`Model::compare`].
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets a value's largest error be `atol` plus `rtol` times its largest element.
    ///
    /// By default `rtol` is 1e-4 and `atol` 1e-6 for `f32`. Other floats get room to suit their
    /// precision, and all other types must be equal.
    pub fn tolerance(mut self, tolerance: Tolerance) -> Self {
        self.tolerance = Some(tolerance);
        self
    }

    /// Decides the inputs that are made up, and the values of random operators. The default is 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// Sets a named size of the inputs that are made up. Without this, the first of several axes
    /// gets the size 2, and any other 32.
    pub fn size(mut self, name: &str, size: usize) -> Self {
        self.sizes.push((name.into(), size));
        self
    }
}

/// How far the values of two models are apart. [`Model::compare`] has an example.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Comparison {
    /// The values that both models compute, in the order in which the first does.
    pub values: Vec<ComparedValue>,
    /// The names of the inputs that were made up.
    pub seeded_inputs: Vec<String>,
}

/// One value of a [`Comparison`]. In a loop, the figures cover all trips.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ComparedValue {
    /// Its name in the first model.
    pub name: String,
    /// The name of the node that makes it in the first model. It may be empty.
    pub node: String,
    /// That node's operator. It is empty for an output that no node makes.
    pub op_type: String,
    /// Whether it is an output of the first model.
    pub is_output: bool,
    /// The largest difference between two elements. It is infinite if they cannot be subtracted,
    /// as when only one is NaN, or if there is a [`mismatch`](Self::mismatch).
    pub absolute_error: f64,
    /// That difference over the largest finite magnitude in the first model's value.
    pub relative_error: f64,
    /// The cosine of the angle between the two, as vectors of their finite elements.
    pub cosine: f64,
    /// How the shapes or kinds of the two differ, if they do.
    pub mismatch: Option<String>,
    /// Whether the error is within the tolerance.
    pub agrees: bool,
}

impl Comparison {
    /// The first value that is beyond the tolerance, which is where the models part.
    pub fn first_difference(&self) -> Option<&ComparedValue> {
        self.values.iter().find(|value| !value.agrees)
    }
}

impl Model {
    /// Runs this model and `other`, and measures each value that both compute under one name, and
    /// each pair of outputs. Inputs that are not given are made up from a seed.
    ///
    /// The two runs keep pace with each other, so only the values that are alive take memory.
    ///
    /// ```
    /// let model = |bound: f32| {
    ///     let graph = "(float[n] x) => (float[n] y) { a = Abs (x)  b = Min (a, bound)  y = Neg (b) }";
    ///     let graph = graph.replace(" {", &format!(" <float bound = {{{bound}}}> {{"));
    ///     format!(r#"<ir_version: 10, opset_import: ["": 21]> g {graph}"#).parse::<onnxdsl::Model>()
    /// };
    /// let comparison = model(6.0)?.compare(&model(4.0)?, &[("x", &onnxdsl::tensor![-5.0_f32])])?;
    /// let first = comparison.first_difference().expect("they differ");
    /// assert_eq!((first.name.as_str(), first.absolute_error), ("b", 1.0));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the models share no value, if an input is wrong or cannot be made up, or if a run fails.
    pub fn compare(&self, other: &Self, inputs: &[(&str, &dyn Values)]) -> Result<Comparison> {
        self.compare_with(other, inputs, &CompareOptions::new())
    }

    /// Like [`compare`](Self::compare), with options. [`CompareOptions`] has an example.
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
        Ok(Comparison { values: distances.into_iter().map(judged).collect(), seeded_inputs })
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

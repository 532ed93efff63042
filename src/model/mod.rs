//! A finished model: loading, saving and running it.

mod call;
mod compare;
mod convert;
mod draw;
mod function;
mod graph;
mod inspect;
mod load;
mod metadata;
#[cfg(feature = "ort")]
mod onnxruntime;
mod optimize;
mod options;
mod save;
mod summary;
mod to_rust;
mod value_files;
mod weights;

use std::fmt;
use std::str::FromStr;
use std::sync::{Arc, OnceLock};

use onnxdsl_core::edit::ValueIndex;
use onnxdsl_core::graph::WorkModel;
use onnxdsl_core::{Context, Name, Value as Data, ensure, error, ir, proto, text};
use onnxdsl_eval::{CustomKernel, Plan};

pub(crate) use self::compare::Distance;
pub use self::compare::{CompareOptions, ComparedValue, Comparison};
pub use self::function::Function;
pub use self::graph::{Graph, Node, ValueInfo};
pub use self::load::LoadOptions;
pub use self::options::RunOptions;
pub use self::save::{SaveOptions, abandon_saves};
pub use self::summary::{Summary, WeightInfo};
pub use self::to_rust::RustScript;
pub use self::weights::Weights;
use crate::trace::Handle;
use crate::values::{Flattened, assemble};
#[cfg(feature = "ort")]
use crate::verify::onnxruntime::{Failure, Session};
use crate::{Error, ErrorKind, FromValues, Problem, Result, Value, Values};

/// An ONNX model, built by an [`Export`](crate::Export) or loaded from a file. Cheap to clone.
///
/// It prints in ONNX's textual syntax, and is parsed from it.
#[derive(Clone)]
pub struct Model(Arc<Prepared>);

struct Prepared {
    ir: ir::Model,
    /// For the operators outside the standard. They are no part of the file.
    kernels: Vec<CustomKernel>,
    /// What the rewrite that made it had to drop.
    warnings: Vec<String>,
    /// Made by the first call in an export.
    normalized: OnceLock<Result<WorkModel>>,
    /// Made when the first value is looked up.
    values: OnceLock<Result<ValueIndex>>,
    /// Made by the first run.
    plan: OnceLock<Result<Plan>>,
    /// Found out by the first failure that needs to know.
    is_invalid: OnceLock<bool>,
    /// Made by the first run in onnxruntime.
    #[cfg(feature = "ort")]
    session: OnceLock<Result<Session, Failure>>,
}

impl Model {
    pub(crate) fn from_ir(ir: ir::Model) -> Self {
        Self::with_kernels(ir, Vec::new())
    }

    pub(crate) fn with_kernels(ir: ir::Model, kernels: Vec<CustomKernel>) -> Self {
        Self::with_warnings(ir, kernels, Vec::new())
    }

    /// A model that `rewrite` makes of this one. That gives the warnings.
    pub(crate) fn rewritten(
        &self,
        rewrite: impl FnOnce(&mut ir::Model) -> Result<Vec<String>>,
    ) -> Result<Self> {
        let mut ir = self.ir().clone();
        let warnings = rewrite(&mut ir)?;
        Ok(Self::with_warnings(ir, self.kernels().to_vec(), warnings))
    }

    pub(crate) fn with_warnings(
        ir: ir::Model,
        kernels: Vec<CustomKernel>,
        warnings: Vec<String>,
    ) -> Self {
        Self(Arc::new(Prepared {
            ir,
            kernels,
            warnings,
            normalized: OnceLock::new(),
            values: OnceLock::new(),
            plan: OnceLock::new(),
            is_invalid: OnceLock::new(),
            #[cfg(feature = "ort")]
            session: OnceLock::new(),
        }))
    }

    pub(crate) fn kernels(&self) -> &[CustomKernel] {
        &self.0.kernels
    }

    pub(crate) fn ir(&self) -> &ir::Model {
        &self.0.ir
    }

    /// Reads the contents of a `.onnx` file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        proto::decode_model(bytes).map(Self::from_ir)
    }

    /// The contents of a `.onnx` file. The same model always gives the same bytes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        proto::encode_model(self.ir())
    }

    /// The main graph.
    pub fn graph(&self) -> Graph<'_> {
        Graph(&self.ir().graph)
    }

    /// The version of the standard's operators that the model uses.
    pub fn opset(&self) -> Option<i64> {
        self.ir().opsets.get("")
    }

    /// The doc string.
    pub fn doc(&self) -> &str {
        &self.ir().notes.doc
    }

    /// Runs the model on inputs given by position: one tensor, or a tuple of them.
    ///
    /// Inputs that have a default in the model are not counted. The first run prepares the
    /// graph, and later ones reuse that.
    ///
    /// # Errors
    ///
    /// If the number, types or shapes of the inputs or outputs are wrong, or an operator fails.
    pub fn run<O: FromValues>(&self, inputs: impl Values) -> Result<O> {
        self.run_with(inputs, &RunOptions::new())
    }

    /// Like [`run`](Self::run), with a seed, limits or an observer.
    pub fn run_with<O: FromValues>(
        &self,
        inputs: impl Values,
        options: &RunOptions<'_>,
    ) -> Result<O> {
        let inputs = self.data_by_name(Flattened::of(&inputs)?.into_handles().collect())?;
        assemble(self.run_data(inputs, options)?).context(|| "the model's outputs")
    }

    /// Runs the model on inputs given by name, which may also override the model's defaults.
    ///
    /// ```
    /// use onnxdsl::prelude::*;
    ///
    /// #[script(outputs(difference))]
    /// fn subtract(a: &Tensor<i32>, b: &Tensor<i32>) -> Tensor<i32> {
    ///     a - b
    /// }
    ///
    /// let model = subtract::export().build()?;
    /// let outputs = model.run_named(&[("b", &tensor![1]), ("a", &tensor![3])])?;
    /// assert_eq!(outputs.get::<Tensor<i32>>("difference")?, tensor![2]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn run_named(&self, inputs: &[(&str, &dyn Values)]) -> Result<Outputs> {
        self.run_named_with(inputs, &RunOptions::new())
    }

    /// Like [`run_named`](Self::run_named), with a seed, limits or an observer.
    pub fn run_named_with(
        &self,
        inputs: &[(&str, &dyn Values)],
        options: &RunOptions<'_>,
    ) -> Result<Outputs> {
        let names = self.ir().graph.outputs.iter().map(|output| output.name.clone());
        Ok(Outputs(names.zip(self.run_data(named_data(inputs)?, options)?).collect()))
    }

    pub(crate) fn run_by_position(&self, inputs: Vec<Handle>) -> Result<Vec<Handle>> {
        self.run_data(self.data_by_name(inputs)?, &RunOptions::new())
    }

    pub(crate) fn data_by_name(&self, inputs: Vec<Handle>) -> Result<Vec<(Name, Data)>> {
        into_data(self.input_names("the model", inputs.len())?.into_iter().zip(inputs))
    }

    /// The inputs that a caller must give, if there are `count`. `subject` starts the message.
    fn input_names(&self, subject: &str, count: usize) -> Result<Vec<Name>> {
        let names: Vec<Name> =
            self.ir().graph.required_inputs().map(|input| input.name.clone()).collect();
        ensure!(
            names.len() == count,
            "{subject} takes the inputs {names:?}, but {count} were given"
        );
        Ok(names)
    }

    fn run_data(&self, inputs: Vec<(Name, Data)>, options: &RunOptions<'_>) -> Result<Vec<Handle>> {
        let outputs = options.run(self.plan()?, inputs);
        let outputs = outputs.map_err(|error| self.classify(error, ErrorKind::InvalidInput))?;
        Ok(outputs.into_iter().map(Handle::Data).collect())
    }

    /// A node fails in the same way whether the model or something else is at fault, so the checker decides.
    fn classify(&self, error: Error, if_valid: ErrorKind) -> Error {
        let has_errors = || self.check().iter().any(Problem::is_error);
        let is_invalid = !error.is_classified() && *self.0.is_invalid.get_or_init(has_errors);
        error.or_kind(if is_invalid { ErrorKind::InvalidModel } else { if_valid })
    }

    fn plan(&self) -> Result<&Plan> {
        let plan = self.0.plan.get_or_init(|| Plan::with_kernels(self.ir(), self.kernels()));
        plan.as_ref().map_err(|error| self.classify(error.clone(), ErrorKind::Unsupported))
    }

    pub(crate) fn value_index(&self) -> Result<&ValueIndex> {
        let index = self.0.values.get_or_init(|| ValueIndex::of(self.ir(), onnxdsl_eval::execute));
        index.as_ref().map_err(Clone::clone)
    }
}

pub(crate) fn named_data(inputs: &[(&str, &dyn Values)]) -> Result<Vec<(Name, Data)>> {
    let mut named = Vec::new();
    for (name, values) in inputs {
        let leaves = Flattened::of(values)?.leaves.into_iter();
        named.extend(leaves.map(|(path, handle)| (format!("{name}{path}").into(), handle)));
    }
    into_data(named)
}

fn into_data(inputs: impl IntoIterator<Item = (Name, Handle)>) -> Result<Vec<(Name, Data)>> {
    inputs.into_iter().map(|(name, handle)| Ok((name, handle.into_data()?))).collect()
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::print(self.ir()))
    }
}

/// Reads ONNX's textual syntax. An error gives the line and column.
///
/// ```
/// use onnxdsl::prelude::*;
///
/// let model: Model = r#"
///     <ir_version: 10, opset_import: ["": 21]>
///     square (float[n] x) => (float[n] y) { y = Mul (x, x) }
/// "#
/// .parse()?;
/// assert_eq!(model.run::<Tensor<f32>>(tensor![3.0_f32])?, tensor![9.0]);
/// # Ok::<(), onnxdsl::Error>(())
/// ```
impl FromStr for Model {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text::parse(text).map(Self::from_ir)
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model").field("graph", &self.graph()).field("opset", &self.opset()).finish()
    }
}

/// The results of [`Model::run_named`].
#[derive(Clone, Debug, PartialEq)]
pub struct Outputs(Vec<(Name, Handle)>);

impl Outputs {
    /// The output with this name.
    pub fn get<V: FromValues>(&self, name: &str) -> Result<V> {
        let (_, handle) = self.0.iter().find(|(output, _)| output == name).ok_or_else(|| {
            error!(
                "there is no output `{name}`; the outputs are {:?}",
                self.names().collect::<Vec<_>>()
            )
        })?;
        assemble(vec![handle.clone()]).context(|| format!("output `{name}`"))
    }

    /// The names, in the model's order.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }

    /// The names and values, in the model's order.
    ///
    /// ```no_run
    /// for (name, value) in onnxdsl::Model::load("model.onnx")?.run_named(&[])?.iter() {
    ///     println!("{name} = {value}");
    /// }
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, Value)> {
        self.0.iter().map(|(name, handle)| (name.as_str(), Value::of(handle.clone())))
    }
}

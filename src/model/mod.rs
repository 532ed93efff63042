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

/// An ONNX model, which you can run, inspect, change and save.
///
/// To get a model, [`load`](Self::load) a file, [build](crate::Export::build) the export of a
/// [script](crate::script), or parse ONNX's textual syntax as the example does. A model also prints
/// in that syntax.
///
/// A model never changes: the methods that edit one give a new model. Cloning a model is cheap.
///
/// ```
/// use onnxdsl::prelude::*;
///
/// let model: Model = r#"
///     <ir_version: 10, opset_import: ["": 21]>
///     square (float[n] x) => (float[n] y) { y = Mul (x, x) }
/// "#
/// .parse()?;
/// let y: Tensor<f32> = model.run(tensor![2.0_f32, 3.0])?;
/// assert_eq!(y, tensor![4.0, 9.0]);
/// # Ok::<(), onnxdsl::Error>(())
/// ```
///
/// | To do this | Start with |
/// |---|---|
/// | Run the model | [`run`](Self::run), [`run_named`](Self::run_named) |
/// | Use it in a script | [`call`](Self::call) |
/// | See what it holds | [`graph`](Self::graph), [`summary`](Self::summary), [`draw`](Self::draw) |
/// | Find out whether it is valid | [`check`](Self::check) |
/// | Write it to a file | [`save`](Self::save) |
/// | Suit another runtime | [`to_opset`](Self::to_opset), [`to_standard`](Self::to_standard) |
/// | Make it smaller | [`optimize`](Self::optimize), [`quantize`](Self::quantize) |
/// | Cut it, or replace its parts | The module [`edit`](crate::edit) |
/// | Compare it with another model | [`diff`](Self::diff), [`compare`](Self::compare) |
#[doc(alias("ModelProto", "InferenceSession", "Session"))]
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

    /// Reads a model from the contents of a `.onnx` file.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     negate (float[n] x) => (float[n] y) { y = Neg (x) }
    /// "#
    /// .parse()?;
    /// let copy = Model::from_bytes(&model.to_bytes()?)?;
    /// assert_eq!(copy.run::<Tensor<f32>>(tensor![2.0_f32])?, tensor![-2.0]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails with one of these [kinds](crate::ErrorKind) of error:
    ///
    /// - `InvalidModel` if the bytes are damaged or are not an ONNX model.
    /// - `InvalidInput` if the model keeps its weights in a separate data file. Use
    ///   [`load`](Self::load) for such a model.
    /// - `LimitExceeded` if the model passes a limit of the reader, such as 64 axes for a tensor.
    #[doc(alias("load_model_from_string", "load_from_string", "ParseFromString"))]
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        proto::decode_model(bytes).map(Self::from_ir)
    }

    /// Encodes the model as the contents of a `.onnx` file, with all its weights inside.
    ///
    /// The same model always gives the same bytes.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     negate (float[n] x) => (float[n] y) { y = Neg (x) }
    /// "#
    /// .parse()?;
    /// // In protobuf, the byte 8 announces the first field, which is the IR version.
    /// assert_eq!(model.to_bytes()?[..2], [8, 10]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if the model takes 2 GiB or more, which protobuf does not allow. [`save`](Self::save)
    /// can write such a model. Also fails if subgraphs or types are nested too deeply for a runtime
    /// to read them.
    #[doc(alias("SerializeToString"))]
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        proto::encode_model(self.ir())
    }

    /// The model's main graph, which lists its inputs, nodes and outputs.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     negate (float[n] x) => (float[n] y) { y = Neg (x) }
    /// "#
    /// .parse()?;
    /// assert_eq!(model.graph().name(), "negate");
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn graph(&self) -> Graph<'_> {
        Graph(&self.ir().graph)
    }

    /// The model's opset, which is the version of ONNX's standard operators that it uses.
    ///
    /// This is `None` if the model does not import the standard's main domain.
    /// [`opsets`](Self::opsets) lists the other domains too.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     negate (float[n] x) => (float[n] y) { y = Neg (x) }
    /// "#
    /// .parse()?;
    /// assert_eq!(model.opset(), Some(21));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias("opset_version"))]
    pub fn opset(&self) -> Option<i64> {
        self.ir().opsets.get("")
    }

    /// The text that describes the model, which ONNX calls its doc string. It may be empty.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// /// Changes the sign.
    /// #[script]
    /// fn negate(x: &Tensor<f32>) -> Tensor<f32> {
    ///     -x
    /// }
    ///
    /// assert_eq!(negate::export().build()?.doc(), "Changes the sign.");
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias("doc_string", "description"))]
    pub fn doc(&self) -> &str {
        &self.ir().notes.doc
    }

    /// Runs the model on the CPU, with its inputs given in the order in which it lists them.
    ///
    /// Pass one tensor, or a tuple of tensors. Leave out the inputs for which the model stores a
    /// default. The type `O` says what the outputs are, and is likewise one tensor or a tuple. Use
    /// [`Value`] for an output whose type you do not know.
    ///
    /// The first run prepares the graph and later runs reuse that work, so keep a model that you
    /// will run again.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     both (int32[n] a, int32[n] b) => (int32[n] sum, int32[n] product) {
    ///         sum = Add (a, b)
    ///         product = Mul (a, b)
    ///     }
    /// "#
    /// .parse()?;
    /// let (sum, product): (Tensor<i32>, Tensor<i32>) = model.run((tensor![2], tensor![5]))?;
    /// assert_eq!((sum, product), (tensor![7], tensor![10]));
    ///
    /// let error = model.run::<onnxdsl::Value>(tensor![2]).unwrap_err();
    /// assert_eq!(error.kind(), onnxdsl::ErrorKind::InvalidInput);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails with one of these [kinds](crate::ErrorKind) of error:
    ///
    /// - `InvalidInput` if the number, types or shapes of the inputs are wrong, or if `O` does not
    ///   fit the outputs. The same kind reports a node that fails on these inputs, for example
    ///   because an index is out of range.
    /// - `InvalidModel` if the run fails and [`check`](Self::check) finds an error in the model.
    /// - `Unsupported` if onnxdsl cannot run one of the model's operators, or does not know its
    ///   opset.
    /// - `LimitExceeded` if there is no memory for a result.
    #[doc(alias("ReferenceEvaluator", "predict", "infer"))]
    pub fn run<O: FromValues>(&self, inputs: impl Values) -> Result<O> {
        self.run_with(inputs, &RunOptions::new())
    }

    /// Runs the model as [`run`](Self::run) does, with options such as a seed or a memory limit.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::RunOptions;
    ///
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     negate (float[n] x) => (float[n] y) { y = Neg (x) }
    /// "#
    /// .parse()?;
    /// let y: Tensor<f32> = model.run_with(tensor![2.0_f32], &RunOptions::new().threads(1))?;
    /// assert_eq!(y, tensor![-2.0]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails in the same cases as [`run`](Self::run). Also fails with [`ErrorKind::LimitExceeded`]
    /// if the run passes a limit that `options` sets.
    pub fn run_with<O: FromValues>(
        &self,
        inputs: impl Values,
        options: &RunOptions<'_>,
    ) -> Result<O> {
        let inputs = self.data_by_name(Flattened::of(&inputs)?.into_handles().collect())?;
        assemble(self.run_data(inputs, options)?).context(|| "the model's outputs")
    }

    /// Runs the model on inputs that are given by name, and returns its outputs by name.
    ///
    /// You may also give an input for which the model stores a default. Your value is then used
    /// instead of the default.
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
    ///
    /// # Errors
    ///
    /// Fails with [`ErrorKind::InvalidInput`] if an input is missing, unknown or given twice, or
    /// has the wrong type or shape. The run itself can fail in the same ways as [`run`](Self::run).
    #[doc(alias("input_feed"))]
    pub fn run_named(&self, inputs: &[(&str, &dyn Values)]) -> Result<Outputs> {
        self.run_named_with(inputs, &RunOptions::new())
    }

    /// Runs the model as [`run_named`](Self::run_named) does, with options such as a seed or a
    /// memory limit.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::RunOptions;
    ///
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     negate (float[n] x) => (float[n] y) { y = Neg (x) }
    /// "#
    /// .parse()?;
    /// let options = RunOptions::new().max_memory(1 << 20);
    /// let outputs = model.run_named_with(&[("x", &tensor![2.0_f32])], &options)?;
    /// assert_eq!(outputs.get::<Tensor<f32>>("y")?, tensor![-2.0]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails in the same cases as [`run_named`](Self::run_named). Also fails with
    /// [`ErrorKind::LimitExceeded`] if the run passes a limit that `options` sets.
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

    /// A node fails in the same way whether the model or something else is at fault, so the checker
    /// decides.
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

/// Prints the model in ONNX's textual syntax, with every weight in full. [`Model::outline`] leaves
/// out the elements of large weights.
impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::print(self.ir()))
    }
}

/// Reads a model that is written in ONNX's textual syntax.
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
///
/// # Errors
///
/// Fails with [`ErrorKind::InvalidModel`] if the text breaks the syntax, and the message gives the
/// line and the column. Fails with [`ErrorKind::LimitExceeded`] if the model passes a limit of the
/// reader, such as 64 axes for a tensor.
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

/// The outputs of one run of a model, by name. [`Model::run_named`] returns them.
///
/// ```
/// # use onnxdsl::prelude::*;
/// let model: Model = r#"
///     <ir_version: 10, opset_import: ["": 21]>
///     signs (float[n] x) => (float[n] size, float[n] sign) { size = Abs (x)  sign = Sign (x) }
/// "#
/// .parse()?;
/// let outputs = model.run_named(&[("x", &tensor![-3.0_f32])])?;
/// assert_eq!(outputs.get::<Tensor<f32>>("size")?, tensor![3.0]);
/// assert_eq!(outputs.get::<Tensor<f32>>("sign")?, tensor![-1.0]);
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Outputs(Vec<(Name, Handle)>);

impl Outputs {
    /// Gives the output with this name as a `V`, such as a `Tensor<f32>`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     negate (float[n] x) => (float[n] y) { y = Neg (x) }
    /// "#
    /// .parse()?;
    /// let outputs = model.run_named(&[("x", &tensor![2.0_f32])])?;
    /// assert_eq!(outputs.get::<Tensor<f32>>("y")?, tensor![-2.0]);
    /// assert!(outputs.get::<Tensor<i64>>("y").is_err());
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if there is no output with this name, or if the output does not have the type `V`.
    pub fn get<V: FromValues>(&self, name: &str) -> Result<V> {
        let (_, handle) = self.0.iter().find(|(output, _)| output == name).ok_or_else(|| {
            error!(
                "there is no output `{name}`; the outputs are {:?}",
                self.names().collect::<Vec<_>>()
            )
        })?;
        assemble(vec![handle.clone()]).context(|| format!("output `{name}`"))
    }

    /// The names of the outputs, in the order in which the model lists them.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     negate (float[n] x) => (float[n] y) { y = Neg (x) }
    /// "#
    /// .parse()?;
    /// assert!(model.run_named(&[("x", &tensor![2.0_f32])])?.names().eq(["y"]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }

    /// The name and the value of each output, in the order in which the model lists them.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     negate (int32[n] x) => (int32[n] y) { y = Neg (x) }
    /// "#
    /// .parse()?;
    /// let outputs = model.run_named(&[("x", &tensor![2])])?;
    /// let lines: Vec<_> = outputs.iter().map(|(name, it)| format!("{name} = {it}")).collect();
    /// assert_eq!(lines, ["y = [-2]"]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, Value)> {
        self.0.iter().map(|(name, handle)| (name.as_str(), Value::of(handle.clone())))
    }
}

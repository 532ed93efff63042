//! What a user can ask of quantisation.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use onnxdsl_core::ensure;
use onnxdsl_core::quantize::Settings;

use super::Precision;
use super::samples::Given;
use crate::model::named_data;
use crate::values::Flattened;
use crate::{Result, Values};

const DEFAULT_BLOCK_SIZE: usize = 32;

/// Options for [`Model::quantize`](crate::Model::quantize): the precision, the samples, the bound
/// on the error, and the nodes to leave alone.
///
/// ```
/// # use onnxdsl::prelude::*;
/// use onnxdsl::quantize::{Precision, QuantizeOptions};
///
/// let options = QuantizeOptions::new(Precision::F16)
///     .samples_in("examples/files/samples")
///     .max_error(0.01)
///     .keep_operator("Tanh");
/// let (_, report) = Model::load("examples/files/dense.onnxtxt")?.quantize(&options)?;
/// assert!(report.error().is_some_and(|error| error <= 0.01));
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct QuantizeOptions {
    pub(super) settings: Settings,
    pub(super) samples: Vec<Result<Given>>,
    pub(super) max_error: Option<f64>,
    has_block_size: bool,
    listener: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

/// How far [`Model::quantize`](crate::Model::quantize) has come, as the listener of
/// [`QuantizeOptions::on_progress`] is told.
///
/// ```
/// # use onnxdsl::prelude::*;
/// use onnxdsl::quantize::{Precision, Progress, QuantizeOptions};
///
/// let options = QuantizeOptions::new(Precision::Int8).on_progress(|progress| {
///     let Progress { stage, done, total, .. } = progress;
///     assert!(done < total);
///     eprintln!("{stage}: {done} of {total}");
/// });
/// Model::load("examples/files/dense.onnxtxt")?.quantize(&options)?;
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The current stage of the work, in words for a person to read.
    pub stage: &'static str,
    /// How many steps of this stage are done.
    pub done: usize,
    /// The most steps that this stage can take.
    pub total: usize,
}

impl QuantizeOptions {
    /// Makes options that convert as much of a model as possible to `precision`.
    ///
    /// They have no samples yet, so no error is measured.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::quantize::{Precision, QuantizeOptions};
    ///
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     scale (float[n] x) => (float[n] y) <float by = {3}> { y = Mul (x, by) }
    /// "#
    /// .parse()?;
    /// let (half, report) = model.quantize(&QuantizeOptions::new(Precision::F16))?;
    /// assert_eq!(half.weights().dtype("by"), Some(onnxdsl::DataType::F16));
    /// assert_eq!(report.error(), None);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn new(precision: Precision) -> Self {
        let settings = Settings {
            precision,
            block_size: DEFAULT_BLOCK_SIZE,
            kept_names: Vec::new(),
            kept_operators: Vec::new(),
            freezes_defaults: false,
        };
        Self {
            settings,
            samples: Vec::new(),
            max_error: None,
            has_block_size: false,
            listener: None,
        }
    }

    /// Adds a sample, which is one set of inputs on which the error is measured.
    ///
    /// Give the inputs in order, as for [`Model::run`](crate::Model::run). Use real inputs, because
    /// the error on random noise says little about the error on real data. Call this again for each
    /// further sample.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::quantize::{Precision, QuantizeOptions};
    ///
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     scale (float[n] x) => (float[n] y) <float by = {3}> { y = Mul (x, by) }
    /// "#
    /// .parse()?;
    /// let options = QuantizeOptions::new(Precision::F16).sample(tensor![2.0_f32]);
    /// // An `f16` holds 2, 3 and 6 exactly.
    /// assert_eq!(model.quantize(&options)?.1.error(), Some(0.0));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias("CalibrationDataReader", "calibrate"))]
    pub fn sample(mut self, inputs: impl Values) -> Self {
        let handles = Flattened::of(&inputs).map(|inputs| inputs.into_handles());
        let data = handles.and_then(|handles| handles.map(|it| it.into_data()).collect());
        self.samples.push(data.map(Given::ByPosition));
        self
    }

    /// Adds a [sample](Self::sample) whose inputs are given by name, as for
    /// [`Model::run_named`](crate::Model::run_named).
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::quantize::{Precision, QuantizeOptions};
    ///
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     add (float[n] a, float[n] b) => (float[n] sum) { sum = Add (a, b) }
    /// "#
    /// .parse()?;
    /// let options = QuantizeOptions::new(Precision::F16)
    ///     .sample_named(&[("b", &tensor![2.0_f32]), ("a", &tensor![1.0_f32])]);
    /// assert_eq!(model.quantize(&options)?.1.sample_count(), 1);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn sample_named(mut self, inputs: &[(&str, &dyn Values)]) -> Self {
        self.samples.push(named_data(inputs).map(Given::ByName));
        self
    }

    /// Adds the [samples](Self::sample) in a folder that has the layout of ONNX's test cases.
    ///
    /// Each subfolder `test_data_set_N` is one sample, with the files `input_0.pb`, `input_1.pb`
    /// and so on. If the folder itself holds `input_0.pb`, it is the only sample. A tensor that has
    /// a name goes to the input of that name. Otherwise the number in the file name gives the
    /// position of the input.
    ///
    /// The files are read when the model is quantised.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::quantize::{Precision, QuantizeOptions};
    ///
    /// // The folder holds `test_data_set_0` and `test_data_set_1`.
    /// let options = QuantizeOptions::new(Precision::Int8).samples_in("examples/files/samples");
    /// let (_, report) = Model::load("examples/files/dense.onnxtxt")?.quantize(&options)?;
    /// assert_eq!(report.sample_count(), 2);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn samples_in(mut self, folder: impl Into<PathBuf>) -> Self {
        self.samples.push(Ok(Given::Folder(folder.into())));
        self
    }

    /// Sets the largest [error](crate::quantize) that the new model may have on the samples.
    ///
    /// Parts of the model stay in a wider type if that is needed to meet the bound. At least one
    /// part must have the precision that you asked for, or the quantisation fails. Other inputs
    /// than the samples can have a larger error.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::quantize::{Precision, QuantizeOptions};
    ///
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     scale (float[n] x) => (float[n] y) <float by = {2049}> { y = Mul (x, by) }
    /// "#
    /// .parse()?;
    /// // An `f16` rounds 2049 to 2048, which is an error of about 0.0005.
    /// let options = QuantizeOptions::new(Precision::F16).sample(tensor![1.0_f32]);
    /// assert!(model.quantize(&options.clone().max_error(0.001)).is_ok());
    /// assert!(model.quantize(&options.max_error(0.0001)).is_err());
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn max_error(mut self, error: f64) -> Self {
        self.max_error = Some(error);
        self
    }

    /// Leaves one node and its weights as they are.
    ///
    /// The name may be that of the node, of its result or of its weight. If you keep an If, a Loop
    /// or the call of a function, everything inside it is kept too.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::quantize::{Precision, QuantizeOptions};
    ///
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     scale (float[n] x) => (float[n] y) <float by = {3}> { a = Mul (x, by)  y = Relu (a) }
    /// "#
    /// .parse()?;
    /// let (mixed, _) = model.quantize(&QuantizeOptions::new(Precision::F16).keep("by"))?;
    /// assert_eq!(mixed.weights().dtype("by"), Some(onnxdsl::DataType::F32));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias("nodes_to_exclude", "node_block_list"))]
    pub fn keep(mut self, name: impl Into<String>) -> Self {
        self.settings.kept_names.push(name.into());
        self
    }

    /// Leaves every node of an operator, or every call of a function, as it is, together with its
    /// weights.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::quantize::{Precision, QuantizeOptions};
    ///
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     scale (float[n] x) => (float[n] y) <float by = {3}> { a = Mul (x, by)  y = Relu (a) }
    /// "#
    /// .parse()?;
    /// let options = QuantizeOptions::new(Precision::F16).keep_operator("Mul");
    /// assert_eq!(model.quantize(&options)?.0.weights().dtype("by"), Some(onnxdsl::DataType::F32));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias("op_block_list"))]
    pub fn keep_operator(mut self, op_type: impl Into<String>) -> Self {
        self.settings.kept_operators.push(op_type.into());
        self
    }

    /// Sets how many elements of a weight share one scale in [`Precision::Int4`]. The default is
    /// 32.
    ///
    /// Smaller blocks give less error and a larger file. The size must be at least 2. If it is 16,
    /// 32, 64, 128 or 256, onnxruntime multiplies with the weight as it is stored. With any other
    /// size, onnxruntime turns the weight back into floats when it loads the model.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::quantize::{Precision, QuantizeOptions};
    ///
    /// // This model has a weight of 32 by 8, so each of its 8 columns has two blocks of 16.
    /// let model = Model::load("examples/files/dense.onnxtxt")?;
    /// let (small, _) = model.quantize(&QuantizeOptions::new(Precision::Int4).block_size(16))?;
    /// assert_eq!(small.weights().get::<f16>("weight_scale")?.dims(), [2, 8]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias("group_size"))]
    pub fn block_size(mut self, size: usize) -> Self {
        (self.settings.block_size, self.has_block_size) = (size, true);
        self
    }

    /// Sets whether the inputs that have a default become constants. The default is `false`.
    ///
    /// Some exporters list every weight as an input with a default. A caller may replace such a
    /// weight, so it is not quantised. With `true`, these weights are no longer inputs of the
    /// model, and can be quantised.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::quantize::{Precision, QuantizeOptions};
    ///
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     scale (float[n] x, float by = {3}) => (float[n] y) { y = Mul (x, by) }
    /// "#
    /// .parse()?;
    /// let options = QuantizeOptions::new(Precision::F16).freeze_defaults(true);
    /// let (half, _) = model.quantize(&options)?;
    /// assert!(half.graph().all_inputs().map(|input| input.name()).eq(["x"]));
    /// assert_eq!(half.weights().dtype("by"), Some(onnxdsl::DataType::F16));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    #[doc(alias("remove_initializer_from_input"))]
    pub fn freeze_defaults(mut self, freezes: bool) -> Self {
        self.settings.freezes_defaults = freezes;
        self
    }

    /// Calls `listener` before each step of the work, for example to draw a progress bar.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::quantize::{Precision, QuantizeOptions};
    ///
    /// let (sender, steps) = std::sync::mpsc::channel();
    /// let options = QuantizeOptions::new(Precision::Int8)
    ///     .on_progress(move |progress| sender.send((progress.done, progress.total)).unwrap());
    /// // There are no samples to run, and this model has one weight to convert.
    /// Model::load("examples/files/dense.onnxtxt")?.quantize(&options)?;
    /// assert!(steps.try_iter().eq([(0, 1)]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn on_progress(mut self, listener: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.listener = Some(Arc::new(listener));
        self
    }

    pub(super) fn report(&self, stage: &'static str, done: usize, total: usize) {
        self.listener.iter().for_each(|listener| listener(Progress { stage, done, total }));
    }

    pub(super) fn check(&self, has_samples: bool) -> Result<()> {
        let Settings { precision, block_size, .. } = self.settings;
        ensure!(
            has_samples || precision != Precision::Int8Static,
            "{precision} needs samples, from which it takes the range of each value"
        );
        if let Some(bound) = self.max_error {
            ensure!(bound >= 0.0, "the largest error must be 0 or more, but it is {bound}");
            ensure!(has_samples, "a bound on the error needs samples to measure it on");
        }
        ensure!(
            !self.has_block_size || precision == Precision::Int4,
            "only int4 has a block size, and {precision} was asked for"
        );
        ensure!(block_size >= 2, "a block has at least 2 elements, but its size is {block_size}");
        Ok(())
    }
}

impl fmt::Debug for QuantizeOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("QuantizeOptions");
        fields.field("settings", &self.settings).field("max_error", &self.max_error);
        fields.finish_non_exhaustive()
    }
}

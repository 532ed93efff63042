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

/// How [`Model::quantize`](crate::Model::quantize) makes a model smaller.
///
/// ```no_run
/// use onnxdsl::Model;
/// use onnxdsl::quantize::{Precision, QuantizeOptions};
///
/// let options = QuantizeOptions::new(Precision::Int4)
///     .samples_in("samples")
///     .max_error(0.1)
///     .block_size(64)
///     .keep("/head/MatMul")
///     .keep_operator("Conv")
///     .on_progress(|it| eprintln!("{}: {} of {}", it.stage, it.done, it.total));
/// let (small, report) = Model::load("model.onnx")?.quantize(&options)?;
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

/// How far [`Model::quantize`](crate::Model::quantize) has come. [`QuantizeOptions`] has an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// What it is doing, in words for a person.
    pub stage: &'static str,
    /// The steps of this stage that are done.
    pub done: usize,
    /// The most steps that this stage takes.
    pub total: usize,
}

impl QuantizeOptions {
    /// Converts all that it can, and measures nothing.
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

    /// Adds the inputs of one run by position, as [`Model::run`](crate::Model::run) takes them.
    pub fn sample(mut self, inputs: impl Values) -> Self {
        let handles = Flattened::of(&inputs).map(|inputs| inputs.into_handles());
        let data = handles.and_then(|handles| handles.map(|it| it.into_data()).collect());
        self.samples.push(data.map(Given::ByPosition));
        self
    }

    /// Adds the inputs of one run by name, as [`Model::run_named`](crate::Model::run_named) takes them.
    ///
    /// ```
    /// # use onnxdsl::quantize::{Precision, QuantizeOptions};
    /// let (ids, mask) = (onnxdsl::tensor![[101_i64, 102]], onnxdsl::tensor![[1_i64, 1]]);
    /// let options = QuantizeOptions::new(Precision::F16).sample_named(&[("ids", &ids), ("mask", &mask)]);
    /// ```
    pub fn sample_named(mut self, inputs: &[(&str, &dyn Values)]) -> Self {
        self.samples.push(named_data(inputs).map(Given::ByName));
        self
    }

    /// Adds each `test_data_set_N` in a folder, or the folder itself if it holds `input_0.pb`. A
    /// tensor in an `input_K.pb` is for the input that has its name, or for the K-th if it has none.
    pub fn samples_in(mut self, folder: impl Into<PathBuf>) -> Self {
        self.samples.push(Ok(Given::Folder(folder.into())));
        self
    }

    /// The largest [error](crate::quantize) to accept on the samples.
    pub fn max_error(mut self, error: f64) -> Self {
        self.max_error = Some(error);
        self
    }

    /// Leaves a node and its weights as they are. The name may be that of the node, of its result
    /// or of its weight. An If, a Loop or the call of a function keeps all that is inside.
    pub fn keep(mut self, name: impl Into<String>) -> Self {
        self.settings.kept_names.push(name.into());
        self
    }

    /// Like [`keep`](Self::keep), for all nodes of an operator or calls of a function.
    pub fn keep_operator(mut self, op_type: impl Into<String>) -> Self {
        self.settings.kept_operators.push(op_type.into());
        self
    }

    /// How many `int4` weights share a scale. The default is 32. onnxruntime multiplies with blocks
    /// of 16, 32, 64, 128 or 256 as they are stored, and widens others when it loads the model.
    pub fn block_size(mut self, size: usize) -> Self {
        (self.settings.block_size, self.has_block_size) = (size, true);
        self
    }

    /// Whether the inputs that have a default become constants, and leave the model's inputs. Some
    /// exporters list every weight as such an input, and a weight that can be overridden stays wide.
    ///
    /// ```
    /// # use onnxdsl::quantize::{Precision, QuantizeOptions};
    /// let options = QuantizeOptions::new(Precision::Int8).freeze_defaults(true);
    /// ```
    pub fn freeze_defaults(mut self, freezes: bool) -> Self {
        self.settings.freezes_defaults = freezes;
        self
    }

    /// Calls `listener` before each step of the work.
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

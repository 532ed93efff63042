//! Making a model smaller by storing its numbers in fewer bits, and measuring the error that this
//! adds.
//!
//! Start with [`QuantizeOptions::new`] and a [`Precision`], and pass the options to
//! [`Model::quantize`]. Add [samples](QuantizeOptions::sample), which are real inputs of the model,
//! to measure how far the outputs move. Add [`max_error`](QuantizeOptions::max_error) to set a
//! bound on that error.
//!
//! ```
//! use onnxdsl::prelude::*;
//! use onnxdsl::quantize::{Precision, QuantizeOptions};
//!
//! let model: Model = r#"
//!     <ir_version: 10, opset_import: ["": 21]>
//!     scale (float[n] x) => (float[n] y) <float by = {2049}> { y = Mul (x, by) }
//! "#
//! .parse()?;
//! let options = QuantizeOptions::new(Precision::F16).sample(tensor![1.0_f32]).max_error(0.001);
//! let (half, report) = model.quantize(&options)?;
//!
//! // The nearest `f16` to 2049 is 2048.
//! assert_eq!(half.run::<Tensor<f32>>(tensor![1.0_f32])?, tensor![2048.0]);
//! assert_eq!(report.error(), Some(1.0 / 2049.0));
//! # Ok::<(), onnxdsl::Error>(())
//! ```
//!
//! This module calls a number format *narrow* if it has few bits, and *wide* if it has more. Some
//! nodes stay wider than you asked for, for example to meet the bound. The [report](QuantizeReport)
//! lists them, and says why.
//!
//! The *error* of an output is `norm(found - expected) / norm(expected)`. Here `expected` comes
//! from the original model, `found` comes from the new model, and `norm` is the Euclidean norm over
//! all elements. The error of a model is the largest error of any output on any sample.

mod measure;
mod options;
mod report;
mod samples;
mod search;

pub use onnxdsl_core::quantize::{KeptNode, Precision, Reason};
use onnxdsl_core::quantize::{Prepared, Quantizer};
use onnxdsl_core::{ensure, proto};

use self::measure::Bench;
pub use self::options::{Progress, QuantizeOptions};
pub use self::report::{OutputError, QuantizeReport};
use crate::edit::at_callers_line;
use crate::{Model, Result};

impl Model {
    /// Gives a smaller model that stores its numbers in fewer bits, with a report on its size and
    /// error.
    ///
    /// The new model has the same inputs and outputs, with the same types. The module
    /// [`quantize`](crate::quantize) explains the options and the error.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::quantize::{Precision, QuantizeOptions};
    ///
    /// // This model multiplies its input by a weight of 32 by 8 floats, which takes 1,024 bytes.
    /// let model = Model::load("examples/files/dense.onnxtxt")?;
    /// let options = QuantizeOptions::new(Precision::Int8).samples_in("examples/files/samples");
    /// let (small, report) = model.quantize(&options)?;
    /// assert_eq!(small.summary().weights[0].bytes, 32 * 8);
    /// assert!(report.error().is_some_and(|error| error < 0.02));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails in these cases:
    ///
    /// - A sample cannot be read, or the model fails to run on it.
    /// - There are no samples, but the options have a bound on the error or ask for
    ///   [`Precision::Int8Static`].
    /// - The bound is negative, the block size is below 2, or a block size is set for another
    ///   precision than [`Precision::Int4`].
    /// - A name or an operator that you asked to keep does not exist.
    /// - The bound cannot be met. The message then gives the lowest error that was reached.
    /// - In every model that was tried, an output changes its shape or has an error that is not
    ///   finite.
    #[doc(alias("quantize_dynamic", "quantize_static", "convert_float_to_float16", "half"))]
    #[track_caller]
    pub fn quantize(&self, options: &QuantizeOptions) -> Result<(Self, QuantizeReport)> {
        at_callers_line(quantize(self, options))
    }
}

fn quantize(model: &Model, options: &QuantizeOptions) -> Result<(Model, QuantizeReport)> {
    let samples = samples::read(model, &options.samples)?;
    options.check(!samples.is_empty())?;
    let prepared = Prepared::new(model.ir(), &options.settings, onnxdsl_eval::execute)?;
    let calibration =
        (!samples.is_empty()).then(|| Bench::calibrate(model, &prepared, samples, options));
    let (mut bench, ranges) = calibration.transpose()?.unzip();
    let quantizer = prepared.calibrated(ranges)?;

    let count = quantizer.site_count();
    for site in 0..count {
        options.report("converting", site, count);
        quantizer.round(site)?;
    }
    let rungs = match &mut bench {
        Some(bench) => search::choose(&mut bench.trials(&quantizer), options.max_error)?,
        None => vec![0; count],
    };
    finish(model, &quantizer, &rungs, bench.as_ref(), options)
}

/// The report's errors are those of the very model that the user gets.
fn finish(
    original: &Model,
    quantizer: &Quantizer<'_>,
    rungs: &[usize],
    bench: Option<&Bench<'_>>,
    options: &QuantizeOptions,
) -> Result<(Model, QuantizeReport)> {
    let (edited, kept) = quantizer.finish(rungs)?;
    let model = Model::with_warnings(edited.model, original.kernels().to_vec(), edited.warnings);
    let size = |model: &Model| proto::lay_out_model(model.ir()).map(|encoded| encoded.size());
    let report = QuantizeReport {
        precision: options.settings.precision,
        bytes: [size(original)?, size(&model)?],
        sample_count: bench.map_or(0, Bench::sample_count),
        outputs: bench.map_or(Ok(Vec::new()), |bench| bench.measure(&model))?,
        kept,
    };
    let (error, precision) = (report.error().unwrap_or(0.0), report.precision);
    ensure!(
        error.is_finite(),
        Other,
        "every {precision} model that was tried changes the shape of an output, or makes one NaN, \
         infinite or other than the zeros that it was"
    );
    let bound = options.max_error.unwrap_or(error);
    ensure!(
        error <= bound,
        Other,
        "{precision} cannot keep the error within {bound}: the best that it reached is {}, with \
         nearly everything kept wide; raise the bound, or choose a wider precision",
        report::rounded_up(error)
    );
    Ok((model, report))
}

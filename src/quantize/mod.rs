//! Smaller models whose error is measured.
//!
//! [`Model::quantize`] stores a model's weights in a narrower [`Precision`]. With samples it also
//! measures how far the outputs move, and with [`max_error`](QuantizeOptions::max_error) it keeps
//! as much wide as that bound needs.
//!
//! The error of an output is `|found - expected| / |expected|` in the Euclidean norm, where the
//! expected value is the original's. A model's error is that of its worst output on its worst sample.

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
    /// A smaller model with the same inputs and outputs, and a report on it.
    ///
    /// ```
    /// use onnxdsl::prelude::*;
    /// use onnxdsl::quantize::{Precision, QuantizeOptions};
    ///
    /// #[script]
    /// fn layer(#[shape(batch, 64)] x: &Tensor<f32>, weight: &[Tensor<f32>; 1]) -> Tensor<f32> {
    ///     x.matmul(&weight[0])
    /// }
    ///
    /// let waves = Tensor::<f32>::arange(0, 64 * 64, 1).pow(2).sin().reshape([64, 64]);
    /// let model = layer::export(&[waves.clone()]).build()?;
    ///
    /// let options = QuantizeOptions::new(Precision::Int8).sample(&waves).max_error(0.02);
    /// let (small, report) = model.quantize(&options)?;
    /// assert!(report.error().is_some_and(|error| error <= 0.02));
    /// assert!(small.to_bytes()?.len() < model.to_bytes()?.len() / 3);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a sample does not fit the model, if a node to keep does not exist, or if the bound cannot
    /// be met. The message then gives the least error that was reached.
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

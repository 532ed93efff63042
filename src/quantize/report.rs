//! What quantisation did, and what it cost.

use std::collections::BTreeMap;
use std::fmt;

use onnxdsl_core::Arrange;

use super::{KeptNode, Precision};

/// How many outputs a printed report names, and how many nodes for each reason.
const MOST_NAMES: usize = 8;

/// What [`Model::quantize`](crate::Model::quantize) did: the sizes, the measured error, and the
/// nodes that kept a wider type.
///
/// The report prints as a summary for a person to read.
///
/// ```
/// # use onnxdsl::prelude::*;
/// use onnxdsl::quantize::{Precision, QuantizeOptions};
///
/// let options = QuantizeOptions::new(Precision::Int8).samples_in("examples/files/samples");
/// let (_, report) = Model::load("examples/files/dense.onnxtxt")?.quantize(&options)?;
/// assert!(report.bytes_after() < report.bytes_before());
/// assert!(report.to_string().contains("on 2 samples"));
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct QuantizeReport {
    pub(super) precision: Precision,
    /// Before and after.
    pub(super) bytes: [usize; 2],
    pub(super) sample_count: usize,
    pub(super) outputs: Vec<OutputError>,
    pub(super) kept: Vec<KeptNode>,
}

/// The measured error of one output of a quantised model, as [`QuantizeReport::outputs`] lists it.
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
/// let options = QuantizeOptions::new(Precision::F16).sample(tensor![1.0_f32]);
/// let (_, report) = model.quantize(&options)?;
/// // An `f16` rounds 2049 to 2048.
/// let output = &report.outputs()[0];
/// assert_eq!((output.name.as_str(), output.error), ("y", 1.0 / 2049.0));
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct OutputError {
    /// The name of the output.
    pub name: String,
    /// The largest [error](crate::quantize) of this output on any sample.
    pub error: f64,
}

impl QuantizeReport {
    /// The largest [error](crate::quantize) of any output on any sample, or `None` if there were no
    /// samples.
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
    /// let options = QuantizeOptions::new(Precision::F16).sample(tensor![1.0_f32]);
    /// // An `f16` rounds 2049 to 2048.
    /// assert_eq!(model.quantize(&options)?.1.error(), Some(1.0 / 2049.0));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn error(&self) -> Option<f64> {
        self.outputs.iter().map(|output| output.error).reduce(f64::max)
    }

    /// The error of each output, in the model's order. The list is empty if there were no samples.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::quantize::{Precision, QuantizeOptions};
    ///
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     signs (float[n] x) => (float[n] size, float[n] sign) { size = Abs (x)  sign = Sign (x) }
    /// "#
    /// .parse()?;
    /// let options = QuantizeOptions::new(Precision::F16).sample(tensor![-2.0_f32]);
    /// let (_, report) = model.quantize(&options)?;
    /// assert!(report.outputs().iter().map(|output| &output.name).eq(["size", "sign"]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn outputs(&self) -> &[OutputError] {
        &self.outputs
    }

    /// The number of samples on which the errors were measured.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::quantize::{Precision, QuantizeOptions};
    ///
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     negate (float[n] x) => (float[n] y) { y = Neg (x) }
    /// "#
    /// .parse()?;
    /// let options =
    ///     QuantizeOptions::new(Precision::F16).sample(tensor![1.0_f32]).sample(tensor![2.0_f32]);
    /// assert_eq!(model.quantize(&options)?.1.sample_count(), 2);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn sample_count(&self) -> usize {
        self.sample_count
    }

    /// The nodes that kept a wider type than the precision that you asked for, each with the
    /// reason.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::quantize::{Precision, QuantizeOptions, Reason};
    ///
    /// // The largest `f16` is 65504.
    /// let model: Model = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     scale (float[n] x) => (float[n] y) <float by = {100000}> { y = Mul (x, by) }
    /// "#
    /// .parse()?;
    /// let (_, report) = model.quantize(&QuantizeOptions::new(Precision::F16))?;
    /// assert!(report.kept().iter().map(|node| node.reason).eq([Reason::Overflow]));
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn kept(&self) -> &[KeptNode] {
        &self.kept
    }

    /// The size in bytes of the original model as a single `.onnx` file, with its weights inside.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::quantize::{Precision, QuantizeOptions};
    ///
    /// let model = Model::load("examples/files/dense.onnxtxt")?;
    /// let (_, report) = model.quantize(&QuantizeOptions::new(Precision::Int8))?;
    /// assert_eq!(report.bytes_before(), model.to_bytes()?.len());
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn bytes_before(&self) -> usize {
        self.bytes[0]
    }

    /// The size in bytes of the new model as a single `.onnx` file, with its weights inside.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::quantize::{Precision, QuantizeOptions};
    ///
    /// let model = Model::load("examples/files/dense.onnxtxt")?;
    /// let (small, report) = model.quantize(&QuantizeOptions::new(Precision::Int8))?;
    /// assert_eq!(report.bytes_after(), small.to_bytes()?.len());
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn bytes_after(&self) -> usize {
        self.bytes[1]
    }

    fn write_errors(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(worst) = self.error() else {
            return writeln!(f, "error: nothing was measured, since there are no samples");
        };
        writeln!(f, "error: {} on {}", rounded_up(worst), counted(self.sample_count, "sample"))?;
        let mut outputs = Vec::from_iter(&self.outputs);
        outputs.arrange_by(|a, b| b.error.total_cmp(&a.error));
        write_list(f, &outputs, |OutputError { name, error }| {
            format!("{}: {}", name.escape_debug(), rounded_up(*error))
        })
    }

    fn write_kept(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut by_reason = BTreeMap::<_, Vec<_>>::new();
        self.kept.iter().for_each(|node| by_reason.entry(node.reason).or_default().push(node));
        for (reason, nodes) in by_reason {
            writeln!(f, "kept wide {reason}: {}", counted(nodes.len(), "node"))?;
            write_list(f, &nodes, |KeptNode { name, op_type, weight_type, .. }| {
                let stored = weight_type.map(|dtype| format!(", weight stored as {dtype}"));
                format!(
                    "{} ({}{})",
                    name.escape_debug(),
                    op_type.escape_debug(),
                    stored.unwrap_or_default()
                )
            })?;
        }
        Ok(())
    }
}

impl fmt::Display for QuantizeReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [before, after] = self.bytes.map(size);
        let share = 100.0 * self.bytes[1] as f64 / self.bytes[0] as f64;
        writeln!(f, "size: {before} before, {after} after in {} ({share:.0}%)", self.precision)?;
        self.write_errors(f)?;
        self.write_kept(f)
    }
}

fn write_list<T>(f: &mut fmt::Formatter<'_>, items: &[&T], line: fn(&T) -> String) -> fmt::Result {
    items.iter().take(MOST_NAMES).try_for_each(|item| writeln!(f, "  {}", line(item)))?;
    match items.len().saturating_sub(MOST_NAMES) {
        0 => Ok(()),
        rest => writeln!(f, "  and {rest} more"),
    }
}

fn size(bytes: usize) -> String {
    let mut units = [(1e9, "GB"), (1e6, "MB"), (1e3, "kB")].into_iter();
    match units.find(|&(unit, _)| bytes as f64 >= unit) {
        Some((unit, name)) => format!("{:.1} {name}", bytes as f64 / unit),
        None => counted(bytes, "byte"),
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Three digits that are never less than the error, so that they serve as a bound.
pub(super) fn rounded_up(error: f64) -> String {
    if error == 0.0 {
        return "0".into();
    }
    let decimals = (2.0 - error.log10().floor()).max(0.0) as usize;
    let unit = 10_f64.powi(decimals as i32);
    format!("{:.decimals$}", (error * unit).ceil() / unit)
}

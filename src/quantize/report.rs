//! What quantisation did, and what it cost.

use std::collections::BTreeMap;
use std::fmt;

use onnxdsl_core::Arrange;

use super::{KeptNode, Precision};

/// How many outputs a printed report names, and how many nodes for each reason.
const MOST_NAMES: usize = 8;

/// The second result of [`Model::quantize`](crate::Model::quantize). It prints as a summary.
///
/// ```no_run
/// use onnxdsl::Model;
/// use onnxdsl::quantize::{Precision, QuantizeOptions};
///
/// let options = QuantizeOptions::new(Precision::F16).samples_in("samples");
/// let (_, report) = Model::load("model.onnx")?.quantize(&options)?;
/// println!("{} bytes became {}", report.bytes_before(), report.bytes_after());
/// for output in report.outputs() {
///     println!("{} moved by {} in {} samples", output.name, output.error, report.sample_count());
/// }
/// for node in report.kept() {
///     println!("{} is wide {} ({})", node.name, node.reason, node.reason.name());
/// }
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

/// How far one output has moved. [`QuantizeReport`] has an example.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct OutputError {
    /// The name of the output.
    pub name: String,
    /// Its [error](crate::quantize) on the worst sample.
    pub error: f64,
}

impl QuantizeReport {
    /// The [error](crate::quantize) of the worst output. Without samples, nothing was measured.
    pub fn error(&self) -> Option<f64> {
        self.outputs.iter().map(|output| output.error).reduce(f64::max)
    }

    /// The error of each output, in the model's order. It is empty without samples.
    pub fn outputs(&self) -> &[OutputError] {
        &self.outputs
    }

    /// How many samples the errors were measured on.
    pub fn sample_count(&self) -> usize {
        self.sample_count
    }

    /// The nodes that are wider than the precision asked for.
    pub fn kept(&self) -> &[KeptNode] {
        &self.kept
    }

    /// The size of the original as one file, with its weights inside.
    pub fn bytes_before(&self) -> usize {
        self.bytes[0]
    }

    /// The same for the new model.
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

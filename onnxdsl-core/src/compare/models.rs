//! Compares models by what they compute.

use std::fmt;

use super::canonical::Canonical;
use super::lines::unified_diff;
use super::renumber::renumbered;
use super::{Tolerance, compare_values};
use crate::ir::Model;
use crate::text::{self, Escaped};

/// How the contents of two models differ, as `Model::diff` finds it.
///
/// It prints as a unified diff of the models' texts, without file names. A `-` marks a line of the
/// first model, and a `+` marks a line of the second.
///
/// ```
/// # use onnxdsl::prelude::*;
/// let text = r#"
///     <ir_version: 10, opset_import: ["": 21]>
///     negate (float[n] x) => (float[n] y) { y = Neg (x) }
/// "#;
/// let (old, new): (Model, Model) = (text.parse()?, text.replace("Neg", "Abs").parse()?);
/// let difference = old.diff(&new).expect("the operators differ");
/// assert!(difference.to_string().contains("-  y = Neg (x)\n+  y = Abs (x)"));
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    old: String,
    new: String,
    /// What changed in the weights that the text shows only as digests.
    weights: Vec<String>,
}

impl Difference {
    pub(crate) fn of_texts(old: String, new: String) -> Option<Self> {
        (old != new).then_some(Self { old, new, weights: Vec::new() })
    }
}

/// `None` if the two have the same interface, opsets, operators, wiring and constants.
///
/// These make no difference: the names of graphs, nodes and internal values; the order of nodes,
/// attributes and functions; notes, the producer and the IR version; the declared types of
/// internal values; attributes at their defaults; and how, where and how often a constant is
/// stored. In the diff, `-` marks `old` and `+` marks `new`.
pub fn compare_models(old: &Model, new: &Model) -> Option<Difference> {
    let (old, new) = (Canonical::of(old), Canonical::of(new));
    let texts =
        Difference::of_texts(text::print_golden(&old.model), text::print_golden(&new.model));
    texts.map(|texts| Difference { weights: changed_weights(&old, &new), ..texts })
}

/// Pairs the weights that only one model has, in the order of their first use.
fn changed_weights(old: &Canonical, new: &Canonical) -> Vec<String> {
    let pairs = old.weights_missing_from(new).into_iter().zip(new.weights_missing_from(old));
    pairs
        .filter(|((_, old), (_, new))| old.ty() == new.ty())
        .filter_map(|((_, old), (name, new))| {
            let exact = Some(Tolerance::EXACT);
            let mismatch = compare_values(&new.clone().into(), &old.clone().into(), exact)?;
            Some(format!("{name}: {mismatch}"))
        })
        .collect()
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plain = unified_diff(&self.old, &self.new);
        let aligned = unified_diff(&self.old, &renumbered(&self.old, &self.new));
        let marked = |diff: &str| diff.lines().filter(|line| line.starts_with(['-', '+'])).count();
        let diff = match (1..marked(&plain)).contains(&marked(&aligned)) {
            true => aligned + "Values and nodes are numbered here as on the `-` side.",
            false => plain,
        };
        // One side may be a file as it was found.
        let lines = diff.lines().chain(self.weights.iter().map(String::as_str));
        lines.enumerate().try_for_each(|(position, line)| {
            write!(f, "{}{}", if position == 0 { "" } else { "\n" }, Escaped(line))
        })
    }
}

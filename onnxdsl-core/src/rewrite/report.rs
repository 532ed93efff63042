//! What a rewrite did, and what it nearly did.

use std::fmt;

use super::Rule;
use crate::text::Escaped;

/// How many near misses of a rule are printed.
const MAX_PRINTED: usize = 10;

/// What `Model::rewrite` did with each of its rules.
///
/// The report prints the number of matches of each rule, and the first places at which the rule
/// nearly matched.
///
/// ```
/// # use onnxdsl::prelude::*;
/// use onnxdsl::edit::Rule;
///
/// let text = r#"
///     <ir_version: 10, opset_import: ["": 21]>
///     size (float[] x) => (float[] y) { a = Neg (x)  y = Abs (a) }
/// "#;
/// let model: Model = text.parse()?;
/// let shorter: Model = text.replace("a = Neg (x)  y = Abs (a)", "y = Abs (x)").parse()?;
/// let (_, report) = model.rewrite([&Rule::new(&model, shorter)?])?;
/// assert_eq!(report.to_string(), "size: 1 replaced, 0 nearly matched\n");
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// One report for each rule, in the order in which the rules were given.
    pub rules: Vec<RuleReport>,
}

/// What `Model::rewrite` did with one rule, as a [`Report`] lists it.
///
/// ```
/// # use onnxdsl::prelude::*;
/// use onnxdsl::edit::Rule;
///
/// let text = r#"
///     <ir_version: 10, opset_import: ["": 21]>
///     size (float[] x) => (float[] y) { a = Neg (x)  y = Abs (a) }
/// "#;
/// let model: Model = text.parse()?;
/// let shorter: Model = text.replace("a = Neg (x)  y = Abs (a)", "y = Abs (x)").parse()?;
/// let (_, report) = model.rewrite([&Rule::new(&model, shorter)?])?;
/// assert_eq!((report.rules[0].name.as_str(), report.rules[0].replaced), ("size", 1));
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RuleReport {
    /// The name of the rule, which is the name of its pattern's graph or script.
    pub name: String,
    /// How many matches were replaced. A match inside a function counts once for each call.
    pub replaced: usize,
    /// The parts of the new model that the rule nearly matches.
    pub near_misses: Vec<NearMiss>,
}

/// A part of a model that a rule would match, but for one detail.
///
/// Read these to find out why a rule did not apply where you expected it to.
///
/// ```
/// # use onnxdsl::prelude::*;
/// use onnxdsl::edit::Rule;
///
/// let text = r#"
///     <ir_version: 10, opset_import: ["": 21]>
///     leaky (float[] x) => (float[] y) { y = LeakyRelu <alpha = 0.0> (x) }
/// "#;
/// let pattern: Model = text.parse()?;
/// let relu: Model = text.replace("LeakyRelu <alpha = 0.0>", "Relu").parse()?;
/// let model: Model = text.replace("0.0", "0.5").parse()?;
///
/// let (_, report) = model.rewrite([&Rule::new(pattern, relu)?])?;
/// assert!(report.rules[0].near_misses[0].reason.contains("`alpha` is 0.5"));
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NearMiss {
    /// The node that would have made the pattern's first output.
    pub node: String,
    /// How the part differs from the pattern.
    pub reason: String,
}

impl Report {
    pub(super) fn of(rules: &[&Rule]) -> Self {
        let idle = |rule: &&Rule| RuleReport {
            name: rule.name.to_string(),
            replaced: 0,
            near_misses: Vec::new(),
        };
        Self { rules: rules.iter().map(idle).collect() }
    }

    /// The number of matches that were replaced, added up over all the rules.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// use onnxdsl::edit::Rule;
    ///
    /// let text = r#"
    ///     <ir_version: 10, opset_import: ["": 21]>
    ///     size (float[] x) => (float[] y) { a = Neg (x)  y = Abs (a) }
    /// "#;
    /// let model: Model = text.parse()?;
    /// let shorter: Model = text.replace("a = Neg (x)  y = Abs (a)", "y = Abs (x)").parse()?;
    /// let (_, report) = model.rewrite([&Rule::new(&model, shorter)?])?;
    /// assert_eq!(report.replaced(), 1);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    pub fn replaced(&self) -> usize {
        self.rules.iter().map(|rule| rule.replaced).sum()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for RuleReport { name, replaced, near_misses } in &self.rules {
            writeln!(
                f,
                "{}: {replaced} replaced, {} nearly matched",
                Escaped(name),
                near_misses.len()
            )?;
            for NearMiss { node, reason } in near_misses.iter().take(MAX_PRINTED) {
                writeln!(f, "  not at {}, since {}", Escaped(node), Escaped(reason))?;
            }
            if let Some(more @ 1..) = near_misses.len().checked_sub(MAX_PRINTED) {
                writeln!(f, "  and {more} more")?;
            }
        }
        Ok(())
    }
}

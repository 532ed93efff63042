//! Decides whether a runtime's outputs are the eager call's, rounding apart.

use onnxdsl_core::compare::{Bound, Mismatch, Tolerance, compare_within};
use onnxdsl_core::ir::ValueInfo;
use onnxdsl_core::{Name, Result, Value};

use super::replay::{Runtime, first_wrong_node};
use super::survey::Survey;
use super::traced::TracedModel;

/// A message names no more of the nodes that rounding may have tipped.
const MAX_DECISIONS: usize = 4;

pub(super) struct Judge<'a> {
    pub(super) outputs: &'a [ValueInfo],
    pub(super) expected: &'a [Value],
    /// The user's, which takes the place of every other bound.
    pub(super) tolerance: Option<Tolerance>,
}

/// An output that differs.
pub(super) struct Disagreement {
    pub(super) output: Name,
    pub(super) mismatch: Mismatch,
}

pub(super) enum Verdict {
    Agrees,
    /// With the description of the node.
    WrongNode(Disagreement, String),
    /// Each node agrees when it runs alone. With what rounding may have done.
    NoWrongNode(Disagreement, String),
}

impl Judge<'_> {
    /// For outputs of the same kernels.
    pub(super) fn strictly(&self, found: &[Value]) -> Option<Disagreement> {
        self.within(found, Bound::Elementwise(None))
    }

    pub(super) fn within(&self, found: &[Value], bound: Bound) -> Option<Disagreement> {
        let bound = self.tolerance.map_or(bound, |given| Bound::Elementwise(Some(given)));
        let pairs = found.iter().zip(self.expected);
        self.outputs.iter().zip(pairs).find_map(|(output, (found, expected))| {
            let mismatch = compare_within(found, expected, bound)?;
            Some(Disagreement { output: output.name.clone(), mismatch })
        })
    }

    /// For outputs that `runtime` computed with other kernels than those of `traced`.
    pub(super) fn allowing_for_rounding(
        &self,
        found: &[Value],
        traced: &TracedModel<'_>,
        runtime: &Runtime<'_>,
    ) -> Result<Verdict> {
        if self.within(found, Bound::ROUNDING).is_none() {
            return Ok(Verdict::Agrees);
        }
        let survey = Survey::of(traced)?;
        let at_scale = |least_scale| {
            self.within(found, Bound::Rounding { precision: survey.precision, least_scale })
        };
        let Some(disagreement) = at_scale(0.0) else { return Ok(Verdict::Agrees) };
        if let Some(node) = first_wrong_node(traced, runtime, self.tolerance)? {
            return Ok(Verdict::WrongNode(disagreement, node));
        }
        // This is the widest bound, so only a graph with no wrong node gets it.
        Ok(match at_scale(survey.cancelled) {
            None => Verdict::Agrees,
            Some(disagreement) => Verdict::NoWrongNode(disagreement, effect_of_rounding(&survey)),
        })
    }
}

fn effect_of_rounding(survey: &Survey) -> String {
    let named = survey.decisions.iter().take(MAX_DECISIONS).map(ToString::to_string);
    let effect = match named.collect::<Vec<_>>().join(", ") {
        none if none.is_empty() => "have drifted apart".into(),
        decisions => format!("have drifted apart, or have tipped a discrete result ({decisions})"),
    };
    format!(
        "each node agrees when it is given the same inputs, so floats that differ only by \
         rounding {effect}; try other inputs, or set `Verify::tolerance`"
    )
}

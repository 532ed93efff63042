//! Opset 11 let the axes of many operators count from the end.

use super::{Builder, Change, Draft, Outcome};
use crate::ir::AttributeValue;
use crate::{Array, Op, Result, ensure};

#[rustfmt::skip]
pub(super) const CHANGES: &[Change] = &[
    Change::at(11, &[
        Op::ArgMax, Op::ArgMin, Op::Compress, Op::Concat, Op::Flatten, Op::Hardmax, Op::LogSoftmax,
        Op::OneHot, Op::ReduceL1, Op::ReduceL2, Op::ReduceLogSum, Op::ReduceLogSumExp,
        Op::ReduceMax, Op::ReduceMean, Op::ReduceMin, Op::ReduceProd, Op::ReduceSum,
        Op::ReduceSumSquare, Op::Softmax, Op::Split, Op::Squeeze, Op::TopK, Op::Unsqueeze,
    ]).down(attributes_from_the_start),
    Change::at(11, &[Op::Slice]).down(input_from_the_start),
    Change::at(11, &[Op::Scan]).down(refuse_negative_scan_axes),
];

/// `added` is the number of axes that the result has beyond those of the first input.
fn count_from_the_start(draft: &Draft, axes: &mut [i64], added: usize) -> Result<()> {
    for axis in axes.iter_mut().filter(|axis| **axis < 0) {
        *axis += (draft.input(0)?.rank()? + added) as i64;
    }
    Ok(())
}

fn attributes_from_the_start(_: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let mut attributes = draft.attributes.clone();
    for attribute in attributes.iter_mut() {
        let axes = match (attribute.name.as_str(), &mut attribute.value) {
            ("axis", AttributeValue::Int(axis)) => std::slice::from_mut(axis),
            ("axes", AttributeValue::Ints(axes)) => axes,
            _ => continue,
        };
        let added = if matches!(draft.op, Op::OneHot | Op::Unsqueeze) { axes.len() } else { 0 };
        count_from_the_start(draft, axes, added)?;
    }
    draft.attributes = attributes;
    Ok(Outcome::Kept)
}

fn input_from_the_start(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let Ok(given) = draft.input(3) else { return Ok(Outcome::Kept) };
    let mut axes = draft.constant(3, "axes")?.to_i64s()?;
    if axes.iter().any(|&axis| axis < 0) {
        count_from_the_start(draft, &mut axes, 0)?;
        draft.set_input(3, builder.constant_like(Array::vector(axes), given)?);
    }
    Ok(Outcome::Kept)
}

fn refuse_negative_scan_axes(_: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    for name in ["scan_input_axes", "scan_output_axes"] {
        let axes = draft.operation().optional_ints(name).unwrap_or_default();
        ensure!(axes.iter().all(|&axis| axis >= 0), "`{name}` cannot count from the end there");
    }
    Ok(Outcome::Kept)
}

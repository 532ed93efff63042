//! Changes to Resize, and its forerunner Upsample.

use super::{Builder, Change, Draft, Operand, Outcome};
use crate::array::resolve_axes;
use crate::ir::{AttributeValue, Operation};
use crate::{Array, Op, Result, attributes, bail, emit, ensure};

pub(super) const CHANGES: &[Change] = &[
    Change::at(9, &[Op::Upsample]).up(scales_to_input),
    Change::at(10, &[Op::Upsample]).up(upsample),
    Change::at(10, &[Op::Resize]).down(to_upsample),
    Change::at(11, &[Op::Resize]).up(first_resize).down(to_first_resize),
    Change::at(13, &[Op::Resize]).up(without_tf_half_pixel),
    Change::at(13, &[Op::Resize]).up(omit_empty_lists).down(list_omitted_inputs),
    Change::at(18, &[Op::Resize]).down(without_axes),
    Change::at(19, &[Op::Resize]).down(without_symmetric),
];

const COORDINATES: &str = "coordinate_transformation_mode";

fn scales_to_input(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let Some(AttributeValue::Floats(scales)) = draft.attributes.remove("scales") else {
        bail!("attribute `scales` is missing or malformed");
    };
    draft.set_input(1, builder.constant(Array::vector(scales))?);
    Ok(Outcome::Kept)
}

fn asymmetric(
    builder: &mut Builder<'_>,
    x: &Operand,
    scales: &Operand,
    mode: &str,
    rounding: &str,
) -> Result<Operand> {
    let attributes = &attributes!(
        mode = mode,
        coordinate_transformation_mode = "asymmetric",
        nearest_mode = rounding
    );
    let operation = Operation { op: Op::Resize, attributes, output_count: 1 };
    Ok(builder.emit(operation, &[Some(x), None, Some(scales)])?.remove(0))
}

fn upsample(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let mode = draft.operation().string("mode")?;
    asymmetric(builder, draft.input(0)?, draft.input(1)?, mode, "floor").map(Outcome::from)
}

/// The first version rounds down on axes that grow, and up on those that shrink.
fn first_resize(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let (x, scales) = (draft.input(0)?, draft.input(1)?);
    let all = |holds| has_scales(draft, 1, holds);
    if draft.operation().string("mode")? != "nearest" || all(|scale| scale >= 1.0) {
        return upsample(builder, draft);
    }
    if all(|scale| scale <= 1.0) {
        return asymmetric(builder, x, scales, "nearest", "ceil").map(Outcome::from);
    }
    let one = builder.constant(Array::scalar(1_f32))?;
    let shrinking = emit!(builder, Min(scales, one))?;
    let growing = emit!(builder, Max(scales, one))?;
    let shrunk = asymmetric(builder, x, &shrinking, "nearest", "ceil")?;
    if all(|_| true) && !all(|scale| scale < 2.0) {
        return asymmetric(builder, &shrunk, &growing, "nearest", "floor").map(Outcome::from);
    }
    // A Resize that keeps every size only copies. So if the first half changed the shape, the
    // second must too, which an axis of its own sees to.
    let copies = emit!(builder, Where(Less(ReduceMin(scales), one), 2.0, one))?;
    let (stack, scales) = (
        emit!(builder, Unsqueeze(shrunk, [0]))?,
        emit!(builder, Concat(copies, growing, axis = 0))?,
    );
    let grown = asymmetric(builder, &stack, &scales, "nearest", "floor")?;
    Ok(emit!(builder, Gather(grown, 0_i64))?.into())
}

/// The first version has only `asymmetric` coordinates, and its own way to round.
fn to_first_resize(_: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let operation = draft.operation();
    let (mode, rounding) = (operation.string("mode")?, operation.string("nearest_mode")?);
    let is_asymmetric = operation.string(COORDINATES)? == "asymmetric";
    ensure!(is_asymmetric, "its `{COORDINATES}` is always asymmetric there");
    ensure!(listed(draft, 3).is_none(), "it takes only `scales` there");
    let rounds_alike = match (mode, rounding) {
        ("nearest", "floor") => has_scales(draft, 2, |scale| scale >= 1.0),
        ("nearest", "ceil") => has_scales(draft, 2, |scale| scale <= 1.0),
        _ => mode == "linear",
    };
    ensure!(rounds_alike, "it is linear there, or else rounds down to grow and up to shrink");
    draft.attributes = attributes!(mode = mode);
    draft.inputs = vec![draft.inputs[0].clone(), Some(draft.input(2)?.clone())];
    Ok(Outcome::Kept)
}

fn to_upsample(_: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    ensure!(has_scales(draft, 1, |scale| scale >= 1.0), "it must be known not to shrink there");
    draft.op = Op::Upsample;
    if draft.target < 9 {
        draft.attributes.set("scales", draft.constant(1, "scales")?.values::<f32>()?.to_vec());
        draft.inputs.truncate(1);
    }
    Ok(Outcome::Kept)
}

/// Whether the input at `position` is a constant list of scales, of each of which `holds` is true.
fn has_scales(draft: &Draft, position: usize, holds: fn(f64) -> bool) -> bool {
    let scales = listed(draft, position).and_then(|it| it.fact.constant()?.to_f64s().ok());
    scales.is_some_and(|scales| scales.into_iter().all(holds))
}

/// An empty list stood for an omitted one. Now `scales` and `sizes` cannot both be given.
fn omit_empty_lists(_: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let is_filled = |position| {
        draft.input(position).is_ok_and(|list| list.fact.shape().element_count().is_at_least(1))
    };
    if draft.input(3).is_ok() {
        let is_scaled = listed(draft, 3).is_none() || is_filled(2) && !is_filled(3);
        draft.inputs[if is_scaled { 3 } else { 2 }] = None;
    }
    Ok(Outcome::Kept)
}

fn list_omitted_inputs(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    for position in [1, 2] {
        if draft.input(position).is_err() {
            draft.set_input(position, builder.constant(Array::vector([0_f32; 0]))?);
        }
    }
    Ok(Outcome::Kept)
}

/// Its coordinates are those of `half_pixel` plus a half, which the rounding can make up for. That is
/// exact only for whole scales. Otherwise the retired mode stays, which onnxruntime still runs.
fn without_tf_half_pixel(_: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let operation = draft.operation();
    if operation.string(COORDINATES)? == "tf_half_pixel_for_nn"
        && has_scales(draft, 2, |scale| scale.fract() == 0.0)
    {
        let rounding = match (operation.string("mode")?, operation.string("nearest_mode")?) {
            ("nearest", "floor") => "round_prefer_ceil",
            ("nearest", "round_prefer_floor") => "ceil",
            _ => return Ok(Outcome::Kept),
        };
        draft.attributes.set(COORDINATES, "half_pixel");
        draft.attributes.set("nearest_mode", rounding);
    }
    Ok(Outcome::Kept)
}

/// It differs from `half_pixel` only where a scaled size has to be rounded.
fn without_symmetric(_: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let operation = draft.operation();
    if operation.string(COORDINATES)? == "half_pixel_symmetric" {
        let is_exact = match listed(draft, 2) {
            Some(_) => has_scales(draft, 2, |scale| scale.fract() == 0.0),
            None => operation.string("keep_aspect_ratio_policy")? == "stretch",
        };
        ensure!(is_exact, "half_pixel_symmetric does not exist there");
        draft.attributes.set(COORDINATES, "half_pixel");
    }
    Ok(Outcome::Kept)
}

/// An input that is neither omitted nor empty.
fn listed(draft: &Draft, position: usize) -> Option<&Operand> {
    draft.input(position).ok().filter(|list| list.fact.shape().element_count().fixed() != Some(0))
}

/// Also drops the other attributes of that version where they have no effect.
fn without_axes(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    if draft.operation().string("mode")? == "nearest" {
        draft.attributes.remove("antialias");
    }
    if listed(draft, 3).is_none() {
        draft.attributes.remove("keep_aspect_ratio_policy");
    }
    let Some(AttributeValue::Ints(axes)) = draft.attributes.remove("axes") else {
        return Ok(Outcome::Kept);
    };
    let Some(rank) = draft.input(0)?.fact.rank() else {
        bail!("`axes` needs an input of known rank there");
    };
    let axes = resolve_axes(&axes, rank)?;
    let crops = draft.operation().string(COORDINATES)? == "tf_crop_and_resize";
    if let Some(roi) = listed(draft, 1).filter(|_| crops) {
        let whole = builder
            .constant_like(Array::vector([vec![0_f32; rank], vec![1.0; rank]].concat()), roi)?;
        let places: Vec<usize> =
            axes.iter().copied().chain(axes.iter().map(|axis| rank + axis)).collect();
        draft.set_input(1, overwritten(builder, &whole, 2 * rank, &places, roi)?);
    }
    if let Some(scales) = listed(draft, 2) {
        let ones = builder.constant(Array::vector(vec![1_f32; rank]))?;
        draft.set_input(2, overwritten(builder, &ones, rank, &axes, scales)?);
    }
    if let Some(sizes) = listed(draft, 3) {
        let shape = emit!(builder, Shape(draft.input(0)?))?;
        draft.set_input(3, overwritten(builder, &shape, rank, &axes, sizes)?);
    }
    Ok(Outcome::Kept)
}

/// The list `base` of `len` elements, with `values` at `places`. A constant where both are, since
/// the result's shape depends on it.
fn overwritten(
    builder: &mut Builder<'_>,
    base: &Operand,
    len: usize,
    places: &[usize],
    values: &Operand,
) -> Result<Operand> {
    let source = |place| places.iter().position(|&it| it == place).map_or(place, |k| len + k);
    if let (Some(base), Some(values)) = (base.fact.constant(), values.fact.constant()) {
        ensure!(values.len() == places.len(), "an input does not match `axes` in length");
        let both = [base.to_f64s()?, values.to_f64s()?].concat();
        let merged: Vec<f64> = (0..len).map(|place| both[source(place)]).collect();
        return builder.constant(Array::from_f64s(values.dtype(), &[len], &merged)?);
    }
    let sources: Vec<i64> = (0..len).map(|place| source(place) as i64).collect();
    emit!(builder, Gather(Concat(base, values, axis = 0_i64), sources))
}

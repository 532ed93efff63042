//! Operators that make a tensor from attributes, bounds or a shape.

use std::ops::Range;

use super::expected::expect_scalars;
use super::layout::requested_shape;
use crate::infer::{Fact, Rule, Site};
use crate::ir::{AttributeValue, Operation};
use crate::{Array, DataType, Dim, Op, Result, Shape, bail, ensure, error};

pub(super) const RULES: &[(Op, Rule)] = &[
    (Op::Constant, constant),
    (Op::ConstantOfShape, constant_of_shape),
    (Op::Range, range),
    (Op::Shape, shape),
    (Op::Size, size),
];

fn constant(site: &mut Site<'_>) -> Result<()> {
    let [attribute] = &site.attributes[..] else {
        bail!("it takes exactly one attribute, but has {}", site.attributes.len());
    };
    match &attribute.value {
        AttributeValue::SparseTensor(sparse) => {
            crate::array::element_count(&sparse.dims)?;
            site.set_tensor(0, sparse.values.array.dtype(), Shape::fixed(&sparse.dims));
        }
        dense => site.set(0, dense.to_constant()?),
    }
    Ok(())
}

fn constant_of_shape(site: &mut Site<'_>) -> Result<()> {
    let value = site.optional_tensor("value");
    if let Some(value) = value {
        ensure!(value.len() == 1, "attribute `value` must hold one element, but is {}", value.ty());
    }
    site.set_tensor(0, value.map_or(DataType::F32, Array::dtype), requested_shape(site.input(0))?);
    site.track(|_, dims| Fact::from(value?.reshaped(&[]).ok()?).tracked_as(dims));
    Ok(())
}

fn range(site: &mut Site<'_>) -> Result<()> {
    expect_scalars(site, &[0, 1, 2])?;
    let stash_type = site.dtype("stash_type")?;
    ensure!(stash_type.is_float(), "attribute `stash_type` is {stash_type}, which is no float");
    let floats = [0, 1, 2].map(|input| site.constant(input)?.to_f64s().ok()?.pop());
    ensure!(floats[2] != Some(0.0), "`delta` is zero");
    let [start, limit, delta] = [0, 1, 2].map(|input| site.input(input).only_size());
    let count = match (site.input(0).dtype(), floats) {
        (Some(dtype), [Some(start), Some(limit), Some(delta)]) if dtype.is_float() => {
            float_count(dtype, limit - start, delta)?
        }
        _ => integer_count(&start, &limit, &delta)?,
    };
    site.set_shape(0, [count]);
    site.track(|site, dims| {
        site.input(0).tracked()?;
        Some((0..dims[0] as i64).map(|step| &delta * step + &start).collect())
    });
    Ok(())
}

fn float_count(dtype: DataType, distance: f64, delta: f64) -> Result<Dim> {
    let distance = if dtype == DataType::F64 { distance } else { f64::from(distance as f32) };
    let count = (distance / delta).ceil();
    ensure!(count.is_finite() && count < i64::MAX as f64, "it would have {count} elements");
    Ok(Dim::Fixed(count.max(0.0) as i64))
}

fn integer_count(start: &Dim, limit: &Dim, delta: &Dim) -> Result<Dim> {
    let Some(delta) = delta.fixed().filter(|&delta| delta != 0) else {
        return Ok(Dim::Unknown);
    };
    let (low, high) = if delta > 0 { (start, limit) } else { (limit, start) };
    let steps = |low: i64, high: i64| {
        let count = if high > low { high.abs_diff(low).div_ceil(delta.unsigned_abs()) } else { 0 };
        i64::try_from(count).map(Dim::Fixed).map_err(|_| error!("it would have {count} elements"))
    };
    match (low, high, high - low) {
        (Dim::Fixed(low), Dim::Fixed(high), _) => steps(*low, *high),
        (.., Dim::Fixed(distance)) => steps(0, distance),
        (.., distance) if distance.is_at_least(0) => {
            Ok(distance.exact_div(&(Dim::Fixed(delta) * delta.signum())))
        }
        _ => Ok(Dim::Unknown),
    }
}

fn shape(site: &mut Site<'_>) -> Result<()> {
    match site.shape(0).dims() {
        Some(dims) => {
            let sizes = &dims[shape_span(site, dims.len())];
            site.set(0, Fact::of_sizes(DataType::I64, &[sizes.len()], sizes));
        }
        None => site.set_shape(0, Shape::of_rank(1)),
    }
    Ok(())
}

/// The axes whose sizes Shape gives.
pub fn shape_span(operation: &Operation<'_>, rank: usize) -> Range<usize> {
    let rank = rank as i64;
    let bound = |name, default| {
        let axis = operation.optional_int(name).unwrap_or(default);
        (if axis < 0 { axis + rank } else { axis }).clamp(0, rank) as usize
    };
    let start = bound("start", 0);
    start..bound("end", rank).max(start)
}

fn size(site: &mut Site<'_>) -> Result<()> {
    site.set(0, Fact::of_sizes(DataType::I64, &[], &[site.shape(0).element_count()]));
    Ok(())
}

//! Evenly spaced parts of a tensor.

use super::layout::{all_fixed, list};
use crate::array::resolve_axes;
use crate::infer::{Rule, Site};
use crate::types::Sizes;
use crate::{Array, Dim, Op, Result, Shape, ensure};

pub(super) const RULES: &[(Op, Rule)] = &[(Op::Slice, slice)];

/// No size reaches this, so a bound beyond it means an end of the axis.
const FAR: i64 = 1 << 62;

/// The first position that Slice keeps of an axis, and how many it keeps.
fn span(size: i64, start: i64, end: i64, step: i64) -> (usize, usize) {
    let from_start = |bound: i64| if bound < 0 { bound + size } else { bound };
    let (start, end) = (from_start(start), from_start(end));
    let (start, distance) = if step > 0 {
        let start = start.clamp(0, size);
        (start, end.clamp(0, size) - start)
    } else {
        let start = start.max(0).min(size - 1);
        (start, start - end.clamp(-1, size - 1))
    };
    let count = (distance.max(0) as u64).div_ceil(step.unsigned_abs());
    (start.max(0) as usize, count as usize)
}

/// A view of what Slice keeps of `array`, for inputs that have passed its rule.
pub fn sliced(
    mut array: Array,
    starts: &[i64],
    ends: &[i64],
    axes: Option<&[i64]>,
    steps: Option<&[i64]>,
) -> Result<Array> {
    let axes = match axes {
        Some(axes) => resolve_axes(axes, array.rank())?,
        None => (0..starts.len()).collect(),
    };
    for (k, axis) in axes.into_iter().enumerate() {
        let step = steps.map_or(1, |steps| steps[k]);
        let (start, count) = span(array.dims()[axis] as i64, starts[k], ends[k], step);
        array = array.sliced(axis, start, count, step as isize)?;
    }
    Ok(array)
}

fn slice(site: &mut Site<'_>) -> Result<()> {
    let mut lists: [Option<Sizes>; 4] = Default::default();
    let mut length = None;
    for (k, name) in ["starts", "ends", "axes", "steps"].into_iter().enumerate() {
        lists[k] = list(site.input(k + 1), name)?;
        if let Some(own) = lists[k].as_ref().map(Sizes::len) {
            let (first, expected) = *length.get_or_insert((name, own));
            ensure!(own == expected, "`{first}` has {expected} elements, but `{name}` has {own}");
        }
    }
    ensure!(!lists[3].iter().flatten().any(|step| *step == Dim::Fixed(0)), "a step is zero");
    let Some(input) = site.shape(0).dims() else {
        return Ok(());
    };
    site.set_shape(0, Shape::of_rank(input.len()));
    let Some((_, length)) = length else {
        return Ok(());
    };
    let [starts, ends, mut axes, mut steps] =
        lists.map(|list| list.unwrap_or_else(|| Sizes::from_elem(Dim::Unknown, length)));
    if site.optional_input(3).is_none() {
        axes = (0..length as i64).map(Dim::Fixed).collect();
    }
    if site.optional_input(4).is_none() {
        steps.fill(Dim::Fixed(1));
    }
    let Some(axes) = all_fixed(&axes) else {
        return Ok(());
    };

    let mut dims = Sizes::from(input);
    for (k, axis) in resolve_axes(&axes, input.len())?.into_iter().enumerate() {
        dims[axis] = kept_count(&input[axis], &starts[k], &ends[k], &steps[k]);
    }
    site.set_shape(0, dims);
    site.track(|site, _| {
        let (starts, ends, steps) = (all_fixed(&starts)?, all_fixed(&ends)?, all_fixed(&steps)?);
        site.input(0)
            .tracked_through(|view| sliced(view, &starts, &ends, Some(&axes), Some(&steps)).ok())
    });
    Ok(())
}

fn kept_count(size: &Dim, start: &Dim, end: &Dim, step: &Dim) -> Dim {
    use Dim::Fixed;
    match (size, start, end, step) {
        (Fixed(size @ 0..), Fixed(start), Fixed(end), Fixed(step)) => {
            let (_, count) = span(*size, *start, *end, *step);
            Fixed(count as i64)
        }
        (Fixed(0), ..) => Fixed(0),
        (_, Fixed(-1 | FAR..), Fixed(end), Fixed(-1)) if *end <= -FAR => size.clone(),
        (.., Fixed(step @ 1..)) => match clamped(end, size) - clamped(start, size) {
            Fixed(distance) => Fixed((distance.max(0) as u64).div_ceil(*step as u64) as i64),
            distance if distance.is_at_least(0) => distance.exact_div(&Fixed(*step)),
            _ => Dim::Unknown,
        },
        _ => Dim::Unknown,
    }
}

/// The position from 0 to `size` that a bound stands for, with a positive step.
fn clamped(bound: &Dim, size: &Dim) -> Dim {
    let from_end = size + bound;
    match bound {
        Dim::Fixed(0) => Dim::Fixed(0),
        Dim::Fixed(FAR..) => size.clone(),
        Dim::Fixed(bound) if *bound <= -FAR => Dim::Fixed(0),
        Dim::Fixed(..0) if from_end.is_at_least(0) => from_end,
        _ if bound.is_at_least(0) && (size - bound).is_at_least(0) => bound.clone(),
        _ if (bound - size).is_at_least(0) => size.clone(),
        _ => Dim::Unknown,
    }
}

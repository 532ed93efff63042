//! Evenly spaced parts of a tensor.

use smallvec::SmallVec;

use super::layout::{all_fixed, list};
use crate::array::resolve_axes;
use crate::infer::{Rule, Site};
use crate::types::Sizes;
use crate::{Array, Dim, Op, Result, Shape, ensure};

pub(super) const RULES: &[(Op, Rule)] = &[(Op::Slice, slice)];

/// No size reaches this, so a bound beyond it means an end of the axis.
const FAR: i64 = 1 << 62;

/// The positions that Slice keeps of one axis.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    axis: usize,
    start: usize,
    count: usize,
    step: isize,
}

impl Span {
    fn new(axis: usize, size: i64, start: i64, end: i64, step: i64) -> Self {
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
        Self { axis, start: start.max(0) as usize, count: count as usize, step: step as isize }
    }

    /// A view of these positions.
    pub fn of(self, array: Array) -> Result<Array> {
        array.sliced(self.axis, self.start, self.count, self.step)
    }
}

/// What Slice keeps of a tensor of `dims`, for inputs that have passed its rule.
pub fn slice_spans(
    dims: &[usize],
    starts: &[i64],
    ends: &[i64],
    axes: Option<&[i64]>,
    steps: Option<&[i64]>,
) -> Result<SmallVec<[Span; 4]>> {
    let axes = match axes {
        Some(axes) => resolve_axes(axes, dims.len())?,
        None => (0..starts.len()).collect(),
    };
    let span = |(k, axis): (usize, usize)| {
        Span::new(axis, dims[axis] as i64, starts[k], ends[k], steps.map_or(1, |steps| steps[k]))
    };
    Ok(axes.into_iter().enumerate().map(span).collect())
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
        site.input(0).tracked_through(|view| {
            let spans = slice_spans(view.dims(), &starts, &ends, Some(&axes), Some(&steps)).ok()?;
            spans.into_iter().try_fold(view, |view, span| span.of(view)).ok()
        })
    });
    Ok(())
}

fn kept_count(size: &Dim, start: &Dim, end: &Dim, step: &Dim) -> Dim {
    use Dim::Fixed;
    match (size, start, end, step) {
        (Fixed(size @ 0..), Fixed(start), Fixed(end), Fixed(step)) => {
            Fixed(Span::new(0, *size, *start, *end, *step).count as i64)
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

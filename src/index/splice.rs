//! Writes through integers and slices: the parts that stay are joined round the new block.

use onnxdsl_core::{Array, DataType, Dim, Shape};

use super::basic::check_position;
use super::slice::{Cuts, Extent};
use super::write::check_fit;
use super::{IndexItem, Scalar, Slice, first_axes, read};
use crate::Result;
use crate::tensor::lower::{Term, term};
use crate::trace::{self, Handle};

/// What an index keeps of one axis.
enum Cut {
    Position(Scalar),
    Slice(Slice),
}

/// A cut that has been worked out for its tensor.
struct Band {
    axis: i64,
    place: Place,
    count: Count,
}

enum Place {
    /// Where the part before the band ends, and where that after it starts, if there are such parts.
    /// Each is a list of one.
    Between(Option<Term>, Option<Term>),
    Positions(Term),
}

/// The size of a band.
enum Count {
    Of(Extent),
    Computed(Term),
}

/// `target` with `value` in the place of `items`, which has no arrays. Both ranks are known.
pub(super) fn spliced(target: &Handle, items: &[IndexItem], value: Handle) -> Result<Handle> {
    let (cuts, selected) = analysed(target, items)?;
    let old = old_block(target, &cuts)?;
    let size = |axis: &Option<i64>| axis.map_or(Dim::Fixed(1), |axis| old.size(axis));
    check_fit(&value.shape(), &Vec::from_iter(selected.iter().map(size)))?;

    let whole = Term::from(target);
    let bands = cuts.into_iter().map(|(axis, cut)| Band::of(&whole, axis, cut));
    let bands = bands.collect::<Result<Vec<_>>>()?;
    let value = aligned(value.into(), &selected, whole.rank()?)?;
    let block = fitted(value, &old, || block_sizes(&whole, &old, &bands))?;
    joined(&whole, &bands, block)?.stated(&target.shape()).finish()
}

type AxisCuts = Vec<(i64, Cut)>;

/// The cuts, and for each axis of the selection the target's axis that it comes from.
fn analysed(target: &Handle, items: &[IndexItem]) -> Result<(AxisCuts, Vec<Option<i64>>)> {
    let (mut cuts, mut selected, mut next) = (Vec::new(), Vec::new(), 0);
    for (item, axis) in items.iter().zip(first_axes(target, items)?) {
        selected.extend((next..axis).map(Some));
        next = axis + item.axis_count()? as i64;
        match item {
            IndexItem::Integer(index) => cuts
                .push((axis, Cut::Position(Scalar::Known(check_position(target, axis, *index)?)))),
            IndexItem::Tensor(index) => cuts.push((axis, Cut::Position(Scalar::of(index)))),
            IndexItem::Slice(slice) => {
                selected.push(Some(axis));
                let cut = Cut::Slice(slice.clone());
                cuts.extend((!slice.keeps_everything()).then_some((axis, cut)));
            }
            IndexItem::NewAxis => selected.push(None),
            IndexItem::Ellipsis => {}
        }
    }
    selected.extend((next..target.known_rank("the tensor")? as i64).map(Some));
    Ok((cuts, selected))
}

/// What is overwritten, at the target's rank. It only tells sizes, so no export keeps it.
fn old_block(target: &Handle, cuts: &AxisCuts) -> Result<Handle> {
    let mut slices = Cuts::default();
    for (axis, cut) in cuts {
        match cut {
            Cut::Position(_) => slices.add_position(*axis, 0),
            Cut::Slice(slice) => slices.add_slice(target, *axis, slice)?,
        }
    }
    let positions = cuts.iter().filter(|(_, cut)| matches!(cut, Cut::Position(_)));
    let single = |block: Term, (axis, _): &(i64, Cut)| {
        block.stated(&block.known_shape_with(*axis, Dim::Fixed(1)))
    };
    positions.fold(slices.apply(target.clone())?.into(), single).finish()
}

impl Band {
    fn of(target: &Term, axis: i64, cut: Cut) -> Result<Self> {
        let (place, count) = match cut {
            Cut::Position(index) => (round_position(target, axis, &index), Count::Of(Extent::ONE)),
            Cut::Slice(slice) if slice.has_unit_step() => {
                round_run(target, axis, slice.start, slice.stop)
            }
            Cut::Slice(slice) => {
                let all = target.size(axis).count_up().finish()?;
                let positions = Term::from(read(&all, &[IndexItem::Slice(slice)])?);
                (Place::Positions(positions.clone()), Count::Computed(positions.shape()))
            }
        };
        Ok(Self { axis, place, count })
    }
}

fn listed(bound: &Scalar) -> Term {
    Term::from(bound.to_handle()).listed("a slice's bound")
}

fn round_position(target: &Term, axis: i64, index: &Scalar) -> Place {
    let (size, length, given) = (target.dim(axis), target.length(axis), listed(index));
    // A slice would pass over a position that is out of range. This Gather fails instead.
    let is_outside = || length.at_most(given.max(given.like(-1) - &given));
    let checked = |bound: Term| bound.gather(is_outside().cast(DataType::I64), 0);
    let &Scalar::Known(index) = index else {
        let position = checked(&given % &length);
        return Place::Between(Some(position.clone()), Some(position + 1));
    };
    let is_last = index == -1 || size.fixed() == index.checked_add(1);
    let next = || Term::from(vec![index.saturating_add(1)]);
    match size.fixed().is_some() || size.is_at_least(index.max(!index).saturating_add(1)) {
        true => Place::Between((index != 0).then(|| given.clone()), (!is_last).then(next)),
        false if index == 0 => Place::Between(None, Some(checked(next()))),
        false => Place::Between(Some(checked(given.clone())), (!is_last).then(next)),
    }
}

fn round_run(
    target: &Term,
    axis: i64,
    start: Option<Scalar>,
    stop: Option<Scalar>,
) -> (Place, Count) {
    let (size, length) = (target.dim(axis), target.length(axis));
    let start = start.filter(|start| !matches!(start, Scalar::Known(0)));
    let is_the_end = |stop: &Scalar| (listed(stop).value() - &size).is_at_least(0);
    let stop = stop.filter(|stop| !is_the_end(stop));
    // From 0 to the size, as a slice reads it.
    let resolved = |bound: &Scalar| match listed(bound) {
        bound if bound.value().is_at_least(0) => bound.min(&length),
        bound if (bound.value() * -1).is_at_least(1) => (bound + &length).max(0),
        bound => bound.less(0).select((&bound + &length).max(0), bound.min(&length)),
    };
    let known = |bound: &Option<Scalar>, open: i64| match bound {
        Some(Scalar::Known(bound)) => Some(*bound),
        Some(Scalar::Tensor(_)) => None,
        None => Some(open),
    };
    let bounds = known(&start, 0).zip(known(&stop, i64::MAX));
    let first = start.as_ref().map(resolved);
    // A stop before the start selects nothing, and must not repeat what lies between them.
    let end = match (&first, &stop) {
        (_, None) => length.clone(),
        (None, Some(stop)) => resolved(stop),
        (Some(first), Some(stop)) => resolved(stop).max(first),
    };
    let after = stop.as_ref().map(|stop| match bounds {
        _ if start.is_none() => listed(stop),
        Some((start, stop)) if (start < 0) == (stop < 0) => vec![start.max(stop)].into(),
        _ => end.clone(),
    });
    let count = match bounds.and_then(|(start, stop)| Extent::of(start, stop)) {
        Some(extent) => Count::Of(extent),
        None => Count::Computed(first.map_or_else(|| end.clone(), |first| &end - first)),
    };
    (Place::Between(start.as_ref().map(listed), after), count)
}

/// The value, with each of its axes where the target has it.
fn aligned(value: Term, selected: &[Option<i64>], rank: usize) -> Result<Term> {
    let own = value.rank()?;
    // As in NumPy, it may have more axes than the selection, if they have the size 1.
    let sources = std::iter::repeat_n(None, own).chain(selected.iter().copied());
    let sources = Vec::from_iter(sources.skip(selected.len()));
    let surplus = (0..).zip(&sources).filter(|(_, source)| source.is_none()).map(|(axis, _)| axis);
    let lacking = (0..rank as i64).filter(|axis| !sources.contains(&Some(*axis)));
    Ok(if own == 0 { value } else { value.squeeze(surplus).unsqueeze(lacking) })
}

/// The value, broadcast to the shape of the `old` block.
fn fitted(value: Term, old: &Handle, sizes: impl FnOnce() -> Term) -> Result<Term> {
    let (shape, wanted) = (value.known_shape(), old.shape());
    if shape.is(&wanted) {
        return Ok(value);
    }
    let sizes = sizes();
    let mut block = value.expand(&sizes);
    // Expand also grows a selection's size of 1, which Reshape refuses.
    let may_grow = |(own, wanted): (&Dim, &Dim)| {
        *own != Dim::Fixed(1) && !own.is(wanted) && !wanted.is_at_least(2)
    };
    if dims(&shape).iter().zip(dims(&wanted)).any(may_grow) {
        block = block.reshape(sizes);
    }
    trace::note_fit(value.handle()?, block.handle()?, old);
    Ok(block)
}

fn dims(shape: &Shape) -> &[Dim] {
    shape.dims().unwrap_or_default()
}

/// The sizes of the `old` block, found without reading it.
fn block_sizes(target: &Term, old: &Handle, bands: &[Band]) -> Term {
    if let Some(fixed) = old.shape().to_fixed() {
        return Vec::from_iter(fixed.iter().map(|&size| size as i64)).into();
    }
    let mut extents = vec![Extent::ALL; dims(&old.shape()).len()];
    let mut sizes = target.shape();
    for Band { axis, count, .. } in bands {
        match count {
            Count::Of(extent) => extents[*axis as usize] = *extent,
            Count::Computed(count) => {
                let is_it = Vec::from_iter((0..extents.len() as i64).map(|other| other == *axis));
                sizes = term!(Where(Array::vector(is_it), count, sizes));
            }
        }
    }
    let each = |part: fn(&Extent) -> i64| Term::from(Vec::from_iter(extents.iter().map(part)));
    if extents.iter().any(|extent| extent.trimmed > 0) {
        sizes = (sizes - each(|extent| extent.trimmed)).max(0);
    }
    if extents.iter().any(|extent| extent.most < i64::MAX) {
        sizes = sizes.min(each(|extent| extent.most));
    }
    sizes
}

/// Puts the block into the band of the last axis, that into the band of the axis before, and so on.
fn joined(target: &Term, bands: &[Band], block: Term) -> Result<Term> {
    let Some((Band { axis, place, .. }, inner)) = bands.split_first() else { return Ok(block) };
    let band = |old: &dyn Fn() -> Term| match inner {
        [] => Ok(block.clone()),
        _ => joined(&old(), inner, block.clone()),
    };
    match place {
        Place::Between(start, stop) => {
            let bound = |given: &Option<Term>, open| given.clone().unwrap_or(vec![open].into());
            let band = band(&|| target.slice(*axis, bound(start, 0), bound(stop, i64::MAX)))?;
            let before = start.as_ref().map(|start| target.before(*axis, start));
            let after = stop.as_ref().map(|stop| target.onwards(*axis, stop));
            Ok(Term::concat([before, Some(band), after].into_iter().flatten(), *axis))
        }
        Place::Positions(positions) => {
            let band = band(&|| target.gather(positions, *axis))?;
            let positions = positions.unsqueeze(1..target.rank()? as i64 - axis);
            Ok(term!(ScatterElements(target, positions.expand(band.shape()), band), axis = *axis))
        }
    }
}

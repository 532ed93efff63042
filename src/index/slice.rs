//! NumPy's slices as the operands of ONNX's Slice.
//!
//! The two agree but for one case: a backward slice that starts before the first element is empty
//! in NumPy, while ONNX starts it at that element. onnxruntime adds another: it reads the ends in
//! [`OPEN_ENDS`] as "to the very end", whichever way the slice goes.

use Scalar::Known;
use onnxdsl_core::{DataType, Dim, bail};
use smallvec::SmallVec;

use super::{Scalar, Slice};
use crate::Result;
use crate::tensor::lower::{concat, sizes};
use crate::trace::{Handle, apply};

const OPEN_ENDS: [i64; 2] = [i32::MAX as i64, i64::MAX];

/// What one Slice node does to one axis.
struct Cut {
    axis: i64,
    start: Scalar,
    end: Scalar,
    step: Scalar,
}

/// Collects the slices of one index, to apply them together.
#[derive(Default)]
pub(super) struct Cuts {
    /// Trims the tails that backward slices start from, where that is needed.
    first: Vec<Cut>,
    main: SmallVec<[Cut; 2]>,
}

/// How much a slice with constant bounds and a step of 1 takes of an axis of any size `n`:
/// `n - trimmed`, but at least 0 and no more than `most`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Extent {
    pub(super) trimmed: i64,
    pub(super) most: i64,
}

impl Extent {
    pub(super) const ALL: Self = Self { trimmed: 0, most: i64::MAX };
    pub(super) const ONE: Self = Self { trimmed: 0, most: 1 };

    /// `None` from a negative start to a positive stop, where a longer axis can give less.
    pub(crate) fn of(start: i64, stop: i64) -> Option<Self> {
        let between = stop.saturating_sub(start).max(0);
        let (trimmed, most) = match (start, stop) {
            (0.., i64::MAX) => (start, i64::MAX),
            (0.., 0..) => (start, between),
            (0.., _) => (start.saturating_sub(stop), i64::MAX),
            (_, i64::MAX) => (0, start.saturating_neg()),
            (_, 0..) => return None,
            _ => (stop.saturating_neg(), between),
        };
        Some(Self { trimmed, most })
    }
}

impl Slice {
    pub(super) fn has_unit_step(&self) -> bool {
        matches!(self.step, None | Some(Known(1)))
    }

    pub(super) fn keeps_everything(&self) -> bool {
        matches!(self, Self { start: None | Some(Known(0)), stop: None, .. })
            && self.has_unit_step()
    }
}

impl Cuts {
    pub(super) fn is_empty(&self) -> bool {
        self.main.is_empty()
    }

    /// Keeps the one position `index`. If that is out of range, nothing is left to squeeze.
    pub(super) fn add_position(&mut self, axis: i64, index: i64) {
        let end = if index == -1 { i64::MAX } else { index.saturating_add(1) };
        self.add_known(axis, index, end, 1);
    }

    pub(super) fn add_slice(&mut self, value: &Handle, axis: i64, slice: &Slice) -> Result<()> {
        let Slice { start, stop, step } = slice.clone();
        match (start, stop, step.unwrap_or(Known(1))) {
            (.., Known(0)) => bail!("a slice's step cannot be zero"),
            (start, stop, step @ Known(1..)) => {
                let (start, end) = (start.unwrap_or(Known(0)), stop.unwrap_or(Known(i64::MAX)));
                self.main.push(Cut { axis, start, end, step });
            }
            (start @ (None | Some(Known(_))), stop @ (None | Some(Known(_))), Known(step)) => {
                let known =
                    |bound, default| if let Some(Known(value)) = bound { value } else { default };
                self.add_backward(
                    axis,
                    &value.size(axis),
                    known(start, -1),
                    known(stop, i64::MIN),
                    step,
                );
            }
            (start, stop, step) => self.main.push(run_time_cut(value, axis, start, stop, step)?),
        }
        Ok(())
    }

    fn add_known(&mut self, axis: i64, start: i64, end: i64, step: i64) {
        self.main.push(Cut { axis, start: Known(start), end: Known(end), step: Known(step) });
    }

    fn add_backward(&mut self, axis: i64, size: &Dim, start: i64, stop: i64, step: i64) {
        let may_start_too_early =
            start < -1 && stop < 0 && !size.is_at_least(start.saturating_neg());
        let is_past_the_end = OPEN_ENDS.contains(&stop) && !(size - stop).is_at_least(1);
        if is_past_the_end || may_start_too_early && (size.fixed().is_some() || stop >= start) {
            self.add_known(axis, 0, 0, 1);
        } else if may_start_too_early {
            // A forward slice up to the start is empty just when the start is too early.
            self.first.push(Cut { axis, start: Known(0), end: Known(start + 1), step: Known(1) });
            self.add_known(
                axis,
                -1,
                if stop == i64::MIN { stop } else { stop - (start + 1) },
                step,
            );
        } else {
            self.add_known(axis, start, stop, step);
        }
    }

    pub(super) fn apply(self, mut value: Handle) -> Result<Handle> {
        for cuts in [&self.first[..], &self.main].into_iter().filter(|cuts| !cuts.is_empty()) {
            let (starts, ends) = (vector(cuts, |cut| &cut.start)?, vector(cuts, |cut| &cut.end)?);
            let axes = Handle::list(&cuts.iter().map(|cut| cut.axis).collect::<SmallVec<[_; 4]>>());
            value = if cuts.iter().all(|cut| matches!(cut.step, Known(1))) {
                apply!(Slice(value, starts, ends, axes))?
            } else {
                apply!(Slice(value, starts, ends, axes, vector(cuts, |cut| &cut.step)?))?
            };
        }
        Ok(value)
    }
}

/// A slice that may go backward, with a part that is known only at run time.
fn run_time_cut(
    value: &Handle,
    axis: i64,
    start: Option<Scalar>,
    stop: Option<Scalar>,
    step: Scalar,
) -> Result<Cut> {
    let backward = apply!(Less(step.to_handle()?, 0))?;
    let bound = |given: Option<Scalar>, if_backward: i64, if_forward: i64| match given {
        Some(given) => given.to_handle(),
        None => apply!(Where(&backward, if_backward, if_forward)),
    };
    let is_at_least = |bound: &Option<Scalar>, least: i64| match bound {
        Some(Known(value)) => *value >= least,
        Some(Scalar::Tensor(tensor)) => {
            tensor.fact().sizes().is_some_and(|all| all.iter().all(|size| size.is_at_least(least)))
        }
        None => false,
    };
    let earliest = value.size(axis).fixed().map_or(-1, |size| -size.max(1));
    let is_safe = start.is_none() || is_at_least(&start, earliest) || is_at_least(&stop, 0);
    let may_be_misread = may_be_negative(&step)
        && stop.as_ref().is_some_and(|stop| may_be_open(stop, &value.size(axis)));
    let (start, mut end) = (bound(start, -1, 0)?, bound(stop, i64::MIN, i64::MAX)?);
    if may_be_misread {
        end = apply!(Min(end, sizes::size(value, axis)?))?;
    }
    if !is_safe {
        let mut too_early = apply!(Less(&start, apply!(Neg(sizes::size(value, axis)?))?))?;
        if backward.constant().is_none() {
            too_early = apply!(And(too_early, backward))?;
        }
        end = apply!(Where(too_early, 0, end))?;
    }
    Ok(Cut { axis, start: Scalar::of(&start), end: Scalar::of(&end), step })
}

fn may_be_negative(step: &Scalar) -> bool {
    match step {
        Known(step) => *step < 0,
        Scalar::Tensor(step) => {
            !step.dtype().is_ok_and(DataType::is_unsigned)
                && !step.fact().only_size().is_at_least(0)
        }
    }
}

/// Whether `stop` can be one of [`OPEN_ENDS`]. An axis is taken to be shorter than 2^30.
fn may_be_open(stop: &Scalar, size: &Dim) -> bool {
    let stop = match stop {
        Known(stop) => return OPEN_ENDS.contains(stop),
        Scalar::Tensor(stop) if stop.dtype().is_ok_and(|dtype| dtype.bits() < Some(32)) => {
            return false;
        }
        Scalar::Tensor(stop) => stop.fact().only_size(),
    };
    let offset = stop.substitute(&mut |_| Dim::Fixed(0));
    let is_near_a_size = (&stop - &offset).name().is_some() && !offset.is_at_least(1 << 30);
    !(is_near_a_size || (size - &stop).is_at_least(0) || (&stop * -1).is_at_least(0))
}

fn vector(cuts: &[Cut], part: fn(&Cut) -> &Scalar) -> Result<Handle> {
    let known =
        cuts.iter().map(|cut| if let Known(value) = part(cut) { Some(*value) } else { None });
    if let Some(values) = known.collect::<Option<SmallVec<[i64; 4]>>>() {
        return Ok(Handle::list(&values));
    }
    let parts =
        cuts.iter().map(|cut| sizes::as_vector(part(cut).to_handle()?, "a slice's bound or step"));
    concat(parts.collect::<Result<_>>()?, 0)
}

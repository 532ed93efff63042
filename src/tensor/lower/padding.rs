//! NumPy's ways to pad. onnxruntime's Pad lacks some types, and cannot reflect more than once.

use onnxdsl_core::DataType::{self, F64, I16, I32, U16};
use onnxdsl_core::{Op, bail, ensure};

use super::reduce::extreme;
use super::statistics::{median, nan_if_any};
use super::{Term, require, require_at_least, term};
use crate::index::Scalar;
use crate::{IntoSizes, KeepDims, Padding, Result};

/// For each axis, how many elements go before it and after it.
struct Widths(Vec<[Scalar; 2]>);

impl Widths {
    fn checked(given: Vec<[Scalar; 2]>, x: &Term) -> Result<Self> {
        let (count, rank) = (given.len(), x.rank()?);
        ensure!(
            count == 1 || count == rank,
            "there are {count} pairs of widths for the shape {}; give one for each axis, or one for all",
            x.known_shape()
        );
        for width in given.iter().flatten() {
            require_at_least(
                "a width of padding cannot be negative",
                &width.to_handle().into(),
                0,
            )?;
        }
        Ok(Self(given.into_iter().cycle().take(rank).collect()))
    }

    /// The axes that may grow.
    fn axes(&self) -> impl Iterator<Item = (i64, [Term; 2])> {
        let grows = |pair: &[Scalar; 2]| !matches!(pair, [Scalar::Known(0), Scalar::Known(0)]);
        let axes = (0..).zip(&self.0).filter(move |(_, pair)| grows(pair));
        axes.map(|(axis, pair)| (axis, pair.each_ref().map(|width| width.to_handle().into())))
    }

    fn pad_node(&self, x: &Term, mode: &str, value: Option<Term>) -> Term {
        let carrier = if matches!(x.dtype(), I16 | U16) { I32 } else { x.dtype() };
        let side = |side: usize| self.0.iter().map(move |pair| &pair[side]);
        let (x, pads) = (x.cast(carrier), Vec::from_iter(side(0).chain(side(1))).to_sizes());
        match value {
            _ if self.axes().next().is_none() => x,
            Some(value) => term!(Pad(x, pads, value.cast(carrier))),
            None => term!(Pad(x, pads), mode = mode),
        }
    }
}

pub(crate) fn pad_constant(x: Term, widths: Vec<[Scalar; 2]>, value: Term) -> Result<Term> {
    let (widths, shape) = (Widths::checked(widths, &x)?, value.handle()?.shape());
    ensure!(shape.rank().is_none_or(|rank| rank == 0), "padding is one value, not {shape} of them");
    if x.dtype() != DataType::String {
        return Ok(widths.pad_node(&x, "constant", Some(value)));
    }
    widths.axes().try_fold(x, |x, (axis, pair)| repeat_round(x, axis, pair, &value))
}

pub(crate) fn pad(x: Term, widths: Vec<[Scalar; 2]>, how: Padding) -> Result<Term> {
    let widths = Widths::checked(widths, &x)?;
    let is_filled = || (0..widths.0.len() as i64).all(|axis| x.dim(axis).is_at_least(1));
    let reflects_once = |(axis, pair): (i64, [Term; 2])| {
        pair.iter().all(|width| (x.dim(axis) - width.value()).is_at_least(1))
    };
    let mode = match how {
        _ if x.dtype() == DataType::String => None,
        Padding::Edge => Some("edge"),
        Padding::Reflect if widths.axes().all(reflects_once) => Some("reflect"),
        Padding::Wrap if is_filled() => Some("wrap"),
        _ => None,
    };
    match mode {
        Some(mode) => Ok(widths.pad_node(&x, mode, None)),
        None => widths.axes().try_fold(x, |x, (axis, pair)| pad_axis(x, axis, pair, how)),
    }
}

fn pad_axis(x: Term, axis: i64, pair: [Term; 2], how: Padding) -> Result<Term> {
    let (size, dtype) = (x.size(axis), x.dtype());
    let positions = || term!(Range(-pair[0].clone(), &size + &pair[1], 1));
    // The positions rise for half of a period, and fall to `turn` for the other half.
    let mirrored = |period: Term, turn: i64| {
        let phase = positions() % period.max(1);
        phase.min(period - turn - &phase)
    };
    let picks = match how {
        Padding::Edge => positions().max(0).min(&size - 1),
        Padding::Wrap => positions() % size.max(1),
        Padding::Reflect => mirrored(&size * 2 - 2, 0),
        Padding::Symmetric => mirrored(&size * 2, 1),
        _ if !dtype.is_float() && !dtype.is_integer() => {
            bail!("`Padding::{how:?}` needs numbers, not {dtype}")
        }
        _ => return pad_computed(x, axis, pair, how),
    };
    let padded = x.known_shape_with(axis, x.dim(axis) + pair[0].value() + pair[1].value());
    Ok(x.gather(picks, axis).stated(&padded))
}

fn pad_computed(x: Term, axis: i64, pair: [Term; 2], how: Padding) -> Result<Term> {
    if !x.dim(axis).is_at_least(1) {
        let may_pad = || x.size(axis).greater(0) | (&pair[0] + &pair[1]).equal(0);
        require("an empty axis can be padded only with a constant", may_pad)?;
    }
    let (is_float, lane) = (x.dtype().is_float(), KeepDims(axis));
    let real = || if is_float { x.widened() } else { x.cast(F64) };
    let rounded = |value: Term| if is_float { value } else { term!(Round(value)) };
    let bound = |op| match x.then(|x| extreme(op, x, &lane)) {
        bound if is_float => bound + nan_if_any(&x, &lane),
        bound => bound,
    };
    let value = match how {
        Padding::Maximum => bound(Op::ReduceMax),
        Padding::Minimum => bound(Op::ReduceMin),
        Padding::Mean => rounded(real().reduce(Op::ReduceMean, &lane)),
        Padding::Median => rounded(median(real(), &lane)?),
        _ => return ramp_round(x, axis, pair),
    };
    repeat_round(x.clone(), axis, pair, &value.cast(x.dtype()))
}

fn repeat_round(x: Term, axis: i64, [before, after]: [Term; 2], value: &Term) -> Result<Term> {
    let block = |width| x.shape_with(axis, width).map(|sizes| value.expand(sizes));
    Ok(Term::concat([block(before)?, x.clone(), block(after)?], axis))
}

fn ramp_round(x: Term, axis: i64, [before, after]: [Term; 2]) -> Result<Term> {
    let later_axes = 1..x.rank()? as i64 - axis;
    let ramp = |edge: Term, width: &Term, steps: Term| {
        let ramp = edge.cast(F64) / width.cast(F64) * steps.cast(F64).unsqueeze(later_axes.clone());
        if x.dtype().is_float() { ramp } else { term!(Floor(ramp)) }.cast(x.dtype())
    };
    let rising = ramp(x.before(axis, vec![1]), &before, before.count_up());
    let falling = ramp(x.onwards(axis, vec![-1]), &after, term!(Range(&after - 1, -1, -1)));
    Ok(Term::concat([rising, x.clone(), falling], axis))
}

//! Powers. onnxruntime raises integers as `f64`, so those that it would round are multiplied out.

use onnxdsl_core::DataType::{Bool, I32, I64, U64};
use onnxdsl_core::graph::{Head, Nested};
use onnxdsl_core::{Array, DataType, Dim, Op, Shape, Type, attributes};

use super::arithmetic::divide;
use super::cast;
use super::reduce::logical;
use crate::trace::{Handle, apply};
use crate::values::integer;
use crate::{Result, trace};

/// `f64` has every integer up to this one.
const EXACT_IN_F64: i128 = 1 << f64::MANTISSA_DIGITS;

pub(crate) fn power(base: Handle, exponent: Handle) -> Result<Handle> {
    let dtype = base.dtype()?;
    if dtype.is_float() {
        return apply!(Pow(base, exponent));
    }
    // This checks the shapes and folds constants. Where it goes unused, the export drops it.
    let plain = through_pow(base.clone(), exponent.clone())?;
    if plain.constant().is_some() || onnxruntime_is_exact(&base, &exponent)? {
        return Ok(plain);
    }
    match only_value(&exponent).filter(|_| exponent.rank() == Some(0)) {
        Some(exponent) => by_number(base, exponent),
        None => cast(by_tensor(cast(base, carrier(dtype))?, exponent)?, dtype),
    }
}

/// A type that Pow takes, and whose low bits wrap as `dtype` does.
fn carrier(dtype: DataType) -> DataType {
    if dtype == I32 { I32 } else { I64 }
}

fn through_pow(base: Handle, exponent: Handle) -> Result<Handle> {
    let dtype = base.dtype()?;
    // As `i64`, which is all that onnxruntime takes, the largest exponents would be negative.
    let is_too_large = dtype == U64 && extremes(&exponent)?[1] > i64::MAX.into();
    let exponent = if is_too_large { exponent } else { cast(exponent, carrier(dtype))? };
    cast(apply!(Pow(cast(base, carrier(dtype))?, exponent))?, dtype)
}

fn onnxruntime_is_exact(base: &Handle, exponent: &Handle) -> Result<bool> {
    // It multiplies for a square or a cube, unless the base has just one element.
    let is_never_one = |size: &Dim| size.is_at_least(2) || *size == Dim::Fixed(0);
    let has_several = base.shape().dims().is_some_and(|dims| dims.iter().any(is_never_one));
    if has_several && matches!(only_value(exponent), Some(2 | 3)) {
        return Ok(true);
    }
    let [least, greatest] = extremes(exponent)?;
    let may_divide_by_zero = least < 0 && values(base).is_none_or(|values| values.contains(&0));
    let exact = match base.dtype()? {
        I32 => i32::MIN.into()..=i32::MAX.into(),
        _ => -EXACT_IN_F64..=EXACT_IN_F64,
    };
    // Whatever grows at all has left that range by the 64th power.
    let stays_exact = |base: i128| {
        base.checked_pow(greatest.clamp(0, 64) as u32).is_some_and(|power| exact.contains(&power))
    };
    Ok(!may_divide_by_zero
        && greatest.max(-least) <= EXACT_IN_F64
        && extremes(base)?.into_iter().all(stays_exact))
}

fn values(integers: &Handle) -> Option<Vec<i128>> {
    let array = integers.constant()?;
    Some(match array.values::<u64>() {
        Ok(values) => values.iter().map(|&value| value.into()).collect(),
        Err(_) => array.to_i64s().ok()?.into_iter().map(i128::from).collect(),
    })
}

fn only_value(integers: &Handle) -> Option<i128> {
    values(integers)?.try_into().ok().map(|[value]: [i128; 1]| value)
}

/// Two numbers that zero and every element lie between.
fn extremes(integers: &Handle) -> Result<[i128; 2]> {
    let dtype = integers.dtype()?;
    let count = 1_i128 << (8 * dtype.size_in_memory());
    let widen = |[least, greatest]: [i128; 2], value| [least.min(value), greatest.max(value)];
    Ok(match values(integers) {
        Some(values) => values.into_iter().fold([0, 0], widen),
        None if dtype.is_unsigned() => [0, count - 1],
        None => [-count / 2, count / 2 - 1],
    })
}

/// The exponent is not zero.
fn by_number(base: Handle, exponent: i128) -> Result<Handle> {
    if exponent < 0 {
        // This is -1, 0 or 1, and fails for a base of zero.
        let inverse = divide(integer(base.dtype()?, 1)?, base)?;
        return if exponent % 2 == 0 { apply!(Abs(inverse)) } else { Ok(inverse) };
    }
    (0..exponent.ilog2()).rev().try_fold(base.clone(), |power, bit| {
        let square = apply!(Mul(&power, &power))?;
        if exponent >> bit & 1 == 1 { apply!(Mul(square, &base)) } else { Ok(square) }
    })
}

fn by_tensor(mut base: Handle, exponent: Handle) -> Result<Handle> {
    let one = integer(base.dtype()?, 1)?;
    if extremes(&exponent)?[0] < 0 {
        let is_negative = apply!(Less(&exponent, integer(exponent.dtype()?, 0)?))?;
        let inverse = apply!(Div(&one, apply!(Where(&is_negative, &base, &one))?))?;
        base = apply!(Where(is_negative, inverse, base))?;
    }
    let mut state = Squaring::start(base, exponent)?;
    let Some(rest) = values(&state.rest) else { return state.finish_in_a_loop() };
    let bits = rest.iter().filter_map(|rest| rest.abs().checked_ilog2()).max();
    for _ in 0..bits.map_or(0, |highest| highest + 1) {
        state = state.step()?;
    }
    Ok(state.power)
}

/// A power that takes in the bits of its exponent's magnitude, from the lowest one up.
struct Squaring {
    power: Handle,
    /// What the latest bit stands for.
    square: Handle,
    /// The bits that are left.
    rest: Handle,
}

impl Squaring {
    fn start(base: Handle, exponent: Handle) -> Result<Self> {
        let two = integer(exponent.dtype()?, 2)?;
        let is_odd = cast(apply!(Mod(&exponent, &two))?, Bool)?;
        let power = apply!(Where(is_odd, &base, integer(base.dtype()?, 1)?))?;
        Ok(Self { power, square: base, rest: apply!(Div(exponent, two))? })
    }

    fn step(self) -> Result<Self> {
        let next = Self::start(apply!(Mul(&self.square, &self.square))?, self.rest)?;
        Ok(Self { power: apply!(Mul(self.power, &next.power))?, ..next })
    }

    fn finish_in_a_loop(self) -> Result<Handle> {
        let carried = [self.power, self.square, self.rest];
        let types = carried.each_ref().map(|value| value.ty().into_owned());
        let input = |ty: &Type| trace::input(ty.clone().into());

        trace::open_body()?;
        for trip_or_condition in [I64, Bool] {
            input(&Type::Tensor(trip_or_condition, Shape::scalar()))?;
        }
        let [power, square, rest] = types.each_ref().map(input);
        let next = Self { power: power?, square: square?, rest: rest? }.step()?;
        let goes_on = logical(Op::ReduceMax, cast(next.rest.clone(), Bool)?, &..)?;
        let outputs = [goes_on, next.power, next.square, next.rest];
        let body = trace::close_scope()?.seal("body", &outputs)?;

        let limits = [i64::from(u64::BITS).into(), Array::scalar(true).into()];
        let inputs: Vec<_> = limits.into_iter().chain(carried).map(Some).collect();
        let head = Head::new(Op::Loop, attributes![body = Nested]);
        Ok(trace::add_node(head, &inputs, &[body], types.into())?.swap_remove(0))
    }
}

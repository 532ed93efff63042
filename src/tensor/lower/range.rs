//! Evenly spaced numbers.
//!
//! onnxruntime's Range adds up its steps, with a rounding error each, and counts them in `f64`.
//! So a range of floats is a Range node only where neither can show.

use onnxdsl_core::DataType::{F16, F32, F64, I16, I32, I64, U64};
use onnxdsl_core::graph::Budget;
use onnxdsl_core::{Array, DataType, ensure};

use super::rank::{Rank, may_be_single};
use super::{Term, cast, require_at_least};
use crate::trace::{Handle, apply};
use crate::{Result, f16, trace};

/// No memory holds more elements.
const LONGEST: f64 = (1_u64 << 40) as f64;

pub(crate) fn range(start: Handle, end: Handle, step: Handle) -> Result<Handle> {
    let dtype = start.dtype()?;
    let carrier = match dtype {
        F64 | I16 | I32 => dtype,
        _ if dtype.is_float() => F32,
        _ => I64,
    };
    let widened = |bound: Handle| {
        if let Some(bound) = bound.constant().filter(|_| dtype == U64) {
            let fits = bound.values::<u64>()?.iter().all(|&value| i64::try_from(value).is_ok());
            ensure!(fits, "the bounds and step of a range must fit int64");
        }
        cast(Rank::ScalarIfConstant.fit(bound)?, carrier)
    };
    let range = Range { start: widened(start)?, end: widened(end)?, step: widened(step)?, carrier };
    let values = if dtype.is_integer() || range.is_a_mistake() || range.adds_up_exactly(dtype) {
        apply!(Range(range.start, range.end, range.step))
    } else if range.is_worth_storing() {
        // Its steps in `f64` may be too large to fold, although the result is not.
        trace::eagerly(|| range.multiplied_out())
    } else {
        range.multiplied_out()
    };
    cast(values?, dtype)
}

/// Computed in `f64`. The last one is `end` exactly.
pub(crate) fn linspace(start: Term, end: Term, count: Term) -> Result<Term> {
    require_at_least("the count of a `linspace` cannot be negative", &count, 0)?;
    let is_scalar = |end: &Term| end.known_shape().rank().is_none_or(|rank| rank == 0);
    ensure!(is_scalar(&start) && is_scalar(&end), "the ends of a `linspace` are scalars");
    let [start, end, steps, last] =
        [start, end, count.count_up(), (count - 1).max(1)].map(|it| it.cast(F64));
    Ok(steps.equal(&last).select(&end, &steps * ((&end - &start) / &last) + &start))
}

struct Range {
    start: Handle,
    end: Handle,
    step: Handle,
    /// The element type of the three.
    carrier: DataType,
}

impl Range {
    /// The operator has the messages for these.
    fn is_a_mistake(&self) -> bool {
        known(&self.step) == Some(0.0)
            || ![&self.start, &self.end, &self.step].into_iter().all(may_be_single)
    }

    /// NumPy counts in the type of the bounds.
    fn count(&self) -> Option<f64> {
        let (start, end, step) = (known(&self.start)?, known(&self.end)?, known(&self.step)?);
        Some(self.rounded(self.rounded(end - start) / step).ceil())
    }

    fn rounded(&self, value: f64) -> f64 {
        if self.carrier == F32 { f64::from(value as f32) } else { value }
    }

    fn adds_up_exactly(&self, dtype: DataType) -> bool {
        let (Some(start), Some(step)) = (known(&self.start), known(&self.step)) else {
            return false;
        };
        let is_counted_alike = match known(&self.end) {
            // The standard's shape inference rounds the distance, and onnxruntime does not.
            Some(end) => [self.rounded(end - start), end - start]
                .iter()
                .all(|distance| Some((distance / step).ceil()) == self.count()),
            None => dtype == F64 || start == 0.0 && power_of_two_below(step.abs()) == step.abs(),
        };
        let reach = start.abs() + step.abs() * self.count().unwrap_or(LONGEST).max(1.0);
        let reach = if dtype == F16 { reach.min(f16::MAX.to_f64()) } else { reach };
        let epsilon = if dtype == F64 { f64::EPSILON } else { f32::EPSILON.into() };
        let widest_gap = power_of_two_below(reach) * epsilon;
        is_counted_alike && start % widest_gap == 0.0 && step % widest_gap == 0.0
    }

    fn is_worth_storing(&self) -> bool {
        let bytes = |count: usize| count.saturating_mul(self.carrier.size_in_memory());
        let budget = Budget::replacing([bytes(3)].into_iter());
        self.count().is_some_and(|count| budget.allows([bytes(count as usize)].into_iter()))
    }

    /// `start + k * step` for each whole `k`, computed in `f64`.
    fn multiplied_out(self) -> Result<Handle> {
        let [start, end, step] =
            [self.start, self.end, self.step].map(|bound| Rank::Scalar.fit(bound));
        let (start, end, step) = (start?, end?, step?);
        let (starts_at_zero, steps_by_one) =
            (known(&start) == Some(0.0), known(&step) == Some(1.0));
        // Going down, the sum is what turns the first product, a negative zero, into zero.
        let needs_no_sum = starts_at_zero && known(&step) > Some(0.0);

        let distance = if starts_at_zero { end } else { apply!(Sub(end, &start))? };
        let steps = if steps_by_one { distance } else { apply!(Div(distance, &step))? };
        let mut values = apply!(Range(Array::scalar(0.0), cast(steps, F64)?, Array::scalar(1.0)))?;
        if !steps_by_one {
            values = apply!(Mul(values, cast(step, F64)?))?;
        }
        if !needs_no_sum {
            values = apply!(Add(values, cast(start, F64)?))?;
        }
        cast(values, self.carrier)
    }
}

fn known(scalar: &Handle) -> Option<f64> {
    scalar.constant()?.to_f64s().ok()?.pop()
}

/// A power of two gives itself.
fn power_of_two_below(positive: f64) -> f64 {
    f64::from_bits(positive.to_bits() & f64::INFINITY.to_bits())
}

//! The hot loops over `f32` slices, written so that the compiler vectorises them.
//!
//! No loop branches on an element or fuses a multiplication with an addition, and reductions use a
//! fixed number of lanes. So the results have the same bits for any width of vector.

mod scalar;
#[cfg(test)]
mod tests;

/// Partial results that a reduction keeps side by side.
const LANES: usize = 16;
/// Longer sums are split in two, so that their error grows with the logarithm of the length.
const SUM_BLOCK: usize = 512;

#[inline(always)]
fn map(values: &mut [f32], f: impl Fn(f32) -> f32) {
    for value in values {
        *value = f(*value);
    }
}

pub(crate) fn exp(values: &mut [f32]) {
    map(values, scalar::exp);
}

pub(crate) fn tanh(values: &mut [f32]) {
    map(values, scalar::tanh);
}

pub(crate) fn sigmoid(values: &mut [f32]) {
    map(values, scalar::sigmoid);
}

pub(crate) fn erf(values: &mut [f32]) {
    map(values, scalar::erf);
}

pub(crate) fn gelu(values: &mut [f32]) {
    map(values, scalar::gelu);
}

pub(crate) fn gelu_tanh(values: &mut [f32]) {
    map(values, scalar::gelu_tanh);
}

pub(crate) fn swish(values: &mut [f32], alpha: f32) {
    map(values, |x| x * scalar::sigmoid(alpha * x));
}

pub(crate) fn softmax(row: &mut [f32]) {
    let largest = max(row);
    map(row, |x| scalar::exp(x - largest));
    let scale = sum(row).recip();
    map(row, |x| x * scale);
}

/// The term of the largest element is 1. It is left to `log1p`, or it would swallow tiny ones.
pub(crate) fn log_softmax(row: &mut [f32]) {
    let largest = max(row);
    map(row, |x| x - largest);
    let ties = row.iter().filter(|&&x| x == 0.0).count().saturating_sub(1);
    let log_total = libm::log1pf(sum_in_blocks(row, sum_of_lesser_exps) + ties as f32);
    map(row, |x| x - log_total);
}

pub(crate) fn sum(values: &[f32]) -> f32 {
    sum_in_blocks(values, |block| fold(block, 0.0, |a, b| a + b))
}

/// NaN if any element is, and negative infinity if there is none.
pub(crate) fn max(values: &[f32]) -> f32 {
    fold(values, f32::NEG_INFINITY, |a, b| if (b > a) | b.is_nan() { b } else { a })
}

/// NaN if any element is, and infinity if there is none.
pub(crate) fn min(values: &[f32]) -> f32 {
    fold(values, f32::INFINITY, |a, b| if (b < a) | b.is_nan() { b } else { a })
}

/// The sum of `e^x` over the elements that are not zero.
fn sum_of_lesser_exps(block: &[f32]) -> f32 {
    let terms = &mut [0.0; SUM_BLOCK][..block.len()];
    terms.copy_from_slice(block);
    map(terms, |x| scalar::exp(if x == 0.0 { f32::NEG_INFINITY } else { x }));
    sum(terms)
}

fn sum_in_blocks(values: &[f32], sum_block: fn(&[f32]) -> f32) -> f32 {
    if values.len() <= SUM_BLOCK {
        return sum_block(values);
    }
    let (left, right) = values.split_at((values.len() / 2).next_multiple_of(LANES));
    sum_in_blocks(left, sum_block) + sum_in_blocks(right, sum_block)
}

#[inline(always)]
fn fold(values: &[f32], identity: f32, f: impl Fn(f32, f32) -> f32) -> f32 {
    let (chunks, rest) = values.as_chunks::<LANES>();
    let mut total = identity;
    if !chunks.is_empty() {
        let mut lanes = [identity; LANES];
        for chunk in chunks {
            for lane in 0..LANES {
                lanes[lane] = f(lanes[lane], chunk[lane]);
            }
        }
        total = lanes.into_iter().fold(total, &f);
    }
    rest.iter().copied().fold(total, &f)
}

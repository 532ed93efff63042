//! The hot loops over `f32` slices, written so that the compiler vectorises them.
//!
//! No loop branches on an element or fuses a multiplication with an addition, and reductions use a
//! fixed number of lanes. So the results have the same bits for any width of vector.

pub(crate) mod bytes;
pub(crate) mod dispatch;
pub(crate) mod halves;
pub(crate) mod lanes;
mod scalar;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod x86;

pub(crate) use dispatch::widest;

/// Partial results that a reduction keeps side by side.
pub(crate) const LANES: usize = 16;
/// Longer sums are split in two, so that their error grows with the logarithm of the length.
const SUM_BLOCK: usize = 512;

/// Replaces each element `x` by an expression, which a closure would not reliably inline.
macro_rules! map {
    ($values:ident, $x:ident => $result:expr) => {
        widest!(for value in $values.iter_mut() {
            let $x = *value;
            *value = $result;
        })
    };
}

pub(crate) fn exp(values: &mut [f32]) {
    map!(values, x => scalar::exp(x));
}

pub(crate) fn tanh(values: &mut [f32]) {
    map!(values, x => scalar::tanh(x));
}

pub(crate) fn sigmoid(values: &mut [f32]) {
    map!(values, x => scalar::sigmoid(x));
}

pub(crate) fn erf(values: &mut [f32]) {
    map!(values, x => scalar::erf(x));
}

pub(crate) fn gelu(values: &mut [f32]) {
    map!(values, x => scalar::gelu(x));
}

pub(crate) fn gelu_tanh(values: &mut [f32]) {
    map!(values, x => scalar::gelu_tanh(x));
}

pub(crate) fn swish(values: &mut [f32], alpha: f32) {
    map!(values, x => x * scalar::sigmoid(alpha * x));
}

/// Takes rows of `len` elements. Each pass goes over several, whose sums then overlap in time.
pub(crate) fn softmax(rows: &mut [f32], len: usize) {
    const AT_ONCE: usize = 2048;
    for rows in rows.chunks_mut(AT_ONCE.next_multiple_of(len)) {
        widest!(for row in rows.chunks_exact_mut(len) {
            // A NaN reaches every element through the sum.
            let largest = extreme(row, f32::NEG_INFINITY, larger_number);
            row.iter_mut().for_each(|x| *x -= largest);
        });
        exp(rows);
        widest!(for row in rows.chunks_exact_mut(len) {
            let total = if len <= SUM_BLOCK { fold(row, 0.0, |a, b| a + b) } else { sum(row) };
            let scale = total.recip();
            row.iter_mut().for_each(|x| *x *= scale);
        });
    }
}

/// The term of the largest element is 1. It is left to `log1p`, or it would swallow tiny ones.
pub(crate) fn log_softmax(row: &mut [f32]) {
    let largest = max(row);
    map!(row, x => x - largest);
    let ties = row.iter().filter(|&&x| x == 0.0).count().saturating_sub(1);
    let log_total = libm::log1pf(sum_in_blocks(row, sum_of_lesser_exps) + ties as f32);
    map!(row, x => x - log_total);
}

pub(crate) fn sum(values: &[f32]) -> f32 {
    sum_in_blocks(values, |block| widest!(fold(block, 0.0, |a, b| a + b)))
}

/// NaN if any element is, and negative infinity if there is none.
pub(crate) fn max(values: &[f32]) -> f32 {
    widest!(fold(values, f32::NEG_INFINITY, |a, b| if (b > a) | b.is_nan() { b } else { a }))
}

/// NaN if any element is, and infinity if there is none.
pub(crate) fn min(values: &[f32]) -> f32 {
    widest!(fold(values, f32::INFINITY, |a, b| if (b < a) | b.is_nan() { b } else { a }))
}

/// The least and the greatest of zero and the elements that are not NaN.
pub(crate) fn range_with_zero(values: &[f32]) -> [f32; 2] {
    let least = widest!(extreme(values, 0.0, |a, b| if b < a { b } else { a }));
    [least, widest!(extreme(values, 0.0, larger_number))]
}

/// Product `k` goes to lane `k % LANES`, and then the lanes are added in order.
pub(crate) fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a_chunks, a_rest), (b_chunks, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut lanes = widest!({
        let mut lanes = [0.0; LANES];
        for (a, b) in a_chunks.iter().zip(b_chunks) {
            for lane in 0..LANES {
                lanes[lane] += a[lane] * b[lane];
            }
        }
        lanes
    });
    for (lane, (a, b)) in lanes.iter_mut().zip(a_rest.iter().zip(b_rest)) {
        *lane += a * b;
    }
    lanes.into_iter().fold(0.0, |total, lane| total + lane)
}

pub(crate) fn add_scaled(sums: &mut [f32], factor: f32, terms: &[f32]) {
    widest!(for (sum, term) in sums.iter_mut().zip(terms) {
        *sum += factor * term;
    });
}

/// Lets `f` combine each result with the next of the `sources` that lie `step` apart. It is for
/// [`widest`] to inline.
#[inline(always)]
pub(crate) fn fold_strided<T: Copy>(
    results: &mut [T],
    sources: &[T],
    step: usize,
    f: impl Fn(T, T) -> T,
) {
    match step {
        1 => results.iter_mut().zip(sources).for_each(|(result, &x)| *result = f(*result, x)),
        2 if let [results @ .., last] = results => {
            *last = f(*last, sources[2 * results.len()]);
            let pairs = results.iter_mut().zip(sources.as_chunks::<2>().0);
            pairs.for_each(|(result, pair)| *result = f(*result, pair[0]));
        }
        _ => results
            .iter_mut()
            .enumerate()
            .for_each(|(k, result)| *result = f(*result, sources[k * step])),
    }
}

/// The sum of `e^x` over the elements that are not zero.
fn sum_of_lesser_exps(block: &[f32]) -> f32 {
    let terms = &mut [0.0; SUM_BLOCK][..block.len()];
    terms.copy_from_slice(block);
    map!(terms, x => scalar::exp(if x == 0.0 { f32::NEG_INFINITY } else { x }));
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

/// Passes over a NaN in `b`.
#[inline(always)]
fn larger_number(a: f32, b: f32) -> f32 {
    if b > a { b } else { a }
}

/// A [`fold`] whose order does not matter, so that it can end with a tree instead of a chain.
#[inline(always)]
fn extreme(values: &[f32], identity: f32, f: impl Fn(f32, f32) -> f32) -> f32 {
    let (chunks, rest) = values.as_chunks::<LANES>();
    let mut lanes = [identity; LANES];
    for chunk in chunks {
        for lane in 0..LANES {
            lanes[lane] = f(lanes[lane], chunk[lane]);
        }
    }
    // Without the barrier, the compiler cuts the vectors of the loop to the tree's narrowest.
    let mut lanes = std::hint::black_box(lanes);
    for half in [8, 4, 2, 1] {
        for lane in 0..half {
            lanes[lane] = f(lanes[lane], lanes[lane + half]);
        }
    }
    rest.iter().copied().fold(lanes[0], &f)
}

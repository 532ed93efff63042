//! What classifiers and regressors have in common.

use std::f64::consts::{SQRT_2, TAU};

use onnxdsl_core::infer::ml::{Transform, class_labels};
use onnxdsl_core::{Array, Op, Result, attributes};

use super::width;
use crate::call::{Call, Outputs, one};
use crate::kernels::spatial::{apply, filled};

/// The last output. `score` fills in the scores of one row of features, which start as zeros.
fn scores(call: &Call<'_>, score: &mut dyn FnMut(&[f64], &mut [f64])) -> Result<Array> {
    let (x, output, transform) = (call.input(0)?, call.output_count - 1, Transform::of(call)?);
    let (features, width, dims) = (x.to_f64s()?, width(x), call.output_dims(output)?);
    let mut all = filled(0.0, &dims)?;
    for (row, scores) in all.chunks_exact_mut(dims[1]).enumerate() {
        score(&features[row * width..][..width], scores);
        apply_transform(transform, scores);
    }
    Array::from_f64s(call.output_dtype(output)?, &dims, &all)
}

pub(super) fn regress(
    call: &Call<'_>,
    score: &mut dyn FnMut(&[f64], &mut [f64]),
) -> Result<Outputs> {
    one(scores(call, score)?)
}

/// Here `score` also gives the position of the row's class.
pub(super) fn classify(
    call: &Call<'_>,
    score: &mut dyn FnMut(&[f64], &mut [f64]) -> usize,
) -> Result<Outputs> {
    let mut classes = Vec::new();
    let scores = scores(call, &mut |row, scores| classes.push(score(row, scores) as i64))?;
    let labels = apply(Op::Gather, &attributes!(), [class_labels(call)?, Array::vector(classes)])?;
    Ok([labels, scores].into_iter().map(Into::into).collect())
}

/// Spreads the one score of two classes, which speaks for the second.
pub(super) fn share(score: f64, is_probability: bool, scores: &mut [f64]) {
    scores.copy_from_slice(&[if is_probability { 1.0 - score } else { -score }, score]);
}

pub(super) fn dot(row: &[f64], weights: &[f32]) -> f64 {
    row.iter().zip(weights).map(|(value, &weight)| value * f64::from(weight)).sum()
}

pub(super) fn first_largest(scores: &[f64]) -> usize {
    (1..scores.len()).fold(0, |best, k| if scores[k] > scores[best] { k } else { best })
}

fn apply_transform(transform: Transform, scores: &mut [f64]) {
    match transform {
        Transform::None => {}
        Transform::Softmax => softmax(scores, |_| true),
        Transform::SoftmaxZero => softmax(scores, |score| !(-1e-7..=1e-7).contains(&score)),
        Transform::Logistic => scores.iter_mut().for_each(|score| *score = logistic(*score)),
        Transform::Probit => scores.iter_mut().for_each(|score| *score = probit(*score)),
    }
}

/// A score that does not count becomes zero.
fn softmax(scores: &mut [f64], counts: fn(f64) -> bool) {
    let counted = || scores.iter().copied().filter(|&score| counts(score));
    let largest = counted().fold(f64::NEG_INFINITY, f64::max);
    let total: f64 = counted().map(|score| (score - largest).exp()).sum();
    for score in scores {
        *score = if counts(*score) { (*score - largest).exp() / total } else { 0.0 };
    }
}

pub(super) fn logistic(score: f64) -> f64 {
    1.0 / (1.0 + (-score).exp())
}

/// The quantile of the standard normal distribution.
fn probit(probability: f64) -> f64 {
    if probability > 0.5 {
        return -probit(1.0 - probability);
    }
    if probability == 0.0 {
        return f64::NEG_INFINITY;
    }
    // The logarithm of the distribution is concave, so Newton's method converges from below.
    (0..8).fold(-(-2.0 * (2.0 * probability).ln()).sqrt(), |x, _| {
        let (below, density) = (libm::erfc(-x / SQRT_2) / 2.0, (-x * x / 2.0).exp() / TAU.sqrt());
        x - (below / probability).ln() * below / density
    })
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

    #[test]
    fn transforms() {
        let case = |transform, scores, expected| {
            let sums = format!("targets = 3, coefficients = [{scores}]");
            format!(
                "LinearRegressor<{sums}, post_transform = {transform}>(float[1] {{1}}) ~ float[1, 3] {{{expected}}}"
            )
        };
        check(&[
            case("LOGISTIC", "0, 1, -1000", "0.5, 0.7310586, 0"),
            case("SOFTMAX", "1000, 1001, 0", "0.2689414, 0.7310586, 0"),
            case("SOFTMAX_ZERO", "-1, 0, -2", "0.7310586, 0, 0.2689414"),
            case("PROBIT", "0.5, 0.975, 1e-30", "0, 1.959964, -11.464025"),
            case("PROBIT", "0, 1, 2", "-inf, inf, NaN"),
        ]);
    }
}

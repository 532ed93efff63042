//! LinearClassifier and LinearRegressor.

use onnxdsl_core::Result;
use onnxdsl_core::infer::ml::{Linear, Transform};

use super::scores::{classify, dot, first_largest, regress, share};
use crate::call::{Call, Outputs};

pub(super) fn weigh(linear: &Linear<'_>, row: &[f64], scores: &mut [f64]) {
    for (k, weights) in linear.coefficients.chunks_exact(row.len()).enumerate() {
        scores[k] = dot(row, weights) + linear.intercepts.get(k).map_or(0.0, |&it| f64::from(it));
    }
}

pub(super) fn regressor(call: &mut Call<'_>) -> Result<Outputs> {
    let linear = Linear::of(call)?;
    regress(call, &mut |row, scores| weigh(&linear, row, scores))
}

pub(super) fn classifier(call: &mut Call<'_>) -> Result<Outputs> {
    let (linear, takes_probabilities) =
        (Linear::of(call)?, Transform::of(call)?.takes_probabilities());
    classify(call, &mut |row, scores| {
        weigh(&linear, row, scores);
        if scores.len() != 2 || linear.coefficients.len() != row.len() {
            return first_largest(scores);
        }
        let shared = scores[0];
        share(shared, takes_probabilities, scores);
        usize::from(shared > 0.0)
    })
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

    #[test]
    fn linear_models() {
        check(&[
            "LinearRegressor<targets = 2, coefficients = [1, 2, 3, 4], intercepts = [10, 20]>(int64[2] {1, -1}) = float[1, 2] {9, 19}",
            "LinearRegressor<coefficients = [1]>(float[0, 1] {}) = float[0, 1] {}",
            "LinearClassifier<classlabels_strings = [no, yes], coefficients = [2]>(float[2, 1] {1, -2}) = string[2] {yes, no}, float[2, 2] {-1, 2, 5, -4}",
            "LinearClassifier<classlabels_ints = [7, 8, 9], coefficients = [1, 2, 2]>(float[1] {1}) = int64[1] {8}, float[1, 3] {1, 2, 2}",
            "LinearClassifier<classlabels_ints = [7, 8], coefficients = [1, 2]>(double[n, ?]) = int64[n], float[n, 2]",
            "LinearRegressor<coefficients = [1, 2]>(float[n, 3]) ! 1 rows of 3 features",
            "LinearRegressor<coefficients = [1], intercepts = [1, 2]>(float[1]) ! `intercepts` has 2",
            "LinearRegressor<coefficients = [1], targets = 0>(float[1]) ! must be positive",
            "LinearRegressor<coefficients = [1]>(float[1, 1, 1]) ! rank 1 or 2",
        ]);
    }
}

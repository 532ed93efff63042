//! Each loop is compared with libm in `f64`.

use super::*;

/// Special values, numbers of every exponent, and a fine grid where the functions bend.
fn samples() -> Vec<f32> {
    let special = [0.0, f32::NAN, f32::INFINITY, f32::MAX, f32::MIN_POSITIVE, 1e-45, 88.72, 88.73];
    let spread = (0..f32::INFINITY.to_bits()).step_by(200_003).map(f32::from_bits);
    let grid = (0..20_000).map(|k| (k as f32 * 5.3e-4).powi(2));
    special.into_iter().chain(spread).chain(grid).flat_map(|x| [x, -x]).collect()
}

/// `allowed` gives the error for each input, in units in the last place.
#[track_caller]
fn assert_close(fast: fn(&mut [f32]), exact: fn(f64) -> f64, allowed: fn(f64) -> f64) {
    let inputs = samples();
    let mut outputs = inputs.clone();
    fast(&mut outputs);
    for (x, found) in inputs.into_iter().map(f64::from).zip(outputs) {
        let expected = exact(x);
        let rounded = expected as f32;
        if rounded.is_nan() || rounded.is_infinite() || x == 0.0 {
            assert_eq!(found.to_string(), rounded.to_string(), "at {x:e}");
            continue;
        }
        let unit = f64::from(rounded.abs() - rounded.abs().next_down());
        let error = (f64::from(found) - expected).abs() / unit;
        assert!(error <= allowed(x), "at {x:e}: {found:e} is {error:.1} units from {expected:e}");
    }
}

fn logistic(x: f64) -> f64 {
    1.0 / (1.0 + libm::exp(-x))
}

#[test]
fn functions_are_within_a_few_units_in_the_last_place() {
    assert_close(exp, libm::exp, |_| 2.0);
    assert_close(tanh, libm::tanh, |_| 4.0);
    assert_close(sigmoid, logistic, |_| 4.0);
    assert_close(erf, libm::erf, |_| 3.0);
}

/// For a negative input, the rounding of the exponent is magnified by the exponent's size.
#[test]
fn gated_functions_keep_their_negative_tail() {
    let normal = |x: f64| x * (0.5 * libm::erfc(-x / 2_f64.sqrt()));
    assert_close(gelu, normal, |x| 8.0 + x.clamp(-15.0, 0.0).powi(2));
    let cubic =
        |x: f64| x * logistic((8.0 / std::f64::consts::PI).sqrt() * (x + 0.044715 * x.powi(3)));
    assert_close(gelu_tanh, cubic, |x| 8.0 + 4.0 * x.clamp(-15.0, 0.0).powi(2));
}

#[test]
fn reductions_see_every_position() {
    for len in [1, 15, 16, 17, 100, 1100] {
        for position in [0, len / 2, len - 1] {
            let with = |value| {
                let mut row = vec![1.0; len];
                row[position] = value;
                row
            };
            assert_eq!((max(&with(2.0)), min(&with(-2.0))), (2.0, -2.0));
            assert_eq!(sum(&with(2.0)), len as f32 + 1.0);
            assert!(max(&with(f32::NAN)).is_nan() && min(&with(f32::NAN)).is_nan());
        }
    }
}

#[test]
fn a_long_sum_does_not_drift() {
    assert!((sum(&vec![0.1; 1_000_000]) - 1e5).abs() < 0.1);
}

#[test]
fn softmax_of_a_long_row_of_large_numbers() {
    let row: Vec<f32> = (0..1500).map(|k| 1000.0 + (k % 37) as f32 / 4.0).collect();
    let term = |x: f32| libm::exp(f64::from(x) - 1000.0);
    let total: f64 = row.iter().copied().map(term).sum();
    let (mut shares, mut logs) = (row.clone(), row.clone());
    softmax(&mut shares, row.len());
    log_softmax(&mut logs);
    for ((x, share), log) in row.into_iter().zip(shares).zip(logs) {
        let expected = term(x) / total;
        assert!((f64::from(share) / expected - 1.0).abs() < 1e-6);
        assert!((f64::from(log) - expected.ln()).abs() < 2e-6);
    }
}

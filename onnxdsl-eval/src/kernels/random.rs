//! Operators that draw random numbers.
//!
//! A node with a `seed` gives the same draws each time that it runs: those of NumPy's
//! `RandomState(seed)`, as in `onnx.reference`. Any other draws from the [run's](crate::random).

use onnxdsl_core::element::Real;
use onnxdsl_core::{Array, DataType, Op, Result, dispatch, ensure};
use rand_mt::Mt;

use crate::call::{Call, Kernel, Outputs, one, unless_empty};
use crate::random::next_seed;

pub(super) const KERNELS: &[(Op, Kernel)] = &[
    (Op::Dropout, dropout),
    (Op::Multinomial, |call| unless_empty(call, multinomial)),
    (Op::RandomNormal, normal),
    (Op::RandomNormalLike, normal),
    (Op::RandomUniform, uniform),
    (Op::RandomUniformLike, uniform),
];

/// A source of numbers that are uniform from 0 up to, but not including, 1.
fn draws(call: &Call<'_>) -> Box<dyn FnMut() -> f64> {
    let of_float =
        |seed: f32| if seed as u32 as f32 == seed { seed as u32 } else { seed.to_bits() };
    let of_int = |seed: i64| (seed ^ (seed >> 32)) as u32;
    match call.optional_float("seed").map(of_float).or(call.optional_int("seed").map(of_int)) {
        Some(seed) => {
            let mut twister = Mt::new(seed);
            Box::new(move || {
                let (high, low) = (twister.next_u32() >> 5, twister.next_u32() >> 6);
                (u64::from(high) << 26 | u64::from(low)) as f64 / (1_u64 << 53) as f64
            })
        }
        None => {
            let mut generator = fastrand::Rng::with_seed(next_seed());
            Box::new(move || generator.f64())
        }
    }
}

/// The output, filled from `sample`. A value that rounds to `wrap[0]` becomes `wrap[1]`.
fn sampled(call: &Call<'_>, sample: &mut dyn FnMut() -> f64, wrap: [f64; 2]) -> Result<Outputs> {
    let dims = call.output_dims(0)?;
    one(dispatch!(call.output_dtype(0)?, T in [halves, floats] => {
        let [excluded, substitute] = wrap.map(<T as Real>::from_f64);
        let values = (0..dims.iter().product()).map(|_: usize| <T as Real>::from_f64(sample()));
        Array::from_vec(&dims, values.map(|x| if x == excluded { substitute } else { x }).collect())
    })?)
}

/// Never gives `high`, even where the element type is coarse.
fn uniform(call: &mut Call<'_>) -> Result<Outputs> {
    let (low, high) = (f64::from(call.float("low")?), f64::from(call.float("high")?));
    let mut draw = draws(call);
    sampled(call, &mut || low + (high - low) * draw(), [high, low])
}

/// Marsaglia's polar method, which makes two numbers at a time.
fn normal(call: &mut Call<'_>) -> Result<Outputs> {
    let (mean, scale) = (f64::from(call.float("mean")?), f64::from(call.float("scale")?));
    let (mut draw, mut spare) = (draws(call), None);
    let mut standard = || loop {
        if let Some(value) = spare.take() {
            return value;
        }
        let (x, y) = (2.0 * draw() - 1.0, 2.0 * draw() - 1.0);
        let square = x * x + y * y;
        if square < 1.0 && square != 0.0 {
            let factor = (-2.0 * libm::log(square) / square).sqrt();
            spare = Some(factor * x);
            return factor * y;
        }
    };
    sampled(call, &mut || mean + scale * standard(), [f64::NAN; 2])
}

fn multinomial(call: &mut Call<'_>) -> Result<Outputs> {
    let (input, dims, dtype) = (call.input(0)?, call.output_dims(0)?, call.output_dtype(0)?);
    ensure!(!input.is_empty(), "there is no class to draw");
    let (mut draw, mut classes) = (draws(call), Vec::with_capacity(dims[0] * dims[1]));
    for (row, logits) in input.to_f64s()?.chunks_exact_mut(input.dims()[1]).enumerate() {
        let highest = logits.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let mut total = 0.0;
        for logit in logits.iter_mut() {
            total += libm::exp(*logit - highest);
            *logit = total;
        }
        ensure!(total.is_finite(), "row {row} holds NaN or +inf, or only -inf");
        for _ in 0..dims[1] {
            let point = draw() * total;
            classes.push(logits.partition_point(|&bound| bound <= point) as i64);
        }
    }
    one(Array::from_vec(&dims, classes)?.cast(dtype)?)
}

fn dropout(call: &mut Call<'_>) -> Result<Outputs> {
    let data = call.take(0)?;
    let is_training = call.optional_input(2)?.map_or(Ok(false), Array::item::<bool>)?;
    let ratio = call.optional_input(1)?.map_or(Ok(0.5), |it| it.cast(DataType::F64)?.item())?;
    if !is_training || ratio == 0.0 {
        let mask = Array::scalar(true).broadcast_to(data.dims())?;
        return Ok([data, mask].into_iter().map(Into::into).collect());
    }
    ensure!((0.0..1.0).contains(&ratio), "`ratio` is {ratio}, but must be at least 0 and below 1");
    let (mut draw, scale) = (draws(call), 1.0 / (1.0 - ratio));
    let mask: Vec<bool> = (0..data.len()).map(|_| draw() >= ratio).collect();
    let mut values = data.to_f64s()?;
    for (value, &is_kept) in values.iter_mut().zip(&mask) {
        *value *= if is_kept { scale } else { 0.0 };
    }
    let output = Array::from_f64s(data.dtype(), data.dims(), &values)?;
    Ok([output, Array::from_vec(data.dims(), mask)?].into_iter().map(Into::into).collect())
}

#[cfg(test)]
mod tests {
    use onnxdsl_core::ir::Attributes;
    use onnxdsl_core::{Array, DataType, Op, attributes};

    use crate::cases::check;
    use crate::kernels::spatial::apply;
    use crate::random::with_seed;

    /// `RandomState(0)` draws 0.549, 0.715, 0.603, 0.545 and 0.424.
    #[test]
    fn a_seed_gives_numpys_draws() {
        check(&[
            "RandomUniform<shape = [2], seed = 0, dtype = 11>() = double[2] {0.5488135039273248, 0.7151893663724195}",
            "RandomUniformLike<seed = 0, low = 1, high = 3, dtype = 1>(string[] {a}) ~ float[] {2.097627}",
            "RandomNormal<shape = [3], seed = 0>() ~ float[3] {1.7640524, 0.4001572, 0.978738}",
            "RandomNormalLike<seed = 0, mean = 1, scale = 2>(float[] {0}) ~ float[] {4.528105}",
            "Bernoulli<seed = 0, dtype = 9>(float16[4] {0.6, 0.7, 1, 0}) = bool[4] {1, 0, 1, 0}",
            "Multinomial<seed = 0, sample_size = 5>(float[1, 3] {900, -inf, 900}) = int32[1, 5] {2, 2, 2, 2, 0}",
            "Dropout<seed = 0>(float[5] {1, 2, 3, 4, 5}, _, bool[] {1}) = float[5] {2, 4, 6, 8, 0}, bool[5] {1, 1, 1, 1, 0}",
            "Dropout(float[2] {1, 2}, float[] {0.9}) = float[2] {1, 2}, bool[2] {1, 1}",
        ]);
    }

    fn many(op: Op, seed: u64, mut attributes: Attributes) -> Vec<f64> {
        attributes.set("shape", vec![20_000_i64]);
        let drawn = with_seed(seed, || apply(op, &attributes, []));
        drawn.as_ref().map(Array::to_f64s).unwrap().unwrap()
    }

    #[test]
    fn without_one_the_runs_seed_decides() {
        let values = many(Op::RandomNormal, 1, attributes!());
        assert_eq!(values, many(Op::RandomNormal, 1, attributes!()));
        assert_ne!(values, many(Op::RandomNormal, 2, attributes!()));
        let moment = |power| values.iter().map(|x| x.powi(power)).sum::<f64>() / 20_000.0;
        assert!(moment(1).abs() < 0.03 && (moment(2) - 1.0).abs() < 0.04);
    }

    #[test]
    fn rounding_never_reaches_the_upper_bound() {
        let values = many(Op::RandomUniform, 1, attributes!(dtype = DataType::BF16));
        assert!(values.iter().all(|value| (0.0..1.0).contains(value)));
    }

    #[test]
    fn sizes_and_mistakes() {
        check(&[
            "Multinomial<sample_size = 3, dtype = 7>(float[b, 9]) = int64[b, 3]",
            "Dropout(float[b, 9]) = float[b, 9], bool[b, 9]",
            "RandomUniformLike(int8[n]) ! cannot give int8[n]",
            "RandomNormal<shape = [-1]>() ! negative",
            "Multinomial(float[1, 2] {-inf, -inf}) ! only -inf",
            "Multinomial(float[1, 0] {}) ! no class",
            "Dropout(float[] {1}, float[] {1}, bool[] {1}) ! below 1",
        ]);
    }
}

//! The everyday normalisations in `f32`, in place. All else is left to the expansions.

use onnxdsl_core::{Array, DataType, Op, Result};

use crate::call::{Call, Kernel, Outputs, one};
use crate::elementwise::widened;
use crate::expanded::run_expansion;

pub(super) const KERNELS: &[(Op, Kernel)] = &[
    (Op::BatchNormalization, |call| widened(call, batch)),
    (Op::GroupNormalization, |call| widened(call, group)),
    (Op::InstanceNormalization, |call| widened(call, group)),
    (Op::LayerNormalization, |call| widened(call, layer)),
    (Op::RMSNormalization, |call| widened(call, layer)),
];

fn is_everyday(call: &Call<'_>) -> Result<bool> {
    Ok(call.input_dtype(0)? == DataType::F32
        && call.inputs.iter().flatten().all(|input| input.ty().dtype() == Some(DataType::F32))
        && call.optional_dtype("stash_type")? != Some(DataType::F64)
        && !call.input(0)?.is_empty())
}

/// The mean of `f` over the elements. Each lane has its own sum, so that the loop vectorises, and
/// each block's sums are moved to `f64`, so that long rows lose no precision.
fn mean_of(elements: &[f32], f: impl Fn(f32) -> f32) -> f32 {
    const LANES: usize = 16;
    let mut total = 0.0;
    for block in elements.chunks(LANES * 256) {
        let (groups, rest) = block.as_chunks::<LANES>();
        let mut sums = [0.0; LANES];
        for group in groups {
            for lane in 0..LANES {
                sums[lane] += f(group[lane]);
            }
        }
        total += sums.into_iter().chain(rest.iter().map(|&x| f(x))).map(f64::from).sum::<f64>();
    }
    (total / elements.len() as f64) as f32
}

fn inverse_deviation(elements: &[f32], mean: f32, epsilon: f32) -> f32 {
    (mean_of(elements, |x| (x - mean) * (x - mean)) + epsilon).sqrt().recip()
}

fn rescale(elements: &mut [f32], mean: f32, factor: f32, bias: f32) {
    for x in elements {
        *x = (*x - mean) * factor + bias;
    }
}

/// RMSNormalization takes the mean to be zero, and has no bias.
fn layer(call: &mut Call<'_>) -> Result<Outputs> {
    let dims = call.output_dims(0)?;
    let row_dims = &dims[call.axis(dims.len())?..];
    // This fails for a scale or bias that differs from row to row.
    let for_row = |array: &Array| array.broadcast_to(row_dims);
    let (scale, bias) = (for_row(call.input(1)?), call.optional_input(2)?.map(for_row).transpose());
    let (Ok(scale), Ok(bias), true) = (scale, bias, is_everyday(call)?) else {
        return run_expansion(call);
    };
    let (scale, bias) =
        (scale.values::<f32>()?, bias.as_ref().map(Array::values::<f32>).transpose()?);
    let (centers, epsilon) = (call.op == Op::LayerNormalization, call.float("epsilon")?);
    let mut x = call.take(0)?;
    let mut statistics = [Vec::new(), Vec::new()];
    for row in x.values_mut::<f32>()?.chunks_exact_mut(scale.len()) {
        let mean = if centers { mean_of(row, |x| x) } else { 0.0 };
        let factor = inverse_deviation(row, mean, epsilon);
        let pairs = row.iter_mut().zip(&*scale);
        match &bias {
            Some(bias) => {
                pairs.zip(&**bias).for_each(|((x, s), b)| *x = (*x - mean) * factor * s + b)
            }
            None => pairs.for_each(|(x, s)| *x = (*x - mean) * factor * s),
        }
        if call.output_count > 1 {
            statistics[0].push(mean);
            statistics[1].push(factor);
        }
    }
    let mut outputs = one(x)?;
    for (position, values) in (1..call.output_count).zip(statistics) {
        outputs.push(Array::from_vec(&call.output_dims(position)?, values)?.into());
    }
    Ok(outputs)
}

/// What BatchNormalization multiplies each channel by.
pub(super) fn channel_factors(scales: &Array, variances: &Array, epsilon: f32) -> Result<Vec<f32>> {
    let (scales, variances) = (scales.values::<f32>()?, variances.values::<f32>()?);
    Ok(scales.iter().zip(&*variances).map(|(scale, it)| scale / (it + epsilon).sqrt()).collect())
}

fn batch(call: &mut Call<'_>) -> Result<Outputs> {
    if call.flag("training_mode") || !is_everyday(call)? {
        return run_expansion(call);
    }
    let (mut x, epsilon) = (call.take(0)?, call.float("epsilon")?);
    let plane = x.dims().iter().skip(2).product();
    let input = |position| call.input(position)?.values::<f32>();
    let (bias, mean) = (input(2)?, input(3)?);
    let factors = channel_factors(call.input(1)?, call.input(4)?, epsilon)?;
    for sample in x.values_mut::<f32>()?.chunks_exact_mut(plane * factors.len()) {
        let channels = mean.iter().zip(&factors).zip(&*bias);
        if plane == 1 {
            sample.iter_mut().zip(channels).for_each(|(x, ((m, f), b))| *x = (*x - m) * f + b);
        } else {
            for (elements, ((&mean, &factor), &bias)) in
                sample.chunks_exact_mut(plane).zip(channels)
            {
                rescale(elements, mean, factor, bias);
            }
        }
    }
    one(x)
}

/// InstanceNormalization has a group for each channel.
fn group(call: &mut Call<'_>) -> Result<Outputs> {
    if !is_everyday(call)? {
        return run_expansion(call);
    }
    let (mut x, epsilon) = (call.take(0)?, call.float("epsilon")?);
    let (channels, plane) = (x.dims()[1], x.dims()[2..].iter().product::<usize>());
    let group_size = call.optional_int("num_groups").map_or(1, |groups| channels / groups as usize);
    let (scale, bias) = (call.input(1)?.values::<f32>()?, call.input(2)?.values::<f32>()?);
    let mut parameters = scale.iter().zip(&*bias).cycle();
    for group in x.values_mut::<f32>()?.chunks_exact_mut(group_size * plane) {
        let mean = mean_of(group, |x| x);
        let factor = inverse_deviation(group, mean, epsilon);
        for (elements, (scale, &bias)) in group.chunks_exact_mut(plane).zip(&mut parameters) {
            rescale(elements, mean, factor * scale, bias);
        }
    }
    one(x)
}

#[cfg(test)]
mod tests {
    use onnxdsl_core::ir::Attributes;
    use onnxdsl_core::ir::Operation;

    use super::*;
    use crate::cases::check;

    /// `T` is `float` for the kernels, and then `double` for the expansions.
    fn check_both(cases: &[&str]) {
        for dtype in ["float[", "double["] {
            check(&cases.iter().map(|case| case.replace("T[", dtype)).collect::<Vec<_>>());
        }
    }

    #[test]
    fn layers() {
        check_both(&[
            "LayerNormalization<epsilon = 0>(T[2, 2] {1, 3, 8, 0}, T[2] {2, 3}, T[1] {1}) = T[2, 2] {-1, 4, 3, -2}, float[2, 1] {2, 4}, float[2, 1] {1, 0.25}",
            "LayerNormalization<axis = 0, epsilon = 3>(T[2, 2] {1, 3, 3, 1}, T[2] {2, 4}) = T[2, 2] {-1, 2, 1, -2}",
            "LayerNormalization<epsilon = 0>(T[2, 2] {1, 3, 8, 0}, T[2, 1] {2, 3}) = T[2, 2] {-2, 2, 3, -3}",
            "LayerNormalization<epsilon = 0>(T[2] {1000001, 1000003}, T[] {1}) = T[2] {-1, 1}",
            "LayerNormalization(T[0, 2] {}, T[2] {1, 1}) = T[0, 2] {}",
            "RMSNormalization<epsilon = 0>(T[4] {4, 0, 0, 0}, T[1] {3}) = T[4] {6, 0, 0, 0}",
            "RMSNormalization<epsilon = 0>(float16[2] {512, -512}, T[1] {3}) = T[2] {3, -3}",
            "LayerNormalization<axis = 1>(T[n, m, 4], T[4]) = T[n, m, 4], float[n, 1, 1]",
            "LayerNormalization(T[n, 4], T[3]) ! the shape [3], which does not broadcast to [n, 4]",
            "LayerNormalization<axis = 2>(T[n, 4], T[4]) ! axis",
            "LayerNormalization<stash_type = 7>(T[n, 4], T[4]) ! `stash_type` must be float",
        ]);
    }

    #[test]
    fn channels() {
        check_both(&[
            "BatchNormalization<epsilon = 0>(T[1, 2, 2] {1, 3, 2, 6}, T[2] {1, 2}, T[2] {0, 1}, T[2] {1, 2}, T[2] {4, 16}) = T[1, 2, 2] {0, 1, 1, 3}",
            "BatchNormalization<epsilon = 0>(T[2] {1, 5}, T[1] {3}, T[1] {1}, T[1] {1}, T[1] {4}) = T[2] {1, 7}",
            "BatchNormalization<epsilon = 0, momentum = 0.75, training_mode = 1>(T[2, 1] {2, 6}, T[1] {3}, T[1] {1}, T[1] {8}, T[1] {0}) = T[2, 1] {-2, 4}, T[1] {7}, T[1] {1}",
            "InstanceNormalization<epsilon = 0>(T[1, 2, 2] {1, 3, 8, 0}, T[2] {2, 3}, T[2] {0, 1}) = T[1, 2, 2] {-2, 2, 4, -2}",
            "InstanceNormalization(T[0, 1, 0, 2] {}, T[1] {1}, T[1] {0}) = T[0, 1, 0, 2] {}",
            "GroupNormalization<num_groups = 2, epsilon = 0>(T[1, 4] {1, 3, 8, 0}, T[4] {1, 2, 3, 4}, T[4] {0, 0, 0, 1}) = T[1, 4] {-1, 2, 3, -3}",
            "GroupNormalization<num_groups = 3>(T[n, 4], T[4], T[4]) ! cannot be split into 3 groups",
            "GroupNormalization<num_groups = 0>(T[n, 4], T[4], T[4]) ! must be positive",
            "InstanceNormalization(T[n, 4, w], T[3], T[4]) ! `scale` must have the shape [4], but has [3]",
            "InstanceNormalization(T[4], T[4], T[4]) ! channel axis",
        ]);
    }

    #[test]
    fn norms() {
        check_both(&[
            "LpNormalization<p = 1>(T[2, 2] {1, -1, 0, 0}) = T[2, 2] {0.5, -0.5, 0, 0}",
            "LpNormalization(T[4] {1e30, 1e30, 1e30, 1e30}) = T[4] {0.5, 0.5, 0.5, 0.5}",
            "LpNormalization<p = 3>(T[2]) ! must be 1 or 2",
            "MeanVarianceNormalization<axes = [], epsilon = 2>(T[2, 1] {1, 5}) = T[2, 1] {-0.5, 0.5}",
        ]);
    }

    #[test]
    fn a_long_row_is_normalised_accurately_and_in_place() -> Result<()> {
        let x = Array::vector([99.5_f32, 100.5].repeat(100_003));
        let address = x.buffer::<f32>()?.as_ptr();
        let attributes = &Attributes::NONE;
        let operation = Operation { op: Op::LayerNormalization, attributes, output_count: 1 };
        let mut inputs = [Some(x.into()), Some(Array::scalar(1_f32).into())];
        let y = crate::execute(operation, &mut inputs)?.remove(0).into_tensor()?;
        assert_eq!(y.buffer::<f32>()?.as_ptr(), address);
        assert!(y.values::<f32>()?.iter().all(|y| (y.abs() - 0.99998).abs() < 1e-6));
        Ok(())
    }
}

//! Operators that pick, join and rescale numeric features.

use onnxdsl_core::infer::ml::imputation;
use onnxdsl_core::{Array, Op, Result, attributes};

use super::width;
use crate::call::{Call, Outputs, one, rounded};
use crate::kernels::spatial::{apply, filled};

pub(super) fn array_feature_extractor(call: &mut Call<'_>) -> Result<Outputs> {
    let picked =
        apply(Op::Gather, &attributes!(axis = -1_i64), [call.take(0)?, flat(call.input(1)?)?])?;
    one(picked.reshaped(&call.output_dims(0)?)?)
}

fn flat(x: &Array) -> Result<Array> {
    x.reshaped(&[x.len()])
}

pub(super) fn binarizer(call: &mut Call<'_>) -> Result<Outputs> {
    let (mut values, threshold) = (call.input(0)?.to_f64s()?, f64::from(call.float("threshold")?));
    values.iter_mut().for_each(|value| *value = f64::from(*value > threshold));
    rounded(call, &values)
}

/// Each input is cut to its declared width, or filled up with zeros.
pub(super) fn feature_vectorizer(call: &mut Call<'_>) -> Result<Outputs> {
    let (dims, declared) = (call.output_dims(0)?, call.optional_ints("inputdimensions"));
    let (mut joined, mut start) = (filled(0.0, &dims)?, 0);
    for position in 0..call.inputs.len() {
        let x = call.input(position)?;
        let (values, given) = (x.to_f64s()?, width(x));
        let wanted = declared.map_or(given, |widths| widths[position] as usize);
        let kept = wanted.min(given);
        for (row, target) in joined.chunks_exact_mut(dims[1]).enumerate() {
            target[start..][..kept].copy_from_slice(&values[row * given..][..kept]);
        }
        start += wanted;
    }
    rounded(call, &joined)
}

pub(super) fn imputer(call: &mut Call<'_>) -> Result<Outputs> {
    let x = call.take(0)?;
    let (replaced, imputed) = imputation(call, x.dtype())?;
    let is_missing: Vec<bool> = if x.dtype().is_float() {
        let replaced = f64::from(replaced.item::<f32>()?);
        let matches = |value: f64| value == replaced || (value.is_nan() && replaced.is_nan());
        x.to_f64s()?.into_iter().map(matches).collect()
    } else {
        let replaced = replaced.item::<i64>()?;
        x.to_i64s()?.into_iter().map(|value| value == replaced).collect()
    };
    let result =
        apply(Op::Where, &attributes!(), [Array::from_vec(x.dims(), is_missing)?, imputed, x])?;
    one(result.reshaped(&call.output_dims(0)?)?)
}

pub(super) fn normalizer(call: &mut Call<'_>) -> Result<Outputs> {
    let (x, norm) = (call.input(0)?, call.string("norm")?);
    let mut values = x.to_f64s()?;
    for row in values.chunks_exact_mut(width(x)) {
        let divisor = match norm {
            "MAX" => row.iter().copied().fold(f64::NEG_INFINITY, f64::max),
            "L1" => row.iter().map(|value| value.abs()).sum(),
            _ => row.iter().map(|value| value * value).sum::<f64>().sqrt(),
        };
        if divisor != 0.0 {
            row.iter_mut().for_each(|value| *value /= divisor);
        }
    }
    rounded(call, &values)
}

pub(super) fn scaler(call: &mut Call<'_>) -> Result<Outputs> {
    let offsets = call.optional_floats("offset").unwrap_or(&[0.0]).iter().cycle();
    let scales = call.optional_floats("scale").unwrap_or(&[1.0]).iter().cycle();
    let mut values = call.input(0)?.to_f64s()?;
    for (value, (&offset, &scale)) in values.iter_mut().zip(offsets.zip(scales)) {
        *value = (*value - f64::from(offset)) * f64::from(scale);
    }
    rounded(call, &values)
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

    #[test]
    fn values() {
        check(&[
            "ArrayFeatureExtractor(string[3] {a, b, c}, int64[2, 1] {2, 0}) = string[1, 2] {c, a}",
            "ArrayFeatureExtractor(float[1] {1}, int64[] {1}) ! index 1",
            "Binarizer<threshold = 1.5>(int32[3] {1, 2, -3}) = int32[3] {0, 1, 0}",
            "FeatureVectorizer<inputdimensions = [1, 2]>(int32[2] {1, 2}, int32[1, 1] {3}) = float[1, 3] {1, 3, 0}",
            "Imputer<imputed_value_floats = [7, 8], replaced_value_float = NaN>(float[2, 2] {NaN, 1, 0, NaN}) = float[2, 2] {7, 1, 0, 8}",
            "Imputer<imputed_value_int64s = [MAX]>(int64[] {0}) = int64[] {MAX}",
            "Normalizer(float[2, 2] {-4, 2, 0, -1}) = float[2, 2] {-2, 1, 0, -1}",
            "Normalizer<norm = L2>(int64[2] {-3, 4}) ~ float[2] {-0.6, 0.8}",
            "Scaler<offset = [1, 2], scale = [3]>(double[2, 2] {1, 1, 2, 4}) = float[2, 2] {0, -3, 3, 6}",
        ]);
    }

    #[test]
    fn shapes() {
        check(&[
            "ArrayFeatureExtractor(float[n, 5], int64[k]) = float[n, k]",
            "FeatureVectorizer(float[n, 2], float[?, 3]) = float[n, 5]",
            "FeatureVectorizer(float[2, 2], float[3, 2]) ! the numbers of rows",
            "FeatureVectorizer<inputdimensions = [1]>(float[1], float[1]) ! must have 2",
            "Imputer<imputed_value_floats = [1]>(int32[2]) ! the input is int32",
            "Imputer<imputed_value_int64s = [MAX]>(int32[2]) ! does not fit int32",
            "Normalizer<norm = L3>(float[2]) ! the choices are",
            "Scaler<scale = [1, 2]>(float[n, 3]) ! 2 scales for 3 features",
        ]);
    }
}

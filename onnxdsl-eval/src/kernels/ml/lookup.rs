//! Operators that look each element up in a list.

use std::hash::Hash;

use onnxdsl_core::infer::ml::{Table, categories};
use onnxdsl_core::{Array, DataType, Op, Result, attributes, ensure};
use rustc_hash::FxHashMap;

use crate::call::{Call, Outputs, one};
use crate::kernels::spatial::{apply, filled};

/// For each element of `x`, the position of the last equal key. NaN equals NaN.
pub(super) fn positions(keys: &Array, x: &Array) -> Result<Vec<Option<usize>>> {
    fn find<K: Eq + Hash>(keys: &[K], x: &[K]) -> Vec<Option<usize>> {
        let positions: FxHashMap<&K, usize> = keys.iter().zip(0..).collect();
        x.iter().map(|element| positions.get(element).copied()).collect()
    }

    fn canonical_bits(floats: &Array) -> Result<Vec<i64>> {
        // Adding zero turns a negative zero into a positive one.
        let canonical = |value: f64| if value.is_nan() { f64::NAN } else { value + 0.0 };
        Ok(floats.to_f64s()?.into_iter().map(|value| canonical(value).to_bits() as i64).collect())
    }

    Ok(match keys.dtype() {
        DataType::String => find(&keys.values::<String>()?, &x.values()?),
        dtype if dtype.is_float() => find(&canonical_bits(keys)?, &canonical_bits(x)?),
        _ => find(&keys.to_i64s()?, &x.to_i64s()?),
    })
}

pub(super) fn translated(Table { keys, values, default }: Table, x: &Array) -> Result<Array> {
    let sources = positions(&keys, x)?.into_iter().map(|found| found.unwrap_or(keys.len()) as i64);
    let values = apply(Op::Concat, &attributes!(axis = 0_i64), [values, default])?;
    apply(Op::Gather, &attributes!(), [values, Array::from_vec(x.dims(), sources.collect())?])
}

pub(super) fn translate(call: &mut Call<'_>) -> Result<Outputs> {
    let x = call.input(0)?;
    one(translated(Table::of(call, Some(x.dtype()))?, x)?)
}

pub(super) fn one_hot_encoder(call: &mut Call<'_>) -> Result<Outputs> {
    let (mut x, mut categories, dims) = (call.take(0)?, categories(call)?, call.output_dims(0)?);
    if x.dtype().is_float() {
        // As integers, NaN and the infinities would pass for some category.
        x = x.cast(DataType::F64)?.mapped(f64::trunc)?;
        categories = categories.cast(DataType::F64)?;
    }
    let (mut encoded, allows_unknown) = (filled(0_f32, &dims)?, call.flag("zeros"));
    for (element, found) in positions(&categories, &x)?.into_iter().enumerate() {
        match found {
            Some(category) => encoded[element * categories.len() + category] = 1.0,
            None => ensure!(allows_unknown, "element {element} is in none of the categories"),
        }
    }
    one(Array::from_vec(&dims, encoded)?)
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

    #[test]
    fn values() {
        check(&[
            "CategoryMapper<cats_strings = [a, b], cats_int64s = [5, 6]>(string[2] {b, c}) = int64[2] {6, -1}",
            "CategoryMapper<cats_strings = [a, b], cats_int64s = [5, 6]>(int64[2] {5, 0}) = string[2] {a, _Unused}",
            "LabelEncoder<keys_floats = [NaN, 0, 1, 1], values_int64s = [1, 2, 3, 4]>(float[4] {NaN, -0, 1, 2}) = int64[4] {1, 2, 4, -1}",
            "LabelEncoder<keys_int64s = [1], values_tensor = double[1] {2}>(int64[2] {1, 3}) = double[2] {2, -0}",
            "OneHotEncoder<cats_int64s = [0, 2]>(float[3] {2.5, NaN, -0.5}) = float[3, 2] {0, 1, 0, 0, 1, 0}",
            "OneHotEncoder<cats_strings = [a], zeros = 0>(string[2] {a, b}) ! element 1 is in none",
        ]);
    }

    #[test]
    fn shapes() {
        check(&[
            "LabelEncoder<keys_strings = [a], values_floats = [1]>(string[n, 2]) = float[n, 2]",
            "LabelEncoder<keys_strings = [a], values_floats = [1, 2]>(string[1]) ! 1 keys for 2 values",
            "LabelEncoder<keys_strings = [a], values_floats = [1]>(int64[1]) ! the keys are string",
            "LabelEncoder<keys_strings = [a], keys_floats = [1]>(float[1]) ! exclude each other",
            "LabelEncoder<keys_floats = [1], values_floats = [1], default_tensor = int64[1] {0}>(float[1]) ! must be one float",
            "OneHotEncoder<cats_strings = [a, b]>(string[n]) = float[n, 2]",
            "OneHotEncoder<cats_strings = [a]>(float[n]) ! the categories are string",
        ]);
    }
}

//! Operators that make a tensor from attributes, bounds or a shape.

use onnxdsl_core::array::{element_count, resolve_index, row_major_strides};
use onnxdsl_core::infer::shape_span;
use onnxdsl_core::ir::{AttributeValue, SparseInitializer};
use onnxdsl_core::{Array, DataType, Op, Result, bail, ensure};

use super::scatter;
use crate::call::{Call, Kernel, Outputs, one};

pub(super) const KERNELS: &[(Op, Kernel)] = &[
    (Op::Constant, constant),
    (Op::ConstantOfShape, constant_of_shape),
    (Op::Range, range),
    (Op::Shape, shape),
    (Op::Size, |call| one(Array::scalar(call.input(0)?.len() as i64))),
];

fn constant(call: &mut Call<'_>) -> Result<Outputs> {
    match &call.attributes[0].value {
        AttributeValue::SparseTensor(sparse) => one(densified(sparse)?),
        dense => one(dense.to_constant()?),
    }
}

pub(crate) fn densified(sparse: &SparseInitializer) -> Result<Array> {
    // A few bytes of a file can claim any shape.
    const MAX_DENSE_BYTES: usize = 1 << 30;
    let (values, indices, dims) = (&sparse.values.array, &sparse.indices.array, &sparse.dims[..]);
    let size = element_count(dims)? * values.dtype().size_in_memory();
    ensure!(
        size <= MAX_DENSE_BYTES,
        LimitExceeded,
        "the sparse tensor {dims:?} would take {size} bytes as a dense one, above the limit of 1 GiB"
    );
    let indexed = match *indices.dims() {
        [count] if count == values.len() => &[dims.iter().product()],
        [count, rank] if count == values.len() && rank == dims.len() => dims,
        _ => bail!("the indices {} do not suit the sparse values {}", indices.ty(), values.ty()),
    };
    let (indices, strides) = (indices.to_i64s()?, row_major_strides(indexed));
    let mut targets = vec![0; values.len()];
    for (k, &index) in indices.iter().enumerate() {
        let (value, axis) = (k / indexed.len(), k % indexed.len());
        targets[value] += resolve_index(index, axis, indexed[axis])? * strides[axis] as usize;
    }
    scatter::replace(Array::zeros(values.dtype(), dims)?, &targets, values)
}

fn constant_of_shape(call: &mut Call<'_>) -> Result<Outputs> {
    let value = call
        .optional_tensor("value")
        .map_or(Ok(Array::scalar(0_f32)), |value| value.reshaped(&[]))?;
    one(value.broadcast_to(&call.output_dims(0)?)?)
}

fn range(call: &mut Call<'_>) -> Result<Outputs> {
    let (dtype, dims) = (call.output_dtype(0)?, call.output_dims(0)?);
    if dtype.is_integer() {
        let (start, delta) = (call.input_ints(0)?[0], call.input_ints(2)?[0]);
        let values = (0..dims[0] as i64).map(|k| start.wrapping_add(k.wrapping_mul(delta)));
        return one(Array::from_vec(&dims, values.collect())?.cast(dtype)?);
    }
    let (start, delta) = (call.input(0)?.to_f64s()?[0], call.input(2)?.to_f64s()?[0]);
    let values: Vec<f64> = (0..dims[0]).map(|k| start + k as f64 * delta).collect();
    let is_half = matches!(dtype, DataType::F16 | DataType::BF16);
    let computed_in = if is_half { call.dtype("stash_type")? } else { dtype };
    one(Array::from_f64s(computed_in, &dims, &values)?.cast(dtype)?)
}

fn shape(call: &mut Call<'_>) -> Result<Outputs> {
    let dims = call.input(0)?.dims();
    let sizes = dims[shape_span(call, dims.len())].iter().map(|&size| size as i64);
    one(Array::vector(sizes.collect::<Vec<_>>()))
}

#[cfg(test)]
mod tests {
    use onnxdsl_core::ir::Initializer;

    use super::*;
    use crate::cases::check;

    #[test]
    fn constants() {
        check(&[
            "Constant<value_ints = [1, 2]>() = int64[2] {1, 2}",
            "Constant<value_string = a>() = string[] {a}",
            "Constant<value = bool[1] {1}>() = bool[1] {1}",
            "Constant() ! exactly one attribute",
            "ConstantOfShape(int64[1] {2}) = float[2] {0, 0}",
            "ConstantOfShape<value = int8[1] {7}>(int64[0] {}) = int8[] {7}",
            "ConstantOfShape(int64[2] {n, 2}) = float[n, 2]",
            "ConstantOfShape(int64[1] {-2}) ! negative size",
            "ConstantOfShape(int64[2] {4294967296, 4294967296}) ! too large",
            "ConstantOfShape(int64[1] {100000000000000000}) ! no memory",
        ]);
    }

    #[test]
    fn sparse_values_go_by_position_or_by_coordinates() -> Result<()> {
        let flat = Array::vector([1_i64, 2]);
        for indices in [flat, Array::from_vec(&[2, 2], vec![0_i64, 1, 1, 0])?] {
            let sparse = SparseInitializer {
                values: Initializer::new("", Array::vector([5_i8, 6])),
                indices: Initializer::new("", indices),
                dims: [2, 2].into_iter().collect(),
            };
            assert_eq!(densified(&sparse)?.into_vec::<i8>()?, [0, 5, 6, 0]);
            let huge = SparseInitializer { dims: [1 << 20, 1 << 20][..].into(), ..sparse };
            assert!(densified(&huge).unwrap_err().message().contains("above the limit of 1 GiB"));
        }
        Ok(())
    }

    #[test]
    fn ranges() {
        check(&[
            "Range(int16[] {10}, int16[] {5}, int16[] {-2}) = int16[3] {10, 8, 6}",
            "Range(int64[] {3}, int64[] {1}, int64[] {1}) = int64[0] {}",
            "Range(float16[] {1}, float16[] {2.25}, float16[] {0.5}) = float16[3] {1, 1.5, 2}",
            "Range(int64[] {0}, int64[] {n}, int64[] {1}) = int64[n]",
            "Range(int64[] {1}, int64[] {n}, int64[] {1}) = int64[?]",
            "Range(int64[], int64[], int64[] {0}) ! `delta` is zero",
            "Range(float[] {0}, float[] {inf}, float[] {1}) ! inf elements",
            "Range(int64[] {MIN}, int64[] {MAX}, int64[] {1}) ! elements",
        ]);
    }

    #[test]
    fn shapes_and_sizes() {
        check(&[
            "Shape<start = -2, end = 9>(float[1, 0, 3] {}) = int64[2] {0, 3}",
            "Shape<start = 2, end = 1>(float[1, 0, 3] {}) = int64[0] {}",
            "Shape(float[n, 3, ?]) = int64[3] {n, 3, ?}",
            "Shape(float[...]) = int64[?]",
            "Size(float[2] {1, 2}) = int64[] {2}",
            "Size(float[n, 3]) = int64[] {3*n}",
        ]);
    }
}

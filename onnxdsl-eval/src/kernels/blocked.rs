//! onnxruntime's operators on weights of a few bits. Their rare forms are left to the expansions.

use onnxdsl_core::array::{resolve_axis, resolve_index};
use onnxdsl_core::infer::numbers_per_byte;
use onnxdsl_core::ir::Attributes;
use onnxdsl_core::{Array, DataType, Dims, Op, Result};

use super::gather::along_axis;
use super::matmul::product;
use super::spatial::apply;
use crate::call::{Call, Kernel, Outputs, one};
use crate::expanded::run_expansion;
use crate::weights::{Table, Widening};

pub(super) const KERNELS: &[(Op, Kernel)] =
    &[(Op::MsGatherBlockQuantized, gather), (Op::MsMatMulNBits, matmul)];

/// The weight that `numbers` stand for, whose sizes are `dims` once they are unpacked. `blocks` has
/// the axis and the size of the blocks that share a scale.
fn weight(
    call: &Call<'_>,
    numbers: &Array,
    dims: &[usize],
    (axis, size): (usize, usize),
) -> Result<Option<Array>> {
    let per_byte =
        if numbers.dtype() == DataType::U8 { numbers_per_byte(call)? as usize } else { 1 };
    let table = |array: &Array, dims: &[usize]| match array.dtype() {
        DataType::U8 => {
            let mut padded = Dims::from_slice(dims);
            padded[dims.len() - 1] = dims[dims.len() - 1].next_multiple_of(per_byte);
            Table::packed(array, 8 / per_byte, &padded)
        }
        _ => Table::new(&array.reshaped(dims).ok()?),
    };
    let mut counts = Dims::from_slice(dims);
    counts[axis] = dims[axis].div_ceil(size);
    let parameter = |array| Some(table(array, &counts)?.in_blocks(axis, size));
    let (scales, zeros) = (call.input(2)?, call.optional_input(3)?);
    let widening = || {
        let (mut numbers, is_packed) = (table(numbers, dims)?, numbers.dtype() == DataType::U8);
        if is_packed && zeros.is_none() {
            numbers = numbers.centred();
        }
        let zeros = zeros.map_or(Some(None), |zeros| parameter(zeros).map(Some))?;
        Some(Widening { dims: dims.into(), numbers, zeros, scales: Some(parameter(scales)?) })
    };
    widening().map(Array::deferred).transpose()
}

fn matmul(call: &mut Call<'_>) -> Result<Outputs> {
    let [inner, columns, block] =
        [call.int("K")?, call.int("N")?, call.int("block_size")?].map(|it| it as usize);
    let weight =
        weight(call, call.input(1)?, &[columns, inner.next_multiple_of(block)], (1, block))?;
    let (Some(weight), None) = (weight, call.optional_input(4)?) else {
        return run_expansion(call);
    };
    let weight = weight.sliced(1, 0, inner, 1)?.permuted(&[1, 0])?;
    let mut y = product(&call.input(0)?.cast(DataType::F32)?, &weight, &call.output_dims(0)?)?;
    if let Some(bias) = call.optional_input(5)? {
        y = apply(Op::Add, &Attributes::NONE, [y, bias.cast(DataType::F32)?])?;
    }
    one(y.cast(call.output_dtype(0)?)?)
}

fn gather(call: &mut Call<'_>) -> Result<Outputs> {
    let data = call.input(0)?;
    let axis = resolve_axis(call.int("gather_axis")?, data.rank())?;
    let resolve = |&index: &i64| resolve_index(index, axis, data.dims()[axis]).ok();
    let indices: Option<Vec<usize>> = call.input_ints(1)?.iter().map(resolve).collect();
    let (Some(indices), true) =
        (indices, data.dtype().is_integer() && !data.is_empty() && axis == 0)
    else {
        return run_expansion(call);
    };
    let mut dims = Dims::from_slice(data.dims());
    if data.dtype() == DataType::U8 {
        dims[data.rank() - 1] *= numbers_per_byte(call)? as usize;
    }
    let along = resolve_axis(call.int("quantize_axis")?, data.rank())?;
    let Some(weight) = weight(call, data, &dims, (along, call.int("block_size")? as usize))? else {
        return run_expansion(call);
    };
    one(along_axis(&weight, axis, &indices, &call.output_dims(0)?)?.cast(call.output_dtype(0)?)?)
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use onnxdsl_core::DataType::{F16, F32, I4, U4, U8};
    use onnxdsl_core::attributes;
    use onnxdsl_core::ir::Operation;

    use super::*;
    use crate::cases::noise;
    use crate::signature::Signature;

    #[track_caller]
    fn assert_as_expansion(op: Op, attributes: Attributes, inputs: &[Option<Array>]) {
        let operation = Operation { op, attributes: &attributes, output_count: 1 };
        let inputs = &mut Vec::from_iter(inputs.iter().map(|it| it.clone().map(Into::into)));
        let signature = Signature::of(operation, inputs).unwrap();
        let expected =
            run_expansion(&mut Call { operation, inputs, output_types: &signature.outputs });
        assert_eq!(
            crate::execute(operation, inputs).unwrap()[0],
            expected.unwrap()[0],
            "{attributes:?}"
        );
    }

    #[test]
    fn products_give_the_bits_of_their_expansion() {
        let random = &mut Rng::with_seed(1);
        for _ in 0..60 {
            let (bits, dtype) =
                (random.choice([2, 4, 8_usize]).unwrap(), random.choice([F16, F32]).unwrap());
            let (inner, columns, block) =
                (random.usize(1..100), random.usize(1..40), 8 << random.usize(..3));
            let (blocks, rows) = (inner.div_ceil(block), random.usize(1..4));
            let zeros = [
                noise(random, U8, &[columns, (blocks * bits).div_ceil(8)]),
                noise(random, dtype, &[columns * blocks]),
            ];
            let inputs = [
                Some(noise(random, dtype, &[rows, inner])),
                Some(noise(random, U8, &[columns, blocks, block * bits / 8])),
                Some(noise(random, dtype, &[columns * blocks])),
                zeros.get(random.usize(..3)).cloned(),
                None,
                Some(noise(random, dtype, &[columns])).filter(|_| random.bool()),
            ];
            let [bits, inner, columns, block] = [bits, inner, columns, block].map(|it| it as i64);
            assert_as_expansion(
                Op::MsMatMulNBits,
                attributes!(K = inner, N = columns, bits = bits, block_size = block),
                &inputs,
            );
        }
    }

    #[test]
    fn gathers_give_the_bits_of_their_expansion() {
        let random = &mut Rng::with_seed(2);
        for (dtype, width, along, scales, zeros) in [
            (U4, 40, 1, [20, 3], [20, 3]),
            (I4, 5, 0, [2, 5], [2, 5]),
            (U8, 20, 1, [20, 3], [20, 2]),
        ] {
            for has_zeros in [false, true] {
                let inputs = [
                    Some(noise(random, dtype, &[20, width])),
                    Some(Array::vector([19_i64, -20, 3])),
                    Some(noise(random, F16, &scales)),
                    has_zeros.then(|| noise(random, dtype, &zeros)),
                ];
                let attributes = attributes!(block_size = 16_i64, quantize_axis = i64::from(along));
                assert_as_expansion(Op::MsGatherBlockQuantized, attributes, &inputs);
            }
        }
    }
}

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
    let per_byte = if numbers.dtype() == DataType::U8 { numbers_per_byte(call)? as usize } else { 1 };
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
    let [inner, columns, block] = [call.int("K")?, call.int("N")?, call.int("block_size")?].map(|it| it as usize);
    let weight = weight(call, call.input(1)?, &[columns, inner.next_multiple_of(block)], (1, block))?;
    let (Some(weight), None) = (weight, call.optional_input(4)?) else { return run_expansion(call) };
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
    let (Some(indices), true) = (indices, data.dtype().is_integer() && !data.is_empty() && axis == 0) else {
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

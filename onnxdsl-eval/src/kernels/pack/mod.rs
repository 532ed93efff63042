//! Codes of a few bits, packed into words or into blocks with their scales.

mod gguf;

use onnxdsl_core::infer::{Packing, block_sizes};
use onnxdsl_core::{Array, Op, Result, ensure};

use super::spatial::filled;
use crate::call::{Call, Kernel, Outputs, one, unless_empty};
use crate::rows::swapped_axes;

pub(super) const KERNELS: &[(Op, Kernel)] = &[
    (Op::DequantizePacked, |call| unless_empty(call, dequantize_packed)),
    (Op::Pack, |call| unless_empty(call, |call| by_row(call, pack))),
    (Op::Unpack, |call| unless_empty(call, |call| by_row(call, unpack))),
];

fn dequantize_packed(call: &mut Call<'_>) -> Result<Outputs> {
    let ([elements, bytes], dims) = (block_sizes(call)?, call.output_dims(0)?);
    let (decode, mut values) = (gguf::decoder(call.string("format")?)?, filled(0.0, &dims)?);
    let blocks = call.input(0)?.values::<u8>()?;
    for (block, out) in blocks.chunks_exact(bytes).zip(values.chunks_exact_mut(elements)) {
        decode(gguf::Block(block), out);
    }
    one(Array::from_vec(&dims, values)?.cast(call.output_dtype(0)?)?)
}

/// Fills the bytes of each row along `axis`, which start as zeros, from those of the input's row.
/// Words are little-endian, so their width does not change the order of the bits.
fn by_row(call: &Call<'_>, fill: fn(Packing, &[u8], &mut [u8]) -> Result<()>) -> Result<Outputs> {
    let (packing, dtype) = (Packing::of(call)?, call.output_dtype(0)?);
    let mut dims = call.output_dims(0)?;
    let (axis, last) = (call.axis(dims.len())?, dims.len() - 1);
    dims.swap(axis, last);
    let input = swapped_axes(call.input(0)?, axis, last)?.to_dense();
    let (source, rows) = (input.dense_bytes().unwrap_or_default(), dims[..last].iter().product());
    let len = dims[last] * dtype.size_in_memory();
    let mut bytes = filled(0, &[rows, len])?;
    for (row, out) in source.chunks_exact(source.len() / rows).zip(bytes.chunks_exact_mut(len)) {
        fill(packing, row, out)?;
    }
    one(swapped_axes(&Array::from_bytes(dtype, &dims, &bytes)?, axis, last)?)
}

fn pack(Packing { radix, group_size, width }: Packing, codes: &[u8], out: &mut [u8]) -> Result<()> {
    let highest = codes.iter().copied().max().unwrap_or(0);
    ensure!(i64::from(highest) < radix, "the code {highest} is not below {radix}");
    for (start, group) in (0..).step_by(width as usize).zip(codes.chunks(group_size as usize)) {
        let number = group.iter().rfold(0, |number, &code| number * radix + i64::from(code));
        let shifted = ((number as u128) << (start % 8)).to_le_bytes();
        out[start / 8..].iter_mut().zip(&shifted[..9]).for_each(|(byte, bits)| *byte |= bits);
    }
    Ok(())
}

fn unpack(packing: Packing, bytes: &[u8], out: &mut [u8]) -> Result<()> {
    let Packing { radix, group_size, width } = packing;
    let limit = radix.pow(group_size as u32);
    for (start, group) in (0..).step_by(width as usize).zip(out.chunks_mut(group_size as usize)) {
        let span = &bytes[start / 8..usize::div_ceil(start + width as usize, 8)];
        let window = span.iter().rfold(0, |window, &byte| window << 8 | u128::from(byte));
        let mut number = (window >> (start % 8) & ((1 << width) - 1)) as i64;
        ensure!(number < limit, "a group holds {number}, which is not below {radix}^{group_size}");
        for code in group {
            *code = (number % radix) as u8;
            number /= radix;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

    #[test]
    fn codes_fill_words_from_the_lowest_bit() {
        check(&[
            "Pack<bits = 3>(uint8[8] {0, 1, 2, 3, 4, 5, 6, 7}) = uint8[3] {136, 198, 250}",
            "Pack<bits = 5, axis = 0, output_type = 12>(uint8[3, 1] {1, 2, 3}) = uint32[1, 1] {3137}",
            "Pack<radix = 3, group_size = 5>(uint8[7] {0, 1, 2, 0, 1, 1, 2}) = uint8[2] {102, 7}",
            "Unpack<bits = 5>(uint8[2, 2] {65, 12, 31, 64}, int64[] {3}) = uint8[2, 3] {1, 2, 3, 31, 0, 16}",
            "Unpack<radix = 3, group_size = 5>(uint8[1] {7}, int64[] {2}) = uint8[2] {1, 2}",
        ]);
    }

    #[test]
    fn sizes_and_mistakes() {
        check(&[
            "Pack<bits = 4>(uint8[n, 5]) = uint8[n, 3]",
            "Unpack<bits = 4>(uint8[n, ?], int64[] {k}) = uint8[n, k]",
            "Pack<bits = 2>(uint8[1] {4}) ! the code 4 is not below 4",
            "Pack<bits = 2, radix = 4>(uint8[n]) ! either `bits`",
            "Pack<radix = 2, group_size = 63>(uint8[n]) ! does not fit",
            "Unpack<bits = 3>(uint8[1], int64[] {3}) ! 3 codes take 2 words, not 1",
            "Unpack<radix = 3, group_size = 5>(uint8[1] {243}, int64[] {5}) ! not below 3^5",
            "DequantizePacked<format = gguf:q4_0, shape = [2, 32]>(uint8[36]) = float[2, 32]",
            "DequantizePacked<format = gguf:q4_0, shape = [32]>(uint8[17]) ! [18], not [17]",
            "DequantizePacked<format = gguf:q4_0, shape = [32, 2]>(uint8[36]) ! multiple of 32",
        ]);
    }
}

//! Raw data: little-endian elements in row-major order, with those below 8 bits packed.
//!
//! Packed elements form one stream of bits that fills each byte from its lowest bit.

use std::io::Write;

use crate::array::element_count;
use crate::{Array, DataType, Result, ensure, error};

/// The most of a strided or packed tensor that is converted at a time.
const CHUNK_BYTES: usize = 4 << 20;

/// A tensor of 4-bit elements with more bytes stays packed, so that a narrow model stays small.
const LARGEST_UNPACKED: usize = 4096;

/// The bits of an element, if several share a byte.
pub fn packed_bits(dtype: DataType) -> Option<usize> {
    dtype.bits().filter(|&bits| bits < 8)
}

/// The length of a tensor's raw data.
pub fn raw_size(dtype: DataType, dims: &[usize]) -> Result<usize> {
    let bits = dtype.bits().ok_or_else(|| error!("strings cannot be stored as raw bytes"))?;
    let count = element_count(dims)?;
    Ok(if bits < 8 { (count * bits).div_ceil(8) } else { count * (bits / 8) })
}

/// Copies the elements out of `bytes`, whose length is checked before anything is allocated.
pub fn from_raw(dtype: DataType, dims: &[usize], bytes: &[u8]) -> Result<Array> {
    let Some(bits) = packed_bits(dtype) else { return Array::from_bytes(dtype, dims, bytes) };
    let (needed, given) = (raw_size(dtype, dims)?, bytes.len());
    ensure!(given == needed, "{dtype}{dims:?} takes {needed} bytes, but there are {given}");
    if bits == 4 && given > LARGEST_UNPACKED {
        return Array::from_nibbles(dtype, dims, bytes.to_vec());
    }
    let element = |index: usize| {
        let (byte, shift) = (index * bits / 8, index * bits % 8);
        let pair = u16::from_le_bytes([bytes[byte], bytes.get(byte + 1).copied().unwrap_or(0)]);
        (pair >> shift) as u8 & mask(bits)
    };
    Array::from_words(dtype, dims, (0..element_count(dims)?).map(element).collect())
}

/// Writes the raw data, with no more than a chunk of extra memory.
pub(super) fn write_raw(array: &Array, out: &mut dyn Write) -> Result<()> {
    if let Some(packed) = array.nibbles() {
        return Ok(out.write_all(packed)?);
    }
    let Some(bits) = packed_bits(array.dtype()) else {
        return for_each_run(array, &mut |bytes| Ok(out.write_all(bytes)?));
    };
    let (mut pending, mut pending_bits, mut packed) = (0_u16, 0, Vec::new());
    for_each_run(array, &mut |elements| {
        for chunk in elements.chunks(CHUNK_BYTES) {
            for element in chunk {
                pending |= u16::from(element & mask(bits)) << pending_bits;
                pending_bits += bits;
                if pending_bits >= 8 {
                    packed.push(pending as u8);
                    (pending, pending_bits) = (pending >> 8, pending_bits - 8);
                }
            }
            out.write_all(&packed)?;
            packed.clear();
        }
        Ok(())
    })?;
    if pending_bits > 0 {
        out.write_all(&[pending as u8])?;
    }
    Ok(())
}

fn mask(bits: usize) -> u8 {
    (1 << bits) - 1
}

/// Shows the elements as they lie in memory, in row-major order.
fn for_each_run(array: &Array, visit: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let is_large = array.len() * array.dtype().size_in_memory() > CHUNK_BYTES;
    let long_axis = array.dims().iter().position(|&dim| dim > 1);
    if let Some(axis) = long_axis.filter(|_| is_large && !array.is_dense()) {
        let (size, half) = (array.dims()[axis], array.dims()[axis] / 2);
        for_each_run(&array.clone().sliced(axis, 0, half, 1)?, visit)?;
        return for_each_run(&array.clone().sliced(axis, half, size - half, 1)?, visit);
    }
    visit(array.to_dense().dense_bytes().ok_or_else(|| error!("strings have no raw form"))?)
}

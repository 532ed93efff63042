//! Cutting a tensor into parts, and making one of repeated parts.

use onnxdsl_core::{Dims, Op, Result};

use crate::call::{Call, Kernel, Outputs, one, unless_empty};

pub(super) const KERNELS: &[(Op, Kernel)] =
    &[(Op::Split, split), (Op::Tile, |call| unless_empty(call, tile))];

/// The parts are views of the input.
fn split(call: &mut Call<'_>) -> Result<Outputs> {
    let input = call.take(0)?;
    let axis = call.axis(input.rank())?;
    let (mut parts, mut start) = (Outputs::with_capacity(call.output_count), 0);
    for output in 0..call.output_count {
        let len = call.output_dims(output)?[axis];
        parts.push(input.clone().sliced(axis, start, len, 1)?.into());
        start += len;
    }
    Ok(parts)
}

/// Puts an axis of 1 before each axis, and broadcasts it to the number of repeats.
fn tile(call: &mut Call<'_>) -> Result<Outputs> {
    let (input, dims) = (call.take(0)?, call.output_dims(0)?);
    let (mut spread, mut repeated) = (Dims::new(), Dims::new());
    for (&size, &tiled) in input.dims().iter().zip(&dims) {
        // Leaving out the axes that stay 1 keeps the rank within its limit.
        for (from, to) in [(1, tiled / size), (size, size)].into_iter().filter(|&(_, to)| to > 1) {
            spread.push(from);
            repeated.push(to);
        }
    }
    one(input.reshaped(&spread)?.broadcast_to(&repeated)?.reshaped(&dims)?)
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

    #[test]
    fn parts_are_cut_and_repeated() {
        check(&[
            "Split<num_outputs = 2>(int8[3] {1, 2, 3}) = int8[2] {1, 2}, int8[1] {3}",
            "Split<num_outputs = 2>(int8[0] {}) = int8[0] {}, int8[0] {}",
            "Split<axis = -1>(string[2, 2] {a, b, c, d}, int64[3] {1, 1, 0}) = string[2, 1] {a, c}, string[2, 1] {b, d}, string[2, 0] {}",
            "Tile(int8[2, 2] {1, 2, 3, 4}, int64[2] {1, 2}) = int8[2, 4] {1, 2, 1, 2, 3, 4, 3, 4}",
            "Tile(string[2, 1] {a, b}, int64[2] {2, 2}) = string[4, 2] {a, a, b, b, a, a, b, b}",
            "Tile(int8[1] {1}, int64[1] {0}) = int8[0] {}",
            "Tile(int8[] {1}, int64[0] {}) = int8[] {1}",
        ]);
    }

    #[test]
    fn named_sizes_survive() {
        check(&[
            "Split<axis = 1, num_outputs = 2>(float[b, 2*n]) = float[b, n], float[b, n]",
            "Split<num_outputs = 2>(float[n, 3]) = float[?, 3], float[?, 3]",
            "Split(float[?, 3], int64[2] {n, 1}) = float[n, 3], float[1, 3]",
            "Split(int64[3] {b, s, 4}, int64[2] {1, 2}) = int64[1] {b}, int64[2] {s, 4}",
            "Tile(float[n, 3], int64[2] {2, m}) = float[2*n, 3*m]",
            "Tile(float[n, 3], int64[?]) = float[?, ?]",
        ]);
    }

    #[test]
    fn mistakes_are_named() {
        check(&[
            "Split(float[4]) ! exactly one of",
            "Split<num_outputs = 2>(float[4]) ! `num_outputs` is 2, but it has 1 outputs",
            "Split(float[4], int64[1] {3}) ! [3], which does not add up to the size 4",
            "Split(float[n], int64[1] {-3}) ! negative",
            "Split(float[4], int64[2] {2, 2}) ! a size for each of 1 outputs",
            "Tile(float[2, 3], int64[1] {2}) ! a number for each axis of [2, 3]",
            "Tile(float[0], int64[1] {-1}) ! negative",
            "Tile(float[2] {1, 2}, int64[1] {MAX}) ! too large",
        ]);
    }
}

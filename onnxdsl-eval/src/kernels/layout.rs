//! Operators that keep every element and change how the elements are arranged.

use onnxdsl_core::array::Word;
use onnxdsl_core::infer::transpose_order;
use onnxdsl_core::{Array, Op, Result, dispatch_word};

use crate::call::{Call, Kernel, Outputs, one};

pub(super) const KERNELS: &[(Op, Kernel)] = &[
    (Op::Concat, concat),
    (Op::Expand, |call| one(call.take(0)?.broadcast_to(&call.output_dims(0)?)?)),
    (Op::Flatten, reshape),
    (Op::Identity, |call| one(call.take_value(0)?)),
    (Op::Reshape, reshape),
    (Op::Squeeze, reshape),
    (Op::Transpose, transpose),
    (Op::Unsqueeze, reshape),
];

fn reshape(call: &mut Call<'_>) -> Result<Outputs> {
    one(call.take(0)?.reshaped(&call.output_dims(0)?)?)
}

fn transpose(call: &mut Call<'_>) -> Result<Outputs> {
    let input = call.take(0)?;
    one(input.permuted(&transpose_order(call, input.rank())?)?)
}

fn concat(call: &mut Call<'_>) -> Result<Outputs> {
    let (dtype, dims) = (call.output_dtype(0)?, call.output_dims(0)?);
    let axis = call.axis(dims.len())?;
    let parts: Vec<&Array> =
        (0..call.inputs.len()).map(|k| call.input(k)).collect::<Result<_>>()?;
    let rows = if dims.contains(&0) { 0 } else { dims[..axis].iter().product() };
    one(
        dispatch_word!(dtype, W => Array::from_words(dtype, &dims, interleaved::<W>(&parts, rows)?))?,
    )
}

/// Cuts each part into `rows` rows, and takes one row of each in turn.
fn interleaved<W: Word>(parts: &[&Array], rows: usize) -> Result<Vec<W>> {
    let mut sources = Vec::with_capacity(parts.len());
    let mut words = Vec::with_capacity(parts.iter().map(|part| part.len()).sum());
    for part in parts {
        sources.push(part.words::<W>()?);
    }
    for row in 0..rows {
        for source in &sources {
            let len = source.len() / rows;
            words.extend_from_slice(&source[row * len..][..len]);
        }
    }
    Ok(words)
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

    #[test]
    fn elements_move() {
        check(&[
            "Identity(string[1] {a}) = string[1] {a}",
            "Transpose(int8[2, 3] {1, 2, 3, 4, 5, 6}) = int8[3, 2] {1, 4, 2, 5, 3, 6}",
            "Expand(bool[2, 1] {0, 1}, int64[2] {1, 2}) = bool[2, 2] {0, 0, 1, 1}",
            "Concat<axis = -1>(int8[2, 1] {1, 2}, int8[2, 2] {3, 4, 5, 6}) = int8[2, 3] {1, 3, 4, 2, 5, 6}",
            "Concat<axis = 0>(string[0] {}, string[1] {a}) = string[1] {a}",
            "Flatten<axis = 1>(float[2] {1, 2}) = float[2, 1] {1, 2}",
            "Squeeze(float[1, 2, 1] {1, 2}) = float[2] {1, 2}",
            "Squeeze(float[1, 2] {1, 2}, int64[0] {}) = float[1, 2] {1, 2}",
            "Unsqueeze(float[2] {1, 2}, int64[2] {-1, 0}) = float[1, 2, 1] {1, 2}",
            "Reshape(float[2, 1] {1, 2}, int64[3] {-1, 0, 2}) = float[1, 1, 2] {1, 2}",
            "Reshape<allowzero = 1>(float[0, 4] {}, int64[2] {4, 0}) = float[4, 0] {}",
        ]);
    }

    #[test]
    fn named_sizes_survive() {
        check(&[
            "Reshape(float[b, s, 12], int64[4] {b, 0, -1, 4}) = float[b, s, 3, 4]",
            "Reshape(float[b, s, 12], int64[2] {b*s, 12}) = float[b*s, 12]",
            "Reshape<allowzero = 1>(float[b, s], int64[2] {s, b}) = float[s, b]",
            // A size of zero would be replaced by the input's.
            "Reshape(float[2, 3, n], int64[2] {n, m}) = float[?, ?]",
            "Reshape(int64[] {n}, int64[1] {-1}) = int64[1] {n}",
            "Flatten<axis = 2>(float[b, s, 3]) = float[b*s, 3]",
            "Squeeze(float[n, 1]) = float[...]",
            "Squeeze(int64[1] {n}, int64[1] {0}) = int64[] {n}",
            "Unsqueeze(int64[] {n}, int64[1] {0}) = int64[1] {n}",
            "Transpose<perm = [1, 2, 0]>(float[a, b, c]) = float[b, c, a]",
            "Expand(float[3, 1], int64[3] {n, 1, m}) = float[n, 3, m]",
            "Concat<axis = 0>(float[n, ?], float[2, 3]) = float[n+2, 3]",
            "Concat<axis = 0>(int64[1] {n}, int64[1], int64[1] {2}) = int64[3] {n, ?, 2}",
        ]);
    }

    #[test]
    fn mistakes_are_named() {
        check(&[
            "Reshape(float[2, 3], int64[2] {4, -1}) ! the shape [2, 3] cannot become [4, -1]",
            "Reshape(float[0, 4] {}, int64[2] {4, 0}) ! cannot become",
            "Reshape(float[0] {}, int64[2] {0, -1}) ! cannot become",
            "Reshape(float[1] {1}, int64[2] {MAX, MAX}) ! cannot become",
            "Reshape(float[n], int64[2] {-1, -1}) ! only one size may be -1",
            "Squeeze(float[n, 2], int64[1] {1}) ! axis 1 has size 2, not 1",
            "Unsqueeze(float[n], int64[2] {0, -3}) ! twice",
            "Transpose<perm = [0, 0]>(float[n, m]) ! not an order of 2 axes",
            "Expand(float[2], int64[1] {3}) ! do not broadcast",
            "Concat<axis = 0>(float[1, 2], float[1, 3]) ! [1, 2] and [1, 3] cannot be joined",
        ]);
    }
}

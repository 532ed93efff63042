//! Operators that put elements in order. NaN comes after every number, and equals itself.

use onnxdsl_core::array::resolve_axis;
use onnxdsl_core::{Array, DataType, Dims, Op, Result};

use super::gather::along_axis;
use super::interpolation::to_lanes;
use crate::call::{Call, Kernel, Outputs, unless_empty};
use crate::execute::check_memory;
use crate::rows::swapped_axes;

pub(super) const KERNELS: &[(Op, Kernel)] =
    &[(Op::TopK, |call| unless_empty(call, top_k)), (Op::Unique, unique)];

/// Numbers that compare as the elements do, so that one sort serves every type. A complex
/// element has two.
fn sort_keys(array: &Array) -> Result<Vec<u64>> {
    const SIGN: u64 = 1 << 63;
    fn of_float(value: f64) -> u64 {
        match (value + 0.0).to_bits() {
            _ if value.is_nan() => u64::MAX,
            bits if bits & SIGN == 0 => bits | SIGN,
            bits => !bits,
        }
    }

    check_memory(DataType::U64, array.dims())?;
    Ok(match array.dtype() {
        DataType::String => {
            let texts = array.values::<String>()?;
            let mut sorted: Vec<&String> = texts.iter().collect();
            sorted.sort_unstable();
            texts.iter().map(|text| sorted.partition_point(|&it| it < text) as u64).collect()
        }
        DataType::U64 | DataType::Bool => array.cast(DataType::U64)?.into_vec()?,
        dtype if dtype.is_float() || dtype.is_complex() => {
            to_lanes(array)?.into_iter().map(of_float).collect()
        }
        _ => array.to_i64s()?.into_iter().map(|value| value as u64 ^ SIGN).collect(),
    })
}

/// Of equal elements, the first ones win. The result is sorted even if it need not be.
fn top_k(call: &mut Call<'_>) -> Result<Outputs> {
    let (input, mut dims) = (call.input(0)?, call.output_dims(0)?);
    let (axis, last) = (call.axis(dims.len())?, dims.len() - 1);
    dims.swap(axis, last);
    let lanes = swapped_axes(input, axis, last)?;
    let (size, k) = (lanes.dims()[last], dims[last]);
    let reversal = if call.flag("largest") { u64::MAX } else { 0 };

    let (mut positions, mut ranked) = (Vec::new(), Vec::with_capacity(size));
    for (lane, keys) in sort_keys(&lanes)?.chunks_exact(size).enumerate() {
        ranked.clear();
        ranked.extend(keys.iter().map(|key| key ^ reversal).zip(lane * size..));
        ranked.select_nth_unstable(k - 1);
        ranked[..k].sort_unstable();
        positions.extend(ranked[..k].iter().map(|&(_, position)| position));
    }
    let values = along_axis(&lanes.reshaped(&[lanes.len()])?, 0, &positions, &dims)?;
    let indices = Array::from_vec(&dims, positions.iter().map(|at| (at % size) as i64).collect())?;
    [values, indices].iter().map(|array| Ok(swapped_axes(array, axis, last)?.into())).collect()
}

fn unique(call: &mut Call<'_>) -> Result<Outputs> {
    let input = call.input(0)?;
    let (input, axis) = match call.optional_int("axis") {
        Some(axis) => (input.clone(), resolve_axis(axis, input.rank())?),
        None => (input.reshaped(&[input.len()])?, 0),
    };
    let mut axis_first: Dims = (0..input.rank()).collect();
    axis_first[..=axis].rotate_right(1);
    let (keys, count) = (sort_keys(&input.permuted(&axis_first)?)?, input.dims()[axis]);
    // An empty input can still have very many slices.
    check_memory(DataType::I64, &[count])?;
    let width = keys.len() / count.max(1);
    let slice = |index: usize| &keys[index * width..][..width];

    let mut indices: Vec<usize> = (0..count).collect();
    indices.sort_by_key(|&index| slice(index));
    let mut groups: Vec<&[usize]> = indices.chunk_by(|&a, &b| slice(a) == slice(b)).collect();
    if !call.flag("sorted") {
        groups.sort_by_key(|group| group[0]);
    }
    let firsts: Vec<usize> = groups.iter().map(|group| group[0]).collect();
    let counts: Vec<usize> = groups.iter().map(|group| group.len()).collect();
    let mut inverse = vec![0; count];
    for (number, group) in groups.iter().enumerate() {
        group.iter().for_each(|&index| inverse[index] = number);
    }

    let mut dims = Dims::from_slice(input.dims());
    dims[axis] = firsts.len();
    let values = along_axis(&input, axis, &firsts, &dims)?;
    let list = |list: Vec<usize>| Array::vector(Vec::from_iter(list.iter().map(|&n| n as i64)));
    Ok([values, list(firsts), list(inverse), list(counts)].into_iter().map(Into::into).collect())
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

    #[test]
    fn the_first_of_equal_elements_wins() {
        check(&[
            "TopK(int8[4] {1, 3, -5, 3}, int64[1] {3}) = int8[3] {3, 3, 1}, int64[3] {1, 3, 0}",
            "TopK<largest = 0>(float[4] {0, NaN, -0, -1}, int64[1] {4}) = float[4] {-1, 0, -0, NaN}, int64[4] {3, 0, 2, 1}",
            "TopK(float16[3] {1, NaN, inf}, int64[1] {2}) = float16[2] {NaN, inf}, int64[2] {1, 2}",
            "TopK<axis = 0>(uint8[2, 3] {1, 5, 3, 4, 2, 6}, int64[1] {1}) = uint8[1, 3] {4, 5, 6}, int64[1, 3] {1, 0, 1}",
            "TopK(int64[2] {9007199254740992, 9007199254740993}, int64[1] {1}) = int64[1] {9007199254740993}, int64[1] {1}",
            "TopK(float[2] {1, 2}, int64[1] {0}) = float[0] {}, int64[0] {}",
        ]);
    }

    #[test]
    fn unique_agrees_with_numpy() {
        check(&[
            "Unique(int8[2, 2] {2, -1, 2, 0}) = int8[3] {-1, 0, 2}, int64[3] {1, 3, 0}, int64[4] {2, 0, 2, 1}, int64[3] {1, 1, 2}",
            "Unique<sorted = 0>(string[3] {b, a, b}) = string[2] {b, a}, int64[2] {0, 1}, int64[3] {0, 1, 0}, int64[2] {2, 1}",
            "Unique<axis = -1>(bool[2, 3] {1, 0, 1, 0, 1, 0}) = bool[2, 2] {0, 1, 1, 0}, int64[2] {1, 0}",
            "Unique(float[4] {NaN, 0, NaN, -0}) = float[2] {0, NaN}",
            "Unique(float[0] {}) = float[0] {}, int64[0] {}",
        ]);
    }

    #[test]
    fn sizes_and_mistakes() {
        check(&[
            "TopK(float[b, n], int64[1] {k}) = float[b, k], int64[b, k]",
            "TopK(float[2], int64[1] {3}) ! `K` is 3, but axis 0 has the size 2",
            "TopK(float[n], int64[1] {-1}) ! negative",
            "TopK(float[], int64[1] {1}) ! out of range",
            "Unique<axis = 0>(float[100000000000000000, 0] {}) ! no memory",
            "Unique<axis = 1>(float[b, n]) = float[b, ?], int64[?], int64[n], int64[?]",
        ]);
    }
}

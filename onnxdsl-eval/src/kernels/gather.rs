//! Reads through tensors of indices.

use onnxdsl_core::array::{Runs, Word, resolve_index, row_major_strides};
use onnxdsl_core::{Array, Dims, Op, Result, dispatch_word};

use crate::call::{Call, Kernel, Outputs, one, unless_empty};
use crate::weights::narrow_rows;

pub(super) const KERNELS: &[(Op, Kernel)] = &[
    (Op::Gather, gather),
    (Op::GatherElements, gather_elements),
    (Op::GatherND, |call| unless_empty(call, gather_nd)),
];

fn gather(call: &mut Call<'_>) -> Result<Outputs> {
    let data = call.take(0)?;
    let axis = call.axis(data.rank())?;
    let resolve = |&index: &i64| resolve_index(index, axis, data.dims()[axis]);
    let indices: Dims = call.input_ints(1)?.iter().map(resolve).collect::<Result<_>>()?;
    if call.input(1)?.rank() == 0 {
        return one(data.at(axis, indices[0])?);
    }
    one(along_axis(&data, axis, &indices, &call.output_dims(0)?)?)
}

fn gather_elements(call: &mut Call<'_>) -> Result<Outputs> {
    one(blocks(call.input(0)?, 1, &element_positions(call)?, 1, &call.output_dims(0)?)?)
}

fn gather_nd(call: &mut Call<'_>) -> Result<Outputs> {
    let (data, dims) = (call.input(0)?, call.output_dims(0)?);
    let starts = block_starts(call, call.int("batch_dims")? as usize)?;
    one(blocks(data, 1, &starts, dims.iter().product::<usize>() / starts.len(), &dims)?)
}

/// Keeps these positions of `axis`, and gives the result the sizes `dims`.
pub(super) fn along_axis(
    data: &Array,
    axis: usize,
    indices: &[usize],
    dims: &[usize],
) -> Result<Array> {
    if axis == 0
        && let Some(elements) = narrow_rows(data, indices)
    {
        return Array::from_vec(dims, elements);
    }
    let rows = data.dims()[..axis].iter().product();
    let len = data.dims()[axis + 1..].iter().product();
    let starts: Vec<usize> = indices.iter().map(|index| index * len).collect();
    blocks(data, rows, &starts, len, dims)
}

/// Cuts the data into `rows` rows, and copies from each the `len` elements at each of `starts`.
fn blocks(
    data: &Array,
    rows: usize,
    starts: &[usize],
    len: usize,
    dims: &[usize],
) -> Result<Array> {
    fn copy<W: Word>(source: &[W], rows: usize, starts: &[usize], len: usize) -> Vec<W> {
        let mut words = Vec::with_capacity(rows * starts.len() * len);
        for row in source.chunks_exact(source.len() / rows) {
            if len == 1 {
                words.extend(starts.iter().map(|&start| row[start].clone()));
            } else {
                for &start in starts {
                    words.extend_from_slice(&row[start..][..len]);
                }
            }
        }
        words
    }

    let dtype = data.dtype();
    if dims.contains(&0) {
        return Array::zeros(dtype, dims);
    }
    dispatch_word!(dtype, W => Array::from_words(dtype, dims, copy::<W>(&data.words()?, rows, starts, len)))
}

/// The row-major position in the data for each index of GatherElements or ScatterElements.
pub(super) fn element_positions(call: &Call<'_>) -> Result<Vec<usize>> {
    let (dims, indices) = (call.input(0)?.dims(), call.input_ints(1)?);
    let axis = call.axis(dims.len())?;
    let mut strides = row_major_strides(dims);
    let stride = std::mem::take(&mut strides[axis]) as usize;
    let runs = Runs::new(call.input(1)?.dims(), [0], [&strides]);
    let (len, [step]) = (runs.run_len, runs.steps);
    let origins = runs.flat_map(|[start]| (0..len).map(move |k| start + k * step as usize));
    let position = |(origin, &index)| Ok(origin + resolve_index(index, axis, dims[axis])? * stride);
    origins.zip(indices.iter()).map(position).collect()
}

/// The row-major position in the data for each tuple of indices of GatherND or ScatterND, which
/// address at least one element.
pub(super) fn block_starts(call: &Call<'_>, batch_rank: usize) -> Result<Vec<usize>> {
    let (dims, index_dims) = (call.input(0)?.dims(), call.input(1)?.dims());
    let (outer, depth) = (&index_dims[..index_dims.len() - 1], index_dims[index_dims.len() - 1]);
    let per_batch: usize = outer[batch_rank..].iter().product();
    let batch_len: usize = dims[batch_rank..].iter().product();
    let (indices, strides) = (call.input_ints(1)?, row_major_strides(dims));
    let start = |tuple: usize| {
        let mut start = tuple / per_batch * batch_len;
        for (axis, &index) in (batch_rank..).zip(&indices[tuple * depth..][..depth]) {
            start += resolve_index(index, axis, dims[axis])? * strides[axis] as usize;
        }
        Ok(start)
    };
    (0..outer.iter().product()).map(start).collect()
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

    #[test]
    fn indices_pick_elements() {
        check(&[
            "Gather<axis = 1>(int8[2, 2] {1, 2, 3, 4}, int32[] {-1}) = int8[2] {2, 4}",
            "Gather(int8[2, 2] {1, 2, 3, 4}, int64[1, 2] {1, 0}) = int8[1, 2, 2] {3, 4, 1, 2}",
            "Gather<axis = 1>(string[2, 2] {a, b, c, d}, int64[1] {1}) = string[2, 1] {b, d}",
            "Gather(int8[0] {}, int64[0] {}) = int8[0] {}",
            "GatherElements<axis = 1>(int8[2, 2] {1, 2, 3, 4}, int64[2, 1] {-1, 0}) = int8[2, 1] {2, 3}",
            "GatherElements(int8[2, 2] {1, 2, 3, 4}, int32[3, 1] {1, 0, 1}) = int8[3, 1] {3, 1, 3}",
            "GatherND(int8[2, 2] {1, 2, 3, 4}, int64[2, 2] {1, 0, 0, -1}) = int8[2] {3, 2}",
            "GatherND(int8[2, 2] {1, 2, 3, 4}, int32[1] {1}) = int8[2] {3, 4}",
            "GatherND<batch_dims = 1>(int8[2, 2] {1, 2, 3, 4}, int64[2, 1] {1, 0}) = int8[2] {2, 3}",
        ]);
    }

    #[test]
    fn named_sizes_survive() {
        check(&[
            "Gather(float[100, d], int64[b, s]) = float[b, s, d]",
            "Gather(int64[2] {n, m}, int64[] {-1}) = int64[] {m}",
            "GatherND(float[a, b, c], int64[n, 2]) = float[n, c]",
            "GatherND(float[a, b, c], int64[n, k]) = float[...]",
        ]);
    }

    #[test]
    fn mistakes_are_named() {
        check(&[
            "Gather<axis = 1>(float[n, 3], int64[] {3}) ! index 3 is out of range for axis 1 of size 3",
            "Gather(float[1] {1}, int64[] {MIN}) ! out of range",
            "GatherND(float[n, 3], int64[2] {9, -4}) ! index -4 is out of range for axis 1",
            "GatherND(float[n], int64[2]) ! each index has 2 coordinates",
            "GatherND<batch_dims = 1>(float[2, 2], int64[3, 1]) ! do not share 1 batch axes",
            "GatherElements(float[2, 2], int64[1, 3]) ! larger than the data",
        ]);
    }
}

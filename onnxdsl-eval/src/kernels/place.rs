//! Operators that are told where along one axis their elements go.

use onnxdsl_core::{Op, Result, ensure};

use super::gather::along_axis;
use super::scatter::replace;
use crate::call::{Call, Kernel, Outputs, one, unless_empty};

pub(super) const KERNELS: &[(Op, Kernel)] = &[
    (Op::OneHot, |call| unless_empty(call, one_hot)),
    (Op::ReverseSequence, reverse_sequence),
    (Op::TensorScatter, tensor_scatter),
];

fn one_hot(call: &mut Call<'_>) -> Result<Outputs> {
    let (indices, values, dims) = (call.input(0)?, call.input(2)?, call.output_dims(0)?);
    let axis = call.axis(dims.len())?;
    let (depth, inner) = (dims[axis], dims[axis + 1..].iter().product::<usize>());
    let indices = match indices.dtype().is_float() {
        true => indices.to_f64s()?.into_iter().map(|index| index as i64).collect(),
        false => indices.to_i64s()?,
    };
    let position = |(at, index): (usize, i64)| {
        let class = usize::try_from(if index < 0 { index + depth as i64 } else { index }).ok()?;
        (class < depth).then(|| (at / inner * depth + class) * inner + at % inner)
    };
    let hot: Vec<usize> = indices.into_iter().enumerate().filter_map(position).collect();
    let (off, on) = (values.at(0, 0)?, values.at(0, 1)?);
    one(replace(off.broadcast_to(&dims)?, &hot, &on.broadcast_to(&[hot.len()])?)?)
}

fn reverse_sequence(call: &mut Call<'_>) -> Result<Outputs> {
    let (input, lengths) = (call.input(0)?, call.input_ints(1)?);
    let (dims, time_axis) = (input.dims(), call.int("time_axis")? as usize);
    let steps = dims[time_axis];
    for length in lengths.iter() {
        let fits = (0..=steps as i64).contains(length);
        ensure!(fits, "`sequence_lens` holds {length}, but there are {steps} steps");
    }
    if input.is_empty() {
        return one(input.clone());
    }
    let source = |row: usize| {
        let mut at = [row / dims[1], row % dims[1]];
        let length = lengths[at[1 - time_axis]] as usize;
        if at[time_axis] < length {
            at[time_axis] = length - 1 - at[time_axis];
        }
        at[0] * dims[1] + at[1]
    };
    let sources: Vec<usize> = (0..dims[0] * dims[1]).map(source).collect();
    let rows = input.reshaped(&[sources.len(), input.len() / sources.len()])?;
    one(along_axis(&rows, 0, &sources, dims)?)
}

/// Writes in place if nothing else holds the cache.
fn tensor_scatter(call: &mut Call<'_>) -> Result<Outputs> {
    let (cache, update) = (call.take(0)?, call.input(1)?);
    if update.is_empty() {
        return one(cache);
    }
    let (dims, is_circular) = (cache.dims(), call.string("mode")? == "circular");
    let axis = call.axis(dims.len())?;
    let (capacity, len) = (dims[axis], update.dims()[axis]);
    let per_batch: usize = dims[1..axis].iter().product();
    let inner: usize = dims[axis + 1..].iter().product();
    let write_indices = call.optional_input_ints(2)?;
    let mut starts = Vec::with_capacity(update.len() / inner);
    for lane in 0..dims[0] * per_batch {
        let first = write_indices.as_ref().map_or(0, |indices| indices[lane / per_batch]);
        ensure!(
            is_circular || (0..=(capacity - len) as i64).contains(&first),
            "{len} positions from {first} on are out of range for axis {axis} of size {capacity}"
        );
        let first = first.rem_euclid(capacity as i64) as usize;
        starts.extend((first..first + len).map(|at| (lane * capacity + at % capacity) * inner));
    }
    one(replace(cache, &starts, update)?)
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

    #[test]
    fn an_index_out_of_range_turns_nothing_on() {
        check(&[
            "OneHot(int64[4] {1, -2, 2, MIN}, int8[] {2}, int8[2] {5, 7}) = int8[4, 2] {5, 7, 7, 5, 5, 5, 5, 5}",
            "OneHot<axis = 0>(float[2] {2.9, 0}, float[1] {3.5}, string[2] {n, y}) = string[3, 2] {n, y, n, n, y, n}",
            "OneHot(int8[] {9}, int8[] {1}, bool[2] {0, 1}) = bool[1] {0}",
            "OneHot(int8[n], int64[] {k}, float[2]) = float[n, k]",
            "OneHot(int8[n], int64[] {-1}, float[2]) ! negative",
            "OneHot(int8[n], int64[], float[3]) ! the off and the on value",
        ]);
    }

    #[test]
    fn each_sequence_is_reversed_up_to_its_length() {
        check(&[
            "ReverseSequence(int8[3, 2] {1, 2, 3, 4, 5, 6}, int64[2] {3, 2}) = int8[3, 2] {5, 4, 3, 2, 1, 6}",
            "ReverseSequence<batch_axis = 0, time_axis = 1>(string[2, 2, 1] {a, b, c, d}, int64[2] {0, 2}) = string[2, 2, 1] {a, b, d, c}",
            "ReverseSequence(int8[1, 1] {1}, int64[1] {2}) ! holds 2, but there are 1 steps",
            "ReverseSequence(float[t, 2], int64[3]) ! must have the shape [2], not [3]",
            "ReverseSequence<time_axis = 1>(float[t, 2], int64[2]) ! one must be 0",
        ]);
    }

    #[test]
    fn a_cache_is_written_from_each_index_on() {
        check(&[
            "TensorScatter<axis = 1>(int8[2, 2] {1, 2, 3, 4}, int8[2, 1] {8, 9}, int64[2] {1, 0}) = int8[2, 2] {1, 8, 9, 4}",
            "TensorScatter(int8[1, 2, 2] {1, 2, 3, 4}, int8[1, 1, 2] {8, 9}) = int8[1, 2, 2] {8, 9, 3, 4}",
            "TensorScatter<axis = 1, mode = circular>(int8[1, 3] {1, 2, 3}, int8[1, 2] {8, 9}, int64[1] {5}) = int8[1, 3] {9, 2, 8}",
            "TensorScatter<axis = 1>(int8[1, 3] {1, 2, 3}, int8[1, 2] {8, 9}, int64[1] {2}) ! out of range",
            "TensorScatter(float[b, 4, 8], float[b, 5, 8]) ! [b, 5, 8] does not fit the cache [b, 4, 8]",
            "TensorScatter(float[4, 8], float[1, 8]) ! the batch",
        ]);
    }
}

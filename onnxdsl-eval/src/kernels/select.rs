//! Operators that choose elements by a condition.

use onnxdsl_core::array::{Word, resolve_axis};
use onnxdsl_core::element::{Complex32, Complex64};
use onnxdsl_core::{Array, DataType, Op, Result, dispatch, dispatch_word};

use super::gather::along_axis;
use crate::call::{Call, Kernel, Outputs, one};
use crate::elementwise::{Reader, Run, paired_runs};
use crate::execute::check_memory;

pub(super) const KERNELS: &[(Op, Kernel)] =
    &[(Op::Compress, compress), (Op::NonZero, non_zero), (Op::Where, choose)];

fn choose(call: &mut Call<'_>) -> Result<Outputs> {
    let dims = call.output_dims(0)?;
    let result = call.take(2)?.broadcast_to(&dims)?;
    let (condition, chosen) = (call.take(0)?, call.take(1)?.reinterpreted(result.dtype().word())?);
    one(dispatch_word!(result.dtype(), W => {
        result.with_words_mut::<W>(|words| overwrite_where(words, &dims, &condition, &chosen))
    })?)
}

fn overwrite_where<W: Word>(
    words: &mut [W],
    dims: &[usize],
    condition: &Array,
    chosen: &Array,
) -> Result<()> {
    let runs = paired_runs(dims, condition, chosen)?;
    let (len, [flag_step, step]) = (runs.run_len, runs.steps);
    let (mut flags, mut chosen) =
        (Reader::<bool>::new(condition, flag_step)?, Reader::<W>::new(chosen, step)?);
    for ([flag_start, start], out) in runs.zip(words.chunks_exact_mut(len.max(1))) {
        // Choosing between two values, with a store either way, needs no branch.
        let pick = |flag: bool, new: &W, old: &mut W| {
            *old = if flag { new.clone() } else { std::mem::take(old) }
        };
        match (flags.read(flag_start, len), chosen.read(start, len)) {
            (Run::Repeated(false), _) => {}
            (Run::Repeated(true), Run::Each(new)) => out.clone_from_slice(new),
            (Run::Repeated(true), Run::Repeated(new)) => out.fill(new.clone()),
            (Run::Each(flags), Run::Each(new)) => {
                for ((old, &flag), new) in out.iter_mut().zip(flags).zip(new) {
                    pick(flag, new, old);
                }
            }
            (Run::Each(flags), Run::Repeated(new)) => {
                for (old, &flag) in out.iter_mut().zip(flags) {
                    pick(flag, new, old);
                }
            }
        }
    }
    Ok(())
}

fn non_zero(call: &mut Call<'_>) -> Result<Outputs> {
    let input = call.input(0)?;
    let found = true_positions(&match input.dtype() {
        dtype if dtype.is_complex() || dtype == DataType::String => {
            dispatch!(dtype, T in [Complex32, Complex64, String] => {
                let flags = input.values::<T>()?.iter().map(|x| *x != T::default()).collect();
                Array::from_vec::<bool>(input.dims(), flags)
            })?
        }
        _ => input.cast(DataType::Bool)?,
    })?;
    let dims = [input.rank(), found.len()];
    check_memory(DataType::I64, &dims)?;
    let mut coordinates = Vec::with_capacity(dims[0] * dims[1]);
    for (axis, size) in input.dims().iter().enumerate() {
        let stride: usize = input.dims()[axis + 1..].iter().product();
        coordinates.extend(found.iter().map(|position| (position / stride % size) as i64));
    }
    one(Array::from_vec(&dims, coordinates)?)
}

fn compress(call: &mut Call<'_>) -> Result<Outputs> {
    let (data, kept, dims) =
        (call.input(0)?, true_positions(call.input(1)?)?, call.output_dims(0)?);
    one(match call.optional_int("axis") {
        Some(axis) => along_axis(data, resolve_axis(axis, data.rank())?, &kept, &dims)?,
        None => along_axis(&data.reshaped(&[data.len()])?, 0, &kept, &dims)?,
    })
}

fn true_positions(flags: &Array) -> Result<Vec<usize>> {
    let flags = flags.values::<bool>()?;
    check_memory(DataType::U64, &[flags.iter().filter(|&&flag| flag).count()])?;
    Ok((0..flags.len()).filter(|&position| flags[position]).collect())
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

    #[test]
    fn conditions_choose_elements() {
        check(&[
            "Where(bool[2] {1, 0}, float[2] {-0, 2}, float[2, 1] {3, 4}) = float[2, 2] {-0, 3, -0, 4}",
            "Where(bool[2, 1] {1, 0}, string[2] {a, b}, string[] {c}) = string[2, 2] {a, b, c, c}",
            "Where(bool[2] {1, 0}, bool[] {0}, bool[] {1}) = bool[2] {0, 1}",
            "Where(bool[0] {}, int8[] {0}, int8[] {1}) = int8[0] {}",
            "NonZero(float[2, 2] {0, NaN, 3, -0}) = int64[2, 2] {0, 1, 1, 0}",
            "NonZero(int8[] {1}) = int64[0, 1] {}",
            "Compress(int8[2, 2] {1, 2, 3, 4}, bool[3] {0, 1, 1}) = int8[2] {2, 3}",
            "Compress<axis = -1>(int8[2, 2] {1, 2, 3, 4}, bool[3] {0, 1, 0}) = int8[2, 1] {2, 4}",
            "Compress(int8[1] {1}, bool[2] {0, 1}) ! index 1 is out of range",
        ]);
    }

    #[test]
    fn named_sizes_survive() {
        check(&[
            "Where(bool[2] {1, 0}, int64[] {1}, int64[2] {-1, n}) = int64[2] {1, n}",
            "Where(bool[], int64[2] {n, 1}, int64[2] {n, 2}) = int64[2] {n, ?}",
            "NonZero(bool[n, m]) = int64[2, ?]",
            "Compress<axis = 0>(float[n, m], bool[n]) = float[?, m]",
        ]);
    }
}

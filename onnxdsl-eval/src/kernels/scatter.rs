//! Writes through tensors of indices. Updates apply in order, so the last one to an element wins.

use onnxdsl_core::element::{Complex32, Complex64, Real};
use onnxdsl_core::infer::Reduction;
use onnxdsl_core::{Array, DataType, Element, Op, Result, dispatch, dispatch_word};

use super::gather::{block_starts, element_positions};
use crate::call::{Call, Kernel, Outputs, one};
use crate::number::Number;

pub(super) const KERNELS: &[(Op, Kernel)] = &[
    (Op::ScatterElements, |call| scatter(call, element_positions)),
    (Op::ScatterND, |call| scatter(call, |call| block_starts(call, 0))),
];

/// The updates are cut into equal blocks, and `find_starts` says where in the data each one goes.
fn scatter(
    call: &mut Call<'_>,
    find_starts: fn(&Call<'_>) -> Result<Vec<usize>>,
) -> Result<Outputs> {
    if call.input(2)?.is_empty() {
        return one(call.take(0)?);
    }
    let starts = find_starts(call)?;
    let (data, updates) = (call.take(0)?, call.input(2)?);
    one(reduce(Reduction::of(call)?, data, &starts, updates)?)
}

fn reduce(reduction: Reduction, data: Array, starts: &[usize], updates: &Array) -> Result<Array> {
    use Reduction::{Add, Max, Min, Mul, Replace};
    let dtype = data.dtype();
    let through = |wide, reduction, data: Array| {
        reduce(reduction, data.cast(wide)?, starts, &updates.cast(wide)?)?.cast(dtype)
    };
    match (reduction, dtype) {
        (Replace, _) => replace(data, starts, updates),
        (_, DataType::F16 | DataType::BF16) => through(DataType::F32, reduction, data),
        (Add | Max, DataType::Bool) => through(DataType::U8, Max, data),
        (_, DataType::Bool) => through(DataType::U8, Min, data),
        (_, DataType::Complex64 | DataType::Complex128) => {
            dispatch!(dtype, T in [Complex32, Complex64] => {
                combine::<T>(data, starts, updates, if reduction == Add { |a, b| a + b } else { |a, b| a * b })
            })
        }
        _ => dispatch!(dtype, T in [integers, floats] => match reduction {
            Add => combine(data, starts, updates, T::plus),
            Mul => combine(data, starts, updates, T::times),
            Max => combine(data, starts, updates, T::larger),
            Min => combine(data, starts, updates, T::smaller),
            _ => average::<T>(data, starts, updates),
        }),
    }
}

/// Overwrites the data at each of `starts` with one block of the updates.
pub(super) fn replace(data: Array, starts: &[usize], updates: &Array) -> Result<Array> {
    let len = updates.len() / starts.len().max(1);
    dispatch_word!(data.dtype(), W => data.with_words_mut::<W>(|words| {
        let updates = updates.words::<W>()?;
        for (block, &start) in starts.iter().enumerate() {
            words[start..][..len].clone_from_slice(&updates[block * len..][..len]);
        }
        Ok(())
    }))
}

fn combine<T: Element + Copy>(
    mut data: Array,
    starts: &[usize],
    updates: &Array,
    f: fn(T, T) -> T,
) -> Result<Array> {
    let (elements, updates) = (data.values_mut::<T>()?, updates.values::<T>()?);
    for (&start, block) in starts.iter().zip(updates.chunks_exact(updates.len() / starts.len())) {
        for (element, &update) in elements[start..].iter_mut().zip(block) {
            *element = f(*element, update);
        }
    }
    Ok(data)
}

fn average<T: Real>(mut data: Array, starts: &[usize], updates: &Array) -> Result<Array> {
    let (elements, updates) = (data.values_mut::<T>()?, updates.values::<T>()?);
    let (len, mut terms) = (updates.len() / starts.len(), Vec::new());
    let mut by_start: Vec<usize> = (0..starts.len()).collect();
    by_start.sort_by_key(|&block| starts[block]);
    for blocks in by_start.chunk_by(|&a, &b| starts[a] == starts[b]) {
        for k in 0..len {
            let element = &mut elements[starts[blocks[0]] + k];
            terms.clear();
            terms.push(*element);
            terms.extend(blocks.iter().map(|block| updates[block * len + k]));
            *element = mean(&terms);
        }
    }
    Ok(data)
}

/// Rounds integers down. No intermediate sum overflows.
fn mean<T: Real>(terms: &[T]) -> T {
    if T::TYPE.is_integer() {
        let sum: i128 = terms.iter().map(|term| term.to_i128()).sum();
        return T::from_i128(sum.div_euclid(terms.len() as i128));
    }
    let count = terms.len() as f64;
    let sum_over = |divisor: f64| terms.iter().map(|term| term.to_f64() / divisor).sum::<f64>();
    let sum = sum_over(1.0);
    T::from_f64(if sum.is_finite() { sum / count } else { sum_over(count) })
}

#[cfg(test)]
mod tests {
    use onnxdsl_core::ir::Attributes;
    use onnxdsl_core::ir::Operation;

    use super::*;
    use crate::cases::check;

    #[test]
    fn the_last_write_wins() {
        check(&[
            "ScatterND(int8[2, 2] {1, 2, 3, 4}, int64[1] {-1}, int8[2] {8, 9}) = int8[2, 2] {1, 2, 8, 9}",
            "ScatterND(string[2] {a, b}, int32[2, 1] {0, 0}, string[2] {c, d}) = string[2] {d, b}",
            "ScatterND(int8[1] {1}, int64[0, 1] {}, int8[0] {}) = int8[1] {1}",
            "ScatterElements<axis = 1>(bool[2, 2] {0, 0, 0, 0}, int64[2, 1] {1, 0}, bool[2, 1] {1, 1}) \
                = bool[2, 2] {0, 1, 1, 0}",
        ]);
    }

    #[test]
    fn reductions_include_the_data_once() {
        let case = |(reduction, ty, result)| {
            format!(
                "ScatterElements<reduction = {reduction}>({ty}[2] {{-2, 1}}, int64[2] {{0, 0}}, \
                 {ty}[2] {{-100, 2}}) = {ty}[2] {{{result}, 1}}"
            )
        };
        let cases = [
            ("add", "float16", -100),
            ("mul", "int8", -112),
            ("max", "float", 2),
            ("min", "int64", -100),
            ("mean", "int8", -34),
        ];
        check(&cases.map(case));
        check(&[
            "ScatterND<reduction = add>(bool[1] {1}, int64[1] {0}, bool[] {1}) = bool[1] {1}",
            "ScatterND<reduction = mean>(double[1] {1e308}, int64[1] {0}, double[] {1e308}) = double[1] {1e308}",
        ]);
    }

    #[test]
    fn mistakes_are_named() {
        check(&[
            "ScatterND(float[4, 3], int64[n, 1], float[n, 2]) ! the indices address [n, 3]",
            "ScatterND(float[4], int64[1] {4}, float[]) ! index 4 is out of range for axis 0 of size 4",
            "ScatterND<reduction = mean>(bool[4], int64[1], bool[]) ! does not apply to bool",
            "ScatterElements(float[4], int64[2], float[3]) ! the updates have the shape [3]",
        ]);
    }

    #[test]
    fn data_that_nothing_else_holds_is_written_in_place() -> Result<()> {
        let data = Array::vector([1_i32, 2]);
        let address = data.buffer::<i32>()?.as_ptr();
        let operation =
            Operation { op: Op::ScatterND, attributes: &Attributes::NONE, output_count: 1 };
        let inputs = [data, Array::vector([1_i64]), Array::scalar(9_i32)];
        let outputs = crate::execute(operation, &mut inputs.map(|input| Some(input.into())))?;
        let written = outputs[0].as_tensor()?.buffer::<i32>()?;
        assert_eq!((written, written.as_ptr()), (&[1, 9][..], address));
        Ok(())
    }
}

//! Operators that divide matrices along a diagonal.

use onnxdsl_core::array::Word;
use onnxdsl_core::{Array, Op, Result, dispatch_word};

use crate::call::{Call, Kernel, Outputs, one};

pub(super) const KERNELS: &[(Op, Kernel)] = &[(Op::EyeLike, eye_like), (Op::Trilu, trilu)];

fn eye_like(call: &mut Call<'_>) -> Result<Outputs> {
    let (dims, offset) = (call.output_dims(0)?, call.int("k")?);
    let mut flags = vec![false; dims[0] * dims[1]];
    for (row, cells) in flags.chunks_exact_mut(dims[1].max(1)).enumerate() {
        let column = usize::try_from(offset.saturating_add(row as i64)).ok();
        if let Some(cell) = column.and_then(|column| cells.get_mut(column)) {
            *cell = true;
        }
    }
    one(Array::from_vec(&dims, flags)?.cast(call.output_dtype(0)?)?)
}

fn trilu(call: &mut Call<'_>) -> Result<Outputs> {
    fn clear<W: Word>(words: &mut [W], [rows, columns]: [usize; 2], offset: i64, upper: bool) {
        // The first column of the top row that lies right of the cut.
        let cut = offset.saturating_add(i64::from(!upper));
        for (row, cells) in (0..rows as i64).cycle().zip(words.chunks_exact_mut(columns.max(1))) {
            let (left, right) =
                cells.split_at_mut(cut.saturating_add(row).clamp(0, columns as i64) as usize);
            if upper { left } else { right }.fill(W::default());
        }
    }

    let offset = call.optional_input_ints(1)?.map_or(0, |offset| offset[0]);
    let (upper, input) = (call.flag("upper"), call.take(0)?);
    let matrix = [2, 1].map(|from_end| input.dims()[input.rank() - from_end]);
    one(dispatch_word!(input.dtype(), W => input.with_words_mut::<W>(|words| {
        clear(words, matrix, offset, upper);
        Ok(())
    }))?)
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

    #[test]
    fn eyes() {
        check(&[
            "EyeLike<k = 1>(int8[2, 3] {9, 9, 9, 9, 9, 9}) = int8[2, 3] {0, 1, 0, 0, 0, 1}",
            "EyeLike<k = -1, dtype = 1>(bool[2, 1] {0, 0}) = float[2, 1] {0, 1}",
            "EyeLike<k = MAX>(int8[2, 1] {9, 9}) = int8[2, 1] {0, 0}",
            "EyeLike(float[2, 0] {}) = float[2, 0] {}",
            "EyeLike(float[...]) = float[?, ?]",
            "EyeLike(float[n]) ! needs a matrix",
        ]);
    }

    #[test]
    fn triangles() {
        check(&[
            "Trilu(int8[2, 2, 1] {1, 2, 3, 4}) = int8[2, 2, 1] {1, 0, 3, 0}",
            "Trilu<upper = 0>(float[2, 2] {1, NaN, 3, 4}) = float[2, 2] {1, 0, 3, 4}",
            "Trilu(int8[2, 2] {1, 2, 3, 4}, int64[] {1}) = int8[2, 2] {0, 2, 0, 0}",
            "Trilu<upper = 0>(int8[2, 1] {1, 2}, int64[] {MAX}) = int8[2, 1] {1, 2}",
            "Trilu(bool[0, 0] {}) = bool[0, 0] {}",
            "Trilu(float[b, n, m], int64[]) = float[b, n, m]",
            "Trilu(float[3]) ! needs two axes",
        ]);
    }
}

//! Adding and removing elements at the ends of axes.

use onnxdsl_core::array::{Runs, Word, resolve_axes, row_major_strides};
use onnxdsl_core::{Array, Dims, Op, Result, dispatch_word, ensure};

use super::gather;
use crate::call::{Call, Kernel, Outputs, one, unless_empty};

pub(super) const KERNELS: &[(Op, Kernel)] = &[(Op::Pad, |call| unless_empty(call, pad))];

/// Which of `size` elements stands at a position that may lie before or after them.
type Source = fn(position: i64, size: i64) -> i64;

const MODES: &[(&str, Option<Source>)] = &[
    ("constant", None),
    ("edge", Some(|position, size| position.clamp(0, size - 1))),
    ("wrap", Some(i64::rem_euclid)),
    ("reflect", Some(reflect)),
];

fn reflect(position: i64, size: i64) -> i64 {
    let period = (2 * (size - 1)).max(1);
    let phase = position.rem_euclid(period);
    phase.min(period - phase)
}

/// Negative pads remove elements first; the modes see only those that remain.
fn pad(call: &mut Call<'_>) -> Result<Outputs> {
    let (mut kept, dims) = (call.input(0)?.clone(), call.output_dims(0)?);
    let axes = match call.optional_input_ints(3)? {
        Some(axes) => resolve_axes(&axes, dims.len())?,
        None => (0..dims.len()).collect(),
    };
    let pads = call.input_ints(1)?;
    let mut before = Dims::from_elem(0, dims.len());
    for (k, &axis) in axes.iter().enumerate() {
        let [front, back] = [k, k + axes.len()].map(|at| pads[at].min(0).unsigned_abs() as usize);
        let count = kept.dims()[axis].saturating_sub(front).saturating_sub(back);
        kept = kept.sliced(axis, front, count, 1)?;
        before[axis] = pads[k].max(0) as usize;
    }
    one(match call.choice("mode", MODES)? {
        Some(source) => extended(kept, &before, &dims, source)?,
        None => {
            let zero = Array::zeros(kept.dtype(), &[])?;
            let filler = call.optional_input(2)?.unwrap_or(&zero);
            dispatch_word!(kept.dtype(), W => framed::<W>(&kept, &before, &dims, filler))?
        }
    })
}

fn extended(mut data: Array, before: &[usize], dims: &[usize], source: Source) -> Result<Array> {
    ensure!(!data.is_empty(), "only the mode `constant` can pad an axis with no elements");
    let mut sizes = Dims::from_slice(data.dims());
    for (axis, &padded) in dims.iter().enumerate() {
        let size = std::mem::replace(&mut sizes[axis], padded);
        if size != padded {
            let positions = (0..padded).map(|at| at as i64 - before[axis] as i64);
            let indices: Vec<_> = positions.map(|at| source(at, size as i64) as usize).collect();
            data = gather::along_axis(&data, axis, &indices, &sizes)?;
        }
    }
    Ok(data)
}

fn framed<W: Word>(
    data: &Array,
    before: &[usize],
    dims: &[usize],
    filler: &Array,
) -> Result<Array> {
    let mut words = vec![filler.words::<W>()?[0].clone(); dims.iter().product()];
    if !data.is_empty() {
        let strides = row_major_strides(dims);
        let corner = before.iter().zip(&strides).map(|(pad, &stride)| pad * stride as usize).sum();
        let runs = Runs::new(data.dims(), [corner], [&strides]);
        let (len, [step]) = (runs.run_len, runs.steps);
        for ([start], run) in runs.zip(data.words::<W>()?.chunks_exact(len)) {
            if step == 1 {
                words[start..][..len].clone_from_slice(run);
            } else {
                let cells = words[start..].iter_mut().step_by(step as usize);
                cells.zip(run).for_each(|(cell, word)| cell.clone_from(word));
            }
        }
    }
    Array::from_words(data.dtype(), dims, words)
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

    #[test]
    fn constants_frame_the_data() {
        check(&[
            "Pad(int8[2, 1] {1, 2}, int64[4] {0, 1, 1, 0}) = int8[3, 2] {0, 1, 0, 2, 0, 0}",
            "Pad(string[2] {a, b}, int64[2] {-1, 1}, string[] {z}) = string[2] {b, z}",
            "Pad(int8[1, 2] {1, 2}, int64[2] {1, 0}, _, int32[1] {-1}) = int8[1, 3] {0, 1, 2}",
            "Pad(int8[2] {1, 2}, int64[2] {-3, 2}, int8[] {7}) = int8[1] {7}",
            "Pad(int8[0] {}, int64[2] {1, 0}) = int8[1] {0}",
            "Pad(int8[] {5}, int64[0] {}) = int8[] {5}",
        ]);
    }

    #[test]
    fn the_other_modes_repeat_as_numpy_does() {
        check(&[
            "Pad<mode = reflect>(int8[3] {1, 2, 3}, int64[2] {4, 1}) = int8[8] {1, 2, 3, 2, 1, 2, 3, 2}",
            "Pad<mode = reflect>(int8[1] {1}, int64[2] {1, 1}) = int8[3] {1, 1, 1}",
            "Pad<mode = edge>(int8[1, 2] {1, 2}, int64[4] {1, 0, 0, 1}) = int8[2, 3] {1, 2, 2, 1, 2, 2}",
            "Pad<mode = wrap>(int8[3] {1, 2, 3}, int64[2] {-1, 3}) = int8[5] {2, 3, 2, 3, 2}",
            "Pad<mode = edge>(int8[0] {}, int64[2] {1, 0}) ! no elements",
        ]);
    }

    #[test]
    fn centring_leaves_the_odd_element_at_the_end() {
        check(&[
            "CenterCropPad(int8[5] {1, 2, 3, 4, 5}, int64[1] {2}) = int8[2] {2, 3}",
            "CenterCropPad(int8[1] {1}, int32[1] {4}) = int8[4] {0, 1, 0, 0}",
            "CenterCropPad<axes = [-1]>(float[n, 3], int64[1] {m}) = float[n, m]",
            "CenterCropPad(float[n, 3], int64[1] {2}) ! a size for each of the axes [0, 1]",
        ]);
    }

    #[test]
    fn sizes_and_mistakes() {
        check(&[
            "Pad(float[n, 3], int64[4] {0, 1, 0, 2}) = float[n, 6]",
            "Pad(float[n, 3], int64[2], _, int64[1] {1}) = float[n, ?]",
            "Pad(float[n, 3], int64[2], _, int64[1]) = float[?, ?]",
            "Pad(float[2], int64[2] {-2, -1}) ! removes more",
            "Pad(float[2], int64[3]) ! must hold 2 numbers",
            "Pad(float[1] {1}, int64[2] {MAX, MAX}) ! too large",
            "Pad<mode = mirror>(float[2], int64[2]) ! mirror",
        ]);
    }
}

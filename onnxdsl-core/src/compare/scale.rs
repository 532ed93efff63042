//! How large the elements of a tensor are. Medians keep an outlier from speaking for the rest.

use crate::Array;
use crate::array::row_major_strides;

/// A row or column may be this many times smaller than the rest by chance.
const CHANCE: f64 = 8.0;
/// Fewer elements than this can all be near zero by chance.
const ENOUGH_TO_TELL: usize = 8;

/// The median magnitude of the elements. Zero if there is none, or if it is not finite.
pub fn typical_magnitude(array: &Array) -> f64 {
    let mut magnitudes = array.to_f64s().unwrap_or_default();
    magnitudes.iter_mut().for_each(|element| *element = element.abs());
    median(&mut magnitudes).filter(|median| median.is_finite()).unwrap_or(0.0)
}

/// The scale at each element, which is `least` or more. Magnitudes of zero do not count.
///
/// It starts as the median of all. Then, along each axis in turn, a slice that is larger than
/// that, or far smaller, has its scale corrected by as much.
pub(super) fn of_each_element(magnitudes: &[f64], dims: &[usize], least: f64) -> Vec<f64> {
    let counted = || magnitudes.iter().copied().enumerate().filter(|&(_, it)| it > 0.0);
    let Some(overall) = median(&mut counted().map(|(_, it)| it).collect::<Vec<_>>()) else {
        return vec![least; magnitudes.len()];
    };
    let mut scales = vec![overall; magnitudes.len()];
    for (&size, stride) in dims.iter().zip(row_major_strides(dims)) {
        let slice_of = |position: usize| position / stride as usize % size;
        let mut ratios = vec![Vec::new(); size];
        for (position, magnitude) in counted() {
            ratios[slice_of(position)].push(magnitude / scales[position]);
        }
        let corrections: Vec<f64> = ratios.iter_mut().map(|ratios| correction(ratios)).collect();
        for (position, scale) in scales.iter_mut().enumerate() {
            *scale *= corrections[slice_of(position)];
        }
    }
    scales
        .into_iter()
        .map(|scale| if scale.is_finite() { scale.max(least) } else { least })
        .collect()
}

/// Takes how many times larger than its scale each element of a slice is.
fn correction(ratios: &mut [f64]) -> f64 {
    match median(ratios) {
        Some(ratio) if ratio > 1.0 => ratio,
        Some(ratio) if ratios.len() >= ENOUGH_TO_TELL => (ratio * CHANCE).min(1.0),
        _ => 1.0,
    }
}

/// Of two in the middle, the lower.
fn median(values: &mut [f64]) -> Option<f64> {
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable_by(middle, f64::total_cmp).1)
}

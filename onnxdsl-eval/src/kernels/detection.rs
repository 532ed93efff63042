//! Operators on boxes in an image.

use std::ops::Range;

use onnxdsl_core::{Array, Op, Result, ensure, error};

use super::spatial::filled;
use crate::call::{Call, Kernel, Outputs, one, rounded, unless_empty};
use crate::number::Number;

pub(super) const KERNELS: &[(Op, Kernel)] = &[
    (Op::MaxRoiPool, |call| unless_empty(call, max_roi_pool)),
    (Op::NonMaxSuppression, non_max_suppression),
    (Op::RoiAlign, |call| unless_empty(call, roi_align)),
];

/// The batch that regions are cut from.
struct Images {
    elements: Vec<f64>,
    count: usize,
    channels: usize,
    height: usize,
    width: usize,
}

impl Images {
    fn of(x: &Array) -> Result<Self> {
        let [count, channels, height, width] = std::array::from_fn(|axis| x.dims()[axis]);
        Ok(Self { elements: x.to_f64s()?, count, channels, height, width })
    }

    fn channels(&self, image: i64) -> Result<impl Iterator<Item = &[f64]>> {
        let index = usize::try_from(image).ok().filter(|&index| index < self.count);
        let index = index
            .ok_or_else(|| error!("a region is in image {image} of a batch of {}", self.count))?;
        let plane = self.height * self.width;
        let channels = index * self.channels..(index + 1) * self.channels;
        Ok(channels.map(move |channel| &self.elements[channel * plane..][..plane]))
    }
}

fn max_roi_pool(call: &mut Call<'_>) -> Result<Outputs> {
    let (images, dims) = (Images::of(call.input(0)?)?, call.output_dims(0)?);
    let (scale, bins) = (call.float("spatial_scale")?, dims[2] * dims[3]);
    let mut output = filled(0.0, &dims)?;
    for (roi, output) in
        call.input(1)?.to_f64s()?.chunks_exact(5).zip(output.chunks_exact_mut(dims[1] * bins))
    {
        let [left, top, right, bottom] =
            [1, 2, 3, 4].map(|k| f64::from((roi[k] as f32 * scale).round()));
        for (channel, maxima) in images.channels(roi[0] as i64)?.zip(output.chunks_exact_mut(bins))
        {
            for (bin, maximum) in maxima.iter_mut().enumerate() {
                let rows = bin_pixels([top, bottom], bin / dims[3], dims[2], images.height);
                let columns = bin_pixels([left, right], bin % dims[3], dims[3], images.width);
                let rows = if columns.is_empty() { 0..0 } else { rows };
                let pixels = rows.flat_map(|row| &channel[row * images.width..][columns.clone()]);
                *maximum = pixels.copied().reduce(f64::larger).unwrap_or(0.0);
            }
        }
    }
    rounded(call, &output)
}

/// The pixels that one of `bins` equal parts of the pixels `first..=last` touches.
fn bin_pixels([first, last]: [f64; 2], bin: usize, bins: usize, size: usize) -> Range<usize> {
    let edge = |bin: usize| first + bin as f64 * (last - first + 1.0).max(1.0) / bins as f64;
    (edge(bin).floor() as usize).min(size)..(edge(bin + 1).ceil() as usize).min(size)
}

/// RoiAlign's samples in one bin, along one axis.
#[derive(Clone, Default)]
struct Samples {
    /// Two pixels and their weights for each sample that lies in the image.
    taps: Vec<(usize, f64)>,
    /// With those that lie outside, and are zero.
    count: f64,
}

impl Samples {
    /// The work is the square of this, whatever the sizes of the tensors.
    const MOST: i64 = 1 << 10;

    fn by_bin(start: f64, length: f64, bins: usize, ratio: i64, size: usize) -> Result<Vec<Self>> {
        let mut all = filled(Self::default(), &[bins])?;
        let (bin_length, end) = (length / bins as f64, size as f64);
        let count = if ratio > 0 { ratio as f64 } else { bin_length.ceil().max(0.0) };
        let step = bin_length / count;
        for (bin, samples) in all.iter_mut().enumerate() {
            samples.count = count;
            let first = start + bin as f64 * bin_length + step / 2.0;
            // A region may be far larger than the image; its samples are then over half a pixel apart.
            let (skipped, most) = if ratio > 0 {
                (0.0, ratio as usize)
            } else {
                (((-1.0 - first) / step).floor().max(0.0), 2 * size + 5)
            };
            let numbers = (0..most)
                .map(|k| skipped + k as f64)
                .take_while(|&number| size > 0 && number < count);
            for at in
                numbers.map(|number| first + number * step).filter(|at| (-1.0..=end).contains(at))
            {
                let at = at.clamp(0.0, end - 1.0);
                let below = at as usize;
                samples
                    .taps
                    .extend([(below, 1.0 - at.fract()), ((below + 1).min(size - 1), at.fract())]);
            }
        }
        Ok(all)
    }

    fn are_all_inside(&self) -> bool {
        self.count > 0.0 && self.taps.len() as f64 == 2.0 * self.count
    }
}

fn roi_align(call: &mut Call<'_>) -> Result<Outputs> {
    let (images, dims) = (Images::of(call.input(0)?)?, call.output_dims(0)?);
    let (scale, ratio) = (f64::from(call.float("spatial_scale")?), call.int("sampling_ratio")?);
    ensure!(
        ratio <= Samples::MOST,
        LimitExceeded,
        "a `sampling_ratio` above {} is not supported",
        Samples::MOST
    );
    let takes_maximum = call.string("mode")? == "max";
    let is_centred = call.string("coordinate_transformation_mode")? == "half_pixel";
    let (shift, shortest) = if is_centred { (0.5, f64::NEG_INFINITY) } else { (0.0, 1.0) };
    let (rois, owners, bins) = (call.input(1)?.to_f64s()?, call.input_ints(2)?, dims[2] * dims[3]);
    let mut output = filled(0.0, &dims)?;
    for ((roi, &owner), output) in
        rois.chunks_exact(4).zip(&*owners).zip(output.chunks_exact_mut(dims[1] * bins))
    {
        let along = |start: f64, end: f64, bins, size| {
            Samples::by_bin(
                start * scale - shift,
                ((end - start) * scale).max(shortest),
                bins,
                ratio,
                size,
            )
        };
        let down = along(roi[1], roi[3], dims[2], images.height)?;
        let across = along(roi[0], roi[2], dims[3], images.width)?;
        for (channel, results) in images.channels(owner)?.zip(output.chunks_exact_mut(bins)) {
            for (bin, result) in results.iter_mut().enumerate() {
                let (rows, columns) = (&down[bin / dims[3]], &across[bin % dims[3]]);
                let terms = rows.taps.iter().flat_map(|&(row, share)| {
                    let row = &channel[row * images.width..];
                    columns.taps.iter().map(move |&(column, weight)| share * weight * row[column])
                });
                *result = if takes_maximum {
                    // The standard's tests take the largest weighted pixel, not the largest sample.
                    let is_inside = rows.are_all_inside() && columns.are_all_inside();
                    terms.fold(if is_inside { f64::NEG_INFINITY } else { 0.0 }, f64::larger)
                } else {
                    terms.fold(0.0, f64::plus) / (rows.count * columns.count).max(1.0)
                };
            }
        }
    }
    rounded(call, &output)
}

/// The lower and upper bound along each axis.
struct Rectangle([[f32; 2]; 2]);

impl Rectangle {
    fn new(numbers: &[f32], is_centre_and_size: bool) -> Self {
        Self([0, 1].map(|axis| {
            let (a, b) = (numbers[axis], numbers[axis + 2]);
            if is_centre_and_size { [a - b / 2.0, a + b / 2.0] } else { [a.min(b), a.max(b)] }
        }))
    }

    fn shared_area(&self, other: &Self) -> f32 {
        self.0
            .iter()
            .zip(&other.0)
            .map(|(a, b)| (a[1].min(b[1]) - a[0].max(b[0])).max(0.0))
            .product()
    }

    /// NaN, which is above no threshold, if both are empty.
    fn intersection_over_union(&self, other: &Self) -> f32 {
        let shared = self.shared_area(other);
        shared / (self.shared_area(self) + other.shared_area(other) - shared)
    }
}

fn non_max_suppression(call: &mut Call<'_>) -> Result<Outputs> {
    let (classes, count) = (call.input(1)?.dims()[1], call.input(1)?.dims()[2]);
    let (boxes, scores) = (call.input(0)?.values::<f32>()?, call.input(1)?.values::<f32>()?);
    let threshold = |position| call.optional_input(position)?.map(Array::item::<f32>).transpose();
    let (most_overlap, least_score) = (threshold(3)?.unwrap_or(0.0), threshold(4)?);
    let limit = call.optional_input_ints(2)?.map_or(0, |limit| limit[0].max(0) as usize);
    let is_centre_and_size = call.flag("center_point_box");
    let boxes: Vec<_> =
        boxes.chunks_exact(4).map(|it| Rectangle::new(it, is_centre_and_size)).collect();
    let mut selected = Vec::new();
    for (row, scores) in scores.chunks_exact(count.max(1)).enumerate() {
        let (image, class) = (row / classes, row % classes);
        let boxes = &boxes[image * count..];
        let mut candidates: Vec<usize> =
            (0..count).filter(|&k| least_score.is_none_or(|least| scores[k] > least)).collect();
        // Adding zero makes the two zeros equal.
        candidates.sort_by(|&a, &b| (scores[b] + 0.0).total_cmp(&(scores[a] + 0.0)));
        let mut kept: Vec<&Rectangle> = Vec::new();
        for candidate in candidates {
            if kept.len() == limit {
                break;
            }
            if !kept
                .iter()
                .any(|kept| kept.intersection_over_union(&boxes[candidate]) > most_overlap)
            {
                kept.push(&boxes[candidate]);
                selected.extend([image, class, candidate].map(|index| index as i64));
            }
        }
    }
    one(Array::from_vec(&[selected.len() / 3, 3], selected)?)
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

    #[test]
    fn regions() {
        check(&[
            "MaxRoiPool<pooled_shape = [1, 2]>(float[1, 1, 1, 3] {-3, -2, -1}, float[2, 5] {0, 0, 0, 2, 0, 0, 7, 7, 9, 9}) = float[2, 1, 1, 2] {-2, -1, 0, 0}",
            "MaxRoiPool<pooled_shape = [1, 1]>(float[1, 1, 1, 1] {1}, float[1, 5] {1, 0, 0, 0, 0}) ! image 1 of a batch of 1",
            "RoiAlign(float[1, 1, 2, 2] {1, 2, 3, 4}, float[1, 4] {0, 0, 2, 2}, int64[1] {0}) = float[1, 1, 1, 1] {2.5}",
            "RoiAlign<mode = max>(float[1, 1, 1, 1] {5}, float[1, 4] {-1e9, -1e9, 1e9, 1e9}, int64[1] {0}) = float[1, 1, 1, 1] {5}",
            "RoiAlign<output_width = 7>(float[n, c, h, w], float[?, 4], int64[r]) = float[r, c, 1, 7]",
        ]);
    }

    #[test]
    fn suppression() {
        let call =
            "NonMaxSuppression(float[1, 2, 4] {0, 0, 1, 2, 1, 1, 0, 0}, float[1, 1, 2] {1, 2}";
        check(&[
            format!("{call}, int64[] {{9}}, float[] {{0.5}}) = int64[2, 3] {{0, 0, 1, 0, 0, 0}}"),
            format!("{call}, int64[] {{9}}, float[] {{0.4}}) = int64[1, 3] {{0, 0, 1}}"),
            format!("{call}, int64[] {{9}}, _, float[] {{2}}) = int64[0, 3] {{}}"),
            format!("{call}) = int64[0, 3] {{}}"),
            format!("{call}, _, float[] {{2}}) ! must be from 0 to 1"),
        ]);
    }
}

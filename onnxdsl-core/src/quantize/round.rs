//! Rounds one weight to integers.

use half::f16;

use crate::{Array, DataType, Result};

/// A weight that stands for `(steps - zeros) * scales`.
#[derive(Clone)]
pub(super) struct Rounded {
    pub(super) steps: Array,
    pub(super) scales: Option<Array>,
    pub(super) zeros: Option<Array>,
    /// The squared error over the squared norm.
    pub(super) noise: f64,
}

#[derive(Clone, Copy, Default)]
pub(super) struct ChannelRules {
    /// Whether the weight is a matrix that an integer product reads.
    pub(super) is_paired: bool,
    /// No scale is a smaller share of the largest.
    pub(super) least_share: f32,
}

/// `int8` steps of the weight's shape, and a vector with a scale for each position of `axis`.
pub(super) fn per_channel(weight: &Array, axis: usize, rules: ChannelRules) -> Result<Rounded> {
    let (wide, dims) = (weight.cast(DataType::F32)?, weight.dims());
    let values = wide.values::<f32>()?;
    let run: usize = dims[axis + 1..].iter().product();
    let runs = || values.chunks(run).zip((0..dims[axis]).cycle());

    let mut peaks = vec![0.0_f32; dims[axis]];
    for (run, channel) in runs() {
        peaks[channel] = run.iter().fold(peaks[channel], |peak, value| peak.max(value.abs()));
    }
    if rules.is_paired {
        leave_room_for_pairs(&values, dims[1], axis, &mut peaks);
    }
    let largest = peaks.iter().copied().fold(0.0, f32::max);
    let scale = |&peak: &f32| match (peak, largest) {
        (_, 0.0) => 1.0,
        (0.0, _) => largest / 127.0,
        _ => (peak.max(largest * rules.least_share) / 127.0).max(f32::MIN_POSITIVE),
    };
    let scales = Vec::from_iter(peaks.iter().map(scale));

    let (mut steps, mut noise) = (Vec::with_capacity(values.len()), Noise::default());
    for (run, channel) in runs() {
        let scale = scales[channel];
        steps.extend(run.iter().map(|&value| {
            let step = nearest(value / scale);
            noise.add(value, step * scale);
            step as i8
        }));
    }
    let (steps, scales) = (Array::from_vec(dims, steps)?, Some(Array::vector(scales)));
    Ok(Rounded { steps, scales, zeros: None, noise: noise.share() })
}

/// x86 processors without VNNI add two neighbouring products of bytes in 16 bits, and saturate. That
/// cannot happen while the two weights add up to at most 128 steps, which 127 before rounding ensures.
fn leave_room_for_pairs(matrix: &[f32], width: usize, axis: usize, peaks: &mut [f32]) {
    if axis == 0 {
        for (row, peak) in matrix.chunks(width).zip(peaks) {
            *peak = row.chunks_exact(2).fold(*peak, |peak, it| peak.max((it[0] + it[1]).abs()));
        }
        return;
    }
    for rows in matrix.chunks_exact(2 * width) {
        for ((peak, upper), lower) in peaks.iter_mut().zip(rows).zip(&rows[width..]) {
            *peak = peak.max((upper + lower).abs());
        }
    }
}

/// A weight as a matrix that is cut into blocks along one of its two axes.
#[derive(Clone, Copy)]
pub(super) struct Blocks {
    pub(super) matrix: [usize; 2],
    pub(super) axis: usize,
    pub(super) size: usize,
}

impl Blocks {
    /// No block crosses from one position of the axis `channels` to the next, unless those are small.
    pub(super) fn of(dims: &[usize], channels: usize, size: usize) -> Self {
        let count: usize = dims.iter().product();
        let (width, axis) = match dims[channels + 1..].iter().product() {
            _ if channels + 1 == dims.len() => (dims[channels], 0),
            inner if inner < size => (count / dims[0], 1),
            inner => (inner, 1),
        };
        Self { matrix: [count / width, width], axis, size }
    }

    /// The shape of the scales.
    pub(super) fn counts(self) -> [usize; 2] {
        let mut counts = self.matrix;
        counts[self.axis] = counts[self.axis].div_ceil(self.size);
        counts
    }

    /// The row and the column of a block's first element.
    fn corner(self, block: usize) -> [usize; 2] {
        let across = self.counts()[1];
        let mut corner = [block / across, block % across];
        corner[self.axis] *= self.size;
        corner
    }

    /// Where the elements of a block lie in the matrix.
    fn positions(self, block: usize) -> impl Iterator<Item = usize> {
        let (width, corner) = (self.matrix[1], self.corner(block));
        let len = self.size.min(self.matrix[self.axis] - corner[self.axis]);
        let (start, stride) = (corner[0] * width + corner[1], [width, 1][self.axis]);
        (0..len).map(move |index| start + index * stride)
    }
}

const TOP_STEP: f32 = 15.0;

/// `uint4` steps in the shape of the matrix, with a scale and a zero point for each block. The scales
/// are `f16` unless that would cost one of them its precision.
///
/// `importance` says how much an error counts at each position of the axis that is cut.
pub(super) fn in_blocks(weight: &Array, blocks: Blocks, importance: &[f32]) -> Result<Rounded> {
    let wide = weight.cast(DataType::F32)?;
    let (values, counts) = (wide.values::<f32>()?, blocks.counts());
    let count = counts[0] * counts[1];
    let (mut steps, mut zeros) = (vec![0; values.len().div_ceil(2)], vec![0; count.div_ceil(2)]);
    let (mut scales, mut noise, mut block) = (Vec::with_capacity(count), Noise::default(), vec![]);
    let mut fit_half = true;
    for index in 0..count {
        block.clear();
        block.extend(blocks.positions(index).map(|position| values[position]));
        let grid = Grid::fitted_to(&block, &importance[blocks.corner(index)[blocks.axis]..]);
        fit_half &= f16::from_f32(grid.scale).to_f32() == grid.scale;
        for (position, &value) in blocks.positions(index).zip(&block) {
            let step = grid.step(value);
            noise.add(value, step * grid.scale);
            set_nibble(&mut steps, position, step + grid.zero);
        }
        set_nibble(&mut zeros, index, grid.zero);
        scales.push(grid.scale);
    }
    let scale_type = if fit_half { DataType::F16 } else { DataType::F32 };
    Ok(Rounded {
        steps: Array::from_nibbles(DataType::U4, &blocks.matrix, steps)?,
        scales: Some(Array::from_vec(&counts, scales)?.cast(scale_type)?),
        zeros: Some(Array::from_nibbles(DataType::U4, &counts, zeros)?),
        noise: noise.share(),
    })
}

fn set_nibble(pairs: &mut [u8], position: usize, value: f32) {
    pairs[position / 2] |= (value as u8) << (position % 2 * 4);
}

/// The 16 numbers that a block can hold.
#[derive(Clone, Copy)]
struct Grid {
    scale: f32,
    zero: f32,
}

impl Grid {
    /// The grid that just covers a block is seldom the best: a finer one clips a few elements, but
    /// serves all the others better. This tries several, and gives each the scale of least squares.
    fn fitted_to(block: &[f32], importance: &[f32]) -> Self {
        const SPANS: [f32; 8] = [14.5, 15.0, 15.4, 15.8, 16.2, 16.6, 17.2, 18.0];
        let widen = |(low, high): (f32, f32), &value: &f32| (low.min(value), high.max(value));
        let (low, high) = block.iter().fold((0.0, 0.0), widen);
        if high - low < TOP_STEP * 2.0 * f32::MIN_POSITIVE {
            return Self { scale: 1.0, zero: 0.0 };
        }
        let refitted = SPANS.map(|span| {
            let scale = (high - low) / span;
            let zero = nearest((TOP_STEP - (high + low) / scale) / 2.0).clamp(0.0, TOP_STEP);
            Self { scale, zero }.refitted(block, &importance[..block.len()], span)
        });
        let best = refitted.into_iter().reduce(|a, b| if b.1 > a.1 { b } else { a });
        let (Self { scale, zero }, _) = best.expect("there are spans");
        let half = f16::from_f32(scale).to_f32();
        Self { scale: if (half / scale - 1.0).abs() < 0.02 { half } else { scale }, zero }
    }

    /// Also gives the part of the block's squared norm that the grid explains, with the block's
    /// extent, which is `span` steps, as the unit.
    fn refitted(self, block: &[f32], importance: &[f32], span: f32) -> (Self, f32) {
        // Sums that are kept apart can share a vector register.
        const LANES: usize = 8;
        let (mut products, mut squares) = ([0.0; LANES], [0.0; LANES]);
        let inverse = self.scale.recip();
        let mut add = |values: &[f32], importance: &[f32]| {
            for (lane, (value, share)) in values.iter().zip(importance).enumerate() {
                let step = self.clipped(value * inverse);
                products[lane] += share * step * value * inverse;
                squares[lane] += share * step * step;
            }
        };
        let [(values, last_values), (shares, last_shares)] =
            [block, importance].map(<[f32]>::as_chunks::<LANES>);
        values.iter().zip(shares).for_each(|(values, shares)| add(values, shares));
        add(last_values, last_shares);
        let [product, square] = [products, squares].map(|lanes| lanes.iter().sum::<f32>());
        let factor = product / square;
        (Self { scale: self.scale * factor, ..self }, product * factor / (span * span))
    }

    /// Counted from the zero point.
    fn step(self, value: f32) -> f32 {
        self.clipped(value / self.scale)
    }

    fn clipped(self, steps: f32) -> f32 {
        nearest(steps.max(-self.zero).min(TOP_STEP - self.zero))
    }
}

/// For magnitudes below 2^22. Unless the target has SSE4.1, `round_ties_even` is a call.
#[inline]
fn nearest(number: f32) -> f32 {
    const WITHOUT_FRACTIONS: f32 = (3 << 22) as f32;
    number + WITHOUT_FRACTIONS - WITHOUT_FRACTIONS
}

#[derive(Default)]
struct Noise {
    errors: f64,
    squares: f64,
}

impl Noise {
    #[inline]
    fn add(&mut self, exact: f32, rounded: f32) {
        let (exact, error) = (f64::from(exact), f64::from(exact - rounded));
        self.errors += error * error;
        self.squares += exact * exact;
    }

    fn share(&self) -> f64 {
        if self.errors == 0.0 { 0.0 } else { self.errors / self.squares }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAIN: ChannelRules = ChannelRules { is_paired: false, least_share: 0.0 };

    #[test]
    fn each_channel_gets_its_own_scale() -> Result<()> {
        let weight = Array::from_vec(&[2, 3], vec![127_f32, 0.0, -1.0, -63.4, 0.0, 254.0])?;
        let by_columns = per_channel(&weight, 1, PLAIN)?;
        assert_eq!(by_columns.steps.values::<i8>()?[..], [127, 0, 0, -63, 0, 127]);
        assert_eq!(by_columns.scales, Some(Array::vector([1_f32, 2.0, 2.0])));
        let by_rows = per_channel(&weight, 0, PLAIN)?;
        assert_eq!(by_rows.steps.values::<i8>()?[..], [127, 0, -1, -32, 0, 127]);
        Ok(())
    }

    #[test]
    fn no_pair_of_products_passes_16_bits() -> Result<()> {
        let mut random = fastrand::Rng::with_seed(1);
        let weight = Array::from_vec(&[33, 9], (0..297).map(|_| random.f32() - 0.3).collect())?;
        for (weight, axis) in [(weight.permuted(&[1, 0])?, 0), (weight, 1)] {
            let steps =
                per_channel(&weight, axis, ChannelRules { is_paired: true, ..PLAIN })?.steps;
            let channels = steps.permuted(&[axis, 1 - axis])?.to_i64s()?;
            let sums =
                channels.chunks(33).flat_map(|it| it.chunks(2)).map(|it| it.iter().sum::<i64>());
            assert!((126..=128).contains(&sums.map(i64::abs).max().unwrap()));
        }
        Ok(())
    }

    #[test]
    fn a_block_that_lies_on_a_grid_is_exact() -> Result<()> {
        let on_grid = (0..16_i8).map(|step| f32::from(step - 5) / 4.0);
        let weight = Array::from_vec(&[1, 19], on_grid.chain([0.0; 3]).collect())?;
        let rounded = in_blocks(&weight, Blocks::of(weight.dims(), 0, 16), &[1.0; 19])?;
        assert_eq!(rounded.steps.nibbles(), Some(&[16, 50, 84, 118, 152, 186, 220, 254, 0, 0][..]));
        assert_eq!(rounded.steps.to_i64s()?, Vec::from_iter((0..16).chain([0; 3])));
        assert_eq!(rounded.scales.unwrap().to_f64s()?, [0.25, 1.0]);
        assert_eq!((rounded.zeros.unwrap().to_i64s()?, rounded.noise), (vec![5, 0], 0.0));
        Ok(())
    }

    #[test]
    fn fitted_scales_beat_those_that_just_cover_a_block() -> Result<()> {
        let mut random = fastrand::Rng::with_seed(1);
        let mut bell = || (0..12).map(|_| random.f32() - 0.5).sum::<f32>();
        let values = Vec::from_iter((0..32 * 200).map(|_| bell()));
        let mut covering = Noise::default();
        for block in values.chunks(32) {
            let [low, high] =
                [f32::min, f32::max].map(|pick| block.iter().copied().fold(0.0, pick));
            let scale = (high - low) / 15.0;
            block.iter().for_each(|&value| covering.add(value, (value / scale).round() * scale));
        }
        let weight = Array::from_vec(&[200, 32], values)?;
        let fitted = in_blocks(&weight, Blocks::of(weight.dims(), 0, 32), &[1.0; 32])?.noise;
        assert!(fitted < 0.95 * covering.share(), "{fitted} against {}", covering.share());
        Ok(())
    }
}

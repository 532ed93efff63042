//! Pads images so that each tap of each window is at the sum of two offsets.

use std::borrow::Cow;

use onnxdsl_core::Result;
use onnxdsl_core::infer::WindowAxis;

use crate::kernels::spatial::filled;

/// The layout of one padded channel.
pub(super) struct Padding(Vec<PaddedAxis>);

struct PaddedAxis {
    axis: WindowAxis,
    size: usize,
    /// If the windows lie so far apart that they are listed tap by tap, without what is between.
    is_unfolded: bool,
}

impl PaddedAxis {
    fn new(axis: WindowAxis) -> Self {
        let end = axis.position(axis.windows - 1, axis.kernel - 1) + 1;
        if axis.pads[0] == 0 && end <= axis.size as i64 {
            return Self { axis, size: axis.size, is_unfolded: false };
        }
        let (covered, unfolded) =
            ((end + axis.pads[0]) as usize, axis.windows.saturating_mul(axis.kernel));
        Self { axis, size: covered.min(unfolded), is_unfolded: unfolded < covered }
    }

    fn is_unchanged(&self) -> bool {
        (self.size, self.axis.pads[0], self.is_unfolded) == (self.axis.size, 0, false)
    }

    /// How far apart the windows lie, and the taps.
    fn steps(&self) -> [usize; 2] {
        if self.is_unfolded {
            [1, self.axis.windows]
        } else {
            [self.axis.stride, self.axis.dilation]
        }
    }

    /// The element that a position holds, unless it is padding.
    fn source(&self, position: usize) -> Option<usize> {
        let source = match self.is_unfolded {
            true => self.axis.position(position % self.axis.windows, position / self.axis.windows),
            false => position as i64 - self.axis.pads[0],
        };
        usize::try_from(source).ok().filter(|&source| source < self.axis.size)
    }

    /// Writes the elements of one line, and leaves its padding.
    fn copy<T: Copy>(&self, source: &[T], padded: &mut [T]) {
        if let (false, Ok(before)) = (self.is_unfolded, usize::try_from(self.axis.pads[0])) {
            let padded = padded.get_mut(before..).unwrap_or_default();
            let count = padded.len().min(source.len());
            return padded[..count].copy_from_slice(&source[..count]);
        }
        for (position, element) in padded.iter_mut().enumerate() {
            *element = self.source(position).map_or(*element, |at| source[at]);
        }
    }
}

impl Padding {
    pub(super) fn new(axes: Vec<WindowAxis>) -> Self {
        Self(axes.into_iter().map(PaddedAxis::new).collect())
    }

    pub(super) fn taps(&self) -> usize {
        self.0.iter().map(|it| it.axis.kernel).product()
    }

    /// The elements of a padded channel. It cannot overflow once [`pad`](Self::pad) has succeeded.
    pub(super) fn plane(&self) -> usize {
        self.0.iter().map(|it| it.size).product()
    }

    pub(super) fn pad<'a, T: Copy>(&self, channels: &'a [T], filler: T) -> Result<Cow<'a, [T]>> {
        if self.0.iter().all(PaddedAxis::is_unchanged) {
            return Ok(channels.into());
        }
        let plane: usize = self.0.iter().map(|it| it.axis.size).product();
        let sizes = self.0.iter().map(|it| it.size);
        let mut padded = filled(filler, &Vec::from_iter(sizes.chain([channels.len() / plane])))?;
        let (last, outer) = self.0.split_last().expect("a window has an axis");
        // For each line of a padded channel, the line that it holds.
        let lines = outer.iter().fold(vec![Some(0)], |lines, it| {
            let within = |line: Option<usize>| {
                (0..it.size).map(move |at| Some(line? * it.axis.size + it.source(at)?))
            };
            lines.into_iter().flat_map(within).collect()
        });
        for (channel, padded) in
            channels.chunks_exact(plane).zip(padded.chunks_exact_mut(self.plane()))
        {
            for (line, padded) in lines.iter().zip(padded.chunks_exact_mut(last.size)) {
                if let Some(line) = line {
                    last.copy(&channel[line * last.axis.size..][..last.axis.size], padded);
                }
            }
        }
        Ok(padded.into())
    }

    /// Where each window starts in a padded channel, and how far from there each tap of each of so
    /// many channels lies.
    pub(super) fn offsets(&self, channels: usize) -> [Vec<isize>; 2] {
        let (mut windows, mut taps, mut stride) = (vec![0], vec![0], 1);
        for it in self.0.iter().rev() {
            let [window_step, tap_step] = it.steps().map(|step| step.wrapping_mul(stride));
            repeat(&mut windows, it.axis.windows, window_step);
            repeat(&mut taps, it.axis.kernel, tap_step);
            stride *= it.size;
        }
        repeat(&mut taps, channels, stride);
        [windows, taps]
    }
}

/// Makes `count` copies of the offsets, each `step` past the one before.
fn repeat(offsets: &mut Vec<isize>, count: usize, step: usize) {
    let len = offsets.len();
    offsets.reserve_exact(len * (count - 1));
    for earlier in 0..len * (count - 1) {
        offsets.push(offsets[earlier] + step as isize);
    }
}

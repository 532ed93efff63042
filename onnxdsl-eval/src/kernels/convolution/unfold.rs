//! Which element of an image each tap of each window reads.

use std::ops::Range;

use onnxdsl_core::Result;
use onnxdsl_core::infer::WindowAxis;
use onnxdsl_core::ir::Operation;

use crate::kernels::spatial::unravel;
use crate::matrix::ALIGNMENT;

/// One channel of an image, seen as a matrix with a row per tap and a column per window.
pub(super) struct Unfolding {
    pub(super) axes: Vec<WindowAxis>,
    pub(super) taps: usize,
    pub(super) windows: usize,
    /// The number of elements of the channel.
    pub(super) plane: usize,
    /// How far apart the elements of a [`Run`] lie in the channel.
    pub(super) step: usize,
}

/// Neighbours in one row of the matrix, none of which is padding.
pub(super) struct Run {
    pub(super) tap: usize,
    /// Counted from the start of the tile.
    pub(super) columns: Range<usize>,
    /// Where the first lies in the channel.
    pub(super) source: usize,
}

impl Unfolding {
    /// `image` and `windows` are the dims of batches; `kernel` has only spatial sizes.
    pub(super) fn new(
        operation: &Operation<'_>,
        kernel: &[usize],
        image: &[usize],
        windows: &[usize],
    ) -> Result<Self> {
        let axes = super::window_axes(operation, kernel, image, windows)?;
        Ok(Self {
            taps: kernel.iter().product(),
            windows: windows[2..].iter().product(),
            plane: image[2..].iter().product(),
            step: axes[axes.len() - 1].stride,
            axes,
        })
    }

    /// A number of windows, so small that `rows` rows stay in the cache, but large enough to repay
    /// reading the weights, which each tile repeats. The last tile is not much narrower.
    pub(super) fn tile_width(&self, rows: usize) -> usize {
        const ELEMENTS: usize = 100_000;
        const NARROWEST: usize = 256;
        let tiles = self.windows.div_ceil((ELEMENTS / rows.max(1)).max(NARROWEST));
        self.windows.div_ceil(tiles.max(1)).max(1).next_multiple_of(ALIGNMENT)
    }

    /// The windows, in ranges of the [`tile_width`](Self::tile_width).
    pub(super) fn tiles(&self, rows: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let (windows, width) = (self.windows, self.tile_width(rows));
        (0..windows).step_by(width).map(move |start| start..windows.min(start + width))
    }

    /// All that is not padding in these columns, by tap. It is the same for every channel.
    pub(super) fn runs(&self, tile: &Range<usize>) -> Vec<Run> {
        let (outer, last) = (&self.axes[..self.axes.len() - 1], self.axes[self.axes.len() - 1]);
        let mut runs = Vec::new();
        for tap in 0..self.taps {
            let inside = last.windows_inside(tap % last.kernel);
            for line in tile.start / last.windows..tile.end.div_ceil(last.windows) {
                let first = line * last.windows;
                let start = (first + inside.start).max(tile.start);
                let end = (first + inside.end).min(tile.end);
                if start < end
                    && let Some(row) = element(outer, line, tap / last.kernel)
                {
                    let source =
                        row * last.size + last.position(start - first, tap % last.kernel) as usize;
                    runs.push(Run { tap, columns: start - tile.start..end - tile.start, source });
                }
            }
        }
        runs
    }
}

/// The row-major position of what a tap of a window reads, or `None` for padding.
fn element(axes: &[WindowAxis], window: usize, tap: usize) -> Option<usize> {
    let windows = unravel(window, axes.iter().map(|axis| axis.windows));
    let taps = unravel(tap, axes.iter().map(|axis| axis.kernel));
    let (mut flat, mut stride) = (0, 1);
    for (axis, (window, tap)) in axes.iter().rev().zip(windows.zip(taps)) {
        flat += stride
            * usize::try_from(axis.position(window, tap)).ok().filter(|&at| at < axis.size)?;
        stride *= axis.size;
    }
    Some(flat)
}

impl Run {
    /// Its place in a dense matrix with `width` columns.
    pub(super) fn within(&self, width: usize) -> Range<usize> {
        self.tap * width + self.columns.start..self.tap * width + self.columns.end
    }

    /// From its first element in `channel` to its last.
    pub(super) fn sources<'a, T>(&self, channel: &'a [T], step: usize) -> &'a [T] {
        &channel[self.source..=self.source + (self.columns.len() - 1) * step]
    }
}

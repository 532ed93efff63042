//! The geometry of a sliding window, shared by the rules and kernels of convolution and pooling.

use std::ops::Range;

use crate::ir::Operation;
use crate::{Dim, Result, ensure, error};

/// No attribute of a window may be larger, so that sums and products of two never overflow.
const LARGEST: i64 = i32::MAX as i64;

#[derive(Clone, Copy, PartialEq)]
enum AutoPad {
    Explicit,
    SameUpper,
    SameLower,
    Valid,
}

/// How a window moves along one axis, as the attributes say.
pub struct Slide {
    pub(crate) kernel: Dim,
    pub(crate) stride: i64,
    pub(crate) dilation: i64,
    pub(crate) pads: [i64; 2],
    pub(crate) rounds_up: bool,
    auto_pad: AutoPad,
    output_padding: i64,
    /// The size that a transposed convolution is told to give.
    requested: Option<i64>,
}

/// The windows along one axis of known size. Tap `t` of window `w` reads the position
/// `w * stride + t * dilation - pads[0]`.
#[derive(Clone, Copy, Debug)]
pub struct WindowAxis {
    pub size: usize,
    pub windows: usize,
    pub kernel: usize,
    pub stride: usize,
    pub dilation: usize,
    /// Before and after the elements.
    pub pads: [i64; 2],
}

impl Slide {
    /// One per axis of `kernel`, which holds what the inputs tell of the kernel's sizes.
    pub fn all(operation: &Operation<'_>, kernel: &[Dim]) -> Result<Vec<Self>> {
        use AutoPad::*;
        let rank = kernel.len();
        ensure!(rank > 0, "a window needs at least one axis");
        let list = |name, len: usize, least| {
            let Some(values) = operation.optional_ints(name) else { return Ok(None) };
            ensure!(
                values.len() == len,
                "`{name}` is {values:?}, but {rank} spatial axes need {len} values"
            );
            ensure!(
                values.iter().all(|value| (least..=LARGEST).contains(value)),
                "`{name}` is {values:?}, but its values must be from {least} to {LARGEST}"
            );
            Ok(Some(values))
        };
        let auto_pad = match operation.attributes.get("auto_pad") {
            None => Explicit,
            Some(_) => operation.choice(
                "auto_pad",
                &[
                    ("NOTSET", Explicit),
                    ("SAME_UPPER", SameUpper),
                    ("SAME_LOWER", SameLower),
                    ("VALID", Valid),
                ],
            )?,
        };
        let (strides, dilations) = (list("strides", rank, 1)?, list("dilations", rank, 1)?);
        let (declared, pads) = (list("kernel_shape", rank, 1)?, list("pads", 2 * rank, 0)?);
        let (extra, requested) = (list("output_padding", rank, 0)?, list("output_shape", rank, 0)?);
        ensure!(
            auto_pad == Explicit || pads.unwrap_or_default().iter().all(|&pad| pad == 0),
            "`pads` and `auto_pad` exclude each other"
        );
        let slide = |(axis, size): (usize, &Dim)| {
            let at = |values: Option<&[i64]>| values.map(|values| values[axis]);
            let kernel = (size.unify(&at(declared).map_or(Dim::Unknown, Dim::Fixed)))
                .map_err(|error| error.within("`kernel_shape` does not match the weights"))?;
            ensure!(kernel.fixed().is_none_or(|size| size > 0), "the kernel has the size {kernel}");
            Ok(Self {
                kernel,
                stride: at(strides).unwrap_or(1),
                dilation: at(dilations).unwrap_or(1),
                pads: pads.map_or([0, 0], |pads| [pads[axis], pads[rank + axis]]),
                // The standard's sizes under `auto_pad` are the same in both modes.
                rounds_up: auto_pad == Explicit && operation.flag("ceil_mode"),
                auto_pad,
                output_padding: at(extra).unwrap_or(0),
                requested: at(requested),
            })
        };
        kernel.iter().enumerate().map(slide).collect()
    }

    /// The slides of an operator whose `kernel_shape` is required.
    pub fn declared(operation: &Operation<'_>) -> Result<Vec<Self>> {
        Self::all(operation, &vec![Dim::Unknown; operation.ints("kernel_shape")?.len()])
    }

    /// How many positions a window spans.
    pub(crate) fn extent(&self) -> Dim {
        (&self.kernel - 1) * self.dilation + 1
    }

    pub(crate) fn keeps_size(&self) -> bool {
        matches!(self.auto_pad, AutoPad::SameUpper | AutoPad::SameLower)
    }

    /// How many windows there are along an axis of this size.
    pub fn windows(&self, size: &Dim) -> Result<Dim> {
        if self.keeps_size() {
            let exact = size.exact_div(&self.stride.into());
            let rounded_up = || (size + (self.stride - 1)).floor_div(self.stride);
            return Ok(if exact == Dim::Unknown { rounded_up() } else { exact });
        }
        let last = self.last_window(size);
        ensure!(
            last.fixed().is_none_or(|last| last >= 0),
            "a window of {} does not fit the size {size} with the padding {:?}",
            self.extent(),
            self.pads
        );
        Ok(self.drops_last_window(size).map_or(Dim::Unknown, |drops| last + i64::from(!drops)))
    }

    fn last_window(&self, size: &Dim) -> Dim {
        let overhang = if self.rounds_up { self.stride - 1 } else { 0 };
        (size + (self.pads[0] + self.pads[1] + overhang) - self.extent()).floor_div(self.stride)
    }

    /// Whether `ceil_mode` would start a window after the last element, if that is known.
    pub(crate) fn drops_last_window(&self, size: &Dim) -> Option<bool> {
        if !self.rounds_up || self.extent().is_at_least(self.pads[1] + self.stride) {
            return Some(false);
        }
        let beyond = self.last_window(size) * self.stride - self.pads[0] - size;
        beyond.fixed().map(|beyond| beyond >= 0)
    }

    /// The padding at the end that gives the same windows without `ceil_mode`, at every size.
    pub(crate) fn end_pad_for_rounding_down(&self) -> Result<i64> {
        let extent = self.extent().fixed().filter(|&extent| self.pads[1] < extent);
        let extent = extent.ok_or_else(|| error!("its padding is as wide as its window"))?;
        Ok((self.pads[1] + self.stride - 1).min(extent - 1))
    }

    /// How many positions this many windows cover, padding included.
    fn covered(&self, windows: &Dim) -> Dim {
        (windows - 1) * self.stride + self.extent() + self.output_padding
    }

    /// The size that a transposed operator makes of this many windows.
    pub(crate) fn transposed_size(&self, windows: &Dim) -> Result<Dim> {
        ensure!(
            self.output_padding < self.stride.max(self.dilation),
            "`output_padding` must be less than the stride or the dilation"
        );
        Ok(match self.requested {
            Some(size) => size.into(),
            None if self.keeps_size() => windows * self.stride,
            None => self.covered(windows) - (self.pads[0] + self.pads[1]),
        })
    }

    /// Settles the padding, given the sizes on both sides of the operator.
    pub fn place(&self, size: usize, windows: usize) -> Result<WindowAxis> {
        let too_large = || error!("the window is too large");
        let kernel = self.kernel.fixed().ok_or_else(too_large)?;
        let covered = self.covered(&Dim::Fixed(windows as i64)).fixed();
        let covered = covered.filter(|&covered| covered < i64::MAX / 4).ok_or_else(too_large)?;
        let total = covered - size as i64;
        let pads = match self.auto_pad {
            _ if !self.keeps_size() && self.requested.is_none() => self.pads,
            // Positions that no window covers come last.
            _ if total < 0 => [0, 0],
            AutoPad::SameUpper => [total / 2, total - total / 2],
            _ => [total - total / 2, total / 2],
        };
        let [kernel, stride, dilation] = [kernel, self.stride, self.dilation].map(|n| n as usize);
        Ok(WindowAxis { size, windows, kernel, stride, dilation, pads })
    }
}

impl WindowAxis {
    /// Where a tap of a window lies. Outside `0..size` is padding.
    #[inline]
    pub fn position(&self, window: usize, tap: usize) -> i64 {
        (window * self.stride + tap * self.dilation) as i64 - self.pads[0]
    }

    /// The taps of a window that read an element.
    pub fn taps_inside(&self, window: usize) -> Range<usize> {
        steps_within(self.position(window, 0), self.dilation, self.kernel, self.size as i64)
    }

    /// How many taps of a window read an element or padding. `ceil_mode` lets some read neither.
    pub fn padded_tap_count(&self, window: usize) -> usize {
        let padded = self.pads[0] + self.size as i64 + self.pads[1];
        steps_within((window * self.stride) as i64, self.dilation, self.kernel, padded).len()
    }

    /// The windows in which a tap reads an element.
    pub fn windows_inside(&self, tap: usize) -> Range<usize> {
        steps_within(self.position(0, tap), self.stride, self.windows, self.size as i64)
    }
}

/// The `k` below `count` for which `start + k * step` is in `0..end`.
fn steps_within(start: i64, step: usize, count: usize, end: i64) -> Range<usize> {
    let first_from = |bound: i64| ((bound - start).max(0) as usize).div_ceil(step).min(count);
    first_from(0)..first_from(end)
}

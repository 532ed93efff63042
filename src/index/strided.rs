//! Indices in the form of TensorFlow's StridedSlice.

use onnxdsl_core::{bail, ensure};

use super::{Index, IndexItem, Scalar, Slice};
use crate::{Error, Result};

/// An [`Index`] in the form that TensorFlow's StridedSlice operator takes: three lists and five bit
/// masks.
///
/// An item is what stands between two commas of an index. Entry `i` of each list and bit `i` of
/// each mask describe item `i`. If several masks have the same bit set, the first of these applies:
/// `ellipsis_mask`, `new_axis_mask`, `shrink_axis_mask`. An item that is in none of the three is a
/// slice. Convert in either direction with `try_from`.
///
/// ```
/// # use onnxdsl::prelude::*;
/// use onnxdsl::{Index, StridedSlice};
///
/// let masks = StridedSlice {
///     begin: vec![-1, 2],
///     end: vec![0, 0],
///     strides: vec![1, -1],
///     end_mask: 0b10,
///     shrink_axis_mask: 0b01,
///     ..StridedSlice::default()
/// };
/// assert_eq!(Index::try_from(&masks)?.to_string(), "-1, 2::-1");
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[doc(alias = "strided_slice")]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct StridedSlice {
    /// The start of each slice. For an item in `shrink_axis_mask`, this is the position to pick.
    pub begin: Vec<i64>,
    /// The position before which each slice stops.
    pub end: Vec<i64>,
    /// The step of each slice, which must not be zero.
    pub strides: Vec<i64>,
    /// The slices that ignore `begin`. They start at the first element, or at the last one if their
    /// step is negative.
    pub begin_mask: u64,
    /// The slices that ignore `end`, and run as far as they can.
    pub end_mask: u64,
    /// The item, if any, that is `...`.
    pub ellipsis_mask: u64,
    /// The items that add an axis of size 1.
    pub new_axis_mask: u64,
    /// The items that keep one position and drop their axis.
    pub shrink_axis_mask: u64,
}

const MOST_ITEMS: usize = u64::BITS as usize;

impl StridedSlice {
    fn validate(&self) -> Result<()> {
        let (count, ends, strides) = (self.begin.len(), self.end.len(), self.strides.len());
        ensure!(
            count == ends && count == strides,
            "`begin`, `end` and `strides` must have one length, but have {count}, {ends} and {strides}"
        );
        expect_maskable(count)?;
        if let Some(position) = self.strides.iter().position(|&stride| stride == 0) {
            bail!("the stride of item {position} is zero");
        }
        for (name, mask) in [
            ("begin_mask", self.begin_mask),
            ("end_mask", self.end_mask),
            ("ellipsis_mask", self.ellipsis_mask),
            ("new_axis_mask", self.new_axis_mask),
            ("shrink_axis_mask", self.shrink_axis_mask),
        ] {
            let past_the_end = mask.unbounded_shr(count as u32);
            ensure!(past_the_end == 0, "`{name}` is {mask:#b}, but there are only {count} items");
        }
        let ellipses = self.ellipsis_mask.count_ones();
        ensure!(ellipses <= 1, "an index has at most one ellipsis, but this has {ellipses}");
        Ok(())
    }

    fn item(&self, position: usize) -> IndexItem {
        let is_in = |mask: u64| mask >> position & 1 == 1;
        let unless =
            |is_absent: bool, list: &[i64]| (!is_absent).then_some(Scalar::Known(list[position]));
        if is_in(self.ellipsis_mask) {
            IndexItem::Ellipsis
        } else if is_in(self.new_axis_mask) {
            IndexItem::NewAxis
        } else if is_in(self.shrink_axis_mask) {
            IndexItem::Integer(self.begin[position])
        } else {
            IndexItem::Slice(Slice {
                start: unless(is_in(self.begin_mask), &self.begin),
                stop: unless(is_in(self.end_mask), &self.end),
                step: unless(self.strides[position] == 1, &self.strides),
            })
        }
    }

    fn push(&mut self, item: &IndexItem) -> Result<()> {
        let bit = 1 << self.begin.len();
        let (mut begin, mut end, mut stride) = (0, 0, 1);
        match item {
            IndexItem::Ellipsis => self.ellipsis_mask |= bit,
            IndexItem::NewAxis => self.new_axis_mask |= bit,
            IndexItem::Integer(position) => {
                self.shrink_axis_mask |= bit;
                (begin, end) = (*position, position.saturating_add(1));
            }
            IndexItem::Slice(Slice { start, stop, step }) => {
                self.begin_mask |= if start.is_none() { bit } else { 0 };
                self.end_mask |= if stop.is_none() { bit } else { 0 };
                for (slot, part) in [(&mut begin, start), (&mut end, stop), (&mut stride, step)] {
                    match part {
                        None => {}
                        Some(Scalar::Known(value)) => *slot = *value,
                        Some(Scalar::Tensor(_)) => return Err(holds_a_tensor(item)),
                    }
                }
            }
            IndexItem::Tensor(_) => return Err(holds_a_tensor(item)),
        }
        self.begin.push(begin);
        self.end.push(end);
        self.strides.push(stride);
        Ok(())
    }
}

fn expect_maskable(count: usize) -> Result<()> {
    ensure!(count <= MOST_ITEMS, "the masks describe at most {MOST_ITEMS} items, not {count}");
    Ok(())
}

fn holds_a_tensor(item: &IndexItem) -> Error {
    onnxdsl_core::error!("a strided slice holds only numbers, so it cannot describe `{item}`")
}

/// Converts the lists and masks into an index that [`Tensor::at`](crate::Tensor::at) can apply.
///
/// # Errors
///
/// Fails if the lists differ in length or have more than 64 entries, if a stride is zero, if a mask
/// has a bit set past the last item, or if there are two ellipses.
impl TryFrom<&StridedSlice> for Index {
    type Error = Error;

    fn try_from(masks: &StridedSlice) -> Result<Self> {
        masks.validate()?;
        Ok(Self { items: (0..masks.begin.len()).map(|position| masks.item(position)).collect() })
    }
}

/// Converts an index of integers, slices, new axes and an ellipsis into lists and masks.
///
/// ```
/// # use onnxdsl::prelude::*;
/// let masks = onnxdsl::StridedSlice::try_from(&ix![1:5:2])?;
/// assert_eq!((masks.begin, masks.end, masks.strides), (vec![1], vec![5], vec![2]));
/// # Ok::<(), onnxdsl::Error>(())
/// ```
///
/// # Errors
///
/// Fails if the index holds a list or a tensor, a step of zero, two ellipses, or more than 64
/// items.
impl TryFrom<&Index> for StridedSlice {
    type Error = Error;

    fn try_from(index: &Index) -> Result<Self> {
        expect_maskable(index.items.len())?;
        let mut masks = Self::default();
        index.items.iter().try_for_each(|item| masks.push(item))?;
        masks.validate()?;
        Ok(masks)
    }
}

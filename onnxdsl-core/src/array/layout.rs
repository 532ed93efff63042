//! Arithmetic on sizes and strides.

use smallvec::{SmallVec, smallvec};

use crate::{Dims, Result, ensure, error};

/// For each axis, the distance in elements between neighbours.
pub type Strides = SmallVec<[isize; 4]>;

/// The most axes that a tensor may have.
pub const MAX_RANK: usize = 64;

/// The number of elements. Fails if the rank is too high, or if the sizes that are not zero
/// multiply to more than any memory holds; so no product of some of them overflows.
pub fn element_count(dims: &[usize]) -> Result<usize> {
    const LIMIT: usize = isize::MAX as usize / 32;
    let rank = dims.len();
    ensure!(rank <= MAX_RANK, LimitExceeded, "rank {rank} is above the limit of {MAX_RANK}");
    let extent = dims
        .iter()
        .try_fold(1_usize, |count, &dim| count.checked_mul(dim.max(1)))
        .filter(|&count| count <= LIMIT)
        .ok_or_else(|| error!(LimitExceeded, "the shape {dims:?} is too large"))?;
    Ok(if dims.contains(&0) { 0 } else { extent })
}

pub fn row_major_strides(dims: &[usize]) -> Strides {
    let mut strides: Strides = smallvec![0; dims.len()];
    let mut step = 1;
    for (stride, &dim) in strides.iter_mut().zip(dims).rev() {
        *stride = step;
        step *= dim.max(1) as isize;
    }
    strides
}

/// Turns an axis that may count from the end into one that counts from the start.
pub fn resolve_axis(axis: i64, rank: usize) -> Result<usize> {
    let resolved = if axis < 0 { axis + rank as i64 } else { axis };
    ensure!((0..rank as i64).contains(&resolved), "axis {axis} is out of range for rank {rank}");
    Ok(resolved as usize)
}

/// [`resolve_axis`] for several axes, which must differ.
pub fn resolve_axes(axes: &[i64], rank: usize) -> Result<Dims> {
    let mut resolved = Dims::new();
    for &axis in axes {
        let axis = resolve_axis(axis, rank)?;
        ensure!(!resolved.contains(&axis), "{axes:?} names axis {axis} twice");
        resolved.push(axis);
    }
    Ok(resolved)
}

/// Like [`resolve_axes`], but an axis that is named twice counts once.
pub fn distinct_axes(axes: &[i64], rank: usize) -> Result<Dims> {
    let mut resolved = Dims::new();
    for &axis in axes {
        let axis = resolve_axis(axis, rank)?;
        resolved.extend((!resolved.contains(&axis)).then_some(axis));
    }
    Ok(resolved)
}

/// Turns an index that may count from the end of `axis` into one that counts from the start.
#[inline]
pub fn resolve_index(index: i64, axis: usize, size: usize) -> Result<usize> {
    let resolved = if index < 0 { index + size as i64 } else { index };
    ensure!(
        (0..size as i64).contains(&resolved),
        "index {index} is out of range for axis {axis} of size {size}"
    );
    Ok(resolved as usize)
}

/// Walks `N` strided layouts of one shape together, in row-major order, a run at a time.
///
/// Axes that continue each other in every layout are merged, so dense layouts make one run.
/// Each item holds the position of the run's first element in each layout.
pub struct Runs<const N: usize> {
    /// The number of elements in each run.
    pub run_len: usize,
    /// The distance between the elements of a run, in each layout.
    pub steps: [isize; N],
    /// Innermost first.
    outer: SmallVec<[OuterAxis<N>; 4]>,
    next: Option<[usize; N]>,
}

struct OuterAxis<const N: usize> {
    size: usize,
    steps: [isize; N],
    index: usize,
}

impl<const N: usize> Runs<N> {
    pub fn new(dims: &[usize], offsets: [usize; N], strides: [&[isize]; N]) -> Self {
        let mut axes = SmallVec::<[OuterAxis<N>; 4]>::new();
        for (axis, &size) in dims.iter().enumerate().rev().filter(|(_, size)| **size != 1) {
            let steps = strides.map(|strides| strides[axis]);
            match axes.last_mut() {
                Some(inner) if inner.steps.map(|step| step * inner.size as isize) == steps => {
                    inner.size *= size;
                }
                _ => axes.push(OuterAxis { size, steps, index: 0 }),
            }
        }
        let run = (!axes.is_empty()).then(|| axes.remove(0));
        Self {
            run_len: run.as_ref().map_or(1, |run| run.size),
            steps: run.map_or([1; N], |run| run.steps),
            outer: axes,
            next: (!dims.contains(&0)).then_some(offsets),
        }
    }
}

impl<const N: usize> Iterator for Runs<N> {
    type Item = [usize; N];

    fn next(&mut self) -> Option<[usize; N]> {
        let current = self.next.take()?;
        let mut next = current;
        for axis in &mut self.outer {
            axis.index += 1;
            let wraps = axis.index == axis.size;
            let moves = if wraps { 1 - axis.size as isize } else { 1 };
            for (position, step) in next.iter_mut().zip(axis.steps) {
                *position = position.wrapping_add_signed(step * moves);
            }
            if !wraps {
                self.next = Some(next);
                break;
            }
            axis.index = 0;
        }
        Some(current)
    }
}

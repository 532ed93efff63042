//! Other views of an array's storage. None of them copies unless it says so.

use ndarray::{ArrayViewD, IxDyn, ShapeBuilder};

use super::{Array, Dims, Strides, element_count, row_major_strides};
use crate::{Element, Result, bail, ensure, error};

impl Array {
    pub(super) fn with_layout(&self, offset: usize, dims: Dims, strides: Strides) -> Self {
        Self { dtype: self.dtype, storage: self.storage.clone(), offset, dims, strides, name: None }
    }

    /// Where the element that comes `flat`-th in row-major order lies in the buffer.
    pub fn position_of(&self, mut flat: usize) -> usize {
        let mut position = self.offset;
        for (&dim, &stride) in self.dims.iter().zip(&self.strides).rev() {
            position = position.wrapping_add_signed((flat % dim) as isize * stride);
            flat /= dim;
        }
        position
    }

    /// The same elements in row-major order under other sizes. Copies if no strides describe that.
    pub fn reshaped(&self, dims: &[usize]) -> Result<Self> {
        ensure!(
            element_count(dims)? == self.len(),
            "the shape {:?} cannot become {dims:?}",
            self.dims()
        );
        let new_dims = Dims::from_slice(dims);
        if !self.is_dense()
            && let Some(strides) = self.strides_for(dims)
        {
            return Ok(self.with_layout(self.offset, new_dims, strides));
        }
        Ok(Self { dims: new_dims, strides: row_major_strides(dims), name: None, ..self.to_dense() })
    }

    /// Each new axis must fall within one stretch of old axes that continue each other.
    fn strides_for(&self, dims: &[usize]) -> Option<Strides> {
        let old = self.dims.iter().zip(&self.strides).rev();
        let mut old = old.filter(|(dim, _)| **dim != 1);
        let (mut available, mut step) = (1, 1);
        let mut strides = row_major_strides(dims);
        for (stride, &dim) in strides.iter_mut().zip(dims).rev() {
            while available % dim != 0 {
                let (&size, &old_stride) = old.next()?;
                if available == 1 {
                    step = old_stride;
                } else if old_stride != step * available as isize {
                    return None;
                }
                available *= size;
            }
            *stride = step;
            step *= dim as isize;
            available /= dim;
        }
        Some(strides)
    }

    /// Axis `k` of the result is axis `order[k]` of this array.
    pub fn permuted(&self, order: &[usize]) -> Result<Self> {
        let rank = self.rank();
        ensure!(
            order.len() == rank && (0..rank).all(|axis| order.contains(&axis)),
            "{order:?} is not an order of {rank} axes"
        );
        let dims = order.iter().map(|&axis| self.dims[axis]).collect();
        let strides = order.iter().map(|&axis| self.strides[axis]).collect();
        Ok(self.with_layout(self.offset, dims, strides))
    }

    /// Repeats the elements to fill `dims`, by NumPy's rule.
    pub fn broadcast_to(&self, dims: &[usize]) -> Result<Self> {
        element_count(dims)?;
        let strides = self.broadcast_strides(dims)?;
        Ok(self.with_layout(self.offset, Dims::from_slice(dims), strides))
    }

    /// The strides of [`broadcast_to`](Self::broadcast_to).
    pub fn broadcast_strides(&self, dims: &[usize]) -> Result<Strides> {
        let mismatch = || error!("the shape {:?} does not broadcast to {dims:?}", self.dims());
        let added = dims.len().checked_sub(self.rank()).ok_or_else(mismatch)?;
        let mut strides = Strides::from_elem(0, dims.len());
        for (axis, &dim) in self.dims.iter().enumerate() {
            if dim == dims[added + axis] {
                strides[added + axis] = self.strides[axis];
            } else if dim != 1 {
                return Err(mismatch());
            }
        }
        Ok(strides)
    }

    /// Keeps `count` positions of `axis`, from `start` on and `step` apart.
    pub fn sliced(mut self, axis: usize, start: usize, count: usize, step: isize) -> Result<Self> {
        let Some(&size) = self.dims.get(axis) else {
            bail!("axis {axis} is out of range for rank {}", self.rank());
        };
        if count > 0 {
            let last = start as i128 + (count as i128 - 1) * step as i128;
            ensure!(
                start < size && count <= size && (0..size as i128).contains(&last),
                "positions {start} to {last} are out of range for size {size}"
            );
            self.offset = self.offset.wrapping_add_signed(start as isize * self.strides[axis]);
        }
        if count > 1 {
            self.strides[axis] *= step;
        }
        self.dims[axis] = count;
        self.name = None;
        Ok(self)
    }

    /// Keeps one position of `axis`, and drops the axis.
    pub fn at(&self, axis: usize, index: usize) -> Result<Self> {
        let mut picked = self.clone().sliced(axis, index, 1, 1)?;
        picked.dims.remove(axis);
        picked.strides.remove(axis);
        Ok(picked)
    }

    /// The same memory, as ndarray sees it.
    pub fn view<T: Element>(&self) -> Result<ArrayViewD<'_, T>> {
        let buffer = self.buffer::<T>()?;
        let view = if self.is_empty() {
            ArrayViewD::from_shape(self.dims(), &[])
        } else {
            // ndarray takes the lowest address, and negative strides in two's complement.
            let reaches =
                self.dims.iter().zip(&self.strides).map(|(&dim, s)| (dim as isize - 1) * s);
            let lowest = self.offset.wrapping_add_signed(reaches.map(|reach| reach.min(0)).sum());
            let strides: Dims = self.strides.iter().map(|&stride| stride as usize).collect();
            ArrayViewD::from_shape(IxDyn(&self.dims).strides(IxDyn(&strides)), &buffer[lowest..])
        };
        view.map_err(|cause| error!("cannot view the shape {:?}: {cause}", self.dims()))
    }

    /// Takes over an ndarray's memory, in whatever layout it has.
    pub fn from_ndarray<T: Element>(array: ndarray::ArrayD<T>) -> Result<Self> {
        let (dims, strides) =
            (Dims::from_slice(array.shape()), Strides::from_slice(array.strides()));
        element_count(&dims)?;
        let (elements, offset) = array.into_raw_vec_and_offset();
        Ok(Self::vector::<T>(elements).with_layout(offset.unwrap_or(0), dims, strides))
    }
}

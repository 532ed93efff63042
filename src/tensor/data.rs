//! Reading and writing single elements on the host.

use onnxdsl_core::array::resolve_axis;
use onnxdsl_core::{Array, ensure, error};

use crate::trace::OrRaise;
use crate::{Element, Result, Tensor};

impl<T: Element> Tensor<T> {
    /// The number of elements. During an export, every size must be fixed.
    #[track_caller]
    pub fn len(&self) -> usize {
        self.dims().iter().product()
    }

    /// The product of the sizes from `axis` on. A negative axis counts from the end, and the rank
    /// itself gives 1.
    #[track_caller]
    pub fn len_from(&self, axis: i64) -> usize {
        let dims = self.dims();
        if axis == dims.len() as i64 {
            return 1;
        }
        dims[resolve_axis(axis, dims.len()).or_raise()..].iter().product()
    }

    /// Whether there are no elements.
    #[track_caller]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether the rank is 0.
    #[track_caller]
    pub fn is_scalar(&self) -> bool {
        self.rank() == 0
    }
}

/// These need data: on a graph value they fail the export at the caller's line. A flat position
/// counts in row-major order, whatever the layout. A write first makes a row-major copy if the
/// storage is shared or lies in another order.
impl<T: Element> Tensor<T> {
    /// The elements in row-major order.
    #[track_caller]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &T> + Clone {
        self.view().into_iter()
    }

    /// The element with one coordinate for each axis, or `None` if there is no such element.
    ///
    /// ```
    /// use onnxdsl::prelude::*;
    ///
    /// let mut x = tensor![[1, 2], [3, 4]];
    /// x.set([1, 0], 9);
    /// assert_eq!((x.get([1, 0]), x.get_flat(2), x.get([2, 0])), (Some(&9), Some(&9), None));
    /// ```
    #[track_caller]
    pub fn get(&self, index: impl AsRef<[usize]>) -> Option<&T> {
        self.get_flat(flat_position(self.array().or_raise(), index.as_ref())?)
    }

    /// The element at a flat position, or `None` past the end.
    #[track_caller]
    pub fn get_flat(&self, position: usize) -> Option<&T> {
        let array = self.array().or_raise();
        let buffer = array.buffer().or_raise();
        (position < array.len()).then(|| &buffer[array.position_of(position)])
    }

    /// Replaces the element with one coordinate for each axis, which must exist.
    #[track_caller]
    pub fn set(&mut self, index: impl AsRef<[usize]>, value: T) {
        let (array, index) = (self.array().or_raise(), index.as_ref());
        let position = flat_position(array, index)
            .ok_or_else(|| error!("the index {index:?} is outside the shape {:?}", array.dims()));
        self.set_flat(position.or_raise(), value);
    }

    /// Replaces the element at a flat position, which must exist.
    #[track_caller]
    pub fn set_flat(&mut self, position: usize, value: T) {
        let elements = self.as_mut_slice();
        let count = elements.len();
        *(elements.get_mut(position))
            .ok_or_else(|| error!("position {position} is out of range for {count} elements"))
            .or_raise() = value;
    }

    /// Replaces every element.
    #[track_caller]
    pub fn fill(&mut self, value: T) {
        self.as_mut_slice().fill(value);
    }

    /// Whether any element equals `value`.
    #[track_caller]
    pub fn contains(&self, value: &T) -> bool {
        self.position(value).is_some()
    }

    /// The flat position of the first element that equals `value`.
    #[track_caller]
    pub fn position(&self, value: &T) -> Option<usize> {
        self.iter().position(|element| element == value)
    }

    /// The elements, if the [layout](Self::layout) is row-major.
    #[track_caller]
    pub fn as_slice(&self) -> Option<&[T]> {
        self.view().to_slice()
    }

    /// The elements in row-major order, for writing.
    #[track_caller]
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        self.array_mut().and_then(Array::values_mut).or_raise()
    }

    /// The elements in row-major order. There is no copy if only this tensor holds them that way.
    #[track_caller]
    pub fn into_vec(self) -> Vec<T> {
        self.into_array().and_then(Array::into_vec).or_raise()
    }

    /// Copies the elements, in row-major order, into a slice of the same length.
    #[track_caller]
    pub fn copy_to_slice(&self, target: &mut [T]) {
        let copy = |array: &Array| -> Result<()> {
            let (count, room) = (array.len(), target.len());
            ensure!(count == room, "the tensor has {count} elements, but the slice has {room}");
            target.clone_from_slice(&array.values()?);
            Ok(())
        };
        self.array().and_then(copy).or_raise();
    }
}

fn flat_position(array: &Array, index: &[usize]) -> Option<usize> {
    let advance = |flat, (&at, &size)| (at < size).then(|| flat * size + at);
    (index.len() == array.rank()).then(|| index.iter().zip(array.dims()).try_fold(0, advance))?
}

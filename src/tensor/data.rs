//! Reading and writing single elements on the host.

use onnxdsl_core::array::resolve_axis;
use onnxdsl_core::{Array, ensure, error};

use crate::trace::OrRaise;
use crate::{Element, Result, Tensor};

impl<T: Element> Tensor<T> {
    /// Returns the number of elements. Unlike Python's `len`, it counts along all axes.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[1, 2, 3], [4, 5, 6]].len(), 6);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics on a [graph value](Tensor#data-and-graph-values) unless all of its sizes are fixed.
    #[doc(alias("numel", "size", "nelement"))]
    #[track_caller]
    pub fn len(&self) -> usize {
        self.dims().iter().product()
    }

    /// Returns the product of the sizes of `axis` and all later axes.
    ///
    /// A negative axis counts from the end. An `axis` that equals the rank gives 1.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(Tensor::<f32>::zeros([2, 3, 4]).len_from(1), 12);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the axis is out of range. It also panics on a [graph
    /// value](Tensor#data-and-graph-values) unless all of its sizes are fixed.
    #[track_caller]
    pub fn len_from(&self, axis: i64) -> usize {
        let dims = self.dims();
        if axis == dims.len() as i64 {
            return 1;
        }
        dims[resolve_axis(axis, dims.len()).or_raise()..].iter().product()
    }

    /// Returns whether the tensor has no elements, which is so if any axis has the size 0.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert!(Tensor::<f32>::zeros([2, 0]).is_empty());
    /// assert!(!Tensor::scalar(0).is_empty());
    /// ```
    ///
    /// # Panics
    ///
    /// Panics on a [graph value](Tensor#data-and-graph-values) unless all of its sizes are fixed.
    #[track_caller]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Returns whether the tensor has no axes.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert!(Tensor::scalar(1).is_scalar());
    /// assert!(!tensor![1].is_scalar());
    /// ```
    ///
    /// # Panics
    ///
    /// Panics on a [graph value](Tensor#data-and-graph-values) whose rank is unknown.
    #[track_caller]
    pub fn is_scalar(&self) -> bool {
        self.rank() == 0
    }
}

/// These methods read and write elements from plain Rust, so they need a tensor with data.
impl<T: Element> Tensor<T> {
    /// Returns an iterator over the elements, in row-major order.
    ///
    /// To go over the parts along the first axis, use [`rows`](Self::rows).
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[1, 2], [3, 4]].iter().sum::<i32>(), 10);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics on a [graph value](Tensor#data-and-graph-values), which has no data.
    #[doc(alias = "flat")]
    #[track_caller]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &T> + Clone {
        self.view().into_iter()
    }

    /// Returns the element at `index`, which has one coordinate for each axis.
    ///
    /// The result is `None` if a coordinate is out of range, or if the number of coordinates is not
    /// the rank.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let x = tensor![[1, 2], [3, 4]];
    /// assert_eq!((x.get([1, 0]), x.get([2, 0])), (Some(&3), None));
    /// ```
    ///
    /// # Panics
    ///
    /// Panics on a [graph value](Tensor#data-and-graph-values), which has no data.
    #[track_caller]
    pub fn get(&self, index: impl AsRef<[usize]>) -> Option<&T> {
        self.get_flat(flat_position(self.array().or_raise(), index.as_ref())?)
    }

    /// Returns the element at `position` in row-major order, or `None` if the position is past the
    /// end.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let x = tensor![[1, 2], [3, 4]];
    /// assert_eq!((x.get_flat(2), x.get_flat(4)), (Some(&3), None));
    /// ```
    ///
    /// # Panics
    ///
    /// Panics on a [graph value](Tensor#data-and-graph-values), which has no data.
    #[track_caller]
    pub fn get_flat(&self, position: usize) -> Option<&T> {
        let array = self.array().or_raise();
        let buffer = array.buffer().or_raise();
        (position < array.len()).then(|| &buffer[array.position_of(position)])
    }

    /// Replaces the element at `index`, which has one coordinate for each axis.
    ///
    /// The tensor first makes a row-major copy of its elements if they are shared with another
    /// tensor or lie in another order. [`set_at`](Self::set_at) writes whole selections, and also
    /// works in an export.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let mut x = tensor![[1, 2], [3, 4]];
    /// x.set([1, 0], 9);
    /// assert_eq!(x, tensor![[1, 2], [9, 4]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if there is no such element, or if the tensor is a [graph
    /// value](Tensor#data-and-graph-values).
    #[track_caller]
    pub fn set(&mut self, index: impl AsRef<[usize]>, value: T) {
        let (array, index) = (self.array().or_raise(), index.as_ref());
        let position = flat_position(array, index)
            .ok_or_else(|| error!("the index {index:?} is outside the shape {:?}", array.dims()));
        self.set_flat(position.or_raise(), value);
    }

    /// Replaces the element at `position` in row-major order.
    ///
    /// The tensor first makes a row-major copy of its elements if they are shared with another
    /// tensor or lie in another order.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let mut x = tensor![[1, 2], [3, 4]];
    /// x.set_flat(2, 9);
    /// assert_eq!(x, tensor![[1, 2], [9, 4]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the position is past the end, or if the tensor is a [graph
    /// value](Tensor#data-and-graph-values).
    #[track_caller]
    pub fn set_flat(&mut self, position: usize, value: T) {
        let elements = self.as_mut_slice();
        let count = elements.len();
        *(elements.get_mut(position))
            .ok_or_else(|| error!("position {position} is out of range for {count} elements"))
            .or_raise() = value;
    }

    /// Replaces every element with `value`.
    ///
    /// Other tensors that shared the elements do not change. [`full_like`](Self::full_like) gives
    /// the same result as a new tensor, and also works in an export.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let mut x = tensor![1, 2];
    /// x.fill(7);
    /// assert_eq!(x, tensor![7, 7]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics on a [graph value](Tensor#data-and-graph-values), which has no data.
    #[doc(alias = "fill_")]
    #[track_caller]
    pub fn fill(&mut self, value: T) {
        self.as_mut_slice().fill(value);
    }

    /// Returns whether any element equals `value`.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert!(tensor![1, 2].contains(&2));
    /// assert!(!tensor![1, 2].contains(&3));
    /// ```
    ///
    /// # Panics
    ///
    /// Panics on a [graph value](Tensor#data-and-graph-values), which has no data.
    #[track_caller]
    pub fn contains(&self, value: &T) -> bool {
        self.position(value).is_some()
    }

    /// Returns the row-major position of the first element that equals `value`, if there is one.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[1, 2], [3, 3]].position(&3), Some(2));
    /// ```
    ///
    /// # Panics
    ///
    /// Panics on a [graph value](Tensor#data-and-graph-values), which has no data.
    #[track_caller]
    pub fn position(&self, value: &T) -> Option<usize> {
        self.iter().position(|element| element == value)
    }

    /// Borrows the elements as a slice, or returns `None` if the [layout](Self::layout) is not
    /// row-major.
    ///
    /// [`to_row_major`](Self::to_row_major) gives a tensor for which this always succeeds.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let x = tensor![[1, 2], [3, 4]];
    /// assert_eq!(x.as_slice(), Some(&[1, 2, 3, 4][..]));
    /// assert_eq!(x.transpose(..).as_slice(), None);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics on a [graph value](Tensor#data-and-graph-values), which has no data.
    #[track_caller]
    pub fn as_slice(&self) -> Option<&[T]> {
        self.view().to_slice()
    }

    /// Borrows the elements as a mutable slice, in row-major order.
    ///
    /// The tensor first makes a row-major copy of its elements if they are shared with another
    /// tensor or lie in another order.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let mut x = tensor![[1, 2], [3, 4]];
    /// x.as_mut_slice().reverse();
    /// assert_eq!(x, tensor![[4, 3], [2, 1]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics on a [graph value](Tensor#data-and-graph-values), which has no data.
    #[track_caller]
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        self.array_mut().and_then(Array::values_mut).or_raise()
    }

    /// Converts the tensor into a `Vec` of its elements, in row-major order.
    ///
    /// Nothing is copied if the elements already lie in that order and no other tensor shares them.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[1, 2], [3, 4]].into_vec(), [1, 2, 3, 4]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics on a [graph value](Tensor#data-and-graph-values), which has no data.
    #[track_caller]
    pub fn into_vec(self) -> Vec<T> {
        self.into_array().and_then(Array::into_vec).or_raise()
    }

    /// Copies the elements into `target`, in row-major order.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let mut target = [0; 4];
    /// tensor![[1, 2], [3, 4]].copy_to_slice(&mut target);
    /// assert_eq!(target, [1, 2, 3, 4]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the length of `target` is not the number of elements, or if the tensor is a [graph
    /// value](Tensor#data-and-graph-values).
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

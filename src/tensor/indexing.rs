//! Indexing as methods, and what `a[i]` becomes in a script.

use crate::index::{IntoIndex, read, write};
use crate::trace::at_caller;
use crate::{Element, Operand, Tensor};

impl<T: Element> Tensor<T> {
    /// Returns the elements that `index` selects, by NumPy's rules. A script can write
    /// `self[index]`.
    ///
    /// The index is an integer, a range, a list of integers, a tensor of integers or booleans, or
    /// NumPy's syntax inside [`ix!`](crate::ix). The result is a tensor of its own, so a write to
    /// it does not change this tensor.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let a = tensor![[0, 1, 2], [3, 4, 5]];
    /// assert_eq!(a.at(ix![-1, ::-1]), tensor![5, 4, 3]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if a position is out of range, if the index names more axes than the tensor has, if
    /// it has a step of zero or two ellipses, if a mask does not match the axes that it covers, or
    /// if its integer tensors do not broadcast. The bounds of a slice may be out of range, as in
    /// NumPy.
    #[doc(alias("index", "getitem", "slice", "narrow"))]
    #[track_caller]
    pub fn at(&self, index: impl IntoIndex) -> Self {
        Self::wrap(at_caller(|| read(self.handle(), &index.items()?)))
    }

    /// Writes `value` to the elements that `index` selects. A script can write
    /// `self[index] = value`.
    ///
    /// The index takes the same forms as in [`at`](Self::at). The value is broadcast to the
    /// selection. Where the index repeats a position, the last write wins.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let mut a = tensor![[0, 1], [2, 3]];
    /// a.set_at(ix![:, 0], 9);
    /// assert_eq!(a, tensor![[9, 1], [9, 3]]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if [`at`](Self::at) would panic for this index, or if the value does not broadcast to
    /// the selection.
    #[doc(alias("setitem", "index_put", "ScatterND"))]
    #[track_caller]
    pub fn set_at(&mut self, index: impl IntoIndex, value: impl Operand<T>) {
        at_caller(|| write(self.handle_mut(), &index.items()?, value.into_handle()?));
    }

    #[doc(hidden)]
    #[track_caller]
    pub fn __index(&self, index: impl IntoIndex) -> Box<Self> {
        Box::new(self.at(index))
    }

    #[doc(hidden)]
    #[track_caller]
    pub fn __assign(&mut self, index: impl IntoIndex, value: impl Operand<T>) {
        self.set_at(index, value);
    }

    #[doc(hidden)]
    #[track_caller]
    pub fn __update(&mut self, index: impl IntoIndex, update: impl FnOnce(&mut Self)) {
        let mut selection = self.at(&index);
        update(&mut selection);
        self.set_at(index, selection);
    }

    /// A tensor takes the value first, as an array of numbers does.
    #[doc(hidden)]
    #[track_caller]
    pub fn __write_back(
        &mut self,
        _proof: impl Sized,
        index: impl IntoIndex,
        change: impl FnOnce(&mut Self),
    ) {
        self.__update(index, change);
    }
}

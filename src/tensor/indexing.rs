//! Indexing as methods, and what `a[i]` becomes in a script.

use crate::index::{IntoIndex, read, write};
use crate::trace::at_caller;
use crate::{Element, Operand, Tensor};

impl<T: Element> Tensor<T> {
    /// What `self[index]` is in a script.
    ///
    /// ```
    /// use onnxdsl::prelude::*;
    ///
    /// let a = tensor![[0, 1, 2], [3, 4, 5]];
    /// assert_eq!(a.at(ix![-1, ::-1]), tensor![5, 4, 3]);
    /// ```
    #[track_caller]
    pub fn at(&self, index: impl IntoIndex) -> Self {
        Self::wrap(at_caller(|| read(self.handle(), &index.items()?)))
    }

    /// What `self[index] = value` is in a script. The value is broadcast to the selection.
    /// Where an index repeats a position, the last write wins.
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

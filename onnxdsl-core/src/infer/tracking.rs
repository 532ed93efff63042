//! Follows the elements of small `int64` tensors, so that named sizes survive work on shapes.

use super::fact::MAX_TRACKED;
use super::{Fact, Site};
use crate::array::element_count;
use crate::types::Sizes;
use crate::{Array, DataType, Dim, Dims};

impl Site<'_> {
    /// The sizes of the first output, if its elements are worth following: they are few, and no
    /// kernel is about to compute them. None is while a graph is being inferred.
    pub(super) fn tracked_dims(&self) -> Option<Dims> {
        if !self.is_in_graph && self.inputs().all(|input| input.constant().is_some()) {
            return None;
        }
        let dims = self.outputs.first()?.shape().to_fixed()?;
        (element_count(&dims).ok()? <= MAX_TRACKED).then_some(dims)
    }

    /// Records what `elements` finds out about the first output, whose shape is already set.
    pub(super) fn track(&mut self, elements: impl FnOnce(&Self, &[usize]) -> Option<Sizes>) {
        if let Some(dims) = self.tracked_dims()
            && let Some(dtype) = self.outputs[0].dtype()
            && let Some(sizes) = elements(self, &dims)
        {
            self.set(0, Fact::of_sizes(dtype, &dims, &sizes));
        }
    }

    /// For an operator that keeps the elements of its first input, and their order.
    pub(super) fn track_unchanged(&mut self) {
        self.track(|site, _| site.input(0).tracked());
    }

    /// For an operator on pairs of broadcast elements.
    pub(super) fn track_pairs(&mut self, f: fn(&Dim, &Dim) -> Dim) {
        self.track(|site, dims| {
            let (a, b) = (site.input(0).tracked_as(dims)?, site.input(1).tracked_as(dims)?);
            Some(a.iter().zip(&b).map(|(a, b)| f(a, b)).collect())
        });
    }
}

impl Fact {
    /// [`sizes`](Self::sizes), for the one type in which arithmetic on sizes does not wrap.
    pub(super) fn tracked(&self) -> Option<Sizes> {
        (self.dtype()? == DataType::I64).then(|| self.sizes())?
    }

    /// The elements after broadcasting to `dims`.
    pub(super) fn tracked_as(&self, dims: &[usize]) -> Option<Sizes> {
        self.tracked_through(|positions| positions.broadcast_to(dims).ok())
    }

    /// The elements as `view` would arrange them.
    pub(super) fn tracked_through(
        &self,
        view: impl FnOnce(Array) -> Option<Array>,
    ) -> Option<Sizes> {
        let sizes = self.tracked()?;
        let positions = (0..sizes.len() as i64).collect();
        let positions = view(Array::from_vec(&self.shape().to_fixed()?, positions).ok()?)?;
        Some(positions.to_i64s().ok()?.iter().map(|&at| sizes[at as usize].clone()).collect())
    }
}

//! Tensors that are stored in several messages.

use std::ops::Range;

use crate::array::element_count;
use crate::ir::Initializer;
use crate::{Arrange, Array, Context, DataType, Dims, Result, bail, dispatch_word, ensure};

/// What a `TensorProto` holds: a whole tensor, or a segment of one.
#[derive(Clone, Debug, PartialEq)]
pub struct TensorMessage {
    /// A segment's elements form a vector.
    pub tensor: Initializer,
    pub segment: Option<Segment>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Segment {
    /// The shape of the whole tensor.
    pub dims: Dims,
    /// Positions in the whole tensor, in row-major order.
    pub range: Range<usize>,
}

impl From<Initializer> for TensorMessage {
    fn from(tensor: Initializer) -> Self {
        Self { tensor, segment: None }
    }
}

impl TensorMessage {
    /// The shape of the whole tensor.
    pub fn dims(&self) -> &[usize] {
        self.segment.as_ref().map_or(self.tensor.array.dims(), |segment| &segment.dims)
    }

    /// Fails on a segment that is only a part.
    pub fn into_whole(self) -> Result<Initializer> {
        if self.segment.is_some() { Self::join(vec![self]) } else { Ok(self.tensor) }
    }

    /// The tensor that these segments, in any order, cover exactly once.
    pub fn join(mut parts: Vec<Self>) -> Result<Initializer> {
        parts.arrange_by_key(|part| (part.range().start, part.range().end));
        let Some(first) = parts.first() else { bail!("there are no segments to join") };
        let array = joined(first, &parts).context(|| format!("tensor `{}`", first.tensor.name))?;
        Ok(Initializer { array, ..parts.swap_remove(0).tensor })
    }

    fn range(&self) -> Range<usize> {
        self.segment.as_ref().map_or(0..self.tensor.array.len(), |segment| segment.range.clone())
    }
}

fn joined(first: &TensorMessage, parts: &[TensorMessage]) -> Result<Array> {
    let (dtype, dims) = (first.tensor.array.dtype(), first.dims());
    let mut covered = 0;
    for part in parts {
        ensure!(
            part.tensor.name == first.tensor.name
                && (part.tensor.array.dtype(), part.dims()) == (dtype, dims),
            "its segments differ in name, element type or shape"
        );
        let Range { start, end } = part.range();
        ensure!(start >= covered, "its segments overlap at element {start}");
        ensure!(start == covered, "no segment holds the elements {covered}..{start}");
        covered = end;
    }
    let count = element_count(dims)?;
    ensure!(covered == count, "no segment holds the elements {covered}..{count}");
    let arrays: Vec<_> = parts.iter().map(|part| &part.tensor.array).collect();
    concatenated(dtype, dims, &arrays)
}

/// The elements of `parts`, one after the other.
pub(super) fn concatenated(dtype: DataType, dims: &[usize], parts: &[&Array]) -> Result<Array> {
    dispatch_word!(dtype, W => {
        let mut words = Vec::with_capacity(parts.iter().map(|part| part.len()).sum());
        for part in parts {
            words.extend_from_slice(&part.words::<W>()?);
        }
        Array::from_words(dtype, dims, words)
    })
}

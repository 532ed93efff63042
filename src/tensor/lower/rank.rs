//! A number and a list of one number, each where ONNX wants the other.

use onnxdsl_core::Dim;

use super::{squeeze, unsqueeze};
use crate::Result;
use crate::trace::{Handle, apply};

/// What `onnx.checker` and onnxruntime both accept for an input.
#[derive(Clone, Copy)]
pub(crate) enum Rank {
    /// A list of axes, sizes or the like.
    List,
    /// A value for each channel or sample. One of unknown rank is taken to be a vector.
    Vector,
    Scalar,
    /// The checker minds a list of one only if it can read it.
    ScalarIfConstant,
    ScalarOrList,
}

impl Rank {
    /// Emits nothing for a value that is accepted as it is, or that cannot be made to fit: the
    /// operator's rule reports that.
    pub(crate) fn fit(self, value: Handle) -> Result<Handle> {
        let is_single = || value.shape().element_count() == Dim::Fixed(1);
        match (self, value.rank()) {
            // Not a Reshape, which onnxruntime would merge with a Reshape that it gives sizes to.
            (Self::List, None) => squeeze(apply!(Flatten(value), axis = 0_i64)?, vec![0]),
            (Self::List, Some(rank @ 2..)) if is_single() => {
                squeeze(value, (1..rank as i64).collect())
            }
            (Self::List | Self::Vector, Some(0)) => unsqueeze(value, vec![0]),
            (Self::List | Self::Vector, _) | (_, None | Some(0)) => Ok(value),
            (Self::ScalarOrList, Some(1)) => Ok(value),
            (Self::ScalarIfConstant, Some(1)) if value.constant().is_none() => Ok(value),
            _ if may_be_single(&value) => apply!(Reshape(value, Vec::new())),
            _ => Ok(value),
        }
    }
}

pub(super) fn may_be_single(value: &Handle) -> bool {
    let may_be_one = |size: &Dim| size.fixed().is_none_or(|size| size == 1);
    value.shape().dims().unwrap_or_default().iter().all(may_be_one)
}

//! Which operations on constants are computed ahead of time, in an export and by the optimiser.

use crate::{Op, Type};

/// Folded results may be this many bytes larger than the inputs that they replace.
pub const ALLOWED_GROWTH: usize = 1024;

/// Random results differ from run to run, and runtimes look for quantisation in the graph.
pub fn must_stay(op: Op) -> bool {
    matches!(
        op,
        Op::Bernoulli
            | Op::Dropout
            | Op::Multinomial
            | Op::RandomNormal
            | Op::RandomNormalLike
            | Op::RandomUniform
            | Op::RandomUniformLike
            | Op::DequantizeLinear
            | Op::DequantizePacked
            | Op::DynamicQuantizeLinear
            | Op::QuantizeLinear
    )
}

/// How large an operation's results may be without the file growing noticeably.
#[derive(Clone, Copy)]
pub struct Budget(usize);

impl Budget {
    /// For results that take the place of inputs with these [sizes](bytes).
    pub fn replacing(inputs: impl Iterator<Item = usize>) -> Self {
        Self(inputs.fold(ALLOWED_GROWTH, usize::saturating_add))
    }

    pub fn allows(self, results: impl Iterator<Item = usize>) -> bool {
        results.fold(0, usize::saturating_add) <= self.0
    }
}

/// Zero where the size is unknown.
pub fn bytes(ty: &Type) -> usize {
    let count = ty.shape().element_count().fixed().unwrap_or(0) as usize;
    count.saturating_mul(ty.dtype().map_or(0, |dtype| dtype.size_in_memory()))
}

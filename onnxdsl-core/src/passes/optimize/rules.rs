//! Rewrites of one node that casts or rearranges its input.

use rustc_hash::FxHashSet;

use crate::graph::{NodeId, ValueId, WorkGraph};
use crate::infer::{Fact, misjudged_axes, transpose_order};
use crate::ir::Operation;
use crate::{Array, DataType, Dim, Dims, Op};

/// Whether the operator only casts, rearranges or resizes its input.
pub(super) fn is_transparent(op: Op) -> bool {
    use Op::{Cast, Flatten, Reshape, Resize, Squeeze, Transpose, Unsqueeze};
    matches!(op, Cast | Flatten | Reshape | Resize | Squeeze | Transpose | Unsqueeze)
}

/// A node that has passed its shape rule.
#[derive(Clone, Copy)]
pub(super) struct Candidate<'a> {
    pub(super) graph: &'a WorkGraph,
    pub(super) node: NodeId,
    /// The earlier nodes that have passed theirs, and are [transparent](is_transparent).
    pub(super) transparent: &'a FxHashSet<NodeId>,
}

impl<'a> Candidate<'a> {
    /// Whether its only result is its first input.
    pub(super) fn does_nothing(self, result: &Fact) -> bool {
        let (node, input) = (&self.graph[self.node], self.input(0));
        let keeps_shape = || input.shape().is(result.shape());
        // The result's shape holds only if the node succeeds, and its check of the sizes must not go.
        let asks_for_no_more = || {
            self.input(1).sizes().zip(input.shape().dims()).is_some_and(|(asked, dims)| {
                let mut pairs = asked.iter().rev().zip(dims.iter().rev());
                pairs.all(|(asked, dim)| asked.fixed().is_some() || asked.is(dim))
            })
        };
        match self.operation().op {
            Op::Identity | Op::Concat => node.inputs().len() == 1,
            Op::Flatten => keeps_shape(),
            Op::Reshape if self.states_a_misjudged_size() => false,
            Op::Expand | Op::Reshape => keeps_shape() && asks_for_no_more(),
            Op::Slice => {
                let goes_forward = |steps: Vec<i64>| steps.iter().all(|&step| step > 0);
                keeps_shape()
                    && (node.input(4).is_none() || self.input(4).ints().is_some_and(goes_forward))
            }
            Op::Transpose => self.order().is_some_and(|order| order.is_sorted()),
            // A cast to a narrow float may saturate its infinities.
            Op::Cast | Op::CastLike => input.dtype().is_some_and(|dtype| {
                result.dtype() == Some(dtype) && !(dtype.is_float() && dtype.bits() <= Some(8))
            }),
            _ => false,
        }
    }

    /// What it must read, and a Transpose's new order, to do the work of the node before it too.
    pub(super) fn shortcut(self, result: &Fact) -> Option<(ValueId, Option<Vec<i64>>)> {
        let previous = self.previous()?;
        let source = self.graph[previous.node].input(0)?;
        match (previous.operation().op, self.operation().op) {
            (Op::Cast, Op::Cast) => {
                let (from, through) = (previous.input(0).dtype()?, self.input(0).dtype()?);
                is_detour(from, through, result.dtype()?).then_some((source, None))
            }
            (Op::Flatten | Op::Reshape | Op::Squeeze | Op::Unsqueeze, Op::Reshape) => {
                let never_zero = |size: &Dim| size.is_at_least(1) || *size == Dim::Fixed(-1);
                let copies_no_size = self.operation().flag("allowzero")
                    || self.input(1).sizes()?.iter().all(never_zero);
                (copies_no_size && !previous.states_a_misjudged_size()).then_some((source, None))
            }
            (Op::Transpose, Op::Transpose) => {
                let (first, second) = (previous.order()?, self.order()?);
                let both = || second.iter().map(|&axis| first[axis] as i64).collect();
                (first.len() == second.len() && !first.is_empty()).then(|| (source, Some(both())))
            }
            _ => None,
        }
    }

    /// A constant that stands for a Reshape's computed shape at every size, without `allowzero`.
    pub(super) fn constant_shape(self) -> Option<Array> {
        let (input, computed) = (self.input(0).shape(), self.input(1));
        let asked = computed.sizes().filter(|_| computed.constant().is_none())?;
        let allows_zero = self.operation().flag("allowzero");
        let is_the_rest = |axis: usize| {
            let others = || asked[..axis].iter().chain(&asked[axis + 1..]);
            // Beside a size that is zero, -1 could be anything.
            others().all(|size| size.is_at_least(1))
                && input.element_count().exact_div(&others().product()).is(&asked[axis])
        };
        let spelling = |(axis, size): (usize, &Dim)| match size {
            Dim::Fixed(0) if allows_zero => None,
            Dim::Fixed(size) => Some(*size),
            _ if size.is(&input.dim(axis as i64)) => Some(0),
            _ => is_the_rest(axis).then_some(-1),
        };
        let sizes: Vec<i64> = asked.iter().enumerate().map(spelling).collect::<Option<_>>()?;
        (sizes.iter().filter(|&&size| size == -1).count() <= 1).then(|| Array::vector(sizes))
    }

    /// Whether it reads a Resize whose sizes ONNX's own shape inference gets wrong.
    fn states_a_misjudged_size(self) -> bool {
        self.previous().filter(|it| it.operation().op == Op::Resize).is_some_and(|resize| {
            misjudged_axes(&resize.operation(), resize.input(0).shape(), resize.input(2)).is_some()
        })
    }

    fn order(self) -> Option<Dims> {
        let listed = self.operation().optional_ints("perm").map(<[i64]>::len);
        transpose_order(&self.operation(), listed.or(self.input(0).rank())?).ok()
    }

    fn previous(self) -> Option<Self> {
        let node = self.graph[self.graph[self.node].input(0)?].producer()?;
        self.transparent.contains(&node).then_some(Self { node, ..self })
    }

    fn input(self, position: usize) -> &'a Fact {
        self.graph.input_fact(self.node, position)
    }

    fn operation(self) -> Operation<'a> {
        self.graph.operation(self.node).expect("it has a shape rule")
    }
}

/// Whether a cast from `from` to `to` gives the same with and without a stop at `through`.
fn is_detour(from: DataType, through: DataType, to: DataType) -> bool {
    // An integer that does not fit wraps round, but a float does not.
    let overflows_alike = from.is_float() == through.is_float() || to.is_float() || holds(to, from);
    digits(to).is_some() && holds(through, from) && overflows_alike
}

/// Whether `wide` has every value of `narrow`.
fn holds(wide: DataType, narrow: DataType) -> bool {
    let is_signed = |dtype: DataType| dtype != DataType::Bool && !dtype.is_unsigned();
    let has_digits = digits(wide).zip(digits(narrow)).is_some_and(|(wide, narrow)| wide >= narrow);
    let has_range = match narrow.is_float() {
        true => wide == narrow || wide.is_float() && wide.bits() > narrow.bits(),
        false => is_signed(wide) || !is_signed(narrow),
    };
    has_digits && has_range
}

/// The binary digits of the types that every runtime casts between directly.
fn digits(dtype: DataType) -> Option<usize> {
    use DataType::*;
    match dtype {
        Bool => Some(1),
        U8 | U16 | U32 | U64 => dtype.bits(),
        I8 | I16 | I32 | I64 => Some(dtype.bits()? - 1),
        BF16 => Some(8),
        F16 => Some(11),
        F32 => Some(24),
        F64 => Some(53),
        _ => None,
    }
}

/// onnxruntime's optimiser takes an Expand from 1 to a constant 0 for one that does nothing, so
/// folding the sizes must not leave one behind.
pub(super) fn empty_expansion(op: Op, result: &Fact) -> Option<Array> {
    let dims = (op == Op::Expand).then(|| result.shape().to_fixed())??;
    dims.contains(&0).then(|| Array::zeros(result.dtype()?, &dims).ok())?
}

#[cfg(test)]
mod tests {
    use super::*;
    use DataType::*;

    #[test]
    fn a_cast_is_skipped_only_if_it_loses_nothing() {
        let detours =
            [(I32, I64, I32), (U8, I16, U64), (F16, F32, F64), (Bool, F16, I8), (I16, F32, F16)];
        for (from, through, to) in detours {
            assert!(is_detour(from, through, to), "{from} {through} {to}");
        }
        let stops = [
            (F32, F16, F32),
            (BF16, F16, F32),
            (F16, I64, F16),
            (I8, U64, F32),
            (U8, I8, I32),
            (I32, F32, I32),
            (I32, F64, I8),
            (I32, Bool, I32),
            (F32, F64, String),
            (I4, I8, F32),
        ];
        for (from, through, to) in stops {
            assert!(!is_detour(from, through, to), "{from} {through} {to}");
        }
    }
}

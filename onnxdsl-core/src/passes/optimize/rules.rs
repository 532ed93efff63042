//! Rewrites of one node that casts or rearranges its input.

use super::level::Level;
use crate::infer::{Fact, misjudged_axes, transpose_order};
use crate::ir::{AttributeValue, Node};
use crate::schema::Operation;
use crate::{Array, DataType, Dim, Dims, Op, Shape};

/// Whether the node's only result is its first input.
pub(super) fn does_nothing(node: &Node, op: Op, result: &Fact, level: &Level<'_>) -> bool {
    let input = level.input(node, 0);
    let keeps_shape = || are_same(input.shape(), result.shape());
    // The result's shape holds only if the node succeeds, and its check of the sizes must not go.
    let asks_for_no_more = || {
        let (asked, dims) = (level.input(node, 1).sizes(), input.shape().dims());
        asked.zip(dims).is_some_and(|(asked, dims)| {
            let mut pairs = asked.iter().rev().zip(dims.iter().rev());
            pairs.all(|(asked, dim)| asked.fixed().is_some() || asked.is(dim))
        })
    };
    match op {
        Op::Identity | Op::Concat => node.inputs.len() == 1,
        Op::Flatten => keeps_shape(),
        Op::Reshape if states_a_misjudged_size(node, level) => false,
        Op::Expand | Op::Reshape => keeps_shape() && asks_for_no_more(),
        Op::Slice => {
            let goes_forward = |steps: Vec<i64>| steps.iter().all(|&step| step > 0);
            let has_steps = node.inputs.get(4).is_some_and(|steps| !steps.is_empty());
            keeps_shape() && (!has_steps || level.input(node, 4).ints().is_some_and(goes_forward))
        }
        Op::Transpose => order(node, level).is_some_and(|order| order.is_sorted()),
        // A cast to a narrow float may saturate its infinities.
        Op::Cast | Op::CastLike => input.dtype().is_some_and(|dtype| {
            result.dtype() == Some(dtype) && !(dtype.is_float() && dtype.bits() <= Some(8))
        }),
        _ => false,
    }
}

/// Whether the node reads a Resize whose sizes ONNX's own shape inference gets wrong.
fn states_a_misjudged_size(node: &Node, level: &Level<'_>) -> bool {
    let Some((Op::Resize, resize)) = node.inputs.first().and_then(|input| level.maker(input))
    else {
        return false;
    };
    let (input, scales) = (level.input(resize, 0), level.input(resize, 2));
    misjudged_axes(&operation(resize, Op::Resize), input.shape(), scales).is_some()
}

fn are_same(a: &Shape, b: &Shape) -> bool {
    a == b && a.dims().is_some_and(|dims| !dims.contains(&Dim::Unknown))
}

fn operation(node: &Node, op: Op) -> Operation<'_> {
    Operation { op, attributes: &node.attributes, output_count: 1 }
}

fn order(transpose: &Node, level: &Level<'_>) -> Option<Dims> {
    let operation = operation(transpose, Op::Transpose);
    let listed = operation.optional_ints("perm").map(<[i64]>::len);
    transpose_order(&operation, listed.or(level.input(transpose, 0).rank())?).ok()
}

/// Makes the second of two back-to-back nodes do the work of both.
pub(super) fn skip_previous(
    node: &mut Node,
    op: Op,
    result: &Fact,
    level: &Level<'_>,
) -> Option<()> {
    if !matches!(op, Op::Cast | Op::Reshape | Op::Transpose) {
        return None;
    }
    let (previous_op, previous) = level.maker(node.inputs.first()?)?;
    let source = previous.inputs.first()?;
    match (previous_op, op) {
        (Op::Cast, Op::Cast) => {
            let (from, through) =
                (level.input(previous, 0).dtype()?, level.input(node, 0).dtype()?);
            is_detour(from, through, result.dtype()?).then_some(())?;
        }
        (Op::Flatten | Op::Reshape | Op::Squeeze | Op::Unsqueeze, Op::Reshape) => {
            let never_zero = |size: &Dim| size.is_at_least(1) || *size == Dim::Fixed(-1);
            let copies_no_size = operation(node, op).flag("allowzero")
                || level.input(node, 1).sizes()?.iter().all(never_zero);
            (copies_no_size && !states_a_misjudged_size(previous, level)).then_some(())?;
        }
        (Op::Transpose, Op::Transpose) => {
            let (first, second) = (order(previous, level)?, order(node, level)?);
            (first.len() == second.len() && !first.is_empty()).then_some(())?;
            let both: Vec<i64> = second.iter().map(|&axis| first[axis] as i64).collect();
            node.attributes.set("perm", AttributeValue::Ints(both));
        }
        _ => return None,
    }
    node.inputs[0] = source.clone();
    Some(())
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

/// A constant that stands for a Reshape's computed shape at every size, without `allowzero`.
pub(super) fn constant_shape(reshape: &Node, level: &Level<'_>) -> Option<Array> {
    let (input, computed) = (level.input(reshape, 0).shape(), level.input(reshape, 1));
    let asked = computed.sizes().filter(|_| computed.constant().is_none())?;
    let allows_zero = operation(reshape, Op::Reshape).flag("allowzero");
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

//! onnxruntime's own operators in terms of the standard's. They give what its CPU kernels give.

pub(super) mod attention;
pub(super) mod blocked;
pub(super) mod experimental;
pub(super) mod fused;
mod grouped_attention;
mod lstm;
pub(super) mod normalization;
pub(super) mod quantized;

use super::Original;
use crate::graph::{Builder, Operand};
use crate::ir::Operation;
use crate::{Op, Result};

/// Applies the standard operator `op`, with the attributes that it shares with `node`.
fn apply_like(
    builder: &mut Builder<'_>,
    node: &Original<'_>,
    op: Op,
    inputs: &[Option<&Operand>],
) -> Result<Operand> {
    let given = inputs.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
    let operation = Operation { op, attributes: &node.attributes_for(op), output_count: 1 };
    Ok(builder.emit(operation, &inputs[..given])?.remove(0))
}

/// For an operator that the standard has under another name or in another domain.
fn renamed(builder: &mut Builder<'_>, node: &Original<'_>, op: Op) -> Result<Vec<Operand>> {
    Ok(vec![apply_like(
        builder,
        node,
        op,
        &Vec::from_iter(node.inputs.iter().map(Option::as_ref)),
    )?])
}

//! Computing `f16` and `bf16` in `f32`, as the kernels and onnxruntime do.

use super::Original;
use crate::graph::{Builder, Operand};
use crate::{DataType, Result};

fn half_type(operand: &Operand) -> Option<DataType> {
    operand.fact.dtype().filter(|dtype| matches!(dtype, DataType::F16 | DataType::BF16))
}

/// Leaves other types as they are.
pub(super) fn widened(builder: &mut Builder<'_>, operand: &Operand) -> Result<Operand> {
    half_type(operand).map_or(Ok(operand.clone()), |_| builder.cast(operand, DataType::F32))
}

/// Applies `expansion` to widened inputs. Each result is rounded to the type of the input that its
/// schema ties it to, or else of the first, unless the schema fixes its type.
pub(super) fn rounded_once(
    builder: &mut Builder<'_>,
    node: &Original<'_>,
    expansion: impl FnOnce(&mut Builder<'_>, &Original<'_>) -> Result<Vec<Operand>>,
) -> Result<Vec<Operand>> {
    let mut inputs = node.inputs.to_vec();
    for input in inputs.iter_mut().flatten() {
        *input = widened(builder, input)?;
    }
    let mut results = expansion(builder, &Original { operation: node.operation, inputs: &inputs })?;
    let schema = node.op.newest();
    for (result, output) in results.iter_mut().zip(schema.outputs).take(node.output_count) {
        let is_tied = |at: &usize| schema.inputs[*at].constraint == output.constraint;
        let tied = (0..schema.inputs.len()).filter(is_tied).find_map(|at| node.optional_input(at));
        let is_free = schema.constraints[output.constraint].only_dtype().is_none();
        if let Some(dtype) = half_type(tied.unwrap_or(node.input(0)?)).filter(|_| is_free) {
            *result = builder.cast(result, dtype)?;
        }
    }
    Ok(results)
}

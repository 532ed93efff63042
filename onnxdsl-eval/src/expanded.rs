//! Runs an operator's expansion as its kernel.

use onnxdsl_core::convert::{Builder, Operand, Operands};
use onnxdsl_core::expand::{self, Original};
use onnxdsl_core::schema::Operation;
use onnxdsl_core::{Array, Name, Result, Value, error};

use crate::call::Call;
use crate::{Outputs, execute};

/// The kernel of every operator that has none. A kernel can also leave its rare cases to this.
pub(crate) fn run_expansion(call: &mut Call<'_>) -> Result<Outputs> {
    let expansion =
        expand::find(call.op).ok_or_else(|| error!("the evaluator has no kernel for it"))?;
    let inputs: Vec<_> = call.inputs.iter().map(|input| input.as_ref().map(operand)).collect();
    let original = Original { operation: call.operation, inputs: &inputs };
    expansion(&mut Computer, &original)?.iter().map(value).collect()
}

/// The builder that computes.
struct Computer;

impl Builder for Computer {
    fn emit(&mut self, operation: Operation<'_>, inputs: &[Option<&Operand>]) -> Result<Operands> {
        let values = inputs.iter().map(|input| input.map(value).transpose());
        let mut values = values.collect::<Result<Vec<_>>>()?;
        Ok(execute(operation, &mut values)?.iter().map(operand).collect())
    }

    fn constant(&mut self, array: Array) -> Result<Operand> {
        Ok(operand(&array.into()))
    }
}

fn operand(value: &Value) -> Operand {
    Operand { name: Name::default(), fact: value.into() }
}

fn value(operand: &Operand) -> Result<Value> {
    let array = operand.fact.constant().cloned();
    array.map(Value::from).ok_or_else(|| error!("expected a tensor, found {}", operand.fact.ty))
}

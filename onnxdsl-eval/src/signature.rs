//! What a shape rule concludes about one use of an operator on data.
//!
//! On small tensors the rule costs more than the kernel, and loops repeat the same few uses. So for
//! the everyday operators, each thread remembers its latest conclusions.

use std::hash::BuildHasher;
use std::rc::Rc;

use onnxdsl_core::infer::{Fact, describe, infer};
use onnxdsl_core::ir::Operation;
use onnxdsl_core::{Error, Op, Result, Type, Value};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use crate::context::SIGNATURES;

pub(crate) struct Signature {
    /// Types only: a kernel can write into memory just if nothing else holds it.
    inputs: SmallVec<[Option<Fact>; 2]>,
    pub(crate) outputs: SmallVec<[Type; 1]>,
}

/// Everything that the rule can see: the operator, and each input's type, sizes and, where they
/// matter, elements.
type Key = SmallVec<[i64; 32]>;

pub(crate) type Memory = (Key, Rc<Signature>);

pub(crate) const REMEMBERED: usize = 64;

impl Signature {
    pub(crate) fn of(operation: Operation<'_>, inputs: &[Option<Value>]) -> Result<Rc<Self>> {
        let mut key = Key::new();
        if describe_use(operation, inputs, &mut key).is_none() {
            return Self::infer(operation, inputs);
        }
        let slot = FxBuildHasher.hash_one(&key[..]) as usize % REMEMBERED;
        let remembered = SIGNATURES.try_with(|latest| match &mut latest.borrow_mut()[slot] {
            Some((known, signature)) if *known == key => Ok(signature.clone()),
            other => Ok(other.insert((key, Self::infer(operation, inputs)?)).1.clone()),
        });
        // A thread that is ending has forgotten them.
        remembered.unwrap_or_else(|_| Self::infer(operation, inputs))
    }

    fn infer(operation: Operation<'_>, inputs: &[Option<Value>]) -> Result<Rc<Self>> {
        let mut inputs: SmallVec<_> =
            inputs.iter().map(|input| input.as_ref().map(Fact::from)).collect();
        let outputs =
            infer(operation, &borrowed(&inputs))?.into_iter().map(|fact| fact.ty).collect();
        inputs.iter_mut().flatten().for_each(Fact::forget_elements);
        Ok(Rc::new(Self { inputs, outputs }))
    }

    /// Puts the operator and its input types before a kernel's error.
    pub(crate) fn blame(&self, operation: Operation<'_>, error: Error) -> Error {
        describe(error, operation, &borrowed(&self.inputs))
    }
}

fn borrowed(facts: &[Option<Fact>]) -> SmallVec<[Option<&Fact>; 5]> {
    facts.iter().map(Option::as_ref).collect()
}

/// `None` for a use that is not remembered.
fn describe_use(operation: Operation<'_>, inputs: &[Option<Value>], key: &mut Key) -> Option<()> {
    use Op::*;
    // From this position on, the rule's verdict depends on an input's elements.
    let first_list = match operation.op {
        Add | Sub | Mul | Neg | Equal | Less | LessOrEqual | Greater | GreaterOrEqual => usize::MAX,
        And | Or | Not | Where | MatMul | Identity | Relu => usize::MAX,
        Slice | Reshape | Squeeze | Unsqueeze => 1,
        _ => return None,
    };
    if !operation.attributes.is_empty() || operation.output_count != 1 {
        return None;
    }
    key.push(operation.op as i64);
    for (position, input) in inputs.iter().enumerate() {
        let Some(Value::Tensor(array)) = input else { return None };
        key.push(i64::from(array.dtype().code()) << 32 | array.rank() as i64);
        array.dims().iter().for_each(|&size| key.push(size as i64));
        if position >= first_list {
            let is_short = array.len() <= onnxdsl_core::array::MAX_RANK;
            is_short
                .then(|| array.values::<i64>())?
                .ok()?
                .iter()
                .for_each(|&value| key.push(value));
        }
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

    #[test]
    fn a_use_is_remembered_only_for_its_own_types_and_lists() {
        let cases = [
            "Reshape(int8[2] {1, 2}, int64[2] {1, 2}) = int8[1, 2] {1, 2}",
            "Reshape(int8[2] {1, 2}, int64[2] {2, 1}) = int8[2, 1] {1, 2}",
            "Add(int8[1] {1}, int8[2] {1, 2}) = int8[2] {2, 3}",
            "Add(int8[1, 1] {1}, int8[2] {1, 2}) = int8[1, 2] {2, 3}",
            "Add(int8[1] {1}, uint8[2] {1, 2}) ! must have one type",
        ];
        check(&[cases, cases].concat());
    }
}

//! What a shape rule concludes about one use of an operator on data.
//!
//! On small tensors the rule costs more than the kernel, and loops repeat the same few uses. So for
//! the everyday operators, each thread remembers its latest conclusions.

use std::hash::BuildHasher;
use std::rc::Rc;

use onnxdsl_core::array::MAX_RANK;
use onnxdsl_core::infer::{Fact, describe, infer};
use onnxdsl_core::ir::{AttributeValue, Operation};
use onnxdsl_core::{Array, DataType, Error, Op, Result, Type, Value};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use crate::context::SIGNATURES;

pub(crate) struct Signature {
    /// Types only: a kernel can write into memory just if nothing else holds it.
    inputs: SmallVec<[Option<Fact>; 2]>,
    pub(crate) outputs: SmallVec<[Type; 1]>,
}

/// Everything that the rule can see: the operator, its attributes, and each input's type, sizes and, where they
/// matter, elements.
type Key = SmallVec<[i64; 32]>;

pub(crate) type Memory = (Box<[i64]>, Rc<Signature>);

pub(crate) const REMEMBERED: usize = 1024;

impl Signature {
    pub(crate) fn of(operation: Operation<'_>, inputs: &[Option<Value>]) -> Result<Rc<Self>> {
        let mut key = Key::new();
        if describe_use(operation, inputs, &mut key).is_none() {
            return Self::infer(operation, inputs);
        }
        let slot = FxBuildHasher.hash_one(&key[..]) as usize % REMEMBERED;
        let remembered = SIGNATURES.try_with(|latest| match &mut latest.borrow_mut()[slot] {
            Some((known, signature)) if known[..] == key[..] => Ok(signature.clone()),
            other => Ok(other.insert((key[..].into(), Self::infer(operation, inputs)?)).1.clone()),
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

/// From this position on, the verdict of an operator's rule may depend on an input's elements.
#[rustfmt::skip]
fn first_list(op: Op) -> Option<usize> {
    use Op::*;
    Some(match op {
        BatchNormalization | Concat | Conv | DequantizeLinear | DynamicQuantizeLinear | Flatten | Gemm
        | LayerNormalization | MatMul | MatMulInteger | MsMatMulNBits | QuantizeLinear
        | RMSNormalization | Shape | Softmax | Transpose => usize::MAX,
        _ if op.is_elementwise() => usize::MAX,
        Expand | Gather | ReduceMax | ReduceMean | ReduceSum | Reshape | Slice | Split | Squeeze
        | Unsqueeze => 1,
        ConstantOfShape => 0,
        _ => return None,
    })
}

/// `None` for a use that is not remembered.
fn describe_use(operation: Operation<'_>, inputs: &[Option<Value>], key: &mut Key) -> Option<()> {
    let first_list = first_list(operation.op)?;
    let counts = [operation.output_count, operation.attributes.len()];
    key.extend_from_slice(&[operation.op as i64, counts[0] as i64, counts[1] as i64]);
    for attribute in operation.attributes.iter() {
        describe_bytes(attribute.name.as_bytes(), key);
        key.push(attribute.value.kind() as i64);
        match &attribute.value {
            AttributeValue::Int(value) => key.push(*value),
            AttributeValue::Float(value) => key.push(value.to_bits().into()),
            AttributeValue::String(bytes) => describe_bytes(bytes, key),
            AttributeValue::Ints(values) => {
                key.push(values.len() as i64);
                key.extend_from_slice(values);
            }
            AttributeValue::Tensor(tensor) => describe_type(&tensor.array, key),
            _ => return None,
        }
    }
    for (position, input) in inputs.iter().enumerate() {
        let Some(input) = input else {
            key.push(-1);
            continue;
        };
        let Value::Tensor(array) = input else { return None };
        describe_type(array, key);
        if position >= first_list {
            let is_short_list = array.len() <= MAX_RANK && array.dtype() == DataType::I64;
            key.extend_from_slice(&is_short_list.then(|| array.values::<i64>())?.ok()?);
        }
    }
    Some(())
}

fn describe_type(array: &Array, key: &mut Key) {
    key.push(i64::from(array.dtype().code()) << 32 | array.rank() as i64);
    array.dims().iter().for_each(|&size| key.push(size as i64));
}

fn describe_bytes(bytes: &[u8], key: &mut Key) {
    key.push(bytes.len() as i64);
    let word = |bytes: &[u8]| bytes.iter().fold(0, |word, &byte| word << 8 | i64::from(byte));
    bytes.chunks(size_of::<i64>()).for_each(|bytes| key.push(word(bytes)));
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
            "Concat<axis = 0>(int8[1, 1] {1}, int8[1, 1] {2}) = int8[2, 1] {1, 2}",
            "Concat<axis = 1>(int8[1, 1] {1}, int8[1, 1] {2}) = int8[1, 2] {1, 2}",
            "Shape<start = 1>(int8[1, 2, 1] {1, 2}) = int64[2] {2, 1}",
            "Shape<end = 1>(int8[1, 2, 1] {1, 2}) = int64[1] {1}",
            "Gather(int8[2] {1, 2}, int64[] {1}) = int8[] {2}",
            "Gather(int8[2] {1, 2}, int64[] {2}) ! out of range",
        ];
        check(&[cases, cases].concat());
    }
}

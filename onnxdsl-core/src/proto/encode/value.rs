//! Writes the values of `.pb` files.

use super::tensor;
use crate::ir::Initializer;
use crate::proto::generated::{map_proto, sequence_proto};
use crate::proto::{Encoded, TensorMessage, check_type_depth};
use crate::{Array, DataType, Result, Shape, Type, Value, bail};

/// A `TensorProto`, with its data inline.
pub fn lay_out_tensor(message: &TensorMessage) -> Result<Encoded> {
    let mut out = Encoded::default();
    tensor::message(&mut out, &message.tensor, message.segment.as_ref())?;
    out.within_limit("the tensor")
}

/// A `TensorProto`, `SequenceProto`, `OptionalProto` or `MapProto`.
pub fn lay_out_value(item: &Value, name: &str) -> Result<Encoded> {
    let mut out = Encoded::default();
    value(&mut out, item, name, 0)?;
    out.within_limit("the value")
}

fn value(out: &mut Encoded, value: &Value, name: &str, depth: usize) -> Result<()> {
    check_type_depth(depth)?;
    match value {
        Value::Tensor(array) => tensor::dense(out, &Initializer::new(name, array.clone())),
        Value::Sequence { item_type, items } => container(out, name, item_type, items, depth),
        Value::Optional { item: Some(item), .. } => {
            container(out, name, &item.ty(), std::slice::from_ref(item), depth)
        }
        // Readers take any other kind to mean that a value is present.
        Value::Optional { item: None, .. } => container(out, name, &Type::Unknown, &[], depth),
        Value::Map(entries) => map(out, name, &entries.0, &entries.1, depth),
    }
}

/// A sequence or an optional, which have the same fields.
fn container(
    out: &mut Encoded,
    name: &str,
    item_type: &Type,
    items: &[Value],
    depth: usize,
) -> Result<()> {
    use sequence_proto::*;
    let (kind, number) = match items.first().map_or_else(|| item_type.clone(), Value::ty) {
        Type::Unknown => (DATA_TYPE_UNDEFINED, TENSOR_VALUES),
        Type::Tensor(..) => (DATA_TYPE_TENSOR, TENSOR_VALUES),
        Type::SparseTensor(..) => (DATA_TYPE_SPARSE_TENSOR, SPARSE_TENSOR_VALUES),
        Type::Sequence(_) => (DATA_TYPE_SEQUENCE, SEQUENCE_VALUES),
        Type::Map(..) => (DATA_TYPE_MAP, MAP_VALUES),
        Type::Optional(_) => (DATA_TYPE_OPTIONAL, OPTIONAL_VALUES),
        Type::Opaque { .. } => {
            bail!(Unsupported, "a file cannot hold items of the type {item_type}")
        }
    };
    out.text_unless_empty(NAME, name);
    out.int(ELEM_TYPE, kind);
    out.messages(number, items, |out, item| value(out, item, "", depth + 1))
}

fn map(out: &mut Encoded, name: &str, keys: &Array, values: &Array, depth: usize) -> Result<()> {
    use map_proto::*;
    out.text_unless_empty(NAME, name);
    out.int(KEY_TYPE, keys.dtype().code().into());
    match keys.dtype() {
        DataType::String => {
            keys.values::<String>()?.iter().for_each(|key| out.text(STRING_KEYS, key))
        }
        DataType::U64 => keys.values::<u64>()?.iter().for_each(|&key| out.int(KEYS, key as i64)),
        _ => keys.to_i64s()?.into_iter().for_each(|key| out.int(KEYS, key)),
    }
    let scalars = (0..values.len()).map(|index| values.at(0, index).map(Value::from));
    let scalars = scalars.collect::<Result<Vec<_>>>()?;
    let item_type = Type::tensor(values.dtype(), Shape::scalar());
    out.message(VALUES, |out| container(out, "", &item_type, &scalars, depth))
}

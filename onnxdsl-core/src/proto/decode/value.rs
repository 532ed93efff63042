//! Reads the values of `.pb` files. A file does not say which message it holds, so a type does.

use std::sync::Arc;

use super::{Origin, Source, tensor, types};
use crate::proto::generated::{map_proto, optional_proto, sequence_proto};
use crate::proto::reader::{Merged, for_each_field};
use crate::proto::segment::concatenated;
use crate::proto::{TensorMessage, check_type_depth};
use crate::{Array, Context, DataType, ErrorKind, Name, Result, Type, Value, bail, ensure, error};

/// The tensor, or segment of one, in the bytes of a `TensorProto`.
pub fn decode_tensor(bytes: &[u8], origin: &dyn Origin) -> Result<TensorMessage> {
    ensure!(!bytes.is_empty(), InvalidData, "it is empty, so it holds no tensor");
    let tensor = Source::new(bytes, origin).and_then(|source| tensor::message(bytes, &source));
    tensor.or_kind(ErrorKind::InvalidData)
}

/// A name and a value of the kind that `ty` has; a tensor if that is unknown.
///
/// `ty` also gives empty containers their item type. The elements and shapes are the file's own.
pub fn decode_value(bytes: &[u8], ty: &Type, origin: &dyn Origin) -> Result<(Name, Value)> {
    ensure!(!bytes.is_empty(), InvalidData, "it is empty, so it holds no value");
    let kind = match ty {
        Type::Unknown | Type::Tensor(..) => ValueKind::Tensor,
        Type::Sequence(_) => ValueKind::Sequence,
        Type::Optional(_) => ValueKind::Optional,
        Type::Map(..) => ValueKind::Map,
        Type::SparseTensor(..) | Type::Opaque { .. } => {
            bail!(Unsupported, "{ty} values are not supported")
        }
    };
    let value = Source::new(bytes, origin).and_then(|source| value(bytes, kind, ty, &source, 0));
    value.or_kind(ErrorKind::InvalidData)
}

#[derive(Clone, Copy, PartialEq)]
enum ValueKind {
    Tensor,
    Sequence,
    Optional,
    Map,
}

/// The kind of item that this field of a sequence holds. An optional has the same fields.
fn item_kind(number: u32) -> Result<Option<ValueKind>> {
    use sequence_proto::*;
    Ok(match number {
        TENSOR_VALUES => Some(ValueKind::Tensor),
        SEQUENCE_VALUES => Some(ValueKind::Sequence),
        OPTIONAL_VALUES => Some(ValueKind::Optional),
        MAP_VALUES => Some(ValueKind::Map),
        SPARSE_TENSOR_VALUES => bail!(Unsupported, "sparse tensors are not supported as items"),
        _ => None,
    })
}

fn value(
    bytes: &[u8],
    kind: ValueKind,
    ty: &Type,
    source: &Source,
    depth: usize,
) -> Result<(Name, Value)> {
    check_type_depth(depth)?;
    let declared = match ty {
        Type::Sequence(item) | Type::Optional(item) | Type::Map(_, item) => item,
        _ => &Type::Unknown,
    };
    match kind {
        ValueKind::Tensor => {
            tensor::dense(bytes, source).map(|read| (read.name, read.array.into()))
        }
        ValueKind::Sequence => {
            let (name, items) = items(bytes, declared, source, depth)?;
            Ok((name, Value::sequence(&item_type(declared, &items)?, items)))
        }
        ValueKind::Optional => optional(bytes, declared, source, depth),
        ValueKind::Map => map(bytes, declared, source, depth),
    }
}

fn items(bytes: &[u8], ty: &Type, source: &Source, depth: usize) -> Result<(Name, Vec<Value>)> {
    let (mut name, mut items) = (Name::default(), Vec::new());
    for_each_field(bytes, |field| {
        if field.number == sequence_proto::NAME {
            name = field.name()?;
        } else if let Some(kind) = item_kind(field.number)? {
            let item = value(field.bytes()?, kind, ty, source, depth + 1);
            let (_, item) = item.context(|| format!("item {}", items.len()))?;
            source.spend(size_of::<Type>())?;
            items.push(source.keep(item)?);
        }
        Ok(())
    })?;
    Ok((name, items))
}

/// The type that all the items have.
fn item_type(declared: &Type, items: &[Value]) -> Result<Type> {
    let Some((first, rest)) = items.split_first() else { return Ok(declared.clone()) };
    rest.iter().try_fold(first.ty(), |ty, item| ty.join(&item.ty())).context(|| "the items")
}

fn optional(bytes: &[u8], ty: &Type, source: &Source, depth: usize) -> Result<(Name, Value)> {
    let (mut name, mut kind, mut content) = (Name::default(), None, Merged::default());
    for_each_field(bytes, |field| {
        if field.number == optional_proto::NAME {
            name = field.name()?;
        } else if let Some(found) = item_kind(field.number)? {
            ensure!(*kind.get_or_insert(found) == found, "an optional holds two values");
            content.add(field)?;
        }
        Ok(())
    })?;
    source.spend(content.copied())?;
    let item =
        kind.zip(content.get()).map(|(kind, bytes)| value(bytes, kind, ty, source, depth + 1));
    let item = item.transpose()?.map(|(_, item)| item);
    Ok((name, Value::optional(&item_type(ty, item.as_slice())?, item)))
}

fn map(bytes: &[u8], ty: &Type, source: &Source, depth: usize) -> Result<(Name, Value)> {
    use map_proto::*;
    let (mut name, mut code, mut values) = (Name::default(), 0, Merged::default());
    for_each_field(bytes, |field| match field.number {
        NAME => field.name().map(|text| name = text),
        KEY_TYPE => field.int().map(|int| code = int),
        VALUES => values.add(field),
        _ => Ok(()),
    })?;
    let keys = match types::data_type(code) {
        Some(DataType::String) => Array::vector(tensor::strings(bytes, STRING_KEYS, source)?),
        Some(dtype) if dtype.is_integer() && dtype.bits() >= Some(8) => {
            let data = tensor::typed_data(dtype, bytes, KEYS)?;
            Array::from_bytes(dtype, &[data.len() / dtype.size_in_memory()], &data)?
        }
        _ => bail!("a map's keys cannot have the element type {code}"),
    };
    source.spend(values.copied() + size_of::<(Array, Array)>())?;
    let (_, values) = items(values.get().unwrap_or_default(), ty, source, depth)?;
    ensure!(
        keys.len() == values.len(),
        "a map has {} keys for {} values",
        keys.len(),
        values.len()
    );
    let unsupported =
        || error!(Unsupported, "only maps to scalars of a known element type are supported");
    let dtype = item_type(ty, &values)?.dtype().ok_or_else(unsupported)?;
    let scalars = values.iter().map(|item| item.as_tensor().ok().filter(|array| array.rank() == 0));
    let scalars = scalars.collect::<Option<Vec<_>>>().ok_or_else(unsupported)?;
    let values = concatenated(dtype, keys.dims(), &scalars)?;
    Ok((name, Value::Map(Arc::new((keys, values)))))
}

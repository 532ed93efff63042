//! Writes the types of values.

use super::metadata;
use crate::ir::ValueInfo;
use crate::proto::generated::{
    tensor_shape_proto, tensor_shape_proto_dimension, type_proto, type_proto_map,
    type_proto_opaque, type_proto_optional, type_proto_sequence, type_proto_tensor,
    value_info_proto,
};
use crate::proto::reader::for_each_field;
use crate::proto::{Encoded, check_type_depth, decode};
use crate::{DataType, Dim, Result, Shape, Type};

/// A type that said more than the IR holds is among the unmodelled fields. It is written in place
/// of the IR's, unless that has changed since.
pub(super) fn value_info(out: &mut Encoded, info: &ValueInfo) -> Result<()> {
    use value_info_proto::*;
    let (mut original_type, mut others) = (None, Vec::new());
    for_each_field(&info.notes.unmodelled, |field| {
        if field.number != TYPE {
            others.push(field.encoded);
        } else if decode::ty(field.bytes()?)? == info.ty {
            original_type = Some(field.encoded);
        }
        Ok(())
    })?;
    out.text(NAME, &info.name);
    match original_type {
        Some(field) => out.verbatim(field),
        None if info.ty == Type::Unknown => {}
        None => out.message(TYPE, |out| ty(out, &info.ty, 0))?,
    }
    out.text_unless_empty(DOC_STRING, &info.notes.doc);
    metadata(out, METADATA_PROPS, &info.notes.metadata)?;
    others.into_iter().for_each(|field| out.verbatim(field));
    Ok(())
}

pub(super) fn ty(out: &mut Encoded, value: &Type, depth: usize) -> Result<()> {
    use type_proto::*;
    check_type_depth(depth)?;
    let inner = |out: &mut Encoded, number, item: &Type| {
        out.message(number, |out| ty(out, item, depth + 1))
    };
    match value {
        Type::Unknown => Ok(()),
        Type::Tensor(dtype, shape) => out.message(TENSOR_TYPE, |out| tensor(out, *dtype, shape)),
        Type::SparseTensor(dtype, shape) => {
            out.message(SPARSE_TENSOR_TYPE, |out| tensor(out, *dtype, shape))
        }
        Type::Sequence(item) => {
            out.message(SEQUENCE_TYPE, |out| inner(out, type_proto_sequence::ELEM_TYPE, item))
        }
        Type::Optional(item) => {
            out.message(OPTIONAL_TYPE, |out| inner(out, type_proto_optional::ELEM_TYPE, item))
        }
        Type::Map(key, item) => out.message(MAP_TYPE, |out| {
            out.int(type_proto_map::KEY_TYPE, key.code().into());
            inner(out, type_proto_map::VALUE_TYPE, item)
        }),
        Type::Opaque { domain, name } => out.message(OPAQUE_TYPE, |out| {
            out.text_unless_empty(type_proto_opaque::DOMAIN, domain);
            out.text_unless_empty(type_proto_opaque::NAME, name);
            Ok(())
        }),
    }
}

/// Sparse tensor types have the same fields.
fn tensor(out: &mut Encoded, dtype: DataType, shape: &Shape) -> Result<()> {
    out.int(type_proto_tensor::ELEM_TYPE, dtype.code().into());
    let Some(dims) = shape.dims() else { return Ok(()) };
    out.message(type_proto_tensor::SHAPE, |out| out.messages(tensor_shape_proto::DIM, dims, dim))
}

/// An expression is written as an unknown size.
fn dim(out: &mut Encoded, dim: &Dim) -> Result<()> {
    if let Some(size @ 0..) = dim.fixed() {
        out.int(tensor_shape_proto_dimension::DIM_VALUE, size);
    } else if let Some(name) = dim.name() {
        out.text(tensor_shape_proto_dimension::DIM_PARAM, name);
    }
    Ok(())
}

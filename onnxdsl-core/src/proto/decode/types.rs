//! Reads the types of values.

use super::note;
use crate::array::MAX_RANK;
use crate::ir::ValueInfo;
use crate::proto::generated::{
    tensor_shape_proto, tensor_shape_proto_dimension, type_proto, type_proto_map,
    type_proto_opaque, type_proto_optional, type_proto_sequence, type_proto_tensor,
    value_info_proto,
};
use crate::proto::reader::{Merged, for_each_field};
use crate::proto::{Encoded, check_type_depth};
use crate::types::Sizes;
use crate::{Context, DataType, Dim, Name, Result, Shape, Type, ensure};

/// Each level of a type may have to be copied to merge it.
const MAX_TYPE_BYTES: usize = 1 << 20;

/// A type that says more than the IR holds, such as a denotation, is also kept as it was.
pub(super) fn value_info(bytes: &[u8]) -> Result<ValueInfo> {
    use value_info_proto::*;
    let (mut info, mut declared) = (ValueInfo::default(), Merged::default());
    for_each_field(bytes, |field| match field.number {
        NAME => field.name().map(|name| info.name = name),
        TYPE => declared.add(field),
        _ => note(&mut info.notes, field, DOC_STRING, METADATA_PROPS),
    })?;
    let (declared, mut reader) = (declared.get().unwrap_or_default(), TypeReader::default());
    info.ty = reader.ty(declared, 0).context(|| format!("the type of `{}`", info.name))?;
    if reader.lost_something {
        let mut original = Encoded::default();
        original.bytes(TYPE, declared);
        info.notes.unmodelled.splice(..0, original.into_vec()?);
    }
    Ok(info)
}

pub(in crate::proto) fn ty(bytes: &[u8]) -> Result<Type> {
    TypeReader::default().ty(bytes, 0)
}

pub(super) fn data_type(code: i64) -> Option<DataType> {
    DataType::from_code(code.try_into().ok()?)
}

#[derive(Default)]
struct TypeReader {
    lost_something: bool,
}

impl TypeReader {
    fn ty(&mut self, bytes: &[u8], depth: usize) -> Result<Type> {
        use type_proto::*;
        check_type_depth(depth)?;
        ensure!(
            bytes.len() <= MAX_TYPE_BYTES,
            LimitExceeded,
            "a type takes over {MAX_TYPE_BYTES} bytes"
        );
        let (mut variant, mut content) = (None, Merged::default());
        for_each_field(bytes, |field| match field.number {
            TENSOR_TYPE | SPARSE_TENSOR_TYPE | SEQUENCE_TYPE | OPTIONAL_TYPE | MAP_TYPE
            | OPAQUE_TYPE => {
                if variant.replace(field.number) != Some(field.number) {
                    content = Merged::default();
                }
                content.add(field)
            }
            _ => self.skip(),
        })?;
        let content = content.get().unwrap_or_default();
        match variant {
            None => Ok(Type::Unknown),
            Some(TENSOR_TYPE) => self.tensor(content, Type::Tensor),
            Some(SPARSE_TENSOR_TYPE) => self.tensor(content, Type::SparseTensor),
            Some(SEQUENCE_TYPE) => Ok(Type::Sequence(
                self.item(content, type_proto_sequence::ELEM_TYPE, depth)?.into(),
            )),
            Some(OPTIONAL_TYPE) => Ok(Type::Optional(
                self.item(content, type_proto_optional::ELEM_TYPE, depth)?.into(),
            )),
            Some(MAP_TYPE) => self.map(content, depth),
            Some(_) => self.opaque(content),
        }
    }

    fn skip(&mut self) -> Result<()> {
        self.lost_something = true;
        Ok(())
    }

    /// A type is unknown as a whole if its element type is.
    fn with_element(&mut self, code: i64, make: impl FnOnce(DataType) -> Type) -> Type {
        let dtype = data_type(code);
        self.lost_something |= dtype.is_none();
        dtype.map_or(Type::Unknown, make)
    }

    /// Sparse tensor types have the same fields.
    fn tensor(&mut self, bytes: &[u8], make: fn(DataType, Shape) -> Type) -> Result<Type> {
        let (mut code, mut sizes) = (0, None);
        for_each_field(bytes, |field| match field.number {
            type_proto_tensor::ELEM_TYPE => field.int().map(|int| code = int),
            type_proto_tensor::SHAPE => {
                self.add_sizes(sizes.get_or_insert_default(), field.bytes()?)
            }
            _ => self.skip(),
        })?;
        Ok(self.with_element(code, |dtype| make(dtype, sizes.map_or(Shape::UNKNOWN, Shape::from))))
    }

    fn add_sizes(&mut self, sizes: &mut Sizes, bytes: &[u8]) -> Result<()> {
        for_each_field(bytes, |field| match field.number {
            tensor_shape_proto::DIM => {
                ensure!(
                    sizes.len() < MAX_RANK,
                    LimitExceeded,
                    "the rank is above the limit of {MAX_RANK}"
                );
                self.dim(field.bytes()?).map(|dim| sizes.push(dim))
            }
            _ => self.skip(),
        })
    }

    /// Exporters write a negative size or an empty name for one that they do not know.
    fn dim(&mut self, bytes: &[u8]) -> Result<Dim> {
        let mut dim = Dim::Unknown;
        for_each_field(bytes, |field| {
            dim = match field.number {
                tensor_shape_proto_dimension::DIM_VALUE => match field.int()? {
                    size @ 0.. => Dim::Fixed(size),
                    _ => Dim::Unknown,
                },
                tensor_shape_proto_dimension::DIM_PARAM => match field.name()? {
                    name if name.is_empty() => Dim::Unknown,
                    name => Dim::named(name),
                },
                _ => return self.skip(),
            };
            Ok(())
        })?;
        Ok(dim)
    }

    fn item(&mut self, bytes: &[u8], number: u32, depth: usize) -> Result<Type> {
        let mut item = Merged::default();
        for_each_field(
            bytes,
            |field| {
                if field.number == number { item.add(field) } else { self.skip() }
            },
        )?;
        self.ty(item.get().unwrap_or_default(), depth + 1)
    }

    fn map(&mut self, bytes: &[u8], depth: usize) -> Result<Type> {
        let (mut code, mut value) = (0, Merged::default());
        for_each_field(bytes, |field| match field.number {
            type_proto_map::KEY_TYPE => field.int().map(|int| code = int),
            type_proto_map::VALUE_TYPE => value.add(field),
            _ => self.skip(),
        })?;
        let value = self.ty(value.get().unwrap_or_default(), depth + 1)?;
        Ok(self.with_element(code, |key| Type::Map(key, value.into())))
    }

    fn opaque(&mut self, bytes: &[u8]) -> Result<Type> {
        let (mut domain, mut name) = (Name::default(), Name::default());
        for_each_field(bytes, |field| match field.number {
            type_proto_opaque::DOMAIN => field.name().map(|text| domain = text),
            type_proto_opaque::NAME => field.name().map(|text| name = text),
            _ => self.skip(),
        })?;
        Ok(Type::Opaque { domain, name })
    }
}

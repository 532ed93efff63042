//! Reads attributes.

use super::{Source, graph, set_doc, tensor, types};
use crate::ir::{Attribute, AttributeKind as Kind, AttributeValue as Value, Notes};
use crate::proto::generated::attribute_proto::*;
use crate::proto::reader::{Field, Merged, for_each_field};
use crate::{Name, Result, bail, error};

/// The field that holds a value of this kind.
fn value_number(kind: Kind) -> u32 {
    match kind {
        Kind::Float => F,
        Kind::Int => I,
        Kind::String => S,
        Kind::Tensor => T,
        Kind::Graph => G,
        Kind::SparseTensor => SPARSE_TENSOR,
        Kind::TypeProto => TP,
        Kind::Floats => FLOATS,
        Kind::Ints => INTS,
        Kind::Strings => STRINGS,
        Kind::Tensors => TENSORS,
        Kind::Graphs => GRAPHS,
        Kind::SparseTensors => SPARSE_TENSORS,
        Kind::TypeProtos => TYPE_PROTOS,
    }
}

pub(super) fn attribute(bytes: &[u8], source: &Source, depth: usize) -> Result<Attribute> {
    let (mut name, mut reference, mut notes) = (Name::default(), Name::default(), Notes::default());
    let (mut code, mut kind_present) = (ATTRIBUTE_TYPE_UNDEFINED, None);
    for_each_field(bytes, |field| {
        match field.number {
            NAME => name = field.name()?,
            REF_ATTR_NAME => reference = field.name()?,
            TYPE => code = field.int()?,
            DOC_STRING => set_doc(&mut notes, field)?,
            number => match Kind::ALL.iter().find(|&&kind| value_number(kind) == number) {
                Some(kind) => kind_present = Some(kind),
                None => notes.unmodelled.extend_from_slice(field.encoded),
            },
        }
        Ok(())
    })?;
    // The oldest files leave the kind to be told from the field that is set.
    let kind = match code {
        ATTRIBUTE_TYPE_UNDEFINED => kind_present,
        _ => Kind::ALL.iter().find(|&&kind| kind as i64 == code),
    };
    let Some(&kind) = kind else { bail!("attribute `{name}` has the unknown type {code}") };
    let value = if reference.is_empty() {
        value(Stored { name: &name, bytes, number: value_number(kind), source }, kind, depth)?
    } else {
        Value::Reference(reference, kind)
    };
    Ok(Attribute { name, value, notes })
}

fn value(stored: Stored, kind: Kind, depth: usize) -> Result<Value> {
    let subgraph = |bytes: &[u8]| graph(bytes, stored.source, depth + 1);
    let dense = |bytes: &[u8]| tensor::dense(bytes, stored.source);
    let sparse = |bytes: &[u8]| tensor::sparse(bytes, stored.source);
    Ok(match kind {
        Kind::Float => Value::Float(stored.last(Field::float)?),
        Kind::Int => Value::Int(stored.last(Field::int)?),
        Kind::String => Value::String(stored.last(Field::bytes)?.to_vec()),
        Kind::Tensor => Value::Tensor(stored.message(dense)?),
        Kind::Graph => Value::Graph(stored.message(subgraph)?),
        Kind::SparseTensor => Value::SparseTensor(stored.message(sparse)?),
        Kind::TypeProto => Value::TypeProto(stored.message(types::ty)?),
        Kind::Floats => Value::Floats(stored.fold(|floats: &mut Vec<_>, field| {
            floats.extend(field.floats()?.iter().map(|&bytes| f32::from_le_bytes(bytes)));
            Ok(())
        })?),
        Kind::Ints => Value::Ints(stored.fold(|ints: &mut Vec<_>, field| {
            field.for_each_int(|int| {
                ints.push(int);
                Ok(())
            })
        })?),
        Kind::Strings => Value::Strings(stored.list(|bytes| Ok(bytes.to_vec()))?),
        Kind::Tensors => Value::Tensors(stored.list(dense)?),
        Kind::Graphs => Value::Graphs(stored.list(subgraph)?),
        Kind::SparseTensors => Value::SparseTensors(stored.list(sparse)?),
        Kind::TypeProtos => Value::TypeProtos(stored.list(types::ty)?),
    })
}

/// The occurrences of the field that holds an attribute's value.
#[derive(Clone, Copy)]
struct Stored<'a> {
    name: &'a str,
    bytes: &'a [u8],
    number: u32,
    source: &'a Source<'a>,
}

impl<'a> Stored<'a> {
    fn fold<V: Default>(self, add: impl Fn(&mut V, Field<'a>) -> Result<()>) -> Result<V> {
        let mut value = V::default();
        for_each_field(self.bytes, |field| {
            if field.number == self.number { add(&mut value, field) } else { Ok(()) }
        })?;
        Ok(value)
    }

    /// Writers that follow proto3 leave a zero out.
    fn last<V: Default>(self, read: fn(Field<'a>) -> Result<V>) -> Result<V> {
        self.fold(|last, field| read(field).map(|value| *last = value))
    }

    fn message<V>(self, read: impl Fn(&[u8]) -> Result<V>) -> Result<Box<V>> {
        let merged = self.fold(Merged::add)?;
        let bytes = merged.get().ok_or_else(|| error!("attribute `{}` has no value", self.name))?;
        self.source.spend(merged.copied())?;
        self.source.keep(read(bytes)?).map(Box::new)
    }

    fn list<V>(self, read: impl Fn(&[u8]) -> Result<V>) -> Result<Vec<V>> {
        self.fold(|items: &mut Vec<V>, field| {
            items.push(self.source.keep(read(field.bytes()?)?)?);
            Ok(())
        })
    }
}

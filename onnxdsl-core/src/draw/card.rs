//! What the box of a node says: its weights and the attributes that matter.

use std::fmt::{Debug, Display};

use super::label::Label;
use crate::graph::Head;
use crate::ir::{Attribute, AttributeValue, SparseInitializer};
use crate::schema::Arity;
use crate::{Array, DataType, Name, Shape, Type};

/// More weights, or more attributes, than this are only counted.
const MAX_ROWS: usize = 8;
/// A longer list or vector is not spelled out.
const MAX_ITEMS: usize = 8;
/// Nor is a longer vector of floats, which is more likely learnt than chosen.
const MAX_FLOATS: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Row {
    pub(super) key: Label,
    pub(super) value: Label,
}

impl Row {
    fn new(key: impl Display, value: impl Display) -> Self {
        Self { key: Label::short(key), value: Label::short(value) }
    }
}

/// A stored value, which is shown inside each node that reads it.
#[derive(Clone)]
pub(super) struct WeightCard {
    /// Empty for the result of a Constant node, whose name says little.
    pub(super) name: Name,
    pub(super) content: Label,
}

impl WeightCard {
    pub(super) fn dense(name: &Name, array: &Array) -> Self {
        Self { name: name.clone(), content: Label::short(content(array)) }
    }

    pub(super) fn sparse(sparse: &SparseInitializer) -> Self {
        Self { name: sparse.values.name.clone(), content: Label::short(sparse_type(sparse)) }
    }

    /// As the input at `position` of `node`.
    pub(super) fn row(&self, node: &Head, position: usize) -> Row {
        let schema = node.op.and_then(|op| op.at(node.opset?));
        let role = schema.and_then(|schema| schema.input(position));
        let role = role.filter(|input| !matches!(input.arity, Arity::Variadic { .. }));
        let role = role.map_or_else(|| format!("#{position}"), |input| input.name.into());
        let key = match &*self.name {
            name if name.is_empty() || name == role => Label::short(role),
            name => Label::short(format_args!("{role}: {name}")),
        };
        Row { key, value: self.content.clone() }
    }
}

/// The rows of the weights, then those of the attributes.
pub(super) fn rows(node: &Head, weights: Vec<Row>) -> Vec<Row> {
    let telling = node.attributes.iter().filter(|attribute| !changes_nothing(node, attribute));
    let attributes = telling.filter_map(|given| Some(Row::new(&given.name, value(node, given)?)));
    [weights, attributes.collect()].into_iter().flat_map(shortened).collect()
}

fn shortened(mut rows: Vec<Row>) -> Vec<Row> {
    if rows.len() > MAX_ROWS {
        let hidden = rows.split_off(MAX_ROWS - 1).len();
        rows.push(Row::new(format_args!("and {hidden} more"), ""));
    }
    rows
}

/// Exporters spell out these defaults on every convolution, pool and product.
fn changes_nothing(node: &Head, attribute: &Attribute) -> bool {
    use AttributeValue::{Float, Int, Ints, String};
    let is_default = match (&*attribute.name, &attribute.value) {
        ("dilations" | "strides", Ints(steps)) => steps.iter().all(|&step| step == 1),
        ("pads", Ints(pads)) => pads.iter().all(|&pad| pad == 0),
        ("auto_pad", String(mode)) => mode == b"NOTSET",
        ("alpha" | "beta", &Float(factor)) => factor == 1.0 && node.op_type == "Gemm",
        ("group", Int(1)) => true,
        ("allowzero" | "ceil_mode" | "training_mode" | "transA" | "transB", Int(0)) => true,
        _ => false,
    };
    is_default && node.op.is_some()
}

/// `None` for graphs, which are drawn.
fn value(node: &Head, attribute: &Attribute) -> Option<String> {
    use AttributeValue as V;
    let names_a_type =
        node.op.is_some() && matches!(&*attribute.name, "to" | "dtype" | "output_dtype");
    Some(match &attribute.value {
        V::Graph(_) | V::Graphs(_) => return None,
        V::Reference(name, _) => format!("@{name}"),
        &V::Int(code) => match code.try_into().ok().and_then(DataType::from_code) {
            Some(dtype) if names_a_type => dtype.to_string(),
            _ => code.to_string(),
        },
        V::Float(value) => format!("{value:?}"),
        V::String(bytes) => String::from_utf8_lossy(bytes).into(),
        V::Tensor(tensor) => content(&tensor.array),
        V::SparseTensor(sparse) => sparse_type(sparse).to_string(),
        V::TypeProto(ty) => ty.to_string(),
        V::Ints(all) => list(all),
        V::Floats(all) => list(all),
        V::Strings(all) => {
            list(&all.iter().map(|s| String::from_utf8_lossy(s)).collect::<Vec<_>>())
        }
        V::Tensors(all) => format!("{} tensors", all.len()),
        V::SparseTensors(all) => format!("{} sparse tensors", all.len()),
        V::TypeProtos(all) => format!("{} types", all.len()),
    })
}

fn list(items: &[impl Debug]) -> String {
    if items.len() <= MAX_ITEMS { format!("{items:?}") } else { format!("{} values", items.len()) }
}

/// The elements of a scalar or a short vector, and otherwise the type.
fn content(array: &Array) -> String {
    elements(array).unwrap_or_else(|| array.ty().to_string())
}

fn elements(array: &Array) -> Option<String> {
    fn spelled<T: Debug>(array: &Array, items: &[T]) -> String {
        if array.rank() == 0 { format!("{:?}", items[0]) } else { format!("{items:?}") }
    }
    let limit = if array.dtype().is_float() { MAX_FLOATS } else { MAX_ITEMS };
    if array.rank() > 1 || array.len() > limit {
        return None;
    }
    Some(match array.dtype() {
        DataType::Bool => spelled(array, &array.values::<bool>().ok()?),
        DataType::F32 => spelled(array, &array.values::<f32>().ok()?),
        DataType::U64 => spelled(array, &array.values::<u64>().ok()?),
        dtype if dtype.is_float() => spelled(array, &array.to_f64s().ok()?),
        dtype if dtype.is_integer() => spelled(array, &array.to_i64s().ok()?),
        _ => return None,
    })
}

fn sparse_type(sparse: &SparseInitializer) -> Type {
    Type::SparseTensor(sparse.values.array.dtype(), Shape::fixed(&sparse.dims))
}

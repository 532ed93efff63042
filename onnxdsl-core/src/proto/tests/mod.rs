//! Tests of the wire format, and the models that they share.

mod bad_input;
mod independent;
mod mutation;
mod oddities;
mod round_trip;
mod tensors;

use super::wire::{encode_int32, field};
use crate::ir::{
    Attribute, AttributeKind, AttributeValue as Value, Attributes, Function, Graph, Initializer,
    Model, Node, NoteFields, Notes, Opsets, SparseInitializer, ValueInfo,
};
use crate::{Array, DataType, Dim, Op, Shape, Type, attributes};

fn model_of(graph: Graph) -> Model {
    Model { ir_version: 10, opsets: Opsets(vec![("".into(), 21)]), graph, ..Model::default() }
}

fn model_with_weight(array: Array) -> Model {
    model_of(Graph { initializers: vec![Initializer::new("w", array)], ..Graph::default() })
}

/// A graph with `depth` levels of graphs inside it.
fn nested_graphs(depth: usize) -> Graph {
    (0..depth).fold(Graph::default(), |inner, _| {
        let node = Node::new(Op::If, ["c"], ["y"], attributes!(then_branch = inner));
        Graph { nodes: vec![node], ..Graph::default() }
    })
}

/// The file whose graph has one field, with this number and content.
fn file_with(number: u32, content: &[u8]) -> Vec<u8> {
    field(7, &field(number, content))
}

fn notes(doc: &str) -> Notes {
    let metadata = vec![("key".into(), doc.into())];
    NoteFields { doc: doc.into(), metadata, unmodelled: field(100, b"from the future") }.into()
}

/// Sets every field of the IR.
fn full_model() -> Model {
    let weight = Initializer {
        notes: notes("weight"),
        ..Initializer::new("w", Array::from_vec(&[2, 1], vec![1.0_f32, -2.0]).unwrap())
    };
    let sparse = SparseInitializer {
        values: Initializer::new("s", Array::vector([7_i32])),
        indices: Initializer::new("", Array::vector([3_i64])),
        dims: [2, 2][..].into(),
    };
    let matrix = Type::tensor(DataType::F32, [Dim::named("n"), Dim::Fixed(0), Dim::Unknown]);
    let types = vec![
        Type::tensor(DataType::Bool, Shape::scalar()),
        Type::tensor(DataType::I4, Shape::UNKNOWN),
        Type::SparseTensor(DataType::F16, Shape::fixed(&[4])),
        Type::Optional(Type::Sequence(matrix.clone().into()).into()),
        Type::Sequence(Type::Unknown.into()),
        Type::Map(DataType::String, matrix.clone().into()),
        Type::Opaque { domain: "d".into(), name: "o".into() },
        Type::Unknown,
    ];
    let values = [
        Value::Float(0.0),
        Value::Int(0),
        Value::String(vec![]),
        Value::Tensor(weight.clone().into()),
        Value::Graph(nested_graphs(1).into()),
        Value::Floats(vec![0.5, f32::INFINITY]),
        Value::Ints(vec![i64::MIN, -1, 300]),
        Value::Ints(vec![]),
        Value::Strings(vec![vec![0xff], vec![]]),
        Value::Tensors(vec![Initializer::new("", Array::vector(["é".to_owned(), String::new()]))]),
        Value::Graphs(vec![Graph::default(), nested_graphs(2)]),
        Value::SparseTensor(sparse.clone().into()),
        Value::SparseTensors(vec![sparse.clone()]),
        Value::TypeProto(matrix.clone().into()),
        Value::TypeProtos(types.clone()),
        Value::Reference("alpha".into(), AttributeKind::Float),
    ];
    let attribute = |(position, value)| Attribute {
        name: format!("a{position}").into(),
        value,
        notes: NoteFields { metadata: vec![], ..(*notes("attribute")).clone() }.into(),
    };
    let attributes = Attributes(values.into_iter().enumerate().map(attribute).collect());
    let node = Node {
        name: "/a b:0".into(),
        domain: "local".into(),
        op_type: "F".into(),
        overload: "v2".into(),
        notes: notes("node"),
        ..Node::new(Op::Add, ["x", "", "w"], ["y"], attributes)
    };
    let function = Function {
        domain: "local".into(),
        overload: "v2".into(),
        opsets: Opsets(vec![("".into(), 21)]),
        attribute_names: vec!["alpha".into()],
        attribute_defaults: attributes!(beta = 2_i64),
        body: Graph {
            name: "F".into(),
            inputs: vec![ValueInfo::new("x", Type::Unknown)],
            outputs: vec![ValueInfo::new("y", Type::Unknown)],
            nodes: vec![Node::new(Op::Neg, ["x"], ["y"], Attributes::NONE)],
            value_info: vec![ValueInfo::new("x", matrix.clone())],
            notes: notes("function"),
            ..Graph::default()
        },
    };
    Model {
        ir_version: 10,
        opsets: Opsets(vec![("".into(), 21), ("local".into(), 1)]),
        imports_without_name: false,
        producer_name: "producer".into(),
        producer_version: "1.2".into(),
        domain: "org.example".into(),
        model_version: -3,
        graph: Graph {
            name: "main".into(),
            inputs: vec![ValueInfo {
                notes: notes("input"),
                ..ValueInfo::new("x", matrix.clone())
            }],
            outputs: vec![ValueInfo::new("y", matrix)],
            initializers: vec![weight],
            sparse_initializers: vec![sparse],
            nodes: vec![node],
            value_info: types.into_iter().map(|ty| ValueInfo::new("v", ty)).collect(),
            notes: notes("graph"),
        },
        functions: vec![function],
        notes: notes("model"),
    }
}

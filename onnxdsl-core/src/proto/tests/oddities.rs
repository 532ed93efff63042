//! Files as other tools write them, spelled out byte by byte.

use super::*;
use crate::element::{Complex32, f16};
use crate::proto::{decode_model, encode_model};

fn graph_with(number: u32, content: &[u8]) -> Graph {
    decode_model(&file_with(number, content)).unwrap().graph
}

fn contains(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}

#[test]
fn typed_fields_are_read_packed_or_not() {
    let minus_one = [0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 1];
    let (one, two) = (1_f32.to_le_bytes(), 2_f32.to_le_bytes());
    let cases = [
        (field(4, &[one, two].concat()), Array::vector([1_f32, 2.0])),
        ([&[0x25][..], &one, &[0x25], &two].concat(), Array::vector([1_f32, 2.0])),
        (field(4, &[one, two].concat()), Array::vector([Complex32::new(1.0, 2.0)])),
        (field(10, &0.1_f64.to_le_bytes()), Array::vector([0.1_f64])),
        (field(5, &[0x80, 0x78]), Array::vector([f16::ONE])),
        (vec![0x28, 0, 0x28, 2], Array::vector([false, true])),
        (field(5, &minus_one), Array::vector([-1_i8])),
        (field(7, &minus_one), Array::vector([-1_i64])),
        (field(11, &minus_one), Array::vector([u64::MAX])),
        (field(11, &[0xff, 0xff, 0xff, 0xff, 0x0f]), Array::vector([u32::MAX])),
        ([field(4, &one), field(9, &two)].concat(), Array::vector([2_f32])),
    ];
    for (data, expected) in cases {
        let header = [0x0a, 1, expected.len() as u8, 0x10, expected.dtype().code() as u8];
        assert_eq!(graph_with(5, &[&data[..], &header].concat()).initializers[0].array, expected);
    }
}

#[test]
fn a_repeated_graph_merges() {
    let file = [file_with(1, &field(4, b"Neg")), file_with(1, &field(4, b"Abs"))].concat();
    let nodes = decode_model(&file).unwrap().graph.nodes;
    assert_eq!(nodes.iter().map(Node::op).collect::<Vec<_>>(), [Some(Op::Neg), Some(Op::Abs)]);
}

#[test]
fn the_main_domain_has_two_names() {
    let file = [file_with(1, &field(7, b"ai.onnx")), field(8, &field(1, b"ai.onnx"))].concat();
    let model = decode_model(&file).unwrap();
    assert_eq!((&*model.graph.nodes[0].domain, &*model.opsets.0[0].0), ("", ""));
}

#[test]
fn names_that_are_not_utf8_stay_apart() {
    let graph = graph_with(1, &[field(1, b"a\xff"), field(1, b"a\xfe")].concat());
    assert_eq!(graph.nodes[0].inputs[..], ["a\\xff", "a\\xfe"]);
}

#[test]
fn an_attribute_may_lack_its_kind_or_its_zero() {
    let value = |bytes| graph_with(1, &field(5, bytes)).nodes.remove(0).attributes.remove("");
    assert_eq!(value(&[0x18, 5]), Some(Value::Int(5)));
    assert_eq!(value(&[0xa0, 1, 2]), Some(Value::Int(0)));
    assert_eq!(value(&[0x42, 2, 1, 2, 0x40, 3]), Some(Value::Ints(vec![1, 2, 3])));
}

#[test]
fn zeros_and_kinds_are_written() {
    let node = Node::new(Op::Constant, [""; 0], ["c"], attributes!(value_int = 0_i64));
    let bytes = encode_model(&model_of(Graph { nodes: vec![node], ..Graph::default() })).unwrap();
    assert!(contains(&bytes, b"value_int\x18\x00\xa0\x01\x02"));
}

fn float_vector_input(dimension: &[u8]) -> Vec<u8> {
    field(2, &field(1, &[&[0x08, 1][..], &field(2, &field(1, dimension))].concat()))
}

#[test]
fn a_negative_size_is_unknown() {
    let minus_one = [0x08, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 1];
    let graph = graph_with(11, &float_vector_input(&minus_one));
    assert_eq!(graph.inputs[0].ty, Type::tensor(DataType::F32, [Dim::Unknown]));
}

#[test]
fn a_denotation_is_kept_while_the_type_is() {
    let input = float_vector_input(&[&[0x08, 3][..], &field(3, b"DATA_BATCH")].concat());
    let mut model = model_of(graph_with(11, &input));
    assert_eq!(model.graph.inputs[0].ty, Type::tensor(DataType::F32, [Dim::Fixed(3)]));
    assert!(contains(&encode_model(&model).unwrap(), &input));

    let changed = Type::tensor(DataType::F32, [Dim::Fixed(4)]);
    model.graph.inputs[0].ty = changed.clone();
    let reloaded = decode_model(&encode_model(&model).unwrap()).unwrap();
    assert_eq!(reloaded.graph.inputs, [ValueInfo::new("", changed)]);
}

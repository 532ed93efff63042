//! What is written is read back.

use super::*;
use crate::ir::MAX_GRAPH_DEPTH;
use crate::proto::{decode_model, encode_model, lay_out_model, packed_bits};

fn reloaded(model: &Model) -> Model {
    let bytes = encode_model(model).unwrap();
    assert_eq!(lay_out_model(model).unwrap().size(), bytes.len());
    decode_model(&bytes).unwrap()
}

#[test]
fn every_field_survives() {
    assert_eq!(reloaded(&full_model()), full_model());
}

#[test]
fn every_numeric_element_type_survives() {
    for &dtype in DataType::ALL.iter().filter(|dtype| dtype.bits().is_some()) {
        let mask = packed_bits(dtype).map_or(u8::MAX, |bits| (1 << bits) - 1);
        for dims in [&[][..], &[0, 2], &[2, 3]] {
            let size = dims.iter().product::<usize>() * dtype.size_in_memory();
            let bytes: Vec<u8> = (1..=size as u8).map(|byte| byte & mask).collect();
            let model = model_with_weight(Array::from_bytes(dtype, dims, &bytes).unwrap());
            assert_eq!(reloaded(&model), model);
        }
    }
}

#[test]
fn lengths_are_right_around_every_change_of_width() {
    for size in [1 << 7, 1 << 14, 1 << 21].into_iter().flat_map(|edge| edge - 24..edge + 2) {
        let weight = Array::vector(vec![size as u8; size]);
        let mut model = model_with_weight(weight.clone());
        let constant = Node::new(Op::Constant, [""; 0], ["c"], attributes!(value = weight));
        model.graph.nodes.push(constant);
        assert!(reloaded(&model) == model, "{size} bytes");
    }
}

#[test]
fn a_large_strided_weight_is_written_in_row_major_order() {
    let (rows, columns) = (3, 200_001);
    let stored = Array::from_vec(&[1, columns, rows], (0..(rows * columns) as u64).collect());
    let model = reloaded(&model_with_weight(stored.unwrap().permuted(&[0, 2, 1]).unwrap()));
    let expected = (0..rows).flat_map(|row| (0..columns).map(move |at| (at * rows + row) as u64));
    assert!(
        model.graph.initializers[0].array.values::<u64>().unwrap().iter().copied().eq(expected)
    );
}

#[test]
fn expressions_are_written_as_unknown_sizes() {
    let with_size = |size: Dim| {
        let input = ValueInfo::new("x", Type::tensor(DataType::F32, [size]));
        model_of(Graph { inputs: vec![input], ..Graph::default() })
    };
    assert_eq!(reloaded(&with_size(Dim::named("n") * 2)), with_size(Dim::Unknown));
}

#[test]
fn graphs_nest_up_to_the_limit() {
    let deepest = model_of(nested_graphs(MAX_GRAPH_DEPTH));
    assert_eq!(reloaded(&deepest), deepest);
    let error = encode_model(&model_of(nested_graphs(MAX_GRAPH_DEPTH + 1))).unwrap_err();
    assert!(error.message().contains("more than 31 deep"), "{error}");
}

#[test]
fn what_a_file_cannot_hold_is_refused() {
    let huge = model_with_weight(Array::scalar(0_u8).broadcast_to(&[1 << 31]).unwrap());
    assert!(encode_model(&huge).unwrap_err().message().contains("2 GiB"));

    let mut model = full_model();
    model.functions[0].body.initializers = model.graph.initializers.clone();
    let error = encode_model(&model).unwrap_err();
    assert!(error.message().starts_with("function `F`: a function cannot hold"), "{error}");
}

//! The layers of networks, with named sizes and at older opsets.

use onnxdsl_core::DataType::{Bool, F32};
use onnxdsl_core::compare::compare_values;
use onnxdsl_core::convert::{export_at, to_opset};
use onnxdsl_core::graph::WorkModel;
use onnxdsl_core::ir::{Attributes, Graph, Model, Node, ValueInfo};
use onnxdsl_core::{Array, Dim, Op, Shape, Type, attributes};

use super::{model, run};
use crate::cases::check;

/// One node and its inputs, of which `None` is an omitted one.
struct Layer(Op, Attributes, Vec<Option<Array>>, usize);

fn floats(dims: &[usize], values: &[f64]) -> Option<Array> {
    Some(Array::from_f64s(F32, dims, values).unwrap())
}

/// Irregular numbers from 0 to 1.
fn noise(dims: &[usize]) -> Option<Array> {
    let count: usize = dims.iter().product();
    floats(dims, &Vec::from_iter((count..2 * count).map(|k| (k * k % 97) as f64 / 97.0)))
}

impl Layer {
    fn names(&self) -> Vec<String> {
        let name = |(k, input): (usize, &Option<_>)| input.as_ref().map(|_| format!("x{k}"));
        self.2.iter().enumerate().map(|input| name(input).unwrap_or_default()).collect()
    }

    fn model(&self, opset: i64, declared: fn(usize) -> Dim) -> Model {
        let Self(op, attributes, arrays, output_count) = self;
        let (names, outputs) = (self.names(), &["y0", "y1", "y2", "y3", "y4"][..*output_count]);
        let inputs = names.iter().zip(arrays).filter_map(|(name, array)| {
            let shape: Shape = array.as_ref()?.dims().iter().copied().map(declared).collect();
            Some(ValueInfo::new(name, Type::tensor(array.as_ref()?.dtype(), shape)))
        });
        let node = Node::new(*op, &names, outputs.iter().copied(), attributes.clone());
        model(opset, inputs.collect(), vec![node], outputs)
    }

    fn run(&self, model: &Model) -> Vec<Array> {
        let names = self.names();
        let inputs = names.iter().zip(&self.2).filter_map(|(name, x)| Some((&**name, x.clone()?)));
        run(model, inputs).unwrap()
    }

    #[track_caller]
    fn assert_gives(&self, source: i64, expected: &[Option<Array>]) {
        let unknown = |_| Dim::Unknown;
        for (target, declared) in
            [(13, unknown as fn(_) -> _), (13, fixed), (21, named), (23, unknown), (27, named)]
        {
            let mut model = self.model(source, declared);
            to_opset(&mut model, target).unwrap();
            for (found, expected) in self.run(&model).into_iter().zip(expected.iter().flatten()) {
                let difference = compare_values(&found.into(), &expected.clone().into(), None);
                assert!(difference.is_none(), "{} at {target}: {difference:?}", self.0);
            }
        }
    }

    /// The values at the newest opset have other tests, so here they judge the older forms.
    #[track_caller]
    fn assert_keeps_values(&self) {
        let expected = self.run(&self.model(29, fixed));
        self.assert_gives(29, &Vec::from_iter(expected.into_iter().map(Some)));
    }
}

fn fixed(size: usize) -> Dim {
    Dim::Fixed(size as i64)
}

fn named(size: usize) -> Dim {
    Dim::named(format!("n{size}"))
}

#[test]
fn normalisations_reach_every_opset() {
    let inputs = |count| [vec![noise(&[2, 4, 3])], vec![noise(&[4]); count]].concat();
    let rows = vec![noise(&[2, 4, 3]), noise(&[4, 3]), noise(&[3])];
    for layer in [
        Layer(Op::LayerNormalization, attributes!(axis = 1), rows.clone(), 3),
        Layer(Op::RMSNormalization, attributes!(axis = -2), rows[..2].to_vec(), 1),
        Layer(Op::GroupNormalization, attributes!(num_groups = 2), inputs(2), 1),
        Layer(Op::BatchNormalization, attributes!(training_mode = true), inputs(4), 3),
        Layer(
            Op::MeanVarianceNormalization,
            attributes!(axes = vec![2], epsilon = 1_f32),
            inputs(0),
            1,
        ),
    ] {
        layer.assert_keeps_values();
    }
}

#[test]
fn old_normalisations_keep_their_meaning() {
    let pair = |a, b| floats(&[2], &[a, b]);
    let inputs = vec![floats(&[1, 4], &[1.0, 3.0, 8.0, 0.0]), pair(2.0, 3.0), pair(0.0, 1.0)];
    Layer(Op::GroupNormalization, attributes!(num_groups = 2, epsilon = 0_f32), inputs, 1)
        .assert_gives(18, &[floats(&[1, 4], &[-2.0, 2.0, 4.0, -2.0])]);

    let one = |value| floats(&[1], &[value]);
    let inputs = vec![floats(&[2, 1], &[2.0, 6.0]), one(3.0), one(1.0), one(8.0), one(0.0)];
    Layer(Op::BatchNormalization, attributes!(epsilon = 0_f32, momentum = 0.75_f32), inputs, 5)
        .assert_gives(9, &[floats(&[2, 1], &[-2.0, 4.0]), one(7.0), one(1.0), one(4.0), one(4.0)]);

    let row = |a, b| floats(&[1, 2], &[a, b]);
    let x = floats(&[1, 1, 2], &[3.0, 6.0]);
    let inputs = vec![x, row(1.0, 2.0), row(0.0, 1.0), row(1.0, 2.0), row(4.0, 16.0)];
    Layer(Op::BatchNormalization, attributes!(epsilon = 0_f32, spatial = 0), inputs, 1)
        .assert_gives(7, &[floats(&[1, 1, 2], &[1.0, 3.0])]);
}

#[test]
fn attention_reaches_every_opset() {
    let packed = vec![noise(&[2, 3, 20]), noise(&[2, 6, 10]), noise(&[2, 6, 14])];
    let cached =
        [packed, vec![noise(&[3, 12]), noise(&[2, 2, 8, 5]), noise(&[2, 2, 8, 7])]].concat();
    let options =
        attributes!(q_num_heads = 4, kv_num_heads = 2, is_causal = true, left_window_size = 3);
    Layer(Op::Attention, options, cached, 3).assert_keeps_values();

    let heads = vec![noise(&[2, 4, 3, 5]), noise(&[2, 2, 6, 5]), noise(&[2, 2, 6, 7])];
    let short = Some(Array::vector([true, false, true, true, true]));
    Layer(Op::Attention, attributes!(), [&heads[..], std::slice::from_ref(&short)].concat(), 1)
        .assert_keeps_values();
    let padded = [heads, vec![short, None, None, Some(Array::vector([2_i64, 5]))]].concat();
    Layer(Op::Attention, attributes!(is_causal = true), padded, 1).assert_keeps_values();
}

#[test]
fn a_mask_of_one_key_is_repeated_at_opset_23_and_padded_after() {
    let column = |values: &[f64]| floats(&[1, 1, values.len(), 1], values);
    let inputs = vec![column(&[0.0]), column(&[0.0, 0.0]), column(&[2.0, 4.0]), column(&[0.0])];
    let layer = Layer(Op::Attention, attributes!(), inputs, 1);
    layer.assert_gives(23, &[column(&[3.0])]);
    layer.assert_gives(24, &[column(&[2.0])]);
}

#[test]
fn everyday_attention_is_short() {
    let sizes = |size| if size == 24 || size == 1 { fixed(size) } else { named(size) };
    let count = |mask: Option<Array>, is_causal: bool| {
        let options = attributes!(q_num_heads = 4, kv_num_heads = 4, is_causal = is_causal);
        let inputs = [vec![noise(&[2, 3, 24]); 3], vec![mask]].concat();
        let model = Layer(Op::Attention, options, inputs, 1).model(29, sizes);
        // As in an export, where sizes with one name are equal.
        let model = export_at(WorkModel::import(model).unwrap(), 21).unwrap();
        model.graph.nodes.iter().filter(|node| node.op() != Some(Op::Constant)).count()
    };
    let mask = Array::zeros(Bool, &[2, 1, 1, 3]).ok();
    assert_eq!([count(None, false), count(None, true), count(mask, false)], [12, 16, 17]);
}

#[test]
fn the_other_layers_reach_every_opset() {
    let positions = Array::from_vec(&[2, 3], vec![0_i64, 4, 2, 1, 1, 3]).ok();
    let rotary = vec![noise(&[2, 3, 12]), noise(&[5, 2]), noise(&[5, 2]), positions.clone()];
    for interleaved in [false, true] {
        let options =
            attributes!(num_heads = 2, rotary_embedding_dim = 4, interleaved = interleaved);
        Layer(Op::RotaryEmbedding, options, rotary.clone(), 1).assert_keeps_values();
    }
    let token = |width| noise(&[2, 3, width]);
    let linear = vec![token(10), token(10), token(28), None, token(4), token(1)];
    let convolution = vec![noise(&[2, 4, 5]), noise(&[4, 1, 3]), noise(&[4])];
    let experts = vec![noise(&[2, 4]), noise(&[5, 6, 4]), positions, noise(&[5, 6])];
    let state = noise(&[2, 1, 5]);
    let lstm =
        vec![token(4), noise(&[1, 20, 4]), noise(&[1, 20, 5]), None, None, state.clone(), state];
    for layer in [
        Layer(
            Op::LinearAttention,
            attributes!(q_num_heads = 2, kv_num_heads = 2, v_num_heads = 4),
            linear,
            3,
        ),
        Layer(
            Op::CausalConvWithState,
            attributes!(dilation = 2, activation = "silu"),
            convolution,
            2,
        ),
        Layer(Op::GroupedMatMul, attributes!(transB = true), experts, 1),
        Layer(Op::LSTM, attributes!(layout = 1), lstm, 3),
    ] {
        layer.assert_keeps_values();
    }
}

#[test]
fn a_score_modifier_can_read_a_value_from_outside() {
    let value = |name: &str| ValueInfo::new(name, Type::Unknown);
    let score_mod = Graph {
        inputs: vec![value("scores")],
        nodes: vec![Node::new(Op::Add, ["scores", "bias"], ["biased"], attributes!())],
        outputs: vec![value("biased")],
        ..Graph::default()
    };
    let node = Node::new(Op::FlexAttention, ["x"; 3], ["y"], attributes!(score_mod = score_mod));
    let model = model(29, vec![value("x"), value("bias")], vec![node], &["y"]);
    let column = |a, b| floats(&[1, 1, 2, 1], &[a, b]).unwrap();
    let inputs = [("x", column(2.0, 4.0)), ("bias", Array::vector([0.0, f32::NEG_INFINITY]))];
    assert_eq!(run(&model, inputs).unwrap(), [column(2.0, 2.0)]);
}

#[test]
fn losses_and_optimisers_by_hand() {
    check(&[
        "NegativeLogLikelihoodLoss<ignore_index = 9>(float[3, 2] {-1, -2, -3, -6, -5, -7}, int32[3] {0, 1, 9}, float[2] {3, 1}) = float[] {2.25}",
        "NegativeLogLikelihoodLoss(float[1, 2] {0, 0}, int64[1] {2}) ! 2",
        "SoftmaxCrossEntropyLoss(float[1, 2] {3, 3}, int64[1] {1}) ~ float[] {0.6931472}, float[1, 2] {-0.6931472, -0.6931472}",
        "SoftmaxCrossEntropyLoss<reduction = none>(float[n, 5, w], int64[n, ?]) = float[n, w]",
        "SoftmaxCrossEntropyLoss(float[n, 5], int64[n, 5]) ! need labels of the shape [n], not [n, 5]",
        "Adagrad<epsilon = 0, decay_factor = 1>(float[] {10}, int64[] {1}, double[1] {7}, double[1] {3}, double[1] {16}) = double[1] {4}, double[1] {25}",
        "Adam<alpha = 0.5, beta = 0.75, epsilon = 0>(float[] {1}, int64[] {1}, float[] {7}, float[] {4}, float[] {0}, float[] {0}) = float[] {6}, float[] {2}, float[] {4}",
        "Momentum<alpha = 0.5, beta = 9, mode = nesterov, norm_coefficient = 0>(float[] {1}, int64[] {0}, float[] {7}, float[] {2}, float[] {4}) = float[] {3}, float[] {4}",
        "Adam(float[], int64[], float[1], float[1], float[1]) ! 4 tensors for each weight",
    ]);
}

//! How weights are stored as integers, and what reads them.

use onnxdsl::prelude::*;
use onnxdsl::quantize::{Precision, QuantizeOptions, Reason};

use super::{ALL, kept_for, network, quantized, sampled, stored_types, with_weight};
use crate::support::{assert_refused, noise, operators, with_weights};

const LAYER: &str = "g (float[n,64] x) => (float[n,64] y) <W[64,64] w> { y = MatMul (x, w) }";
const TWO_LAYERS: &str = "g (float[n,64] x) => (float[n,64] y) <W[64,64] v, W[64,64] w> {
    [first] a = MatMul (x, v)  y = Gemm (a, w) }";

fn to(precision: Precision) -> QuantizeOptions {
    QuantizeOptions::new(precision)
}

fn most_error(precision: Precision) -> f64 {
    if precision == Precision::Int4 { 0.15 } else { 0.03 }
}

#[test]
fn a_product_gets_the_form_that_onnxruntime_fuses_at_the_lowest_opset() {
    let original = network(9, LAYER);
    for (precision, opset, nodes) in [
        (Precision::Int8, 11, "DynamicQuantizeLinear MatMulInteger Cast Mul Mul"),
        (Precision::Int4, 21, "Cast DequantizeLinear MatMul"),
        (Precision::Int8Static, 13, "QuantizeLinear DequantizeLinear DequantizeLinear MatMul"),
    ] {
        let (small, _) =
            quantized(&original, &sampled(precision, &original), most_error(precision));
        assert_eq!((small.opset(), &*operators(&small)), (Some(opset), nodes));
    }
}

#[test]
fn other_weights_are_widened_by_nodes_that_fold() {
    let original =
        network(9, "g (float[n,4,5,5] x) => (float[n,8,3,3] y) <W[8,4,3,3] w> { y = Conv (x, w) }");
    let (small, _) = quantized(&original, &to(Precision::Int8), 0.01);
    assert_eq!((small.opset(), &*operators(&small)), (Some(9), "Reshape Cast Mul Conv"));
}

#[test]
fn a_convolution_gets_a_pair_after_its_activation_and_an_integer_bias() {
    let original = network(
        13,
        "g (float[n,2,5,5] x) => (float[n,2,1,1] y) <W[2,2,3,3] w, W[2] b> {
            a = Conv (x, w, b)  r = Relu (a)  y = GlobalAveragePool (r) }",
    );
    let (small, _) = quantized(&original, &sampled(Precision::Int8Static, &original), 0.02);
    let nodes = operators(&small).replace("QuantizeLinear", "Q").replace("DequantizeLinear", "D");
    assert_eq!(nodes, "Q D D D Conv Relu Q D GlobalAveragePool");
    assert!(small.to_string().contains("int32[2] a_bias"), "{small}");
}

#[test]
fn blocks_that_two_products_share_are_widened() {
    let original = network(21, &TWO_LAYERS.replace("(a, w)", "(a, v)"));
    let (small, _) = quantized(&original, &to(Precision::Int4), 0.15);
    assert!(operators(&small).ends_with("Mul Reshape MatMul Gemm"), "{}", operators(&small));
}

#[test]
fn a_table_that_is_also_the_head_is_stored_once() {
    let original = network(
        13,
        "g (int64[n] ids) => (float[n,70] y) <W[70,64] table> {
            a = Gather (table, ids)  head = Transpose (table)  y = MatMul (a, head) }",
    );
    for (precision, stored) in ALL.into_iter().zip(["float16", "int8", "uint4", "int8"]) {
        let (small, _) =
            quantized(&original, &sampled(precision, &original), most_error(precision));
        assert_eq!(stored_types(&small), stored);
    }
}

#[test]
fn weights_are_found_in_subgraphs_functions_and_constant_nodes() {
    let inner = with_weights("W[64,64] value>").replace(" value =", "");
    let text = format!(
        "g (float[n,64] x, bool c) => (float[n,64] y) <W[64,64] passed, W[64,64] outer> {{
            a = local.Layer (x, passed)  b = local.Layer (a, passed)
            y = If (c) <then_branch = t () => (float[n,64] p) <W[64,64] own> {{ p = MatMul (b, own) }},
                        else_branch = e () => (float[n,64] q) {{ q = MatMul (b, outer) }}> }}
        FUNCTION Layer (x, w) => (y) {{ k = Constant <value = {inner} ()  a = MatMul (x, k)  y = MatMul (a, w) }}"
    );
    let original = network(17, &text);
    for (precision, stored) in ALL.into_iter().zip(["float16", "int8", "uint4", "int8"]) {
        let (small, _) =
            quantized(&original, &sampled(precision, &original), 2.0 * most_error(precision));
        assert_eq!(stored_types(&small), [stored; 4].join(" "));
        assert!(small.warnings().any(|it| it.contains("no sample reaches 1 of")));
    }
    let (small, report) = quantized(&original, &to(Precision::Int8).keep_operator("Layer"), 0.03);
    assert_eq!(stored_types(&small), "float int8 int8 float");
    assert_eq!(kept_for(&report, Reason::Requested).len(), 4);
}

#[test]
fn blocks_need_not_divide_a_size() {
    let original = network(
        21,
        "g (float[n,37] x, int64[n] ids) => (float[n,21] y, float[n,37] z) <W[37,21] w, W[9,37] table> {
            y = MatMul (x, w)  z = Gather (table, ids) }",
    );
    for size in [5, 16, 24, 32, 1000, usize::MAX] {
        let (small, _) = quantized(&original, &to(Precision::Int4).block_size(size), 0.15);
        assert_eq!(stored_types(&small), "uint4 uint4");
    }
    assert_refused(original.quantize(&to(Precision::Int4).block_size(0)), &["at least 2"]);
    assert_refused(original.quantize(&to(Precision::Int8).block_size(32)), &["only int4"]);
}

#[test]
fn channels_of_zeros_stay_zero() {
    let is_odd = (Tensor::<i64>::arange(0, 64, 1) % 2).cast::<f32>();
    for weight in [noise(&[64, 64], 0) * is_odd, Tensor::zeros([64, 64])] {
        let original = with_weight(&network(17, LAYER), "w", weight);
        for precision in ALL {
            let (small, _) = original.quantize(&sampled(precision, &original)).unwrap();
            let y: Tensor<f32> = small.run(noise(&[3, 64], 1)).unwrap();
            assert_eq!(y.at(ix![:, ::2]).abs().max(..).item(), 0.0);
        }
    }
}

#[test]
fn a_weight_that_is_not_finite_stays_as_it_is() {
    for odd in [f32::NAN, f32::NEG_INFINITY] {
        let mut values = noise(&[64 * 64], 0).to_vec();
        values[5] = odd;
        let original =
            with_weight(&network(17, TWO_LAYERS), "w", Tensor::from(values).reshape([64, 64]));
        for precision in [Precision::Int8, Precision::Int4] {
            let (small, report) = original.quantize(&to(precision)).unwrap();
            assert_eq!(kept_for(&report, Reason::NotFinite), ["y"]);
            assert!(stored_types(&small).ends_with(" float"));
        }
    }
}

#[test]
fn a_node_is_kept_by_any_of_its_names() {
    let original = network(17, TWO_LAYERS);
    for precision in ALL {
        let options = || sampled(precision, &original);
        for options in [
            options().keep("first"),
            options().keep("a"),
            options().keep("v"),
            options().keep_operator("MatMul"),
        ] {
            let (small, report) = quantized(&original, &options, most_error(precision));
            assert_eq!(kept_for(&report, Reason::Requested), ["first"]);
            assert!(
                stored_types(&small).starts_with("float ")
                    && !stored_types(&small).ends_with("float")
            );
        }
    }
    assert_refused(original.quantize(&to(Precision::Int8).keep("frist")), &["`frist`", "`first`"]);
    assert_refused(original.quantize(&to(Precision::Int8).keep_operator("Matmul")), &["`MatMul`"]);
    assert!(original.quantize(&to(Precision::Int8).keep_operator("Conv")).is_ok());
}

#[test]
fn a_default_stays_unless_it_is_frozen() {
    let original = network(17, &LAYER.replace("x) =>", "x, float[64,64] w) =>"));
    let (same, report) = quantized(&original, &to(Precision::Int8), 1e-6);
    assert_eq!(kept_for(&report, Reason::Overridable), ["y"]);
    assert!(same.warnings().any(|it| it.contains("freeze")));
    let (small, _) = quantized(&original, &to(Precision::Int8).freeze_defaults(true), 0.03);
    assert_eq!((&*stored_types(&small), small.graph().all_inputs().count()), ("int8", 1));
}

#[test]
fn a_model_that_is_quantised_in_part_gets_the_rest() {
    let original = network(17, TWO_LAYERS);
    for first in ALL {
        let (half_done, _) = original.quantize(&sampled(first, &original).keep("y")).unwrap();
        for second in ALL {
            let (small, _) =
                quantized(&half_done, &sampled(second, &original), most_error(second) * 1.5);
            assert!(!stored_types(&small).ends_with("float"), "{first} and then {second}");
        }
    }
}

#[test]
fn an_unknown_operator_stays_and_needs_no_kernel_without_samples() {
    let original =
        network(17, &LAYER.replace("y = MatMul (x, w)", "a = MatMul (x, w)  y = lab.Odd (a)"));
    for precision in [Precision::F16, Precision::Int8, Precision::Int4] {
        assert!(operators(&original.quantize(&to(precision)).unwrap().0).ends_with("Odd"));
    }
    assert_refused(original.quantize(&sampled(Precision::Int8, &original)), &["no operator `Odd`"]);
}

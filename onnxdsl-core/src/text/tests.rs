//! The spelling of each part of a model.

use super::{print, print_golden, summary};
use crate::element::{Complex32, f16};
use crate::fixtures::{branch, calling, graph, model, node, node_with};
use crate::ir::{AttributeKind, AttributeValue, Initializer, Model};
use crate::{Array, DataType, Dim, Shape, Type, attributes};

fn holding(array: Array) -> Model {
    let mut model = model([node("y = Add x w")]);
    model.graph.initializers.push(Initializer::new("w", array));
    model
}

#[track_caller]
fn assert_holds(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}

#[test]
fn a_model_has_a_line_per_node() {
    let softmax = node_with("a = Softmax x", attributes!(axis = 0_i64));
    let mut model =
        model([branch(graph("", "a", [softmax]), graph("", "b", [node("b = Clip x _ w")]))]);
    model.graph.initializers.push(Initializer::new("w", Array::scalar(6.0_f32)));
    model.notes.doc = "Two\n\"lines\"".into();
    let expected = r#"<
  ir_version: 10,
  opset_import: ["": 21],
  doc_string: "Two
\"lines\""
>
g (float[2] x, bool c) => (float[2] y)
<
  float w = {6.0}
> {
  y = If (c) <
    then_branch = g () => (a) {
      a = Softmax <axis = 0> (x)
    },
    else_branch = g () => (b) {
      b = Clip (x, "", w)
    }
  >
}
"#;
    assert_eq!(print(&model), expected);
}

#[test]
fn shapes_show_names_and_unknowns() {
    let mut model = model([]);
    let dims = [Dim::named("seq"), 2.into(), Dim::Unknown, Dim::named("a b")];
    model.graph.inputs[0].ty = Type::tensor(DataType::F32, dims);
    model.graph.inputs[1].ty = Type::Sequence(Type::tensor(DataType::I64, Shape::UNKNOWN).into());
    assert_holds(&print(&model), r#"(float[seq,2,?,"a b"] x, seq(int64[]) c)"#);
}

#[test]
fn elements_are_spelled_as_the_typed_fields_hold_them() {
    let floats = [0.1, -0.0, 1e-45, 1e20, f32::NEG_INFINITY, f32::NAN];
    let nibbles = Array::from_words(DataType::I4, &[3], vec![1_u8, 0xf, 2]).unwrap();
    for (array, expected) in [
        (Array::vector(floats), "float[6] {0.1, -0.0, 1e-45, 1e20, -inf, nan}"),
        (Array::scalar(0.1 + 0.2_f64), "double {0.30000000000000004}"),
        (Array::vector([i8::MIN, -1]), "int8[2] {-128, -1}"),
        (Array::scalar(i64::MIN), "int64 {-9223372036854775808}"),
        (Array::scalar(u64::MAX), "uint64 {18446744073709551615}"),
        (Array::vector([true, false]), "bool[2] {1, 0}"),
        (Array::scalar(Complex32::new(1.0, -2.0)), "complex64 {1.0, -2.0}"),
        (Array::scalar(String::from("a\\b")), r#"string {"a\\b"}"#),
        (Array::vector([0_u16; 0]), "uint16[0] {}"),
        (nibbles, "int4[3] {241, 2}"),
    ] {
        assert_eq!(summary(&array), expected);
    }
}

#[test]
fn half_floats_are_explained_in_a_comment() {
    let text = print(&holding(Array::vector([f16::ONE, f16::from_f32(-2.5)])));
    assert_holds(&text, "float16[2] w = {15360, 49408}  # 1.0, -2.5\n");
}

#[test]
fn long_weights_are_broken_into_rows() {
    let text = print(&holding(Array::vector((0..17).collect::<Vec<i32>>())));
    assert_holds(&text, "{\n    0, 1, 2, 3, 4, 5, 6, 7,\n    8, 9,");
    assert_holds(&text, "15,\n    16\n  }\n");
}

#[test]
fn golden_text_has_digests_and_no_version() {
    let mut model = holding(Array::vector((0..65).collect::<Vec<u8>>()));
    model.producer_version = "1.2.3".into();
    assert_holds(&print(&model), r#"producer_version: "1.2.3""#);
    let golden = print_golden(&model);
    assert_holds(&golden, r#"uint8[65] w = ["fnv1a64": "e34f3f08399bd25f"]"#);
    assert!(!golden.contains("1.2.3"));
}

#[test]
fn odd_names_are_quoted_and_cannot_steer_a_terminal() {
    let mut odd = node("float = Add /a:0 x");
    odd.name = "\x1b[2J\n\u{202e}".into();
    odd.attributes.set("s", AttributeValue::String(b"\xff\r".to_vec()));
    let expected = r#"["\u{1b}[2J\u{a}\u{202e}"] "float" = Add <s = "\x{ff}\u{d}"> ("/a:0", x)"#;
    assert_holds(&print(&model([odd])), expected);
}

#[test]
fn subgraph_names_cannot_be_taken_for_other_values() {
    for (name, expected) in [("a/b", "a_b"), ("", "_"), ("seq", "_seq"), ("Inf_a", "_Inf_a")] {
        assert_eq!(super::lexical::subgraph_name(name), expected);
    }
}

#[test]
fn functions_declare_and_refer_to_attributes() {
    let slope = AttributeValue::Reference("slope".into(), AttributeKind::Float);
    let mut model = calling(graph("a", "b", [node_with("b = Elu a", attributes!(alpha = slope))]));
    model.functions[0].attribute_names.push("slope".into());
    model.functions[0].attribute_defaults = attributes!(axes = Vec::<i64>::new());
    let text = print(&model);
    assert_holds(&text, "y = local.f (x)");
    assert_holds(&text, "f <slope, axes: ints = []> (a) => (b) {\n");
    assert_holds(&text, "b = Elu <alpha: float = @slope> (a)");
}

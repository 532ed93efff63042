//! What the parser reads, what it says of mistakes, and seeded random damage.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

use super::{parse, parse_from};
use crate::element::f16;
use crate::fixtures::{model, node, node_with};
use crate::ir::{AttributeKind, AttributeValue, Initializer};
use crate::proto::{Memory, encode_model};
use crate::text::{print, print_golden};
use crate::{Array, DataType, Dim, Type, attributes, file};

/// Every part of the syntax, as the printer spells it.
const EVERYTHING: &str = r#"<
  ir_version: 10,
  opset_import: ["": 21, "my.ops": 1],
  producer_name: "p",
  producer_version: "1",
  domain: "org.example",
  model_version: -3,
  doc_string: "Two
\"lines\" \\ \u{d}",
  metadata_props: ["k": "v"]
>
"a graph" (float[n,2,?,"a b"] x, seq(int64[]) "seq", c) => (optional(seq()) y)
<
  float16[2] h = {15360, 49408},  # 1.0, -2.5
  int4[3] q = {241, 2},
  complex64 z = {1.0, -0.0},
  string[2] s = {"é", ""},
  uint64 u = {18446744073709551615},
  int32[2,2] p = ["sparse_values": "int32[1] {7}", "sparse_indices": "int64[1] {3}"],
  map(string, sparse_tensor(bool[4])) m,
  opaque(my.ops, thing) o
> {
  [first] a, "" = my.ops.F:v2 <f = -inf, i = 3, s = "\x{ff}", fs = [nan, 1e-45], e: ints = []> (x, "", h)
  b = Constant <value = double[1] named = {0.1}, t = float[n], ts: tensors = [bool = {1}]> ()
  d = Constant <sparse_value = float[9] = ["sparse_values": "float[0] {}", "sparse_indices": "int64[0] {}"]> ()
  y = If (c) <
    then_branch = g () => (a) {
    },
    others: graphs = [
      h (float v) => (w) {
        w = Neg (v)
      }
    ],
    types: type_protos = [undefined[], seq(bool)]
  >
}

<
  domain: "my.ops",
  overload: "v2",
  opset_import: ["": 21],
  doc_string: "doc"
>
F <slope, axes = [1, -1]> (a) => (b) {
  b = Elu <alpha: float = @slope> (a)
}
"#;

fn in_graph(nodes: &str) -> String {
    format!("g () => () {{\n{nodes}\n}}")
}

fn weight(text: &str) -> crate::Result<Array> {
    Ok(parse(&format!("g () => () <{text}> {{}}"))?.graph.initializers.remove(0).array)
}

#[track_caller]
fn assert_refused(text: &str, part: &str) {
    let message = parse(text).unwrap_err().to_string();
    assert!(message.contains(part), "`{part}` is not in: {message}");
}

#[test]
fn a_text_gives_the_model_that_it_describes() {
    let text = r#"<ir_version: 10, opset_import: ["ai.onnx" : 21]>
        g (float[2] x, bool c) => (float[2] y) <float w = {6}> {
            a = Softmax(x) <axis = 0>  # A comment.
            y = ai.onnx.Clip(a, , w,)
        }"#;
    let softmax = node_with("a = Softmax x", attributes!(axis = 0_i64));
    let mut expected = model([softmax, node("y = Clip a _ w")]);
    expected.graph.initializers.push(Initializer::new("w", Array::scalar(6.0_f32)));
    assert_eq!(parse(text).unwrap(), expected);
}

#[test]
fn all_that_the_printer_writes_comes_back() {
    assert_eq!(print(&parse(EVERYTHING).unwrap()), EVERYTHING);
}

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    for line_end in ["\r\n", "\r"] {
        let saved = format!("\u{feff}{}", EVERYTHING.replace('\n', line_end));
        assert_eq!(print(&parse(&saved).unwrap()), EVERYTHING);
        assert_refused(&in_graph(" ?").replace('\n', line_end), "line 2, column 2:");
    }
    let in_one_string = parse("<\ndoc_string: \"a\r\nb\"> g () => () {}").unwrap();
    assert_eq!(in_one_string.notes.doc, "a\r\nb");
}

#[test]
fn elements_are_read_as_the_typed_fields_hold_them() {
    let nibbles = Array::from_words(DataType::I4, &[3], vec![1_u8, 0xf, 2]).unwrap();
    for (text, expected) in [
        (
            "float[4] w = {1, -0, 2.5E-1, -Infinity}",
            Array::vector([1.0, -0.0, 0.25, -f32::INFINITY]),
        ),
        ("float16[2] w = {15360, -16128}", Array::vector([f16::ONE, f16::from_f32(-2.5)])),
        ("int8[2] w = {-128, 127}", Array::vector([i8::MIN, i8::MAX])),
        ("bool[2] w = {2, 0}", Array::vector([true, false])),
        ("int4[3] w = {241, 2}", nibbles),
        (r#"string w = {"\n\"\u{1b}\u{d800}"}"#, Array::scalar(String::from("n\"\x1bu{d800}"))),
    ] {
        assert_eq!(weight(text).unwrap(), expected, "{text}");
    }
}

#[test]
fn the_shorthands_of_onnx_parser_are_read() {
    let text = "g (float[N] x, float w = {2}) => (y) { y = local.f(x) }
        f <alpha: float = 1> (float[N] a) => (seq) { seq = Elu <alpha = @alpha> (a) }";
    let model = parse(text).unwrap();
    assert_eq!(model.graph.inputs.len(), 2);
    assert_eq!(model.graph.initializers, [Initializer::new("w", Array::scalar(2.0_f32))]);
    let (function, body) = (&model.functions[0], &model.functions[0].body);
    assert_eq!(function.attribute_defaults, attributes!(alpha = 1.0_f32));
    assert_eq!(body.value_info[0].ty, Type::tensor(DataType::F32, [Dim::named("N")]));
    assert_eq!(body.outputs[0].name, "seq");
    let reference = AttributeValue::Reference("alpha".into(), AttributeKind::Float);
    assert_eq!(body.nodes[0].attributes, attributes!(alpha = reference));
}

#[test]
fn mistakes_are_named_with_their_line_and_column() {
    for (nodes, expected) in [
        ("\"é\" = Relu x)", "line 2, column 12: expected `(`, found `x`"),
        ("y = Add (a, 1)", "line 2, column 13: expected the names of values"),
        ("y = F <s = \"a> ()", "line 2, column 12: this string never ends"),
        ("y = F <s = same> ()", "line 2, column 12: expected a number, a string in double"),
        ("y = F <s = “a”> ()", "found '“' (U+201C)"),
        ("y = F <a = []> ()", "an empty list needs its kind"),
        ("y = F <a = [1, 2.5]> ()", "column 16: expected an integer, found `2.5`"),
        ("y = F <a = @b> ()", "this reference needs its kind"),
        ("y = F <a = 1e39> ()", "`1e39` does not fit in a float of 32 bits"),
        ("y = F <a = uint8 {256}> ()", "`256` does not fit in uint8"),
        ("y = F <a = int8 {128}> ()", "`128` does not fit in int8"),
        ("y = F <a = float16 {1.5}> ()", "a float16 is written as its bits"),
        ("y = F <a = int4[2]...> ()", "`onnx.printer` left these elements out"),
        ("y = F <a = float[n] {1}> ()", "a tensor type with fixed sizes"),
        ("y = F <a = float[9999999,9999999] {1}> ()", "takes 99999980000001 values, but has 1"),
        ("y = F <a = float[2] = [\"location\": \"w\"]> ()", "load it by path"),
        ("a = Neg (b) b = Neg (a)", "cycle"),
    ] {
        assert_refused(&in_graph(nodes), expected);
    }
    assert_refused("g (float32[2] x) => () {}", "column 4: expected a type such as `float`");
    assert_refused("g () => () {", "expected a node or `}`, found the end of the text");
    assert_refused("<opset: 1> g () => () {}", "column 2: expected a field");
    assert_refused(" # Nothing.\n", "it is empty");
    let latin = parse_from(b"g () => () {\n  # caf\xe9\n}", &Memory).unwrap_err();
    assert!(latin.message().starts_with("line 2, column 8: this is not UTF-8"), "{latin}");
}

#[test]
fn a_digest_is_no_weight() {
    let mut model = model([]);
    model.graph.initializers.push(Initializer::new("w", Array::vector([0_u8; 65])));
    assert_refused(&print_golden(&model), "line 7, column 17: tensor `w`: this is a golden file");
}

#[test]
fn nesting_and_memory_are_limited() {
    let graphs = |depth| {
        let (open, close) = ("y = If (c) <b = g () => () {", "}>");
        in_graph(&(open.repeat(depth) + &close.repeat(depth)))
    };
    encode_model(&parse(&graphs(31)).unwrap()).unwrap();
    assert_refused(&graphs(32), "graphs lie more than 31 deep");
    assert_refused(&format!("g ({}", "seq(".repeat(100_000)), "types lie more than 32 deep");
    assert_refused(&format!("g (float[{}", "1,".repeat(65)), "rank is above the limit");
    assert_refused(&in_graph(&"=a()".repeat(1 << 20)), "too many parts");
}

#[test]
fn a_path_decides_the_format_and_may_have_data_beside_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.onnxtxt");
    std::fs::write(folder.path().join("w.data"), [9, 1, 2]).unwrap();
    let text = r#"g () => () <uint8[2] w = ["location": "w.data", "offset": "1"]> {}"#;
    std::fs::write(&path, text).unwrap();
    let model = file::load_model(&path).unwrap();
    assert_eq!(model.graph.initializers[0].array, Array::vector([1_u8, 2]));
    file::save_model(&model, &path).unwrap();
    assert!(std::fs::read_to_string(&path).unwrap().contains("uint8[2] w = {1, 2}"));
    let refused = file::save_model_with(&model, &path, file::ExternalData::Always).unwrap_err();
    assert!(refused.message().contains("has no data file"), "{refused}");
}

/// What to do, where, and with what from elsewhere.
type Edit = (u8, Index, Index);

fn damaged(edits: &[Edit]) -> Vec<u8> {
    let mut bytes = EVERYTHING.as_bytes().to_vec();
    for &(kind, place, other) in edits {
        let (at, from) = (place.index(bytes.len()), other.index(EVERYTHING.len() - 12));
        let piece = &EVERYTHING.as_bytes()[from..from + 12];
        match kind {
            0 => bytes.insert(at, piece[0]),
            1 => bytes.truncate(at + 1),
            2 => drop(bytes.splice(at..at, piece.iter().copied())),
            3 => drop(bytes.splice(at..at, *b"99999999999")),
            4 => drop(bytes.drain(at + 1..bytes.len().min(at + 2 + from % 12))),
            _ => bytes[at] = piece[0],
        }
    }
    bytes
}

proptest! {
    #![proptest_config(Config {
        cases: 3000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn damaged_texts_never_panic(edits in vec((0..7_u8, any::<Index>(), any::<Index>()), 1..3)) {
        if let Ok(model) = parse_from(&damaged(&edits), &Memory) {
            let printed = print(&model);
            prop_assert_eq!(print(&parse(&printed)?), printed);
        }
    }
}

//! What counts as a difference, and how it is reported.

use super::{Tolerance, compare_models, compare_values};
use crate::element::Complex32;
use crate::fixtures::{branch, calling, graph, model, node, node_with};
use crate::ir::{Initializer, Model};
use crate::{Array, DataType, Element, Type, Value, attributes};

fn vector<T: Element>(elements: impl Into<Vec<T>>) -> Value {
    Array::vector(elements).into()
}

fn mismatch(actual: Value, expected: Value) -> String {
    compare_values(&actual, &expected, None).map(|found| found.to_string()).unwrap_or_default()
}

#[test]
fn the_worst_element_is_shown() {
    let matrix = |values: [f32; 4]| Array::from_vec(&[2, 2], values.into()).unwrap().into();
    assert_eq!(
        mismatch(matrix([1.1, 2.000001, 3.5, 4.0]), matrix([1.0, 2.0, 3.0, 4.0])),
        "2 of 4 elements differ in float[2, 2] (rtol 1e-5, atol 1e-6); \
         the worst is at [1, 0]: 3.5, expected 3.0 (error 5.00e-1)"
    );
}

/// Whether the bound for rounding allows `error` at `position`, when the elements that are no
/// masks are all off by a millionth.
fn allows(dims: &[usize], expected: &[f32], position: usize, error: f32) -> bool {
    let rounded = |&x: &f32| if x == f32::MIN { x } else { x * 1.000_001 };
    let mut actual: Vec<f32> = expected.iter().map(rounded).collect();
    actual[position] += error;
    let tensor = |elements: &[f32]| Array::from_vec(dims, elements.to_vec()).unwrap().into();
    super::compare_within(&tensor(&actual), &tensor(expected), super::Bound::ROUNDING).is_none()
}

#[test]
fn rounding_is_judged_against_the_scale() {
    let elements = [100.0, -90.0, 0.001, 110.0, 0.0];
    for position in [2, 4] {
        assert!(allows(&[5], &elements, position, 0.05));
        assert!(!allows(&[5], &elements, position, 0.5));
    }
}

#[test]
fn masks_infinities_and_outliers_do_not_set_the_scale() {
    for huge in [f32::MIN, f32::INFINITY] {
        assert!(!allows(&[2, 2], &[huge, huge, huge, 0.5], 3, 0.01));
    }
    assert!(!allows(&[2], &[1e30, 0.5], 1, 0.01));
    assert!(!allows(&[2], &[1e30, 0.5], 0, 1e28));
}

#[test]
fn a_column_has_a_scale_of_its_own() {
    let mut elements = [1e6, 1.0, 1e-2].repeat(8);
    elements[0] = 0.0;
    assert!(allows(&[8, 3], &elements, 0, 100.0));
    assert!(!allows(&[8, 3], &elements, 1, 0.01));
    assert!(!allows(&[8, 3], &elements, 2, 5e-4));
}

#[test]
fn nan_and_infinities_match_only_themselves() {
    let loose = Some(Tolerance { rtol: 1.0, atol: 1.0 });
    let specials = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 0.0];
    for (i, a) in specials.into_iter().enumerate() {
        for (j, e) in specials.into_iter().enumerate() {
            let found = compare_values(&vector([a, 1.0]), &vector([e, 1.5]), loose);
            assert_eq!(found.is_none(), i == j, "{a} against {e}");
        }
    }
    assert_eq!(mismatch(vector([-f32::NAN, -0.0]), vector([f32::NAN, 0.0])), "");
}

#[test]
fn each_kind_of_mismatch_is_named() {
    let sequence = |items| Value::sequence(&vector([0]).ty(), items);
    let nibble = |bits: u8| Array::from_words(DataType::I4, &[], vec![bits]).unwrap().into();
    let complex = |im| vector([Complex32::new(1.0, im)]);
    let optional = |item| Value::optional(&Type::Unknown, item);
    for (actual, expected, part) in [
        (vector([i64::MAX]), vector([i64::MAX - 1]), "expected 9223372036854775806 (error 1.00e0)"),
        (vector([u64::MAX]), vector([u64::MAX - 1]), "18446744073709551615, expected"),
        (vector([true]), vector([false]), "true, expected false"),
        (vector([String::from("\x1b")]), vector([String::new()]), r#""\u{1b}", expected """#),
        (nibble(0xf), nibble(7), "-1, expected 7"),
        (complex(2.0), complex(3.0), "(1.0, 2.0), expected (1.0, 3.0)"),
        (vector([1]), vector([1_i64]), "the type is int32[1], expected int64[1]"),
        (vector([1]), vector([1, 1]), "the shape is int32[1], expected int32[2]"),
        (sequence(vec![]), sequence(vec![vector([1])]), "length is 0, expected 1"),
        (sequence(vec![vector([2])]), sequence(vec![vector([1])]), "item 0: 1 of 1"),
        (optional(None), optional(Some(vector([1]))), "the optional is empty"),
    ] {
        let text = mismatch(actual, expected);
        assert!(text.contains(part), "`{part}` is not in `{text}`");
    }
}

#[track_caller]
fn assert_same(a: &Model, b: &Model) {
    if let Some(difference) = compare_models(a, b) {
        panic!("{difference}");
    }
}

fn with_weight(mut model: Model, name: &str, array: Array) -> Model {
    model.graph.initializers.push(Initializer::new(name, array));
    model
}

#[test]
fn names_order_and_notes_make_no_difference() {
    let ours = ["a = Neg x", "b = Abs x", "u = Sin a", "v = Sin b", "y = Sub a b"];
    let theirs = ["p = Abs x", "s = Sin p", "q = Neg x", "y = Sub q p", "t = Sin q"];
    let mut theirs = model(theirs.map(node));
    theirs.graph.name = "other".into();
    theirs.graph.nodes[0].name = "first".into();
    theirs.producer_name = "other".into();
    theirs.notes.doc = "Other.".into();
    assert_same(&model(ours.map(node)), &theirs);
}

#[test]
fn defaults_and_attribute_order_make_no_difference() {
    let ours = attributes!(transA = true, alpha = 2.0_f32);
    let theirs = attributes!(alpha = 2.0_f32, beta = 1.0_f32, transA = true);
    let theirs = model([node_with("y = Gemm x x _", theirs)]);
    assert_same(&model([node_with("y = Gemm x x", ours)]), &theirs);
}

#[test]
fn how_a_constant_is_stored_makes_no_difference() {
    let two = |name: &str| node_with(&format!("{name} = Constant"), attributes!(value_float = 2.0));
    let ours =
        branch(graph("", "a", [node("a = Mul x w")]), graph("", "b", [node("b = Identity w")]));
    let theirs =
        branch(graph("", "r", [two("k"), node("r = Mul x k")]), graph("", "k", [two("k")]));
    assert_same(&with_weight(model([ours]), "w", Array::scalar(2.0_f32)), &model([theirs]));
}

#[test]
fn names_inside_functions_and_subgraphs_make_no_difference() {
    let repeat = |body| model([node_with("y = Loop _ c x", attributes!(body = body))]);
    let hiding = repeat(graph("i c x", "c z", [node("z = Neg x")]));
    assert_same(&hiding, &repeat(graph("n go a", "go b", [node("b = Neg a")])));
    let capturing = repeat(graph("n go a", "go b", [node("b = Neg x")]));
    assert!(compare_models(&hiding, &capturing).is_some());
    let ours = calling(graph("x", "y", [node("y = Neg x")]));
    assert_same(&ours, &calling(graph("a", "b", [node("b = Neg a")])));
    assert!(compare_models(&ours, &calling(graph("x", "y", [node("y = Abs x")]))).is_some());
}

#[test]
fn whatever_changes_the_meaning_is_a_difference() {
    let nodes = ["a = Softmax x", "y = Sub a w"].map(node);
    let base = with_weight(model(nodes), "w", Array::scalar(0.0_f32));
    let edits: [fn(&mut Model); 8] = [
        |model| model.graph.nodes[1].inputs.reverse(),
        |model| model.graph.nodes[0].attributes.set("axis", 0_i64),
        |model| model.graph.nodes.push(node("unread = Neg x")),
        |model| model.graph.initializers[0].array = Array::scalar(-0.0_f32),
        |model| model.graph.inputs[1].name = "d".into(),
        |model| model.graph.inputs.reverse(),
        |model| model.graph.outputs[0].ty = Type::Unknown,
        |model| model.opsets.set("", 22),
    ];
    for (position, edit) in edits.into_iter().enumerate() {
        let mut changed = base.clone();
        edit(&mut changed);
        assert!(compare_models(&base, &changed).is_some(), "edit {position}");
    }
}

#[test]
fn a_difference_is_a_unified_diff() {
    let adding = |value: f32| {
        with_weight(model(["a = Neg x", "y = Add a w"].map(node)), "w", Array::scalar(value))
    };
    let diff = compare_models(&adding(1.0), &adding(2.0)).unwrap().to_string();
    let expected = r#"   neg_1 = Neg (x)
-  y = Add (neg_1, "float {1.0}")
+  y = Add (neg_1, "float {2.0}")"#;
    assert!(diff.contains(expected), "{diff}");
}

#[test]
fn a_changed_weight_shows_its_element() {
    let adding =
        |values: [i32; 99]| with_weight(model([node("y = Add x w")]), "w", Array::vector(values));
    let mut values = [0; 99];
    values[70] = 5;
    let diff = compare_models(&adding([0; 99]), &adding(values)).unwrap().to_string();
    assert!(diff.contains("the worst is at [70]: 5, expected 0"), "{diff}");
}

#[test]
fn long_chains_and_cycles_are_compared() {
    let links = (0..20_000).map(|i| node(&format!("v{} = Neg v{i}", i + 1)));
    let mut chain =
        model(links.chain(["v0 = Neg y", "y = Neg v20000"].map(node)).collect::<Vec<_>>());
    let forward = chain.clone();
    chain.graph.nodes.reverse();
    assert_same(&forward, &chain);
    assert!(crate::check::check(&chain).iter().any(|problem| problem.message.contains("cycle")));
}

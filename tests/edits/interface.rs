//! Renaming, retyping, and looking at values.

use onnxdsl::DataType;
use onnxdsl::prelude::*;

use crate::support::{assert_gives, assert_refused, assert_same_results, model, operators};

fn nested(opset: i64) -> Model {
    model(
        opset,
        "g (float[n] x, bool c) => (float[n] y) <float[1] w = {2}> {
            a = local.square (x)
            y = If (c) <then_branch = t () => (float[n] p) { p = Mul (x, w) }, else_branch = e () => (float[n] p) { p = Add (a, x) }>
        }
        FUNCTION square (v) => (r) { inner = Mul (v, v)  r = Abs (inner) }",
    )
}

#[test]
fn any_value_is_renamed() {
    let original = nested(13);
    for old in ["x", "y", "w", "a", "p", "inner"] {
        let renamed = original.renamed(old, "new name").unwrap();
        assert_eq!(operators(&renamed), operators(&original));
        assert_eq!(renamed.renamed("new name", old).unwrap().to_string(), original.to_string());
        assert!(renamed.value(old).is_err() && renamed.value("new name").is_ok(), "{renamed}");
        assert_same_results(&renamed, &original);
    }
    assert_refused(original.renamed("x", "p"), &["`p` already"]);
    assert_refused(original.renamed("x", ""), &["empty"]);
    assert_refused(original.renamed("iner", "z"), &["did you mean `inner`"]);
}

#[test]
fn an_input_is_cast_for_all_its_readers() {
    for opset in [7, 13, 21] {
        let edited = nested(opset).with_input_type("x", DataType::I32).unwrap();
        assert_gives(
            &edited,
            &[tensor![3].into(), Tensor::scalar(false).into()],
            &[tensor![12.0_f32].into()],
        );
        assert_eq!(edited.opset(), Some(opset));
    }
    assert_eq!(
        operators(&nested(13).with_input_type("x", DataType::F32).unwrap()),
        operators(&nested(13))
    );
    assert_refused(nested(7).with_input_type("x", DataType::String), &["`convert`"]);
    assert_refused(nested(13).with_input_type("a", DataType::U8), &["no input `a`"]);
}

#[test]
fn a_default_is_cast_only_if_nothing_is_lost() {
    let original = model(
        13,
        "g (float x, float by = {2}, float on = {0.5}) => (float y) { a = Mul (x, by)  y = Add (a, on) }",
    );
    assert_same_results(&original.with_input_type("by", DataType::U8).unwrap(), &original);
    assert_refused(original.with_input_type("on", DataType::U8), &["default of `on`"]);
}

#[test]
fn a_value_knows_its_type_and_its_nodes() {
    let original = nested(13);
    let x = original.value("x").unwrap();
    assert!(x.producer().is_none());
    assert!(x.readers().map(|node| node.op_type()).eq(["square", "Mul", "Add"]));
    let inner = original.value("inner").unwrap();
    assert_eq!((inner.dtype(), inner.shape()), (Some(DataType::F32), shape![n]));
    assert_eq!(inner.producer().unwrap().to_string(), "inner = Mul (v, v)");
    assert_eq!(original.value("v").unwrap().readers().len(), 1);
}

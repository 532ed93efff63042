//! Exported models: their bytes, their interface, and running them.

use std::fs;

use onnxdsl::prelude::*;

use crate::support::{assert_mentions, child_path, rerun_in_child};

type Pair = (Tensor<i32>, Tensor<bool>);

/// Subtracts a row.
///
/// Says "which" are positive,
///   too.
#[script(outputs(difference = [rows, 2], positive))]
fn subtract(#[shape(rows, 2)] a: &Tensor<i32>, #[shape(rows)] b: &Tensor<i32>) -> Pair {
    let mut difference = a - b[ix![:, None]];
    difference[ix![:, 0]] *= 10;
    (difference.clone(), difference > 0)
}

fn model() -> Model {
    subtract::export().build().unwrap()
}

#[test]
fn every_process_exports_the_same_bytes() {
    if let Some(path) = child_path() {
        return subtract::export().save(path).unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    for name in ["first.onnx", "second.onnx"] {
        let path = folder.path().join(name);
        rerun_in_child(&path, &[]);
        assert_eq!(fs::read(path).unwrap(), model().to_bytes().unwrap());
    }
}

#[test]
fn the_doc_comment_is_the_doc_string() {
    let reloaded = Model::from_bytes(&model().to_bytes().unwrap()).unwrap();
    assert_eq!(reloaded.doc(), "Subtracts a row.\n\nSays \"which\" are positive,\n  too.");
    assert_eq!(subtract::export().doc("Another.").build().unwrap().doc(), "Another.");
}

#[test]
fn the_interface_has_the_declared_names_and_shapes() {
    let model = model();
    let interface = model.graph().inputs().chain(model.graph().outputs());
    let shown: Vec<_> = interface.map(|info| format!("{} {}", info.name(), info.shape())).collect();
    assert_eq!(shown, ["a [rows, 2]", "b [rows]", "difference [rows, 2]", "positive [rows, 2]"]);
    assert_eq!((model.graph().name(), model.opset()), ("subtract", Some(21)));
}

#[test]
fn a_saved_model_runs_by_position_and_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("subtract.onnx");
    subtract::export().opset(13).save(&path).unwrap();
    let model = Model::load(path).unwrap();
    let (a, b) = (tensor![[1, 5]], tensor![2]);
    assert_eq!(model.run::<Pair>((&a, &b)).unwrap(), (tensor![[-10, 3]], tensor![[false, true]]));

    let outputs = model.run_named(&[("b", &b), ("a", &a)]).unwrap();
    assert_eq!(outputs.names().collect::<Vec<_>>(), ["difference", "positive"]);
    assert_eq!(outputs.get::<Tensor<i32>>("difference").unwrap(), tensor![[-10, 3]]);
    assert_mentions(outputs.get::<Tensor<i32>>("sum").unwrap_err(), &["`sum`", "difference"]);
    assert_mentions(outputs.get::<Tensor<i32>>("positive").unwrap_err(), &["`positive`", "bool"]);
}

#[test]
fn wrong_inputs_by_position_are_errors() {
    let (model, a, b) = (model(), tensor![[1, 5]], tensor![2]);
    let error = |inputs: &dyn onnxdsl::Values| model.run::<Pair>(inputs).unwrap_err();
    assert_mentions(error(&a), &[r#"["a", "b"]"#, "1 w"]);
    assert_mentions(error(&(&a, &b, &b)), &["3 were given"]);
    assert_mentions(error(&(&a, tensor![2.0_f32])), &["`b`", "float", "int32"]);
    assert_mentions(error(&(&b, &b)), &["`a`", "[rows, 2]", "[1]"]);
    assert_mentions(error(&(tensor![[1, 2, 3]], &b)), &["`a`", "[1, 3]"]);
    assert_mentions(error(&(&a, tensor![2, 3])), &["`b`", "rows"]);
}

#[test]
fn wrong_inputs_by_name_are_errors() {
    let (model, a, b) = (model(), tensor![[1, 5]], tensor![2]);
    let error = |inputs: &[(&str, &dyn onnxdsl::Values)]| model.run_named(inputs).unwrap_err();
    assert_mentions(error(&[("a", &a)]), &["`b`"]);
    assert_mentions(error(&[("a", &a), ("b", &b), ("c", &b)]), &["`c`"]);
    assert_mentions(error(&[("a", &a), ("b", &b), ("b", &b)]), &["`b`"]);
    assert_mentions(error(&[("a", &a), ("b", &tensor![true])]), &["`b`", "bool"]);
    assert_mentions(error(&[("a", &a), ("b", &a)]), &["`b`", "[1, 2]"]);
}

#[test]
fn wrong_output_types_are_errors() {
    let (model, inputs) = (model(), (tensor![[1, 5]], tensor![2]));
    assert_mentions(model.run::<Tensor<i32>>(&inputs).unwrap_err(), &["outputs", "2 values"]);
    assert_mentions(model.run::<[Tensor<i32>; 2]>(&inputs).unwrap_err(), &["outputs", "bool"]);
    assert_mentions(model.run::<(Pair, Pair)>(&inputs).unwrap_err(), &["outputs", "more values"]);
}

#[test]
fn outputs_must_be_as_many_as_their_names() {
    #[script(outputs(y, z))]
    fn single(x: &Tensor<f32>) -> Tensor<f32> {
        -x
    }
    assert_mentions(single::export().build().unwrap_err(), &["names 2 outputs", "returns 1"]);
}

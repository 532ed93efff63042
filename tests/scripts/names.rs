//! The names of structured inputs and outputs.

use onnxdsl::prelude::*;

#[derive(Clone, Values)]
struct Layer {
    past_key: Tensor<f32>,
}

fn names(export: Export<'_>) -> Vec<String> {
    let model = export.build().unwrap();
    let ports = model.graph().inputs().chain(model.graph().outputs());
    ports.map(|port| port.name().to_owned()).collect()
}

#[test]
fn a_separator_joins_the_parts_and_leaves_underscores_alone() {
    #[script(separator = ".", outputs(all_scores, present))]
    fn step(#[input(len = 1)] the_past: Vec<Layer>) -> (Tensor<f32>, Vec<Layer>) {
        (-the_past[0].past_key, the_past)
    }
    assert_eq!(names(step::export()), ["the_past.0.past_key", "all_scores", "present.0.past_key"]);
    assert_eq!(names(step::export().separator("/"))[2], "present/0/past_key");
    assert!(step::export().separator("").build().unwrap_err().message().contains("separator"));
    assert_eq!(step::verify(vec![Layer { past_key: tensor![1.0] }]).0, tensor![-1.0]);
}

#[test]
fn one_name_covers_a_list_of_any_length() {
    #[script(outputs(present))]
    fn copies(x: &Tensor<f32>, count: usize) -> Vec<Tensor<f32>> {
        vec![-x; count]
    }
    assert_eq!(names(copies::export(2)), ["x", "present_0", "present_1"]);
    assert_eq!(names(copies::export(1)), ["x", "present"]);
    assert_eq!(names(copies::export(1).separator(".")), ["x", "present.0"]);
}

#[test]
fn a_declared_output_shape_must_be_possible() {
    let export = Export::new("wrong", |graph| {
        let x = graph.input::<f32>("x", shape![2]);
        graph.output_shaped("y", shape![3], -x);
    });
    assert!(export.build().unwrap_err().message().contains("output `y`"));
}

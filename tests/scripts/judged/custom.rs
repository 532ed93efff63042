//! `op::Custom`, with operators that onnxruntime has.

use onnxdsl::prelude::*;

use super::{check, leave_for_judge};
use crate::support::{assert_mentions, assert_reported, int};

fn quick_gelu() -> op::Custom {
    op::Custom::new("com.microsoft", 1, "QuickGelu")
        .kernel(|x: Tensor<f32>, given| &x * (&x * given.float("alpha").unwrap()).sigmoid())
        .shapes(|inputs, _| vec![inputs[0].clone()])
        .float("alpha", 0.0)
}

#[script]
fn apply(#[shape(n)] x: &Tensor<f32>, operator: &op::Custom) -> Tensor<f32> {
    operator.call(x) // here
}

#[test]
fn a_domain_that_only_a_functions_subgraph_uses_is_imported() {
    #[script(function, domain = "test")]
    fn halved(x: &Tensor<f32>, #[shape()] n: &Tensor<i64>) -> Tensor<f32> {
        let mut y = x.clone();
        for _ in 0..n {
            y = quick_gelu().call(&y);
        }
        y
    }
    #[script(outputs(y = [k]))]
    fn caller(#[shape(k)] x: &Tensor<f32>, #[shape()] n: &Tensor<i64>) -> Tensor<f32> {
        halved(x, n)
    }
    let model = check!(caller(&tensor![8.0_f32], &int(2)) == tensor![2.0]);
    assert!(model.opsets().any(|opset| opset == ("com.microsoft", 1)));
}

#[test]
fn an_operator_with_no_kernel_is_exported_but_not_run() {
    let bare = op::Custom::new("com.microsoft", 1, "QuickGelu").shapes(|inputs, _| inputs.to_vec());
    let (operator, x) = (bare.float("alpha", 0.0), tensor![3.0_f32]);
    assert_reported(onnxdsl::attempt(|| apply(&x, &operator)).unwrap_err(), "without a `kernel`");
    let model = apply::export(&operator).build().unwrap();
    assert_mentions(model.run::<Tensor<f32>>(&x).unwrap_err(), &["QuickGelu"]);
    leave_for_judge(&model, &x, &tensor![1.5_f32]);
    assert_eq!(model.with_kernel(&quick_gelu()).run::<Tensor<f32>>(&x).unwrap(), tensor![1.5]);
}

#[test]
fn an_operator_with_no_kernel_runs_from_a_file_or_beside_one_that_has_a_kernel() {
    #[script]
    fn twice(#[shape(n)] x: &Tensor<f32>, first: &op::Custom) -> Tensor<f32> {
        let y: Tensor<f32> = first.call(x);
        quick_gelu().call(&y)
    }
    let bare = op::Custom::new("com.microsoft", 1, "QuickGelu").shapes(|inputs, _| inputs.to_vec());
    let (operator, x) = (bare.float("alpha", 0.0), tensor![3.0_f32]);
    let file: Model = apply::export(&operator).build().unwrap().to_string().parse().unwrap();
    assert_eq!(file.run::<Tensor<f32>>(&x).unwrap(), tensor![1.5]);
    let mixed = twice::export(&operator).build().unwrap();
    assert_eq!(mixed.run::<Tensor<f32>>(&x).unwrap(), tensor![0.75]);
}

#[test]
fn a_built_in_operator_has_a_kernel_and_a_shape_rule() {
    let operator = op::Custom::new("com.microsoft", 1, "QuickGelu").float("alpha", 0.0).built_in();
    let model = check!(apply(&tensor![3.0_f32]; &operator) == tensor![1.5]);
    assert!(model.to_string().contains("=> (float[n] "), "{model}");
    let unknown = op::Custom::new("com.microsoft", 1, "SlowGelu").built_in();
    assert_reported(apply::export(&unknown).build().unwrap_err(), "not built in");
}

#[test]
fn a_kernel_of_the_users_comes_before_the_built_in_one() {
    let negating = quick_gelu().kernel(|x: Tensor<f32>, _| -x);
    assert_eq!(
        apply::export(&negating).build().unwrap().run::<Tensor<f32>>(tensor![3.0_f32]).unwrap(),
        tensor![-3.0]
    );
}

#[test]
fn a_called_model_brings_its_domains_and_kernels() {
    #[script]
    fn outer(#[shape(n)] x: &Tensor<f32>, inner: &Model) -> Tensor<f32> {
        inner.call(x + 1)
    }
    check!(outer(&tensor![3.0_f32]; &apply::export(&quick_gelu()).build().unwrap()) == tensor![2.0]);
}

#[test]
fn a_kernel_must_give_the_declared_shape() {
    let wrong = quick_gelu().shapes(|_, _| vec![shape![5]]);
    assert_reported(
        onnxdsl::attempt(|| apply(&tensor![1.0], &wrong)).unwrap_err(),
        "its kernel gave",
    );
}

#[test]
fn a_domain_has_one_version() {
    let export = Export::new("versions", |graph| {
        let once = apply(&graph.input("x", shape![1]), &quick_gelu());
        graph.output("y", apply(&once, &op::Custom::new("com.microsoft", 2, "Gelu")));
    });
    assert_reported(export.build().unwrap_err(), "another operator needs version 1");
}

#[test]
fn a_message_says_what_a_custom_operator_lacks() {
    let failure = |operator: op::Custom| {
        let export = Export::new("swapped", |graph| {
            let y: Tensor<f32> = operator.call(graph.input::<f32>("x", shape![2, 3]));
            graph.output("y", (y + 1).swap_axes(0, 1));
        });
        export.build().unwrap_err().message().to_owned()
    };
    let message = failure(op::Custom::new("com.example", 1, "Blur"));
    assert!(message.ends_with("`com.example.Blur`, so give that `op::Custom` its `shapes`"));
    assert!(failure(op::Custom::new("", 1, "Relu")).starts_with("`Relu` is one of the standard's"));
    assert!(failure(op::Custom::new("", 1, "Blur")).contains("has no operator `Blur`; give"));
}

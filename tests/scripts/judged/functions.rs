//! `#[script(function)]`.

use onnxdsl::prelude::*;

use super::{assert_gives, check};
use crate::support::{assert_reported, count, int};

fn names(model: &Model) -> Vec<&str> {
    model.functions().map(|function| function.name()).collect()
}

#[script(function, domain = "test")]
fn leaky<T: Float>(x: &Tensor<T>, #[default(0.5)] alpha: Attr<f32>, shift: Attr<i64>) -> Tensor<T> {
    op::leaky_relu(x, alpha = alpha) + shift
}

#[script]
fn twice(#[shape(n)] x: &Tensor<f32>) -> Tensor<f32> {
    leaky(&leaky(x, 0.25.into(), 0.into()), Attr::default(), 10.into())
}

#[test]
fn calls_with_other_attributes_share_one_body() {
    let model = check!(twice(&tensor![-8.0_f32, 8.0]) == tensor![9.0, 18.0]);
    assert_eq!(names(&model), ["leaky"]);
    let function = model.functions().next().unwrap();
    assert_eq!(function.attribute_names().collect::<Vec<_>>(), ["shift", "alpha"]);
}

#[test]
fn functions_raise_the_ir_version_only_as_far_as_they_need() {
    let at_16 = |inline| twice::export().opset(16).inline_functions(inline).build().unwrap();
    for (model, version) in [(at_16(false), 9), (at_16(true), 8)] {
        assert_eq!(model.ir_version(), version);
        assert_gives(&model, tensor![-8.0_f32], tensor![9.0_f32]);
    }
}

#[test]
fn an_attribute_with_no_default_must_be_given() {
    #[script(function, domain = "test")]
    fn shifted(
        x: &Tensor<i64>,
        by: Attr<i64>, // here
    ) -> Tensor<i64> {
        x + by
    }
    let error = onnxdsl::attempt(|| shifted(&int(1), Attr::default())).unwrap_err();
    assert_reported(error, "attribute `by` is omitted");
}

#[test]
fn attributes_of_every_kind_reach_their_operators() {
    #[script(function, domain = "test")]
    fn mixed(
        x: &Tensor<f32>,
        perm: Attr<Vec<i64>>,
        offsets: Attr<Vec<f32>>,
        mode: Attr<String>,
        negate: Attr<bool>,
    ) -> Tensor<f32> {
        let padded = op::pad(op::transpose(x, perm = perm), [0, 1, 0, 0], mode = mode) + offsets;
        op::where_(negate, -padded, padded)
    }
    #[script(outputs(y = [2, 2]))]
    fn caller(#[shape(1, 2)] x: &Tensor<f32>) -> Tensor<f32> {
        mixed(x, [1, 0].into(), [0.5, 0.0].into(), "edge".into(), true.into())
    }
    check!(caller(&tensor![[1.0_f32, 2.0]]) == tensor![[-1.5, -1.0], [-2.5, -2.0]]);
}

#[test]
fn bodies_that_captured_other_values_or_types_are_other_functions() {
    #[script(function, domain = "test")]
    fn times<T: Number>(x: &Tensor<T>, factor: i64) -> Tensor<T> {
        x * int(factor).cast::<T>()
    }
    #[script]
    fn chain(#[shape()] x: &Tensor<i64>) -> Tensor<f32> {
        times(&times(&times(&times(x, 2), 3), 2).cast(), 2)
    }
    let model = check!(chain(&int(1)) == Tensor::scalar(24.0));
    assert_eq!(names(&model), ["times", "times_1", "times_2"]);
}

#[test]
fn a_function_may_return_its_input_twice() {
    #[script(function, domain = "test")]
    fn both(x: &Tensor<i64>) -> (Tensor<i64>, Tensor<i64>) {
        (x.clone(), x.clone())
    }
    #[script]
    fn caller(#[shape()] x: &Tensor<i64>) -> (Tensor<i64>, Tensor<i64>) {
        both(x)
    }
    check!(caller(&int(4)) == (int(4), int(4)));
}

#[test]
fn a_function_called_in_anothers_subgraph_gets_its_domain_and_attribute() {
    #[script(function, domain = "test.outer")]
    fn repeated(
        x: &Tensor<f32>,
        #[shape()] n: &Tensor<i64>,
        #[default(0.25)] slope: Attr<f32>,
    ) -> Tensor<f32> {
        let mut y = x.clone();
        for i in 0..n {
            if i == 1 {
                continue;
            }
            y = leaky(&y, slope, 1.into());
        }
        y
    }
    #[script(outputs(y = [k], z = [k]))]
    fn caller(#[shape(k)] x: &Tensor<f32>, #[shape()] n: &Tensor<i64>) -> [Tensor<f32>; 2] {
        [repeated(x, n, Attr::default()), repeated(x, n, 0.5.into())]
    }
    let expected = [tensor![0.25_f32, 3.0], tensor![-2.5, 3.0]];
    let model = check!(caller(&tensor![-16.0_f32, 1.0], &int(3)) == expected.clone());
    assert_eq!(names(&model), ["leaky", "repeated"]);

    let inlined = caller::export().inline_functions(true).build().unwrap();
    assert_eq!((inlined.functions().len(), inlined.opsets().len()), (0, 1));
    assert_gives(&inlined, (tensor![-16.0_f32, 1.0], int(3)), expected);
}

#[test]
fn a_function_returns_early_inside_its_callers_loop() {
    #[script(function, domain = "test")]
    fn step(#[shape()] n: &Tensor<i64>) -> Tensor<i64> {
        if n % 2 == 0 {
            return n / 2;
        }
        3 * n + 1
    }
    #[script]
    fn collatz(#[shape()] mut n: Tensor<i64>) -> Tensor<i64> {
        let mut steps = int(0);
        while n != 1 {
            (n, steps) = (step(&n), steps + 1);
        }
        steps
    }
    assert_eq!(names(&check!(collatz(int(6)) == int(8))), ["step"]);
}

#[test]
fn recursion_on_the_host_gives_no_recursive_function() {
    #[script(function, domain = "test")]
    fn power(x: &Tensor<i64>, n: u32) -> Tensor<i64> {
        if n == 1 { x.clone() } else { x * power(x, n - 1) }
    }
    #[script]
    fn cube(#[shape()] x: &Tensor<i64>) -> Tensor<i64> {
        power(x, 3)
    }
    assert_eq!(names(&check!(cube(&int(2)) == int(8))), ["power", "power_1", "power_2"]);
}

#[test]
fn a_functions_size_names_mean_something_else_in_each_call() {
    #[script(function, domain = "test")]
    fn doubled(#[shape(n)] x: &Tensor<i64>) -> Tensor<i64> {
        let mut y = x.clone();
        while y.sum(..) < 10 {
            y *= 2;
        }
        y
    }
    #[script]
    fn caller(#[shape(n)] a: &Tensor<i64>, #[shape(m)] b: &Tensor<i64>) -> [Tensor<i64>; 3] {
        [doubled(a), doubled(b), doubled(b).dim(0)]
    }
    let model = check!(
        caller(&tensor![1, 2], &tensor![1, 2, 3]) == [tensor![4, 8], tensor![2, 4, 6], int(3)]
    );
    assert_eq!(names(&model), ["doubled"]);
}

#[test]
fn a_function_whose_result_is_unused_is_left_out() {
    #[script]
    fn caller(#[shape()] x: &Tensor<f32>) -> Tensor<f32> {
        leaky(x, 1.0.into(), 1.into());
        -x
    }
    let model = check!(caller(&Tensor::scalar(1.0_f32)) == Tensor::scalar(-1.0));
    assert_eq!((model.functions().len(), model.opsets().len(), count(&model, "leaky")), (0, 1, 0));
}

#[test]
fn an_attribute_cannot_reach_another_function_as_a_host_value() {
    struct Settings(Attr<i64>);
    #[script(function, domain = "test")]
    fn inner(x: &Tensor<i64>, by: Attr<i64>, settings: &Settings) -> Tensor<i64> {
        x * by + settings.0 // here
    }
    #[script(function, domain = "test")]
    fn outer(x: &Tensor<i64>, by: Attr<i64>) -> Tensor<i64> {
        inner(x, 2.into(), &Settings(by))
    }
    let export = Export::new("caller", |graph| {
        let x = graph.input("x", shape![]);
        graph.output("y", outer(&x, 5.into()));
    });
    assert_reported(export.build().unwrap_err(), "attribute `by` is used outside its function");
}

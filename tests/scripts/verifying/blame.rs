//! The line and the run that `verify` names, where the graph does not keep step with the call.

use onnxdsl::prelude::*;

use super::{Fault, failure_of, noise};
use crate::support::{assert_mentions, int};

/// Plants a fault in each of `calls` in turn.
#[track_caller]
fn assert_each_is_named<R>(calls: &[usize], gain: f64, verify: impl Fn(&Fault) -> R) {
    verify(&Fault::default());
    for &call in calls {
        let fault = Fault::at(call, gain);
        fault.assert_named_in(&failure_of(|| verify(&fault)));
    }
}

fn pair() -> Tensor<f32> {
    tensor![1.0, 3.0]
}

fn place(line: u32) -> String {
    format!("{}:{line}:", file!())
}

#[script]
fn scaled(x: &Tensor<f32>, factor: f64, fault: &Fault) -> Tensor<f32> {
    x * (factor * fault.gain())
}

#[test]
fn runs_with_equal_values_are_told_apart() {
    #[script]
    fn chain(#[shape(n)] mut x: Tensor<f32>, factors: &[f64], fault: &Fault) -> Tensor<f32> {
        fault.begin();
        for &factor in factors {
            x = scaled(&x, factor, fault);
        }
        x
    }
    // In the second, a wrong run gives just what the next one should.
    for factors in [[1.0; 4], [1.0, 2.0, 1.0, 2.0]] {
        assert_each_is_named(&[0, 1, 2, 3], 2.0, |fault| chain::verify(pair(), &factors, fault));
    }
}

#[test]
fn folded_unused_and_merged_runs_are_counted() {
    #[script]
    fn thinned(#[shape(n)] x: &Tensor<f32>, fault: &Fault) -> Tensor<f32> {
        fault.begin();
        let folded = scaled(&tensor![5.0, 8.0], 2.0, fault);
        let _unused = scaled(x, 3.0, fault).sqrt();
        let merged = scaled(x, 4.0, fault) + scaled(x, 4.0, fault);
        let last = scaled(x, 5.0, fault);
        scaled(&(folded + merged + last), 6.0, fault)
    }
    assert_each_is_named(&[2, 4, 5], 7.0, |fault| thinned::verify(&pair(), fault));

    let fault = Fault::at(0, 7.0);
    let message = failure_of(|| thinned::verify(&pair(), &fault));
    let maker = format!("a constant made by Mul at {}", place(fault.lines.borrow()[0]));
    assert_mentions(message.lines().last().unwrap(), &[&maker, "in run 1 of 6"]);
}

#[test]
fn a_run_in_a_traced_loop_counts_the_earlier_trips() {
    const LINE: u32 = line!() + 8;
    #[script]
    fn bounded(#[shape()] n: &Tensor<i64>, fault: &Fault) -> Tensor<i64> {
        let limit = if fault.begin() { 9 } else { 6 };
        let mut total = int(0);
        for i in 0..n {
            if i % 2 == 0 {
                // The trips before and after give what the wrong one does.
                let is_inside = (i % 10).less(limit);
                total += is_inside.cast::<i64>();
            }
        }
        total
    }
    let message = failure_of(|| bounded::verify(&int(14), &Fault::default()));
    assert_mentions(message, &["made by Less", &place(LINE), "in run 4 of 7: ", "true, expected"]);
}

#[test]
fn a_fault_may_change_the_number_of_trips() {
    const LINE: u32 = line!() + 4;
    #[script]
    fn doubling(#[shape()] mut x: Tensor<i64>, fault: &Fault) -> Tensor<i64> {
        let limit = if fault.begin() { 100 } else { 20 };
        while x < limit {
            x *= 2;
        }
        x
    }
    let message = failure_of(|| doubling::verify(int(1), &Fault::default()));
    assert_mentions(message, &["made by Less", &place(LINE), "in run 6 of 6"]);
}

#[test]
fn a_line_that_also_runs_in_the_body_of_a_scan_is_not_blamed_for_that() {
    fn squared(x: &Tensor<f32>) -> Tensor<f32> {
        x * x
    }
    #[script]
    fn scanned(#[shape(n)] x: &Tensor<f32>, fault: &Fault) -> Tensor<f32> {
        fault.begin();
        let (y, _) = op::scan(x, tensor![1, 2], |y, row| (squared(&y), row));
        squared(&y) * fault.gain()
    }
    assert_each_is_named(&[0], 2.0, |fault| scanned::verify(&pair(), fault));
}

#[test]
fn a_node_of_a_function_is_named_with_its_call() {
    #[script(function, domain = "example")]
    fn layer(#[shape(n)] x: &Tensor<f32>, fault: &Fault) -> Tensor<f32> {
        op::swish(x) * fault.gain()
    }
    #[script]
    fn layers(#[shape(n)] x: &Tensor<f32>, fault: &Fault) -> Tensor<f32> {
        fault.begin();
        layer(&layer(&layer(x, fault), fault), fault)
    }
    assert_each_is_named(&[0, 2], 1.001, |fault| layers::verify(&pair(), fault));
}

#[test]
fn another_operator_attribute_or_operand_is_blamed_and_not_its_reader() {
    const LINE: u32 = line!() + 4;
    #[script]
    fn varied(#[shape(n)] x: &Tensor<f32>, wrong: u32, fault: &Fault) -> Tensor<f32> {
        let wrong = if fault.begin() { wrong } else { u32::MAX };
        let bent = if wrong == 0 { x.tanh() } else { op::sigmoid(x) };
        let leaked = op::leaky_relu(bent - 1, alpha = if wrong == 1 { 0.1001 } else { 0.1 });
        let wired = &leaked * if wrong == 2 { &leaked } else { x };
        wired[1..] + 1e-3
    }
    for (wrong, op) in (0..).zip(["Tanh", "LeakyRelu", "Mul"]) {
        let message =
            failure_of(|| varied::verify(&tensor![-1.0, -30.0, 0.5], wrong, &Fault::default()));
        assert_mentions(message, &[&format!("made by {op} at {}", place(LINE + wrong))]);
    }
}

#[test]
fn another_operator_is_followed_out_of_a_loop_and_a_called_model() {
    const LINE: u32 = line!() + 10;
    #[script]
    fn varied(
        #[shape(n)] mut x: Tensor<f32>,
        models: &[Model; 2],
        wrong: u32,
        fault: &Fault,
    ) -> Tensor<f32> {
        let wrong = if fault.begin() { wrong } else { u32::MAX };
        for _ in 0..x.dim(0) {
            x = if wrong == 0 { x.tanh() } else { op::sigmoid(x) };
        }
        models[usize::from(wrong == 1)].call::<Tensor<f32>>(x) + 1
    }
    let model = |op: &str| {
        let header = r#"<ir_version: 10, opset_import: ["": 21]>"#;
        format!("{header} inner (float[n] x) => (float[n] y) {{ y = {op} (x) }}").parse().unwrap()
    };
    let models = [model("Exp"), model("Sin")];
    for (wrong, op, line) in [(0, "Tanh", LINE), (1, "Sin", LINE + 2)] {
        let message = failure_of(|| varied::verify(pair(), &models, wrong, &Fault::default()));
        assert_mentions(message, &[&format!("made by {op} at {}", place(line))]);
    }
}

#[test]
fn a_difference_as_small_as_rounding_is_not_blamed() {
    #[script]
    fn nudged(#[shape(n, m)] x: &Tensor<f32>, weight: &Tensor<f32>, fault: &Fault) -> Tensor<f32> {
        let nudge = if fault.begin() { 1.0 + f32::EPSILON } else { 1.0 };
        let mut y = op::swish(x * nudge);
        for _ in 0..3 {
            y = y.matmul(weight) * fault.gain();
        }
        y
    }
    let (x, weight) = (noise(&[16, 32], 100.0), noise(&[32, 32], 1.0));
    assert_each_is_named(&[0, 2], 1.01, |fault| nudged::verify(&x, &weight, fault));
}

#[test]
fn steps_that_depend_on_what_is_known_of_the_sizes_are_not_blamed() {
    #[script]
    fn edited(#[shape(n, m)] mut x: Tensor<f32>, fault: &Fault) -> Tensor<f32> {
        fault.begin();
        for i in 0..3 {
            x[ix![i::2, ::-1]] += x[ix![-1, None]];
            x[x > 50] = 0;
            x[ix![[0, 2], [1, -1]]] = x.diagonal(0)[..2];
            x = x.reshape((x.dim(1), -1)).transpose(..) * fault.gain();
        }
        x.flatten() / x.dim(0).cast::<f32>()
    }
    assert_each_is_named(&[0, 2], 2.0, |fault| edited::verify(noise(&[5, 4], 30.0), fault));
}

#[test]
fn a_tensor_that_is_too_large_to_keep_is_judged_by_a_sample() {
    const LINE: u32 = line!() + 5;
    #[script]
    fn large(#[shape(2)] x: &Tensor<f32>, fault: &Fault) -> Tensor<f32> {
        // Views of 80 MB and more, which take no memory.
        let (rows, at) = (op::expand(x, [20_000_000, 2]), i64::from(fault.begin()));
        let column = rows[ix![:, at:at + 1]];
        column[-1] + 1
    }
    let message = failure_of(|| large::verify(&pair(), &Fault::default()));
    assert_mentions(message, &["made by Slice", &place(LINE), "in a sample of float[20000000, 1]"]);
}

//! Random operators, where the export drops some of the eager call's draws.

use onnxdsl::prelude::*;
use onnxdsl::testing::Verify;

use super::{Fault, failure_of};
use crate::support::{assert_mentions, int};

fn zeros() -> Tensor<f32> {
    Tensor::zeros([16])
}

/// `verify` also passes where it cannot line the draws up, so a fault shows that it did.
#[track_caller]
fn assert_lined_up(verify: impl Fn(&Fault) -> Tensor<f32>) -> Tensor<f32> {
    let fault = Fault::at(0, 1.001);
    fault.assert_named_in(&failure_of(|| verify(&fault)));
    verify(&Fault::default())
}

#[script]
fn jittered(#[shape(n)] x: &Tensor<f32>) -> Tensor<f32> {
    x + op::random_normal_like::<f32>(x) * 0.5
}

#[test]
fn each_call_of_a_helper_draws_anew_and_any_may_be_unused() {
    #[script]
    fn picked(#[shape(n)] x: &Tensor<f32>, pair: [usize; 2], fault: &Fault) -> Tensor<f32> {
        fault.begin();
        let all: Vec<_> = (0..12).map(|_| jittered(x)).collect();
        (&all[pair[0]] - &all[pair[1]]) * fault.gain()
    }
    for pair in [[0, 1], [11, 4]] {
        let difference = assert_lined_up(|fault| picked::verify(&zeros(), pair, fault));
        assert!(difference.abs().min(..).item() > 0.0);
    }
}

#[script]
fn wandering(
    #[shape(n)] mut x: Tensor<f32>,
    #[shape()] trips: &Tensor<i64>,
    fault: &Fault,
) -> Tensor<f32> {
    fault.begin();
    let _unused = op::random_uniform_like::<f32>(&x);
    for _ in 0..trips {
        let _unused = jittered(&x);
        if op::random_uniform_like::<f32>(&x)[0] > 0.5 {
            x = jittered(&x);
        }
    }
    while x[0] < 3 {
        x += op::random_uniform_like::<f32>(&x);
    }
    x * fault.gain()
}

#[test]
fn draws_may_be_in_branches_and_loops_and_steer_them() {
    for trips in [0, 1, 40] {
        let end = assert_lined_up(|fault| wandering::verify(zeros(), &int(trips), fault));
        assert!(end.to_vec()[0] >= 3.0);
    }
}

#[test]
fn a_draw_that_only_this_input_has_no_use_for_is_kept() {
    #[script]
    fn latest(
        #[shape(n)] x: &Tensor<f32>,
        #[shape()] trips: &Tensor<i64>,
        fault: &Fault,
    ) -> Tensor<f32> {
        fault.begin();
        let mut latest = x.clone();
        for _ in 0..trips {
            let _unused = op::random_uniform_like::<f32>(x);
            latest = jittered(x);
        }
        latest * fault.gain()
    }
    assert_lined_up(|fault| latest::verify(&zeros(), &int(20), fault));
}

#[test]
fn draws_may_be_in_functions_bodies_and_called_models() {
    #[script(function, domain = "example")]
    fn second(#[shape(n)] x: &Tensor<f32>) -> Tensor<f32> {
        (jittered(x), jittered(x)).1
    }
    #[script]
    fn both(#[shape(n)] x: &Tensor<f32>) -> (Tensor<f32>, Tensor<f32>) {
        (jittered(x), jittered(x))
    }
    #[script]
    fn nested(#[shape(n)] x: &Tensor<f32>, model: &Model, fault: &Fault) -> Tensor<f32> {
        fault.begin();
        let (_, y): (Tensor<f32>, Tensor<f32>) = model.call(second(x));
        let (y, _) = op::scan(y, tensor![1, 2], |y, row| (jittered(&y), row));
        second(&y) * fault.gain()
    }
    let model = both::export().build().unwrap();
    assert_ne!(nested::verify(&zeros(), &model, &Fault::default()), zeros());
    let message = failure_of(|| nested::verify(&zeros(), &model, &Fault::at(0, 2.0)));
    assert_mentions(message, &["differs from the eager result"]);
}

#[test]
fn draws_may_be_expanded_and_feed_expansions() {
    #[script]
    fn thinned(#[shape(n)] x: &Tensor<f32>, fault: &Fault) -> Tensor<f32> {
        fault.begin();
        let half = x + 0.5;
        let coins = [(); 10].map(|()| op::bernoulli::<f32>(&half));
        let kept = op::dropout(jittered(x), ratio = 0.25_f32, training_mode = true);
        op::rms_normalization(kept + &coins[7], half * 1e3) * fault.gain() - 500
    }
    for opset in [13, 21] {
        Verify::new()
            .opset(opset)
            .run(|| assert_lined_up(|fault| thinned::verify(&zeros(), fault)));
    }
}

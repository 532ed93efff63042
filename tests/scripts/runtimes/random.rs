//! Bernoulli gives 1 with the probability that it is given.

use onnxdsl::prelude::*;
use onnxdsl::{Attr, bf16, f16};

use super::in_each_runtime;
use crate::support::{count, int};

const DRAWS: usize = 4000;

/// From opset 22 on, onnxruntime has no random numbers.
const OPSETS: std::ops::RangeInclusive<i64> = 13..=21;

/// The model draws from each row of its input. The margin is six standard deviations.
#[track_caller]
fn assert_fair<T: Float, U: Element>(model: &Model) {
    let probabilities = tensor![[0.0_f32], [1.0], [0.9]].expand([3, DRAWS]).cast::<T>();
    for draws in in_each_runtime::<Tensor<U>>(model, probabilities) {
        let shares = draws.unwrap().cast::<f64>().mean(1).to_vec();
        assert!(shares[..2] == [0.0, 1.0] && (shares[2] - 0.9).abs() < 0.03, "{shares:?}");
    }
}

macro_rules! coins {
    ($($name:ident: $T:ty => $U:ty;)+) => {$(
        #[test]
        fn $name() {
            #[script]
            fn coins(#[shape(3, n)] p: &Tensor<$T>, is_seeded: bool) -> Tensor<$U> {
                if is_seeded { op::Bernoulli::new(p).seed(7).call() } else { op::bernoulli(p) }
            }
            for is_seeded in [false, true] {
                coins::verify(&Tensor::<f32>::full([3, 20], 0.5).cast(), is_seeded);
                for opset in OPSETS {
                    assert_fair::<$T, $U>(&coins::export(is_seeded).opset(opset).build().unwrap());
                }
            }
        }
    )+};
}

coins! {
    coins_of_f32_are_fair: f32 => f32;
    coins_of_f64_are_fair: f64 => bool;
    coins_of_f16_are_fair: f16 => f16;
    coins_of_bf16_are_fair: bf16 => i64;
}

#[test]
fn coins_are_fair_in_functions_and_subgraphs() {
    #[script(function, domain = "example")]
    fn toss(p: &Tensor<f64>, seed: Attr<f32>) -> Tensor<f64> {
        op::Bernoulli::new(p).seed(seed).call()
    }
    #[script]
    fn called(#[shape(3, n)] p: &Tensor<f64>) -> Tensor<f64> {
        toss(p, 3.0.into())
    }
    #[script]
    fn nested(#[shape(3, n)] p: &Tensor<f64>) -> Tensor<f64> {
        let mut coins = p.clone();
        for _ in 0..p.dim(1).minimum(int(1)) {
            if p.sum(..) > 0 {
                coins = op::bernoulli(&coins);
            }
        }
        coins
    }
    called::verify(&Tensor::full([3, 20], 0.5));
    nested::verify(&Tensor::full([3, 20], 0.5));
    for opset in OPSETS {
        assert_fair::<f64, f64>(&called::export().opset(opset).build().unwrap());
        assert_fair::<f64, f64>(&nested::export().opset(opset).build().unwrap());
    }
}

#[test]
fn coins_are_fair_in_a_called_model() {
    #[script]
    fn wrapper(#[shape(3, n)] p: &Tensor<f32>, inner: &Model) -> Tensor<f32> {
        inner.call(p)
    }
    let inner: Model = r#"<ir_version: 8, opset_import: ["": 15]>
        inner (float[3, n] p) => (float[3, n] y) { y = Bernoulli (p) }"#
        .parse()
        .unwrap();
    assert_fair::<f32, f32>(&wrapper::export(&inner).build().unwrap());

    let newer = wrapper::export(&inner).opset(22).build().unwrap();
    assert_eq!(count(&newer, "Bernoulli"), 1);
}

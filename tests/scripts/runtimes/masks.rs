//! A padding mask and a causal mask together.

use onnxdsl::nn::{Linear, SelfAttention, causal_mask, padding_mask};
use onnxdsl::prelude::*;
use onnxdsl::{bf16, f16};

/// A score is minus the product of two positions' values, so every score is low.
fn attention<T: Float>() -> SelfAttention<T> {
    let linear = |weight: Tensor<f32>| {
        let mut weights = Weights::new();
        weights.insert("weight", &weight.cast::<T>()).unwrap();
        Linear::load(&weights).unwrap()
    };
    SelfAttention::new(linear(tensor![[1.0], [-1.0], [1.0]]), linear(tensor![[1.0]]), 1).unwrap()
}

macro_rules! float_types {
    ($($name:ident: $T:ty;)+) => {$(
        #[test]
        fn $name() {
            #[script]
            fn attend(
                #[shape(batch, n, 1)] x: &Tensor<$T>,
                #[shape(batch, n)] present: &Tensor<i64>,
                layer: &SelfAttention<$T>,
            ) -> Tensor<$T> {
                let mask = padding_mask::<$T, i64>(present) + causal_mask::<$T>(x.dim(1), x.dim(1));
                layer.forward(x, Some(&mask))
            }
            // Padding comes first, so some positions see nothing but padding.
            let present = tensor![[0, 1, 1], [0, 0, 0], [0, 0, 1]];
            let x = tensor![[5.0_f32, 6.0, 30.0], [200.0, 210.0, 220.0], [5.0, 4.5, 5.25]].unsqueeze(2);
            let y = attend::verify(&x.cast(), &present, &attention()).cast::<f32>();
            assert!(!y.is_nan().any(..).item(), "{y}");
            assert_eq!(y.at(present.equal(1)), tensor![[6.0], [6.0], [5.25]]);
        }
    )+};
}

float_types! {
    two_masks_give_no_nan_in_f16: f16;
    two_masks_give_no_nan_in_bf16: bf16;
    two_masks_give_no_nan_in_f32: f32;
    two_masks_give_no_nan_in_f64: f64;
}

#[test]
fn the_sum_of_two_masks_is_finite_in_f16() {
    let mask = padding_mask::<f16, i64>(tensor![[0, 0]]) + causal_mask::<f16>(2, 2);
    assert_eq!(mask.cast::<f32>(), tensor![[[[-32752.0, -65504.0], [-32752.0, -32752.0]]]]);
}

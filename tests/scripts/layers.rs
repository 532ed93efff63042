//! The layers of `nn`, on values worked out by hand.

use onnxdsl::nn::{
    BatchNorm, Conv, Embedding, LayerNorm, Linear, SelfAttention, causal_mask, padding_mask,
};
use onnxdsl::prelude::*;
use onnxdsl::testing::assert_close;

use crate::support::assert_mentions;

fn weights<const N: usize>(entries: [(&str, Tensor<f32>); N]) -> Weights {
    let mut weights = Weights::new();
    entries.iter().for_each(|(name, tensor)| weights.insert(name, tensor).unwrap());
    weights
}

#[test]
fn joined_linear_layers_give_their_outputs_side_by_side() {
    let biased = Linear::load(&weights([("weight", tensor![[1.0, 2.0]]), ("bias", tensor![10.0])]));
    let plain = Linear::load_transposed(&weights([("weight", tensor![[3.0], [4.0]])]));
    let both = Linear::<f32>::concat(&[biased.unwrap(), plain.unwrap()]).unwrap();
    assert_eq!(both.forward(tensor![[1.0, 1.0]]), tensor![[13.0, 7.0]]);
}

#[test]
fn a_weight_of_the_wrong_shape_is_named() {
    let flat = weights([("fc.weight", tensor![1.0])]).prefix("fc");
    assert_mentions(Linear::<f32>::load(&flat).unwrap_err(), &["fc.weight", "[1]"]);
    let long_bias = weights([("weight", tensor![[1.0]]), ("bias", tensor![1.0, 2.0])]);
    assert_mentions(Linear::<f32>::load(&long_bias).unwrap_err(), &["bias", "[2]", "[1]"]);
}

#[test]
fn a_wrong_input_is_reported_at_the_call_of_the_layer() {
    let layer = Linear::<f32>::load(&weights([("weight", tensor![[1.0, 2.0]])])).unwrap();
    let error = onnxdsl::attempt(|| layer.forward(tensor![1.0])).unwrap_err();
    assert_eq!(error.location().map(|at| (at.file(), at.line())), Some((file!(), line!() - 1)));
}

#[test]
fn a_tied_table_is_stored_once() {
    #[script]
    fn scores(#[shape(n)] ids: &Tensor<i64>, table: &Embedding) -> Tensor<f32> {
        table.tied_linear().forward(table.forward(ids))
    }
    let rows = Tensor::<f32>::arange(0, 3, 1).unsqueeze(1) * Tensor::ones([512]);
    let table = Embedding::load(&weights([("weight", rows)])).unwrap();
    assert_eq!(scores::verify(&tensor![1], &table), tensor![[0.0, 512.0, 1024.0]]);
    assert!(scores::export(&table).build().unwrap().graph().initializer_names().eq(["weight"]));
}

#[test]
fn normalisations() {
    let stored = weights([
        ("weight", tensor![2.0, 3.0]),
        ("bias", tensor![0.0, 1.0]),
        ("running_mean", tensor![0.0, 1.0]),
        ("running_var", tensor![3.0, 15.0]),
    ]);
    let x = tensor![[1.0_f32, 5.0]];
    assert_close(&LayerNorm::load(&stored, 12.0).unwrap().forward(&x), &tensor![[-1.0, 2.5]]);
    assert_close(&BatchNorm::load(&stored, 1.0).unwrap().forward(&x), &tensor![[1.0, 4.0]]);
}

#[test]
fn a_strided_padded_convolution() {
    let stored = weights([("weight", tensor![[[1.0, 10.0]]]), ("bias", tensor![0.5])]);
    let conv = Conv::<f32>::load(&stored).unwrap().stride(2).padding(1);
    assert_eq!(conv.forward(tensor![[[1.0, 2.0, 3.0]]]), tensor![[[10.5, 32.5]]]);
}

/// With equal scores, attention is the mean of the values that the mask leaves.
fn averaging() -> SelfAttention {
    let linear = |weight| Linear::load(&weights([("weight", weight)])).unwrap();
    SelfAttention::new(linear(tensor![[0.0], [0.0], [1.0]]), linear(tensor![[1.0]]), 1).unwrap()
}

#[test]
fn padding_is_not_attended_to() {
    let mask = padding_mask(tensor![[1, 1, 0]]);
    let means = averaging().forward(tensor![[[2.0], [4.0], [9.0]]], Some(&mask));
    assert_close(&means, &tensor![[[3.0], [3.0], [3.0]]]);
}

#[test]
fn a_cache_continues_a_causal_sequence() {
    #[script]
    fn in_two_parts(#[shape(1, n, 1)] x: &Tensor<f32>, attention: &SelfAttention) -> Tensor<f32> {
        let mut cache = attention.empty_cache(1);
        let first = attention.forward_cached(x[ix![:, :1]], None, &mut cache);
        let mask = causal_mask(x.dim(1) - 1, x.dim(1));
        op::concat(
            [first, attention.forward_cached(x[ix![:, 1:]], Some(&mask), &mut cache)],
            axis = 1,
        )
    }
    let means = in_two_parts::verify(&tensor![[[2.0], [4.0], [9.0]]], &averaging());
    assert_close(&means, &tensor![[[2.0], [3.0], [5.0]]]);
}

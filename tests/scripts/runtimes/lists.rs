//! A number where ONNX wants a list of one, and the other way round.

use onnxdsl::attempt;
use onnxdsl::prelude::*;

use super::{assert_gives, operators};
use crate::support::{assert_reported, int};

/// Calls `script` on `[[1, 3, 2]]` with `number` in each of these shapes, as a constant and as an input.
#[track_caller]
fn check<N: Element, T: Element>(
    script: fn(&Tensor<f32>, &Tensor<N>) -> Tensor<T>,
    number: N,
    expected: &Tensor<T>,
) {
    let x = tensor![[1.0, 3.0, 2.0]];
    for (dims, shape) in [(&[][..], shape![]), (&[1], shape![1]), (&[1, 1], shape![1, 1])] {
        let number = Tensor::full(dims, number.clone());
        assert_eq!(&script(&x, &number), expected);
        for is_traced in [false, true] {
            let export = Export::new("call", |graph| {
                let (x, input) = (graph.input("x", shape![1, 3]), graph.input("n", shape.clone()));
                graph.output("y", script(&x, if is_traced { &input } else { &number }));
            });
            assert_gives(&export.build().unwrap(), (&x, &number), expected);
        }
    }
}

macro_rules! calls {
    ($($name:ident: |$x:pat_param, $n:ident: $N:ty = $number:literal| $call:block => $expected:expr;)+) => {$(
        #[test]
        fn $name() {
            #[script]
            fn call($x: &Tensor<f32>, $n: &Tensor<$N>) -> Tensor<f32> $call
            check(call, $number, &$expected);
        }
    )+};
}

calls! {
    k: |x, n: i64 = 2| { op::top_k(x, n).0 } => tensor![[3.0, 2.0]];
    axes_of_a_sum: |x, n: i64 = 1| { op::reduce_sum(x, axes = n) } => tensor![[6.0]];
    axes_of_a_maximum: |x, n: i64 = -1| { op::reduce_max(x, axes = n) } => tensor![[3.0]];
    axes_of_squeeze: |x, n: i64 = 0| { op::squeeze(x, axes = n) } => tensor![1.0, 3.0, 2.0];
    axes_of_pad: |x, n: i64 = 1| { op::pad(x, [1, 0], axes = n) } => tensor![[0.0, 1.0, 3.0, 2.0]];
    bounds_of_slice: |x, n: i64 = 1| { op::slice(x, n, 3, axes = n, steps = n) } => tensor![[3.0, 2.0]];
    shape_of_reshape: |x, n: i64 = -1| { op::reshape(x, n) } => tensor![1.0, 3.0, 2.0];
    shape_of_expand: |x, n: i64 = 2| { op::expand(x[0][0], n) } => tensor![1.0, 1.0];
    shape_of_a_constant: |_x, n: i64 = 2| { op::constant_of_shape(n) } => tensor![0.0, 0.0];
    shape_of_a_crop: |x, n: i64 = 1| { op::center_crop_pad(x, n, axes = 1) } => tensor![[3.0]];
    shapes_of_col2im: |x, n: i64 = 3| { op::col2im(x.unsqueeze(0), n, 1) } => tensor![[[1.0, 3.0, 2.0]]];
    repeats: |x, n: i64 = 2| { op::tile(x[0], n) } => tensor![1.0, 3.0, 2.0, 1.0, 3.0, 2.0];
    split: |x, n: i64 = 3| { op::split(x, split = n, axis = 1).remove(0) } => tensor![[1.0, 3.0, 2.0]];
    sizes: |x, n: i64 = 1| { op::resize(x, sizes = n, axes = 1) } => tensor![[3.0]];
    scales: |x, n: f32 = 2.0| { op::resize(x[0][..1], scales = n) } => tensor![1.0, 1.0];

    bound_of_clip: |x, n: f32 = 2.0| { op::clip(x, max = n) } => tensor![[1.0, 2.0, 2.0]];
    axis_of_cum_sum: |x, n: i64 = 1| { op::cum_sum(x, n) } => tensor![[1.0, 4.0, 6.0]];
    diagonal: |x, n: i64 = 1| { op::trilu(x, k = n) } => tensor![[0.0, 3.0, 2.0]];
    depth: |_x, n: i64 = 2| { op::one_hot([1], n, tensor![0.0_f32, 1.0]) } => tensor![[0.0, 1.0]];
    ratio: |x, n: f32 = 0.5| { op::dropout(x, ratio = n, training_mode = [false]) } => tensor![[1.0, 3.0, 2.0]];
    limit: |_x, n: f32 = 300.0| { op::range(0, n, 1)[-1] } => Tensor::scalar(299.0);
    end: |_x, n: f32 = 3.0| { Tensor::<f32>::arange(0, n, 1.5) } => tensor![0.0, 1.5];
    size_of_a_window: |_x, n: i64 = 400| { op::hann_window::<f32>(n)[200] } => Tensor::scalar(1.0);
    length_of_a_transform: |x, n: i64 = 1| { op::dft(x.unsqueeze(2), dft_length = n, axis = n) } => tensor![[[1.0, 0.0]]];
    length_of_a_frame: |x, n: i64 = 2| { op::stft(x.unsqueeze(2), n, frame_length = n).round() } => tensor![[[[4.0, 0.0], [-2.0, 0.0]]]];
}

#[test]
fn a_number_serves_for_a_list_attribute_or_one_channel() {
    #[script]
    fn layers(#[shape(1, 1, n)] x: &Tensor<f32>) -> Tensor<f32> {
        let sums = op::conv(x, tensor![[[1.0_f32, 1.0]]], b = 10, strides = 2);
        op::max_pool(sums, kernel_shape = 2) + op::constant::<f32>(value_floats = 0.5)
    }
    assert_eq!(layers::verify(&tensor![[[1.0, 2.0, 3.0, 4.0]]]), tensor![[[17.5]]]);
}

#[test]
fn a_list_of_unknown_rank_may_turn_out_to_be_a_number() {
    #[script]
    fn best(#[shape(n)] x: &Tensor<f32>, k: &Tensor<i64>) -> Tensor<f32> {
        op::top_k(x, k).0
    }
    #[script]
    fn flat(#[shape(1, 2)] x: &Tensor<f32>, count: &Tensor<i64>) -> Tensor<f32> {
        op::reshape(x, count) + tensor![1.0, 1.0]
    }
    assert_eq!(flat::verify(&tensor![[1.0, 3.0]], &int(2)), tensor![2.0, 4.0]);
    for k in [int(1), tensor![1]] {
        assert_eq!(best::verify(&tensor![1.0, 3.0], &k), tensor![3.0]);
    }
}

#[test]
fn a_host_number_costs_no_node_at_any_opset() {
    #[script]
    fn peak(#[shape(2, n)] x: &Tensor<f32>) -> Tensor<f32> {
        op::reduce_max(op::top_k(x, 2).0, axes = 0)
    }
    for opset in [13, 18, 28] {
        assert_eq!(operators(peak::export().opset(opset)), ["TopK", "ReduceMax"]);
    }
}

#[test]
fn a_number_is_not_repeated_to_fill_a_longer_list() {
    #[script]
    fn pooled(x: &Tensor<f32>) -> Tensor<f32> {
        op::max_pool(x, kernel_shape = 2) // here
    }
    #[script]
    fn tiled(x: &Tensor<f32>) -> Tensor<f32> {
        op::tile(x, 2) // here
    }
    #[script]
    fn clipped(x: &Tensor<f32>) -> Tensor<f32> {
        op::clip(x, min = [1, 2]) // here
    }
    let x = Tensor::zeros([1, 1, 2, 2]);
    assert_reported(attempt(|| pooled(&x)).unwrap_err(), "MaxPool");
    assert_reported(attempt(|| tiled(&x)).unwrap_err(), "Tile");
    assert_reported(attempt(|| clipped(&x)).unwrap_err(), "must be a scalar");
}

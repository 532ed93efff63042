//! The everyday methods. The expected values are NumPy's.

use onnxdsl::prelude::*;
use onnxdsl::testing::assert_close;

use crate::support::{assert_mentions, grid};

#[test]
fn reductions_take_all_some_or_no_axes() {
    #[script]
    fn sums(#[shape(rows, 3)] x: &Tensor<i32>) -> [Tensor<i32>; 5] {
        [x.sum(..), x.sum(0), x.sum(KeepDims([0, 1])), x.sum([0; 0]), x[1..].product(-1)]
    }
    let expected =
        [Tensor::scalar(66), tensor![18, 22, 26], tensor![[66]], grid(), tensor![60, 336, 990]];
    assert_eq!(sums::verify(&grid()), expected);
}

#[test]
fn integer_sums_wrap() {
    #[script]
    fn total<T: Number>(#[shape(n)] x: &Tensor<T>) -> Tensor<T> {
        x.sum(..)
    }
    assert_eq!(total::verify(&tensor![200_u8, 100]).item(), 44);
    assert_eq!(total::verify(&tensor![i32::MAX, 1]).item(), i32::MIN);
}

#[test]
fn extremes_hold_for_every_integer_type() {
    #[script]
    fn extremes<T: Number>(#[shape(n)] x: &Tensor<T>) -> ([Tensor<T>; 3], [Tensor<i64>; 2]) {
        ([x.max(..), x.min(0), x.clip(2, 5)], [x.argmax(..), x.argmin(0)])
    }
    macro_rules! each {
        ($($ty:ty),*) => {$(
            let (values, positions) = extremes::verify(&tensor![3, <$ty>::MAX, <$ty>::MIN, <$ty>::MAX]);
            assert_eq!(values, [Tensor::scalar(<$ty>::MAX), Tensor::scalar(<$ty>::MIN), tensor![3, 5, 2, 5]]);
            assert_eq!(positions.map(|position| position.item()), [1, 2]);
        )*};
    }
    each!(u8, u16, u32, u64, i8, i16, i32, i64);
}

#[test]
fn any_and_all_of_nothing() {
    #[script]
    fn tests(#[shape(n)] x: &Tensor<bool>) -> Tensor<bool> {
        Tensor::stack([x.any(..), x.all(0)], 0)
    }
    assert_eq!(tests::verify(&tensor![true, false]), tensor![true, false]);
    assert_eq!(tests::verify(&Tensor::zeros([0])), tensor![false, true]);
}

#[test]
fn float_functions() {
    #[script]
    fn functions(#[shape(2)] x: &Tensor<f32>) -> Tensor<f32> {
        let scalars = Tensor::stack([x.mean(..), x.norm(0)], 0);
        Tensor::stack(
            [scalars, x.softmax(0), x.log(), x.sqrt(), (x / 2).round(), (-x).sigmoid()],
            0,
        )
    }
    let expected = tensor![
        [3.5, 5.0],
        [0.268_941_43, 0.731_058_6],
        [1.098_612_3, 1.386_294_4],
        [1.732_050_8, 2.0],
        [2.0, 2.0],
        [0.047_425_874, 0.017_986_21]
    ];
    assert_close(&functions::verify(&tensor![3.0, 4.0]), &expected);
}

#[test]
fn axes_move_and_tensors_split() {
    #[script]
    fn arrange(#[shape(4, n)] x: &Tensor<i32>) -> [Tensor<i32>; 4] {
        let [top, rest] = x.split_sizes([1, 3], 0);
        let [_, bottom] = x.split(0);
        [
            top.squeeze(0),
            rest.unsqueeze(0).transpose([-1, 0, 1])[0],
            bottom.swap_axes(0, 1).flatten(),
            top.expand((2, 1)),
        ]
    }
    let expected = [
        tensor![0, 1, 2],
        tensor![[3, 6, 9]],
        tensor![6, 9, 7, 10, 8, 11],
        tensor![[0, 1, 2], [0, 1, 2]],
    ];
    assert_eq!(arrange::verify(&grid()), expected);
}

#[test]
fn strings_are_gathered_whole() {
    #[script]
    fn rows(#[shape(2, 2)] x: &Tensor<String>) -> [Tensor<String>; 3] {
        [x[1], x[[1, 0]], x[ix![:, [-1]]]]
    }
    let text = |dims: &[usize], letters: &str| {
        Tensor::from_vec(dims, letters.chars().map(String::from).collect()).unwrap()
    };
    assert_eq!(
        rows::verify(&text(&[2, 2], "abcd")),
        [text(&[2], "cd"), text(&[2, 2], "cdab"), text(&[2, 1], "bd")]
    );
}

#[test]
fn a_bad_string_attribute_lists_the_choices() {
    let error = onnxdsl::attempt(|| op::Gelu::new(tensor![1.0_f32]).approximate("fast").call());
    assert_mentions(error.unwrap_err(), &["approximate", "fast", "none", "tanh"]);
}

#[test]
fn operators_of_the_ml_domain_import_it() {
    #[script]
    fn scaled(#[shape(batch, 2)] x: &Tensor<f32>) -> Tensor<f32> {
        op::scaler(x, offset = [1.0, 2.0], scale = [10.0, 100.0])
    }
    assert_eq!(scaled::verify(&tensor![[2.0, 4.0]]), tensor![[10.0, 200.0]]);
    assert!(scaled::export().build().unwrap().opsets().any(|(domain, _)| domain == "ai.onnx.ml"));
}

#[test]
fn random_operators_draw_the_same_numbers_in_verify() {
    #[script]
    fn noisy(#[shape(n)] x: &Tensor<f32>) -> Tensor<f32> {
        x + op::random_uniform_like::<f32>(x)
    }
    let noise = noisy::verify(&Tensor::zeros([8])).to_vec();
    assert!(noise.iter().all(|draw| (0.0..1.0).contains(draw)) && noise[0] != noise[1]);
}

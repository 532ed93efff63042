//! Methods that go round a fault of onnxruntime's kernel for one type.

use onnxdsl::element::{I4, U4};
use onnxdsl::f16;
use onnxdsl::prelude::*;

#[test]
fn the_sign_of_nan_is_nan() {
    #[script]
    fn sign(#[shape(n)] x: &Tensor<f16>) -> Tensor<f16> {
        x.sign()
    }
    let signs = sign::verify(&tensor![f32::NAN, -3.0].cast()).to_vec();
    assert!(signs[0].is_nan() && signs[1] == f16::NEG_ONE);
}

#[test]
fn an_unsigned_product_of_matrices_may_sum_nothing() {
    #[script]
    fn product(#[shape(m, k)] a: &Tensor<u64>, #[shape(k, n)] b: &Tensor<u64>) -> Tensor<u64> {
        a.matmul(b)
    }
    let nothing = product::verify(&Tensor::zeros([1, 0]), &Tensor::zeros([0, 2]));
    assert_eq!(nothing, tensor![[0, 0]]);
    assert_eq!(product::verify(&tensor![[u64::MAX]], &tensor![[2]]), tensor![[u64::MAX - 1]]);
}

#[test]
fn a_cast_to_four_bits_drops_the_fraction() {
    #[script]
    fn nibbles(#[shape(n)] x: &Tensor<f32>) -> (Tensor<i32>, Tensor<i32>) {
        (x.cast::<I4>().cast(), x.abs().cast::<U4>().cast())
    }
    assert_eq!(nibbles::verify(&tensor![1.9, -7.5]), (tensor![1, -7], tensor![1, 7]));
    // ONNX leaves these undefined, and onnxruntime wraps them.
    assert_eq!(nibbles::verify(&tensor![-9.0, 17.0]), (tensor![7, 1], tensor![9, 1]));
}

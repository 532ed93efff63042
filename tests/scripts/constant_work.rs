//! Work on constants that grows on the way is done at export if it ends small.

use onnxdsl::prelude::*;

use crate::support::{count, int, operators};

struct Layer(Tensor<bf16>);

/// 64 by 64, with every element of row `r` equal to `r`.
fn layer() -> Layer {
    Layer((Tensor::<f32>::arange(0, 64, 1).unsqueeze(1) * Tensor::ones([64])).cast())
}

#[test]
fn the_smallest_step_is_stored_if_the_work_grows_again() {
    #[script]
    fn widened(#[shape(64)] x: &Tensor<f32>, layer: &Layer) -> Tensor<f32> {
        let narrow = (layer.0.cast::<f32>() * 2).cast::<i8>().named("narrow");
        x.matmul(narrow.cast::<f32>())
    }
    assert_eq!(widened::verify(&Tensor::ones([64]), &layer()), Tensor::full([64], 4032.0));
    assert_eq!(operators(widened::export(&layer())), ["Cast", "MatMul"]);
    let model = widened::export(&layer()).build().unwrap();
    assert!(model.graph().initializer_names().eq(["narrow"]));
}

#[test]
fn a_weight_that_is_quantised_by_the_operator_is_stored_so() {
    #[script]
    fn quantised(#[shape(64)] x: &Tensor<f32>, layer: &Layer) -> Tensor<f32> {
        let narrow: Tensor<u8> = op::quantize_linear(layer.0.cast::<f32>(), 0.5_f32);
        x + op::dequantize_linear(narrow, 0.5_f32)
    }
    assert_eq!(quantised::verify(&Tensor::ones([64]), &layer()).at(ix![9, 0]).item(), 10.0);
    assert_eq!(operators(quantised::export(&layer())), ["DequantizeLinear", "Add"]);
}

#[test]
fn work_stays_if_storing_it_would_enlarge_the_file() {
    #[script]
    fn both(#[shape(64)] x: &Tensor<f32>, layer: &Layer) -> Tensor<f32> {
        let wide = layer.0.cast::<f32>();
        x.matmul(&wide) + op::dequantize_linear(wide.cast::<i8>(), 1.0_f32)
    }
    assert_eq!(count(&both::export(&layer()).build().unwrap(), "Cast"), 2);
}

#[test]
fn a_result_may_be_an_output_or_lie_in_a_branch() {
    #[script]
    fn sums(#[shape()] x: &Tensor<i64>) -> (Tensor<i64>, Tensor<i64>) {
        let sum_to = |end: i64| Tensor::<i64>::arange(0, end, 1).sum(..);
        (sum_to(1000), if x > 0 { sum_to(2000) } else { x.clone() })
    }
    assert_eq!(sums::verify(&int(1)), (int(499_500), int(1_999_000)));
    assert_eq!(count(&sums::export().optimize(false).build().unwrap(), "Range"), 0);
}

#[test]
fn work_that_is_huge_or_random_is_left_to_the_runtime() {
    #[script]
    fn huge() -> Tensor<f32> {
        Tensor::<f32>::ones([100_000, 100_000]).sum(..)
    }
    #[script]
    fn random() -> Tensor<f32> {
        op::random_uniform_like::<f32>(Tensor::<f32>::ones([1000])).sum(..)
    }
    assert_eq!(operators(huge::export()), ["ConstantOfShape", "ReduceSum"]);
    assert_eq!(operators(random::export()), ["ConstantOfShape", "RandomUniformLike", "ReduceSum"]);
}

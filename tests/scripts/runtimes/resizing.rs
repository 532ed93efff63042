//! Resize computes with its scales in `f32`. The expected values are onnxruntime's.

use onnxdsl::prelude::*;

use super::{assert_gives, operators, vector};

fn ramp(length: usize) -> Tensor<f32> {
    Tensor::arange(0, length, 1)
}

#[script]
fn scaled(
    #[shape(n)] x: &Tensor<f32>,
    scale: f64,
    coordinates: &str,
    rounding: &str,
) -> Tensor<f32> {
    op::resize(
        x,
        scales = scale,
        coordinate_transformation_mode = coordinates,
        nearest_mode = rounding,
    )
}

#[test]
fn a_size_is_the_product_in_f32() {
    for (old, scale, new) in
        [(10, 0.7, 7), (10, 0.9, 9), (100, 0.29, 29), (10, 1.3, 13), (15, 0.7, 10)]
    {
        assert_eq!(scaled::verify(&ramp(old), scale, "half_pixel", "floor").dims(), [new]);
    }
}

#[test]
fn the_nearest_element_is_onnxruntimes() {
    let nearest =
        |length, scale| scaled::verify(&ramp(length), scale, "half_pixel", "round_prefer_floor");
    assert_eq!(nearest(10, 0.7), tensor![0.0, 2.0, 3.0, 4.0, 6.0, 7.0, 9.0]);
    assert_eq!(nearest(16, 1.3).at(19).item(), 14.0);
    assert_eq!(nearest(9, 1.1), ramp(9));
}

#[test]
fn every_mode_picks_the_same_elements_everywhere() {
    let halves = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel"];
    for coordinates in halves.into_iter().chain(["align_corners", "asymmetric"]) {
        for rounding in ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"] {
            for scale in [0.3, 0.7, 1.1, 1.3, 2.6] {
                let model = scaled::export(scale, coordinates, rounding).build().unwrap();
                for x in [4, 10, 16, 30].map(ramp) {
                    assert_gives(&model, &x, &scaled(&x, scale, coordinates, rounding));
                }
            }
        }
    }
}

#[test]
fn later_nodes_can_rely_on_the_size() {
    #[script]
    fn shifted(#[shape(batch, 10, 5)] x: &Tensor<f32>) -> Tensor<f32> {
        let smaller = op::resize(x, scales = [1.0, 0.7, 0.5]);
        smaller.reshape((x.dim(0), -1)) + ramp(14)
    }
    let (model, x) = (shifted::export().build().unwrap(), Tensor::<f32>::zeros([1, 10, 5]));
    assert_gives(&model, &x, &ramp(14).unsqueeze(0));
    assert_gives(&model.optimize().unwrap(), &x, &ramp(14).unsqueeze(0));

    #[script]
    fn of_ten(#[shape(10)] x: &Tensor<f32>, scale: f32) -> Tensor<f32> {
        op::resize(x, scales = [scale])
    }
    assert_eq!(operators(of_ten::export(0.7)), ["Resize", "Reshape"]);
    assert_eq!(operators(of_ten::export(0.75)), ["Resize"]);
}

#[test]
fn a_region_may_be_a_list_of_literals() {
    #[script]
    fn second_half(#[shape(n)] x: &Tensor<f32>) -> Tensor<f32> {
        op::resize(
            x,
            roi = [0.5, 1.0],
            sizes = 3,
            coordinate_transformation_mode = "tf_crop_and_resize",
        )
    }
    assert_gives(&second_half::export().build().unwrap(), ramp(5), &vector([2.0_f32, 3.0, 4.0]));
}

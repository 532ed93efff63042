//! Ranges of floats. The counts are those of NumPy's `arange` on scalars of the same type.

use onnxdsl::prelude::*;
use onnxdsl::{attempt, f16};

use super::{assert_gives, in_each_runtime, operators, vector};
use crate::support::assert_mentions;

/// Bit `k` of `traced` says whether the model takes bound `k` from its inputs.
fn ranging<T: Float>(bounds: [T; 3], traced: u8) -> Export<'static> {
    Export::new("range", move |graph| {
        let [start, end, step] = std::array::from_fn(|k| {
            let input = graph.input::<T>(["start", "end", "step"][k], shape![]);
            if traced >> k & 1 == 1 { input } else { Tensor::scalar(bounds[k]) }
        });
        graph.output("range", Tensor::arange(start, end, step));
    })
}

#[track_caller]
fn check<T: Float + Into<f64>>(bounds @ [start, end, step]: [T; 3], count: u32) {
    let exact = (0..count).map(|k| start.into() + f64::from(k) * step.into());
    let expected = vector(exact).cast::<T>();
    assert_eq!(Tensor::arange(start, end, step), expected);
    for (traced, opset) in (0..8).zip([13, 21, 28].into_iter().cycle()) {
        let model = ranging(bounds, traced).opset(opset).build().unwrap();
        assert_gives(&model, bounds.map(Tensor::scalar), &expected);
    }
}

#[test]
fn steps_are_multiplied_and_not_added_up() {
    check([0.0_f32, 1000.0, 0.1], 10_000);
    check([1000.0_f32, -1000.0, -0.7], 2858);
    check([0.0_f32, -30.0, -0.1], 300);
    check([16_777_000.0_f32, 16_778_000.0, 1.0], 1000);
    check([0.1_f64, 100.0, 0.1], 999);
    check([0.0, 100.0, 0.1].map(f16::from_f32), 1001);
}

#[test]
fn the_count_is_numpys() {
    check([0.0_f32, 0.3, 0.1], 3);
    check([1.0_f32, 1.3, 0.1], 3);
    check([1.0_f64, 1.3, 0.1], 4);
    check([1.0_f32, 1.0, 0.1], 0);
    check([1.0_f32, 0.0, 0.1], 0);
}

#[test]
fn an_endless_range_fails_everywhere() {
    let model = ranging([0.0_f32; 3], 0b111).build().unwrap();
    for [end, step] in [[1.0, 0.0], [-1.0, 0.0], [0.0, 0.0], [f32::NAN, 1.0], [f32::INFINITY, 1.0]]
    {
        assert!(attempt(|| Tensor::<f32>::arange(0, end, step)).is_err());
        for result in in_each_runtime::<Tensor<f32>>(&model, [0.0, end, step].map(Tensor::scalar)) {
            assert_mentions(result.unwrap_err(), &["Range", "elements"]);
        }
    }
}

#[test]
fn a_range_that_adds_up_exactly_stays_one_node() {
    const END: u8 = 0b010;
    assert_eq!(operators(ranging([-8.0_f32, 2000.3, 0.25], 0)), ["Range"]);
    assert_eq!(operators(ranging([0.5_f64, 0.0, 3.0], END)), ["Range"]);
    let halves = ranging([0.0, 0.0, 1.0].map(f16::from_f32), END);
    assert_eq!(operators(halves), ["Cast", "Range", "Cast"]);
    check([-8.0_f32, 2000.3, 0.25], 8034);
    check([0.5_f64, 1000.0, 3.0], 334);
    // Past 2^24, adding 1 changes no `f32`.
    assert_eq!(operators(ranging([0.0_f32, 0.0, 1.0], END)), ["Cast", "Range", "Cast"]);
}

#[test]
fn a_short_range_is_stored() {
    assert_eq!(operators(ranging([0.0_f32, 25.0, 0.1], 0)), ["Identity"]);
}

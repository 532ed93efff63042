//! From a wrong result or a runtime's complaint back to a line.

use std::cell::Cell;

use onnxdsl::prelude::*;

use crate::support::{assert_mentions, int, panic_of};

/// 1 in the eager call, and 2 in the export.
fn next(calls: &Cell<i32>) -> i32 {
    calls.replace(calls.get() + 1) + 1
}

fn place(line: u32) -> String {
    format!("{}:{line}:", file!())
}

#[test]
fn verify_names_the_first_value_that_differs_and_not_the_last() {
    const LINE: u32 = line!() + 4;
    #[script]
    fn drifting(#[shape(n)] x: &Tensor<i32>, calls: &Cell<i32>) -> Tensor<i32> {
        let steps = x[ix![1:]] - x[ix![:-1]] + tensor![1] * 2;
        let scaled = steps * next(calls);
        -scaled + 1
    }
    let message = panic_of(|| drifting::verify(&tensor![1, 4], &Cell::new(0))).message;
    let first = "the first value that differs is `mul_0`, made by Mul at ";
    assert_mentions(message, &["-9, expected -4", first, &place(LINE), "10, expected 5"]);
}

#[test]
fn the_first_difference_may_lie_in_a_late_trip_of_a_loop() {
    const LINE: u32 = line!() + 7;
    #[script]
    fn late(#[shape()] n: &Tensor<i64>, calls: &Cell<i32>) -> Tensor<i64> {
        let limit = i64::from(next(calls)) + 20;
        let mut total = int(0);
        for i in 0..n {
            let tens = i * 10;
            let capped = op::min([&tens, &int(limit)]);
            total += capped;
        }
        total
    }
    let message = panic_of(|| late::verify(&int(5), &Cell::new(0))).message;
    assert_mentions(message, &["made by Min", &place(LINE), "22, expected 21"]);
}

#[test]
fn an_update_in_place_in_a_host_loop_is_traced_to_its_trip() {
    const LINE: u32 = line!() + 5;
    #[script]
    fn unrolled(#[shape()] mut x: Tensor<i32>, calls: &Cell<i32>) -> Tensor<i32> {
        let factors = [3, 5, next(calls), 7];
        for factor in factors {
            x *= factor;
        }
        x
    }
    let message = panic_of(|| unrolled::verify(Tensor::scalar(10), &Cell::new(0))).message;
    assert_mentions(message, &["`mul_2`", &place(LINE), "300, expected 150"]);
}

#[test]
fn a_line_that_only_the_export_ran_is_named() {
    const LINE: u32 = line!() + 3;
    #[script]
    fn forking(#[shape()] x: &Tensor<i32>, calls: &Cell<i32>) -> Tensor<i32> {
        if next(calls) == 1 { x + 1 } else { -x }
    }
    let message = panic_of(|| forking::verify(&Tensor::scalar(3), &Cell::new(0))).message;
    assert_mentions(message, &["`output` is made by Neg", &place(LINE)]);
}

const GATHER_LINE: u32 = line!() + 3;
#[script]
fn pick(#[shape(n)] x: &Tensor<f32>, #[shape()] at: &Tensor<i64>) -> Tensor<f32> {
    if at > 0 { op::gather(x, at) } else { Tensor::scalar(0.0) }
}

fn reloaded(export: Export<'_>) -> Model {
    Model::from_bytes(&export.build().unwrap().to_bytes().unwrap()).unwrap()
}

#[test]
fn source_locations_reach_the_file_only_on_request() {
    let plain = reloaded(pick::export().opset(13));
    assert_eq!(plain.ir_version(), 7);
    assert!(!String::from_utf8_lossy(&plain.to_bytes().unwrap()).contains(".rs"));

    let located = reloaded(pick::export().opset(13).source_locations(true));
    assert_eq!((located.ir_version(), located.check()), (10, vec![]));
    let line = format!("{}:{GATHER_LINE}", file!());
    assert_eq!(located.graph().nodes().next().unwrap().source_location(), Some(line.clone()));
    let error = located.run::<Tensor<f32>>((tensor![1.0_f32], int(5))).unwrap_err();
    assert_mentions(error, &[&format!("node `Gather_0` from {line}")]);
}

#[cfg(feature = "ort")]
mod in_onnxruntime {
    use std::path::Path;

    use super::*;
    use crate::support::{child_path, rerun_in_child};

    #[test]
    fn a_model_runs_there_again_and_again() {
        let model = pick::export().build().unwrap();
        for (at, expected) in [(2, 7.0), (0, 0.0), (1, 6.0)] {
            let inputs = (tensor![5.0_f32, 6.0, 7.0], int(at));
            assert_eq!(model.run_in_onnxruntime::<Tensor<f32>>(inputs).unwrap().item(), expected);
        }
        let wrong = model.run_in_onnxruntime::<Tensor<f32>>((tensor![5], int(0)));
        assert_mentions(wrong.unwrap_err(), &["onnxruntime", "int32"]);
    }

    fn echo<V: onnxdsl::FromValues + Values>(value: &V) -> onnxdsl::Result<V> {
        let export = Export::new("echo", |graph| {
            let input = graph.input_of::<V>("x", shape![_]);
            graph.output("y", input);
        });
        export.build()?.run_in_onnxruntime(value)
    }

    #[test]
    fn views_strings_and_sequences_cross_unchanged() {
        let texts = Tensor::from_vec([2], vec!["ä".to_owned(), String::new()]).unwrap();
        let reversed = tensor![1_u16, 2, 3].at(ix![::-1]);
        let empty = Tensor::<f64>::from_vec([0], vec![]).unwrap();
        let tensors = (texts, reversed, empty, tensor![true, false]);
        assert_eq!(echo(&tensors).unwrap(), tensors);

        let mut items = Sequence::<i64>::new();
        assert_mentions(echo(&items).err().unwrap(), &["an empty sequence cannot be passed"]);
        items.push(tensor![1_i64]);
        items.push(tensor![2_i64, 3]);
        onnxdsl::testing::assert_close(&echo(&items).unwrap(), &items);
    }

    #[test]
    fn its_complaint_leads_to_the_line() {
        let model = reloaded(pick::export().source_locations(true));
        let error = model.run_in_onnxruntime::<Tensor<f32>>((tensor![1.0_f32], int(5)));
        assert_mentions(error.unwrap_err(), &[&place(GATHER_LINE), "Gather"]);
    }

    #[test]
    fn a_missing_library_is_an_error_every_time() {
        if child_path().is_none() {
            return rerun_in_child(Path::new("."), &[("ORT_DYLIB_PATH", "./absent.so")]);
        }
        let (model, x) = (pick::export().build().unwrap(), tensor![1.0_f32]);
        let error = model.run_in_onnxruntime::<Tensor<f32>>((&x, int(0))).unwrap_err();
        assert_mentions(error, &["absent.so", "ORT_DYLIB_PATH"]);
        assert_mentions(panic_of(|| pick::verify(&x, &int(0))).message, &["ORT_DYLIB_PATH"]);
    }

    #[test]
    fn a_sum_that_loses_bits_there_is_found_inside_a_loop() {
        const LINE: u32 = line!() + 5;
        #[script]
        fn total(#[shape(n, 2)] x: &Tensor<i64>) -> Tensor<i64> {
            let mut total = int(0);
            for row in x {
                let sum = op::reduce_sum(row, keepdims = false);
                total += sum;
            }
            total
        }
        assert_eq!(total::verify(&tensor![[1, 2], [3, 4]]).item(), 10);
        let message = panic_of(|| total::verify(&tensor![[1, 2], [(1 << 53) + 1, 2]])).message;
        let words = ["in onnxruntime", "made by ReduceSum", "expected 9007199254740995"];
        assert_mentions(&message, &words);
        assert_mentions(message, &[&place(LINE)]);
    }

    #[test]
    fn its_optimiser_is_named_when_no_node_is_at_fault() {
        #[script]
        fn scaled(#[shape(n)] x: &Tensor<i32>, #[shape(n)] y: &Tensor<i32>) -> Tensor<i32> {
            op::div(Tensor::scalar(1), x) * y
        }
        let message = panic_of(|| scaled::verify(&tensor![2], &tensor![10])).message;
        assert_mentions(message, &["5, expected 0", "optimiser is off", "made by Mul"]);
    }

    #[test]
    fn verify_passes_where_it_can_have_no_opinion() {
        #[script]
        fn no_kernel(#[shape(n)] x: &Tensor<f64>) -> Tensor<f64> {
            op::tan(x)
        }
        #[script]
        fn random(#[shape(n)] x: &Tensor<f32>) -> Tensor<f32> {
            op::random_uniform_like(x)
        }
        #[script]
        fn custom(#[shape(n)] x: &Tensor<f32>, own: &op::Custom) -> Tensor<f32> {
            own.call(x)
        }
        #[script]
        fn overflowing(#[shape(n)] x: &Tensor<i32>, #[shape(n)] y: &Tensor<i32>) -> Tensor<i32> {
            x / y
        }
        assert_eq!(no_kernel::verify(&tensor![0.0]), tensor![0.0]);
        let refusal = no_kernel::export().build().unwrap();
        let refusal = refusal.run_in_onnxruntime::<Tensor<f64>>(tensor![0.0_f64]);
        assert_mentions(refusal.unwrap_err(), &["Tan", file!()]);
        assert!((0.0..1.0).contains(&random::verify(&tensor![5.0]).item()));
        let own = op::Custom::new("example", 1, "Negate").kernel(|x: Tensor<f32>, _| -x);
        assert_eq!(custom::verify(&tensor![1.0], &own), tensor![-1.0]);
        assert_eq!(overflowing::verify(&tensor![i32::MIN], &tensor![-1]), tensor![i32::MIN]);
    }
}

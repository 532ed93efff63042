//! What `judge_methods.py` leaves out: graph sizes, messages, `bf16`, and Rust's own traits.

use onnxdsl::prelude::*;
use onnxdsl::testing::assert_close;
use onnxdsl::{MelFilters, MelScale, Padding, Value, attempt};

use crate::support::{assert_mentions, assert_reported, operators};

#[test]
fn common_methods_take_few_nodes() {
    type Method = fn(&Tensor<f32>) -> Tensor<f32>;
    let cases: [(Method, &str); 14] = [
        (|x| x.sort(-1), "TopK"),
        (|x| x.sort(0), "Shape TopK"),
        (|x| x.top_k(2, 1).0, "TopK"),
        (|x| x.cumsum(0), "CumSum"),
        (|x| x.flip(..), "Slice"),
        (|x| x.diff(0), "Slice Slice Sub"),
        (|x| x.roll(3, 1), "Slice Slice Concat"),
        (|x| x.pad([(1, 2)], 0), "Pad"),
        (|x| x.pad_with([(0, 0), (3, 3)], Padding::Reflect), "Pad"),
        (|x| x.tile([2, 1]), "Tile"),
        (|x| x.var(1), "ReduceMean Sub ReduceSumSquare Div"),
        (|x| x.sliding_windows(3, 1), "Gather"),
        (|x| x.take_along_axis(x.argsort(1), 1), "TopK GatherElements"),
        (|x| x.argmax(1).one_hot(8), "ArgMax OneHot"),
    ];
    for (method, expected) in cases {
        let export = Export::new("method", |graph| {
            let x = graph.input("x", shape![n, 8]);
            graph.output("y", method(&x));
        });
        assert_eq!(operators(export).join(" "), expected);
    }
}

#[test]
fn a_mistake_names_its_cause_at_the_callers_line() {
    let x = &Tensor::<f32>::zeros([2, 3]);
    let errors = [
        (attempt(|| x.sort([0, 1])), "along one axis"), // here
        (attempt(|| x.median(2)), "axis 2 is out of range"), // here
        (attempt(|| x.quantile(25, 0)), "between 0 and 1"), // here
        (attempt(|| x.pad([(1, 1); 3], 0)), "3 pairs of widths"), // here
        (attempt(|| x.pad([(1, -1)], 0)), "cannot be negative"), // here
        (attempt(|| x.sliding_windows(4, 1)), "window is larger"), // here
        (attempt(|| x.repeat([1, 2], 1)), "one for each element"), // here
        (attempt(|| x.interp(x, x)), "must be a vector"), // here
        (attempt(|| x.fft(0)), "last axis of size 2"),  // here
        (attempt(|| x.unsqueeze([0, 1]).transpose([1, 2])), "swap_axes"), // here
        (attempt(|| MelFilters::new(0, 4, 2).to_tensor()), "sample rate"), // here
    ];
    errors.into_iter().for_each(|(outcome, words)| assert_reported(outcome.unwrap_err(), words));
}

#[test]
fn bf16_is_computed_in_f32() {
    let x = tensor![3.0_f32, 1.0, 256.0].cast::<bf16>();
    assert_eq!(x.sort(0).cumsum(0).cast::<f32>(), tensor![1.0, 4.0, 260.0]);
    assert_eq!(x.nextafter(f32::INFINITY).at(-1).cast::<f32>().item(), 258.0);
    assert_eq!(x.median(..).cast::<f32>().item(), 3.0);
}

#[test]
fn a_running_product_takes_an_empty_batch() {
    #[script]
    fn products(#[shape(batch, n, m)] x: &Tensor<f32>) -> Tensor<f32> {
        x.cumprod(1)
    }
    assert_eq!(products::verify(&tensor![[[2.0], [3.0]]]), tensor![[[2.0], [6.0]]]);
    for sizes in [[0, 5, 2], [2, 5, 0], [2, 0, 3]] {
        assert_eq!(products::verify(&Tensor::zeros(sizes)).dims(), sizes);
    }
}

/// The values are those of `librosa.filters.mel(sr=8000, n_fft=16, n_mels=3)` in librosa 0.11.
#[test]
fn mel_filters_are_librosas() {
    let filters = MelFilters::new(8000, 16, 3);
    let slaney = [0.0, 0.0, 8.510_093e-4, 8.647_141e-4, 2.341_108_6e-4, 0.0, 0.0, 0.0, 0.0];
    assert_close(&(filters.to_tensor::<f32>().at(1) * 1000), &(Tensor::from(slaney) * 1000));

    // With `htk=True, norm=None, fmin=300, fmax=3400`.
    let filters = filters.scale(MelScale::Htk).normalized(false).frequencies(300, 3400);
    let htk = [0.0, 0.0, 0.0, 0.204_511_93, 0.788_316_85, 0.738_489_45, 0.328_217_54, 0.0, 0.0];
    assert_close(&filters.to_tensor::<f32>().at(2), &Tensor::from(htk));
}

#[test]
fn strings_stand_for_tensors() {
    #[script]
    fn renamed(#[shape(n)] city: &Tensor<String>, home: &str) -> Tensor<String> {
        assert_ne!(city, "");
        let is_known = "rome" == city || city == home || city.isin(["oslo", "bern"]);
        op::string_concat(is_known.select(city, "other"), "!")
    }
    let bern = String::from("bern");
    let cities = tensor![["rome", r"paris"], [bern, "lima".into()]].flatten();
    assert_eq!(renamed::verify(&cities, "lima"), tensor!["rome!", "other!", "bern!", "lima!"]);
    let (empty, x): (Tensor<String>, _) = (tensor![], 2);
    assert_eq!((empty.len(), tensor![-x, 1 + x]), (0, tensor![-2, 3]));
}

#[test]
fn rusts_own_traits_are_there() {
    assert_eq!(Tensor::from([1, 2]), Tensor::from(&vec![1, 2]));
    assert_eq!(Tensor::from(2.5), Tensor::scalar(2.5));
    assert_eq!(std::iter::empty::<Tensor<u8>>().sum::<Tensor<u8>>(), Tensor::scalar(0));
    assert_eq!([tensor![2], tensor![3, 4]].iter().product::<Tensor<i32>>(), tensor![6, 8]);
    let mut items: Sequence<i32> = [tensor![1]].into_iter().collect();
    items.extend([tensor![2]]);
    assert_eq!(items.concat(0), tensor![1, 2]);

    let value = |tensor: Tensor<i32>| Value::from(tensor);
    assert!(value(tensor![1]) == value(tensor![1]) && value(tensor![1]) != value(tensor![[1]]));
    assert_ne!(value(tensor![1]), Value::from(tensor![1_i64]));
    assert_ne!(Optional::default(), Optional::some(&tensor![1]));
    assert!(ix![1:, None] == ix![1:, None] && ix![1:] != ix![:1]);
    assert_mentions(format!("{:?}", op::Clip::new(tensor![7]).max(3).clone()), &["Clip", "[7]"]);
}

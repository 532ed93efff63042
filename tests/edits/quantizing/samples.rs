//! Samples in Rust and in folders.

use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex};

use onnxdsl::Result;
use onnxdsl::prelude::*;
use onnxdsl::quantize::{Precision, QuantizeOptions};

use super::network;
use crate::support::{assert_refused, noise};

fn error_with(add: impl FnOnce(QuantizeOptions) -> QuantizeOptions) -> Result<Option<f64>> {
    let text = "g (float[n,16] x, float[16] bias) => (float[n,16] y) <W[16,16] w> { y = Gemm (x, w, bias) }";
    Ok(network(17, text).quantize(&add(QuantizeOptions::new(Precision::Int8)))?.1.error())
}

fn write(folder: &Path, inputs: &[(&str, &Tensor<f32>)]) {
    fs::create_dir_all(folder).unwrap();
    for (position, (name, tensor)) in inputs.iter().enumerate() {
        tensor.to_proto(name).save(folder.join(format!("input_{position}.pb"))).unwrap();
    }
}

#[test]
fn every_way_to_give_a_sample_measures_the_same() {
    let (x, bias, folder) = (noise(&[3, 16], 0), noise(&[16], 1), tempfile::tempdir().unwrap());
    let expected = error_with(|it| it.sample((&x, &bias))).unwrap();
    assert!(expected > Some(0.0));
    assert_eq!(error_with(|it| it.sample_named(&[("bias", &bias), ("x", &x)])), Ok(expected));
    let data = folder.path().join("test_data_set_3");
    for inputs in
        [[("x", &x), ("bias", &bias)], [("bias", &bias), ("x", &x)], [("", &x), ("", &bias)]]
    {
        write(&data, &inputs);
        assert_eq!(error_with(|it| it.samples_in(folder.path())), Ok(expected));
        assert_eq!(error_with(|it| it.samples_in(&data)), Ok(expected));
    }
}

#[test]
fn a_sample_that_does_not_fit_is_named() {
    let (x, bias) = (noise(&[3, 16], 0), noise(&[16], 1));
    assert_refused(error_with(|it| it.sample(&x)), &["sample 0", "but 1 were given"]);
    assert_refused(
        error_with(|it| it.sample((&x, &bias)).sample((&x, &x))),
        &["sample 1", "`bias`", "[3, 16]"],
    );
    assert_refused(error_with(|it| it.sample((x.cast::<f64>(), &bias))), &["`x`", "double"]);
    let cases: [(&[_], &[_]); 4] = [
        (&[("x", &x), ("bais", &bias)], &["test_data_set_0", "input_1.pb", "did you mean `bias`"]),
        (&[("x", &x)], &["test_data_set_0", "`bias` is missing"]),
        (&[("x", &x), ("x", &x)], &["`x` is given twice"]),
        (&[("", &x), ("", &bias), ("", &bias)], &["input_2.pb", "takes 2"]),
    ];
    for (inputs, words) in cases {
        let folder = tempfile::tempdir().unwrap();
        assert_refused(error_with(|it| it.samples_in(folder.path())), &["has no test_data_set_0"]);
        write(&folder.path().join("test_data_set_0"), inputs);
        assert_refused(error_with(|it| it.samples_in(folder.path())), words);
    }
}

#[test]
fn a_listener_hears_of_each_stage() {
    let stages = Arc::new(Mutex::new(Vec::new()));
    let heard = stages.clone();
    let sample = (noise(&[3, 16], 0), noise(&[16], 1));
    error_with(|it| it.sample(sample).on_progress(move |it| heard.lock().unwrap().push(it.stage)))
        .unwrap();
    let expected = [
        "running the original",
        "converting",
        "measuring the narrowest model",
        "measuring the result",
    ];
    assert_eq!(*stages.lock().unwrap(), expected);
}

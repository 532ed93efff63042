//! `SaveOptions::data_file`.

use std::fs;
use std::path::Path;

use onnxdsl::SaveOptions;
use onnxdsl::prelude::*;

use crate::support::assert_mentions;

/// A model whose weight is right only beside its own constant: together they give 0.
fn model(value: f32) -> Model {
    let weight = Tensor::full([1000], value);
    let export = Export::new("pair", |graph| {
        let x = graph.input::<f32>("x", shape![]);
        graph.output("y", ((x + &weight).max(..) - value, Tensor::scalar(value)));
    });
    export.build().unwrap()
}

fn save(model: &Model, path: &Path, name: &str) -> onnxdsl::Result<()> {
    model.save_with(path, SaveOptions::new().data_file(name))
}

/// The value that the model there was made with.
fn value_in(path: &Path) -> f32 {
    let outputs = Model::load(path).unwrap().run(Tensor::scalar(0.0_f32));
    let [mismatch, value]: [Tensor<f32>; 2] = outputs.unwrap();
    assert_eq!(mismatch.item(), 0.0, "it reads another model's weights");
    value.item()
}

fn files(folder: &Path) -> Vec<String> {
    let names = folder.read_dir().unwrap().map(|it| it.unwrap().file_name().into_string().unwrap());
    let mut names = Vec::from_iter(names);
    names.sort();
    names
}

#[test]
fn a_pair_is_replaced_even_by_the_model_that_was_loaded_from_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("model.onnx");
    model(1.0).save_with(path, SaveOptions::new().external_data(true)).unwrap();
    for value in [2.0, 3.0, 3.0] {
        save(&model(value), path, "model.onnx_data").unwrap();
        save(&Model::load(path).unwrap(), path, "model.onnx_data").unwrap();
        assert_eq!(value_in(path), value);
        assert_eq!(files(folder.path()), ["model.onnx", "model.onnx_data"]);
    }
}

#[test]
fn the_data_of_another_model_is_never_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let [path, other, copy] = &["a.onnx", "b.onnx", "a.onnx.bak"].map(|it| folder.path().join(it));
    save(&model(1.0), path, "weights").unwrap();
    assert_mentions(
        save(&model(2.0), other, "weights").unwrap_err(),
        &["`a.onnx` reads `weights`"],
    );
    fs::copy(path, copy).unwrap();
    assert_mentions(save(&model(2.0), path, "weights").unwrap_err(), &["`a.onnx.bak` reads"]);
    save(&model(1.0), other, "weights").unwrap();
    assert_eq!([path, other, copy].map(|it| value_in(it)), [1.0; 3]);
    assert_eq!(files(folder.path()), ["a.onnx", "a.onnx.bak", "b.onnx", "weights"]);
}

#[test]
fn a_name_that_is_no_file_beside_the_model_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("a.onnx");
    fs::create_dir(folder.path().join("taken")).unwrap();
    for name in ["", ".", "..", "../up", "taken/in", "/root", "a\\b", "trail/", "A.ONNX", "taken"] {
        assert_mentions(save(&model(1.0), path, name).unwrap_err(), &["cannot write"]);
    }
    assert_mentions(
        save(&model(1.0), &path.with_extension("onnxtxt"), "data").unwrap_err(),
        &["text"],
    );
    assert_eq!(files(folder.path()), ["taken"]);
}

#[test]
fn saves_that_race_leave_a_matching_pair() {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("a.onnx");
    for _ in 0..5 {
        std::thread::scope(|scope| {
            for value in [1.0, 2.0, 3.0] {
                scope.spawn(move || save(&model(value), path, "data").unwrap());
            }
        });
        assert!(value_in(path) >= 1.0);
        assert_eq!(files(folder.path()), ["a.onnx", "data"]);
    }
}

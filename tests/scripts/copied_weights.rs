//! What is loaded with `copy_weights` does not depend on its files.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use onnxdsl::prelude::*;
use onnxdsl::{LoadOptions, SaveOptions};

/// Large enough that a plain load maps it.
fn weight() -> Tensor<u8> {
    Tensor::from_vec([2 << 20], vec![7; 2 << 20]).unwrap()
}

/// Overwrites every file in place, and then truncates it.
fn assert_survives_changes(folder: &Path, is_intact: impl Fn() -> bool) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let mut file = File::options().write(true).open(&path).unwrap();
        file.write_all(&vec![0; file.metadata().unwrap().len() as usize]).unwrap();
        assert!(is_intact(), "after overwriting {path:?}");
        file.set_len(0).unwrap();
        assert!(is_intact(), "after truncating {path:?}");
    }
}

#[test]
fn a_model_outlives_changes_to_its_files() {
    #[script]
    fn shift(x: &Tensor<u8>) -> Tensor<u8> {
        x + weight()
    }
    let (model, options) =
        (shift::export().build().unwrap(), LoadOptions::new().copy_weights(true));
    for is_external in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("model.onnx");
        model.save_with(&path, SaveOptions::new().external_data(is_external)).unwrap();
        let loaded = Model::load_with(&path, options.clone()).unwrap();
        assert_survives_changes(folder.path(), || loaded.diff(&model).is_none());
    }
}

#[test]
fn weights_outlive_changes_to_their_file_or_shards() {
    let mut weights = Weights::new();
    weights.insert("w", &weight()).unwrap();
    for name in ["1.safetensors", "index.json"] {
        let folder = tempfile::tempdir().unwrap();
        let at = |name| folder.path().join(name);
        weights.save(at("1.safetensors")).unwrap();
        fs::write(at("index.json"), r#"{"weight_map":{"w":"1.safetensors"}}"#).unwrap();
        let loaded = Weights::load_with(at(name), LoadOptions::new().copy_weights(true)).unwrap();
        assert_survives_changes(folder.path(), || loaded.get::<u8>("w").unwrap() == weight());
    }
}

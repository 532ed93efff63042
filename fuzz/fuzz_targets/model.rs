//! Any bytes are refused, or give a model that is the same after saving and loading it,
//! and that can be checked, rewritten and run without a panic.

#![no_main]

use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, fs, process};

use onnxdsl_core::{file, proto};

/// Lies beside the data file that the seeds name.
static MODEL_PATH: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = env::temp_dir().join(format!("onnxdsl-fuzz-{}", process::id()));
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("w.data"), [1; 4096]).unwrap();
    folder.join("model.onnx")
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let loaded = match proto::decode_model(bytes) {
        Err(error) if error.message().contains("load it by path") => {
            fs::write(&*MODEL_PATH, bytes).unwrap();
            file::load_model(&MODEL_PATH)
        }
        outcome => outcome,
    };
    if let Ok(model) = loaded {
        let saved = proto::encode_model(&model).unwrap();
        assert!(proto::encode_model(&proto::decode_model(&saved).unwrap()).unwrap() == saved);
        onnxdsl_fuzz::exercise(&model);
    }
});

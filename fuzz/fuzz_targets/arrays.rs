//! Any bytes are refused as `.npy`, `.npz` and safetensors, or give arrays that can be read.

#![no_main]

use std::sync::Arc;

use onnxdsl_core::array::SharedBytes;
use onnxdsl_core::file::numpy::{npy, npz};
use onnxdsl_core::file::safetensors;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(array) = npy::decode(bytes) {
        let mut saved = Vec::new();
        npy::write(&array, &mut saved).unwrap();
        assert_eq!(npy::decode(&saved).unwrap(), array);
    }
    let shared: SharedBytes = Arc::new(bytes.to_vec());
    for arrays in [npz::decode(bytes), safetensors::decode(&shared)].into_iter().flatten() {
        arrays.values().for_each(|array| assert_eq!(array.to_dense().dims(), array.dims()));
    }
    let _ = safetensors::decode_index(bytes);
});

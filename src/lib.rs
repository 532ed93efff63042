//! Write ONNX models as ordinary Rust functions.

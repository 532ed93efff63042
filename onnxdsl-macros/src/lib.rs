//! The procedural macros of `onnxdsl`.

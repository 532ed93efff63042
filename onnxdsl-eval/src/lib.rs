//! The evaluator of `onnxdsl`: a kernel per operator, and the runner that takes a graph through them.
//!
//! Depend on `onnxdsl` instead. Nothing here is stable.

mod call;
mod execute;
mod kernels;

pub use execute::{Outputs, execute};

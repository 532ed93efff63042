//! The evaluator of `onnxdsl`: a kernel per operator, and the runner that takes a graph through them.
//!
//! Depend on `onnxdsl` instead. Nothing here is stable.

mod call;
mod execute;
mod kernels;
mod runner;

pub use execute::{Outputs, execute};
pub use runner::Plan;

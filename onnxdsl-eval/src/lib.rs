//! The evaluator of `onnxdsl`: a kernel per operator, and the runner that takes a graph through them.
//!
//! Depend on `onnxdsl` instead. Nothing here is stable.

mod call;
#[cfg(test)]
mod cases;
mod chain;
mod context;
mod elementwise;
mod execute;
mod expanded;
mod kernels;
mod matrix;
mod number;
pub mod random;
mod rows;
mod runner;
mod signature;
mod small;
mod threads;
mod vector;
mod weights;

pub use call::Outputs;
pub use execute::execute;
pub use runner::{CustomKernel, CustomRun, Observer, Plan, RunOptions};
pub use small::small_arithmetic;
pub use vector::dispatch::Vectors;

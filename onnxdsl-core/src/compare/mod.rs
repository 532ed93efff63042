//! Says how two values, or two models, differ.

mod canonical;
mod models;
mod order;
#[cfg(test)]
mod tests;
mod tolerance;
mod values;

pub use models::{Difference, compare_models};
pub use tolerance::Tolerance;
pub use values::{Mismatch, compare_values};

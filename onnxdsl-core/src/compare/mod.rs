//! Says how two values, or two models, differ.

mod canonical;
mod lines;
mod models;
mod order;
mod renumber;
mod scale;
mod seeded;
#[cfg(test)]
mod tests;
mod tolerance;
mod values;

pub use models::{Difference, compare_models};
pub use scale::typical_magnitude;
pub use seeded::Seeded;
pub use tolerance::{Bound, Tolerance};
pub use values::{Mismatch, compare_values, compare_within};

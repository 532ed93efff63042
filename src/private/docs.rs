//! Compiles and runs the code in the README and under `docs/`.

#[doc = include_str!("../../README.md")]
mod readme {}

#[doc = include_str!("../../docs/drawing.md")]
mod drawing {}

#[doc = include_str!("../../docs/files.md")]
mod files {}

#[doc = include_str!("../../docs/from-python.md")]
mod from_python {}

#[doc = include_str!("../../docs/indexing.md")]
mod indexing {}

#[doc = include_str!("../../docs/language.md")]
mod language {}

#[doc = include_str!("../../docs/operators.md")]
mod operators {}

#[doc = include_str!("../../docs/optimizing.md")]
mod optimizing {}

#[doc = include_str!("../../docs/running.md")]
mod running {}

#[doc = include_str!("../../docs/runtimes.md")]
mod runtimes {}

#[doc = include_str!("../../docs/tensors.md")]
mod tensors {}

#[doc = include_str!("../../docs/testing.md")]
mod testing {}

#[doc = include_str!("../../docs/tutorial.md")]
mod tutorial {}

#[doc = include_str!("../../docs/to-rust.md")]
mod to_rust {}

#[doc = include_str!("../../docs/weights.md")]
mod weights {}

//! Rewrites that keep a graph's results and its interface.

mod dead_code;
mod inline;

pub use dead_code::remove_dead_code;
pub use inline::inline_functions;

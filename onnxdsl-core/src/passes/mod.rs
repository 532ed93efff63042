//! Rewrites that keep a graph's results and its interface.

mod dead_code;
mod inline;
mod optimize;

pub use dead_code::remove_dead_code;
pub use inline::{MAX_CALL_DEPTH, inline_functions};
pub use optimize::{Evaluate, optimize, optimize_traced, store_constants_in_nodes};

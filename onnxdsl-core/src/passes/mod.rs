//! Rewrites that keep a graph's results and its interface.

mod dead_code;

pub use dead_code::remove_dead_code;

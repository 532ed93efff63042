//! Rewrites that keep a graph's results and its interface.

mod dead_code;
mod inline;
mod optimize;

pub use dead_code::{FIRST_CARRIED_INPUT, FIRST_CARRIED_OUTPUT, remove_dead_code};
pub(crate) use inline::inline_watched;
pub use inline::{inline, inline_functions, normalize, normalized};
pub use optimize::{optimize, optimize_traced};

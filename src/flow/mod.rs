//! Rust's control flow on tensors, as If and Loop.
//!
//! The macro leaves each arm and body in place, and calls into here between them. Eagerly those
//! calls do nothing but read the condition.
//!
//! A traced jump cannot really leave. It sets a flag and ends its own arm; whatever follows the
//! `if` is then traced under a guard, an implicit "if nothing jumped", until its region ends.

mod body;
mod branch;
mod iteration;
mod kind;
mod loop_node;
mod looping;
mod merge;
mod probe;
mod region;
mod state;

pub use body::{Body, Returned};
pub use branch::Branch;
pub use kind::{Carried, Traced};
pub use looping::Looping;
pub use probe::{Held, hold, holds};
pub(crate) use region::Region;
pub use state::{Jump, Variable};

/// The traits whose methods sort the variables and iterables of traced code.
pub(crate) mod probes {
    pub use super::iteration::{HostIteration, TensorIteration};
    pub use super::probe::{CarriedProbe, CellProbe, HostProbe, SharedProbe, UnsharedProbe};
}

//! Rust's control flow on tensors, as If and Loop.
//!
//! The macro leaves each arm and body in place, and calls into here between them. Eagerly those
//! calls do nothing but read the condition.
//!
//! A traced jump cannot really leave. It sets a flag and ends its own arm; whatever follows the
//! `if` is then traced under a guard, an implicit "if nothing jumped", until its region ends.

mod assertion;
mod body;
mod branch;
mod cells;
mod iteration;
mod kind;
mod loop_node;
mod looping;
mod merge;
mod probe;
mod region;
mod state;

pub use self::assertion::{Assertion, every_path_panics};
pub use self::body::{FunctionBody, Parameter, Returned};
pub use self::branch::Branch;
pub use self::cells::{Age, CellAccess, after_probe, lent, probed};
pub use self::kind::{Carried, Traced};
pub(crate) use self::kind::{Never, Witness};
pub use self::looping::Looping;
pub use self::probe::{Held, hold, holds};
pub(crate) use self::region::Region;
pub use self::state::{Jump, Variable};

/// The traits whose methods sort the variables and iterables of traced code.
pub(crate) mod probes {
    pub use super::cells::{InteriorProbe, PlainProbe};
    pub use super::iteration::{HostIteration, TensorIteration};
    pub use super::probe::{
        CarriedProbe, CellProbe, CloneProbe, HostProbe, SequenceProbe, SharedProbe, UnsharedProbe,
    };
}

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
mod parts;
pub(crate) mod probe;
mod region;
mod state;

pub use self::body::{FunctionBody, Parameter, Returned};
pub use self::branch::Branch;
pub(crate) use self::iteration::{OverHost, OverTensor};
pub use self::kind::Traced;
pub(crate) use self::kind::{ConditionKind, Host, Never, Witness};
pub use self::looping::Looping;
pub use self::probe::{Held, hold, holds};
pub(crate) use self::region::Region;
pub(crate) use self::state::truth;
pub use self::state::{Jump, Variable};

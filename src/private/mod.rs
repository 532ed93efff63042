//! What macro expansions call. Nothing here is stable.

mod function;
mod gate;
mod index;
mod probe;
mod script;

pub use function::Function;
pub use gate::Gate;
pub use index::{index, index_item, slice, slice_bound};
pub use probe::{Pair, Probe};
pub use script::{Call, Size, declare_input, declare_outputs, export, run, shape, unknown_rank};

pub use crate::flow::{
    Body, Branch, Carried, Held, Jump, Looping, Returned, Traced, Variable, hold, holds,
};
pub use crate::handle::Handle;
pub use crate::index::Item;
pub use crate::tensor::{Nested, Row, from_nested};
pub use crate::values::{Flattened, Source};
pub use crate::verify::{EagerCall, Snapshot, verify};

/// The traits whose methods tell tensors from host values. Each script imports them.
pub mod probes {
    pub use super::index::{HostIndex as _, HostIndexMut as _};
    pub use super::probe::{
        HostKind as _, HostOperands as _, TensorKind as _, TensorOnLeft as _, TensorOnRight as _,
    };
    pub use crate::flow::probes::{
        CarriedProbe as _, CellProbe as _, HostIteration as _, HostProbe as _, SharedProbe as _,
        TensorIteration as _, UnsharedProbe as _,
    };
}

//! What macro expansions call. Nothing here is stable.

mod function;
mod gate;
mod index;
mod order;
mod probe;
mod script;
mod selection;

pub use function::Function;
pub use gate::Gate;
pub use index::{index, index_item, slice, slice_bound};
pub use order::Order;
pub(crate) use probe::{AsTensor, IsHost, IsTensor};
pub use probe::{Pair, Probe};
pub use script::{
    Call, Size, declare_input, declare_outputs, export, here, run, shape, unknown_rank,
};
pub use selection::{Repeats, Selection, SelectionUse, leave_unwritten};

pub use crate::flow::{
    Age, Assertion, Body, Branch, Carried, CellAccess, Held, Jump, Looping, Parameter, Returned,
    Traced, Variable, after_probe, every_path_panics, hold, holds, lent, probed,
};
pub use crate::index::Item;
pub use crate::tensor::{Nested, Row, from_nested};
pub use crate::tracked::Tracked;
pub use crate::values::{Flattened, Source};
pub use crate::verify::{EagerCall, Snapshot, verify};
pub use crate::watch::Allowance;

/// The traits whose methods tell tensors from host values. Each script imports them.
pub mod probes {
    pub use super::index::{HostIndex as _, HostIndexMut as _};
    pub use super::order::{BuiltIn as _, Overloaded as _};
    pub use super::probe::{
        HostKind as _, HostOperands as _, TensorKind as _, TensorOnLeft as _, TensorOnRight as _,
    };
    pub use super::selection::HostWriteBack as _;
    pub use crate::flow::probes::{
        CarriedProbe as _, CellProbe as _, CloneProbe as _, HostIteration as _, HostProbe as _,
        InteriorProbe as _, PlainProbe as _, SequenceProbe as _, SharedProbe as _,
        TensorIteration as _, UnsharedProbe as _,
    };
}

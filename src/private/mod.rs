//! What macro expansions call. Nothing here is stable.

#[cfg(doctest)]
mod docs;
mod function;
mod gate;
mod index;
pub(crate) mod macros;
mod order;
mod probe;
mod script;
mod selection;

pub use self::function::FunctionCall;
pub use self::gate::Gate;
pub use self::index::{index, index_item, slice, slice_bound};
pub use self::order::Order;
pub(crate) use self::probe::{AsTensor, IsHost, IsTensor};
pub use self::probe::{Pair, Probe};
pub use self::script::{
    Call, Size, declare_input, declare_outputs, export, here, run, shape, unknown_rank,
};
pub use self::selection::{Repeats, Selection, SelectionUse, leave_unwritten};
pub use crate::index::IndexItem;
pub use crate::tensor::{Nested, Row, from_nested};
pub use crate::trace::Tracked;
pub use crate::trace::flow::{
    Age, Assertion, Branch, Carried, CellAccess, FunctionBody, Held, Jump, Looping, Parameter,
    Returned, Traced, Variable, after_probe, every_path_panics, hold, holds, lent, probed,
};
pub use crate::trace::watch::Allowance;
pub use crate::values::{Flattened, Source};
pub use crate::verify::{EagerCall, Snapshot, verify};

/// The traits whose methods tell tensors from host values. Each script imports them.
pub mod probes {
    pub use super::index::{HostIndex as _, HostIndexMut as _};
    pub use super::order::{BuiltIn as _, Overloaded as _};
    pub use super::probe::{
        HostKind as _, HostOperands as _, TensorKind as _, TensorOnLeft as _, TensorOnRight as _,
    };
    pub use super::selection::HostWriteBack as _;
    pub use crate::trace::flow::probes::{
        CarriedProbe as _, CellProbe as _, CloneProbe as _, HostIteration as _, HostProbe as _,
        InteriorProbe as _, PlainProbe as _, SequenceProbe as _, SharedProbe as _,
        TensorIteration as _, UnsharedProbe as _,
    };
}

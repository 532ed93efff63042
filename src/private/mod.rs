//! What macro expansions call. Nothing here is stable.

mod assertion;
mod cells;
#[cfg(doctest)]
mod docs;
mod elements;
mod function;
mod gate;
mod index;
mod lists;
pub(crate) mod macros;
mod mixed;
mod order;
mod probe;
mod script;
mod selection;

pub use onnxdsl_macros::row;

pub use self::assertion::{Assertion, every_path_panics};
pub use self::cells::{Age, CellAccess, after_probe, lent, probed};
pub use self::function::FunctionCall;
pub use self::gate::Gate;
pub use self::index::{index, index_item, slice, slice_bound};
pub use self::lists::{Callee, Lending, never};
pub use self::order::Order;
pub use self::probe::{Pair, Probe};
pub use self::script::{
    Call, Returns, Size, declare_input, declare_outputs, export, here, run, shape, unknown_rank,
};
pub use self::selection::{Repeats, Selection, SelectionUse, leave_unwritten};
pub use crate::index::IndexItem;
pub use crate::tensor::{Nested, Row, from_nested};
pub use crate::trace::Tracked;
pub use crate::trace::flow::{
    Branch, FunctionBody, Held, Jump, Looping, Parameter, Returned, Traced, Variable, hold, holds,
};
pub use crate::trace::watch::Allowance;
pub use crate::values::{Carried, Flattened, Source};
pub use crate::verify::{EagerCall, Snapshot, verify};

/// The traits whose methods tell tensors from host values. Each script imports them.
pub mod probes {
    pub use super::cells::{InteriorProbe as _, PlainProbe as _};
    pub use super::elements::{CellElement as _, PlainElement as _};
    pub use super::index::{HostIndex as _, HostIndexMut as _};
    pub use super::lists::{
        HostCallee as _, LentItem as _, LibraryFunction as _, LibraryReceiver as _, MovedItem as _,
    };
    pub use super::mixed::{AlikeItems as _, CoercedItems as _, MixedItems as _};
    pub use super::order::{BuiltIn as _, Overloaded as _};
    pub use super::probe::{
        HostCondition as _, HostEnds as _, HostIteration as _, HostKind as _, HostOperands as _,
        OtherCondition as _, OtherEnds as _, TensorIteration as _, TensorKind as _,
        TensorOnLeft as _, TensorOnRight as _,
    };
    pub use super::selection::HostWriteBack as _;
    pub use crate::trace::flow::probe::{
        CarriedProbe as _, CellProbe as _, CloneProbe as _, HostProbe as _, SequenceProbe as _,
        SharedProbe as _, UnsharedProbe as _,
    };
}

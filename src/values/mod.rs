//! The relatives of `Tensor`: other values that a script holds, and the arguments that it passes.

mod attr;
mod axes;
mod dynamic;
pub mod element;
mod operand;
mod optional;
mod sequence;
mod shape;
mod sizes;
mod structures;
mod trips;
mod widths;

pub use self::attr::Attr;
pub(crate) use self::attr::{AttrType, Setting};
pub use self::axes::{Axes, KeepDims};
pub use self::dynamic::Value;
pub use self::operand::{Operand, Operands};
pub(crate) use self::operand::{float, integer};
pub use self::optional::{Optional, OptionalItem};
pub use self::sequence::Sequence;
pub use self::shape::Shape;
pub use self::sizes::IntoSizes;
pub use self::structures::{Carried, Flattened, FromValues, Source, Values};
pub(crate) use self::structures::{assemble, replace_handles, serials};
pub(crate) use self::trips::Countable;
pub use self::trips::Trips;
pub use self::widths::Widths;

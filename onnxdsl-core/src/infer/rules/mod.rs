//! The shape rules, by family. The kernels of a family are in the evaluator's file of the same name.

mod arithmetic;
mod blocks;
mod cast;
mod comparison;
mod control;
mod convolution;
mod detection;
mod diagonal;
mod gather;
mod generate;
mod image;
mod layout;
mod logic;
mod matmul;
mod order;
mod pad;
mod place;
mod pool;
mod resize;
mod sample;
mod scatter;
mod select;
mod sequence;
mod slice;
mod spatial;
mod split;

use std::sync::LazyLock;

pub use control::{ScanAxis, ScanLayout};
pub use generate::{constant_value, shape_span};
pub use layout::transpose_order;
pub use resize::{Coordinates, Interpolation, ResizeModes, resized_axes};
pub use sample::Outside;
pub use scatter::Reduction;
pub use slice::{Span, slice_spans};

use super::Rule;
use crate::Op;
use crate::schema::OpTable;

const FAMILIES: &[&[(Op, Rule)]] = &[
    // One per line.
    arithmetic::RULES,
    blocks::RULES,
    cast::RULES,
    comparison::RULES,
    control::RULES,
    convolution::RULES,
    detection::RULES,
    diagonal::RULES,
    gather::RULES,
    generate::RULES,
    image::RULES,
    layout::RULES,
    logic::RULES,
    matmul::RULES,
    order::RULES,
    pad::RULES,
    place::RULES,
    pool::RULES,
    resize::RULES,
    sample::RULES,
    scatter::RULES,
    select::RULES,
    sequence::RULES,
    slice::RULES,
    split::RULES,
];

pub(super) fn find(op: Op) -> Option<Rule> {
    static TABLE: LazyLock<OpTable<Rule>> = LazyLock::new(|| OpTable::new(FAMILIES));
    TABLE.get(op)
}

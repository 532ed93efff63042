//! The shape rules, by family. The kernels of a family are in the evaluator's file of the same name.

mod activation;
mod arithmetic;
mod attention;
mod blocks;
mod cast;
mod comparison;
mod control;
mod convolution;
mod cumulative;
mod detection;
mod diagonal;
mod einsum;
mod expected;
mod gather;
mod generate;
mod image;
mod layout;
mod linear;
mod logic;
mod matmul;
pub mod ml;
mod normalization;
mod onnxruntime;
mod order;
mod pack;
mod pad;
mod place;
mod pool;
mod quantize;
mod random;
mod recurrent;
mod reduce;
mod resize;
mod sample;
mod scatter;
mod select;
mod sequence;
mod signal;
mod slice;
mod softmax;
mod spatial;
mod split;
mod strings;
mod training;
mod unary;

use std::sync::LazyLock;

pub use control::{ScanAxis, ScanLayout};
pub use einsum::{Equation, Label};
pub use generate::shape_span;
pub use layout::transpose_order;
pub use onnxruntime::blocked::numbers_per_byte;
pub(crate) use onnxruntime::fused::{fused_activation, fused_transposition};
pub use pack::{Packing, block_sizes};
pub use recurrent::{GateFunction, Sweep};
pub use reduce::reduced_axes;
pub use resize::{Coordinates, Interpolation, ResizeModes, misjudged_axes, resized_axes};
pub use sample::Outside;
pub use scatter::Reduction;
pub use slice::sliced;

use super::Rule;
use crate::Op;
use crate::schema::OpTable;

const FAMILIES: &[&[(Op, Rule)]] = &[
    // One per line.
    activation::RULES,
    arithmetic::RULES,
    attention::RULES,
    blocks::RULES,
    cast::RULES,
    comparison::RULES,
    control::RULES,
    convolution::RULES,
    cumulative::RULES,
    detection::RULES,
    diagonal::RULES,
    einsum::RULES,
    gather::RULES,
    generate::RULES,
    image::RULES,
    layout::RULES,
    linear::RULES,
    logic::RULES,
    matmul::RULES,
    normalization::RULES,
    ml::RULES,
    onnxruntime::attention::RULES,
    onnxruntime::blocked::RULES,
    onnxruntime::experimental::RULES,
    onnxruntime::fused::RULES,
    onnxruntime::normalization::RULES,
    onnxruntime::quantized::RULES,
    order::RULES,
    pack::RULES,
    pad::RULES,
    place::RULES,
    pool::RULES,
    quantize::RULES,
    random::RULES,
    recurrent::RULES,
    reduce::RULES,
    resize::RULES,
    sample::RULES,
    scatter::RULES,
    select::RULES,
    sequence::RULES,
    signal::RULES,
    slice::RULES,
    softmax::RULES,
    split::RULES,
    strings::RULES,
    training::RULES,
    unary::RULES,
];

pub(super) fn find(op: Op) -> Option<Rule> {
    static TABLE: LazyLock<OpTable<Rule>> = LazyLock::new(|| OpTable::new(FAMILIES));
    TABLE.get(op)
}

//! The kernels, by family. The shape rules of a family are in the core's file of the same name.

mod activation;
mod arithmetic;
#[cfg(test)]
mod attention;
mod blocked;
mod blocks;
mod cast;
mod comparison;
mod convolution;
mod cumulative;
mod detection;
mod diagonal;
mod einsum;
mod gather;
mod generate;
mod image;
mod interpolation;
mod layout;
mod linear;
mod logic;
mod matmul;
mod ml;
mod normalization;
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
pub(crate) mod stages;
mod strings;
mod unary;

use std::sync::LazyLock;

use onnxdsl_core::Op;
use onnxdsl_core::schema::OpTable;

pub(crate) use self::generate::densified;
pub(crate) use self::spatial::unravel;
use crate::call::Kernel;

const FAMILIES: &[&[(Op, Kernel)]] = &[
    // One per line.
    activation::KERNELS,
    arithmetic::KERNELS,
    blocked::KERNELS,
    blocks::KERNELS,
    cast::KERNELS,
    comparison::KERNELS,
    convolution::KERNELS,
    cumulative::KERNELS,
    detection::KERNELS,
    diagonal::KERNELS,
    einsum::KERNELS,
    gather::KERNELS,
    generate::KERNELS,
    image::KERNELS,
    layout::KERNELS,
    linear::KERNELS,
    logic::KERNELS,
    matmul::KERNELS,
    normalization::KERNELS,
    ml::KERNELS,
    order::KERNELS,
    pack::KERNELS,
    pad::KERNELS,
    place::KERNELS,
    pool::KERNELS,
    quantize::KERNELS,
    random::KERNELS,
    recurrent::KERNELS,
    reduce::KERNELS,
    resize::KERNELS,
    sample::KERNELS,
    scatter::KERNELS,
    select::KERNELS,
    sequence::KERNELS,
    signal::KERNELS,
    slice::KERNELS,
    softmax::KERNELS,
    split::KERNELS,
    strings::KERNELS,
    unary::KERNELS,
];

pub(crate) fn find(op: Op) -> Option<Kernel> {
    static TABLE: LazyLock<OpTable<Kernel>> = LazyLock::new(|| OpTable::new(FAMILIES));
    TABLE.get(op)
}

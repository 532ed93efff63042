//! The kernels, by family. The shape rules of a family are in the core's file of the same name.

mod arithmetic;
mod blocks;
mod cast;
mod comparison;
mod convolution;
mod detection;
mod diagonal;
mod gather;
mod generate;
mod image;
mod interpolation;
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

use onnxdsl_core::schema::OpTable;
use onnxdsl_core::{Op, Result, Value};

use crate::Outputs;
use crate::call::Call;
pub(crate) use generate::densified;

/// Computes the outputs of an operator's newest version.
pub(crate) type Kernel = fn(&mut Call<'_>) -> Result<Outputs>;

const FAMILIES: &[&[(Op, Kernel)]] = &[
    // One per line.
    arithmetic::KERNELS,
    blocks::KERNELS,
    cast::KERNELS,
    comparison::KERNELS,
    convolution::KERNELS,
    detection::KERNELS,
    diagonal::KERNELS,
    gather::KERNELS,
    generate::KERNELS,
    image::KERNELS,
    layout::KERNELS,
    logic::KERNELS,
    matmul::KERNELS,
    order::KERNELS,
    pad::KERNELS,
    place::KERNELS,
    pool::KERNELS,
    resize::KERNELS,
    sample::KERNELS,
    scatter::KERNELS,
    select::KERNELS,
    sequence::KERNELS,
    slice::KERNELS,
    split::KERNELS,
];

pub(crate) fn find(op: Op) -> Option<Kernel> {
    static TABLE: LazyLock<OpTable<Kernel>> = LazyLock::new(|| OpTable::new(FAMILIES));
    TABLE.get(op)
}

/// The result of a kernel with one output.
pub(crate) fn one(value: impl Into<Value>) -> Result<Outputs> {
    Ok(Outputs::from_buf([value.into()]))
}

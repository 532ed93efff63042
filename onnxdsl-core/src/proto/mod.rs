//! Models in protobuf's wire format.
//!
//! Both directions work straight on the IR, by field numbers generated from the standard's
//! descriptors. With no tree of messages in between, weights are not copied on their way to a
//! file, and the fields that the IR does not model survive.

mod decode;
mod encode;
#[allow(dead_code, reason = "every field of the standard is listed")]
#[rustfmt::skip]
mod generated;
mod reader;
#[cfg(test)]
mod tests;
mod writer;

pub use decode::decode_model;
pub use encode::lay_out_model;
pub use writer::Encoded;

use crate::{Result, ensure, ir};

/// The largest message that protobuf parsers accept.
pub const MAX_MESSAGE_BYTES: usize = i32::MAX as usize;

/// How deep sequence, optional and map types may lie inside each other.
pub const MAX_TYPE_DEPTH: usize = 32;

/// The bytes of the model's file. Equal models give equal bytes.
pub fn encode_model(model: &ir::Model) -> Result<Vec<u8>> {
    lay_out_model(model)?.into_vec()
}

fn check_graph_depth(depth: usize) -> Result<()> {
    let limit = ir::MAX_GRAPH_DEPTH;
    ensure!(
        depth <= limit,
        "graphs lie more than {limit} deep inside each other, which ONNX runtimes cannot parse"
    );
    Ok(())
}

fn check_type_depth(depth: usize) -> Result<()> {
    ensure!(depth <= MAX_TYPE_DEPTH, "types lie more than {MAX_TYPE_DEPTH} deep inside each other");
    Ok(())
}

fn check_whole_bytes(dtype: crate::DataType) -> Result<()> {
    ensure!(dtype.bits().is_none_or(|bits| bits >= 8), "packed {dtype} data is not supported");
    Ok(())
}

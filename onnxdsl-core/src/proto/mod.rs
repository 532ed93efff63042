//! Models and values in protobuf's wire format.
//!
//! Both directions work straight on the IR, by field numbers generated from the standard's
//! descriptors. With no tree of messages in between, weights are not copied on their way to a
//! file, and the fields that the IR does not model survive.

mod decode;
mod encode;
mod external;
#[allow(dead_code, reason = "every field of the standard is listed")]
#[rustfmt::skip]
mod generated;
mod raw;
mod reader;
mod segment;
mod stale;
#[cfg(test)]
mod tests;
pub(crate) mod wire;
mod writer;

pub use decode::{Memory, Origin, decode_model, decode_model_from, decode_tensor, decode_value};
pub(crate) use decode::{Source, domain};
pub use encode::{lay_out_external, lay_out_model, lay_out_tensor, lay_out_value};
pub use external::{DataFile, Place};
pub use raw::{from_raw, packed_bits, raw_size};
pub use segment::{Segment, TensorMessage};
pub use stale::drop_stale_notes;
pub use writer::Encoded;

use crate::{Result, ensure, ir};

/// The largest message that protobuf parsers accept.
pub const MAX_MESSAGE_BYTES: usize = i32::MAX as usize;

/// How deep sequence, optional and map types may lie inside each other.
pub const MAX_TYPE_DEPTH: usize = 32;

/// The bytes of the model's file. Equal models give equal bytes.
pub fn encode_model(model: &ir::Model) -> Result<Vec<u8>> {
    lay_out_model(model)?.within_limit("the model")?.into_vec()
}

/// The bytes of a `FunctionProto`.
pub fn encode_function(function: &ir::Function) -> Result<Vec<u8>> {
    let mut out = Encoded::default();
    encode::function(&mut out, function)?;
    out.within_limit("the function")?.into_vec()
}

/// The bytes of a `TensorProto`.
pub fn encode_tensor(message: &TensorMessage) -> Result<Vec<u8>> {
    lay_out_tensor(message)?.into_vec()
}

pub(crate) fn check_graph_depth(depth: usize) -> Result<()> {
    let limit = ir::MAX_GRAPH_DEPTH;
    ensure!(
        depth <= limit,
        LimitExceeded,
        "graphs lie more than {limit} deep inside each other, which ONNX runtimes cannot parse"
    );
    Ok(())
}

pub(crate) fn check_type_depth(depth: usize) -> Result<()> {
    ensure!(
        depth <= MAX_TYPE_DEPTH,
        LimitExceeded,
        "types lie more than {MAX_TYPE_DEPTH} deep inside each other"
    );
    Ok(())
}

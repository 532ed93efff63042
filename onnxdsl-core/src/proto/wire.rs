//! Keys and varints. prost hides its `encoding` module and may change it, so only this file names it.

#[cfg(test)]
pub(super) use prost::encoding::int32::encode as encode_int32;
pub(super) use prost::encoding::{WireType, decode_key, decode_varint, encode_key, encode_varint};

/// A length-delimited field, put together without the writer.
#[cfg(test)]
pub(crate) fn field(number: u32, content: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    prost::encoding::bytes::encode(number, &content.to_vec(), &mut bytes);
    bytes
}

//! Splits a message into its fields, borrowing from the input.

use std::borrow::Cow;
use std::fmt::Write;

use super::wire::{WireType, decode_key, decode_varint};
use crate::{Error, Name, Result, bail, error};

/// One occurrence of a field.
#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    pub number: u32,
    /// The key and the value, as they were in the message.
    pub encoded: &'a [u8],
    wire_type: WireType,
    /// The value, without its length.
    payload: &'a [u8],
}

/// Calls `visit` on each field of `message`, in the order of the bytes.
pub(super) fn for_each_field<'a>(
    mut message: &'a [u8],
    mut visit: impl FnMut(Field<'a>) -> Result<()>,
) -> Result<()> {
    while !message.is_empty() {
        visit(take_field(&mut message)?)?;
    }
    Ok(())
}

fn take_field<'a>(rest: &mut &'a [u8]) -> Result<Field<'a>> {
    let start = *rest;
    let (number, wire_type) =
        decode_key(rest).map_err(|_| malformed("a field's key is invalid"))?;
    let len = match wire_type {
        WireType::Varint => {
            let mut after = *rest;
            take_varint(&mut after)?;
            (rest.len() - after.len()) as u64
        }
        WireType::ThirtyTwoBit => 4,
        WireType::SixtyFourBit => 8,
        WireType::LengthDelimited => take_varint(rest)?,
        WireType::StartGroup | WireType::EndGroup => return Err(malformed("it holds a group")),
    };
    let Some(payload) = usize::try_from(len).ok().and_then(|len| rest.split_off(..len)) else {
        bail!("truncated, or not ONNX: a field claims {len} bytes, but {} remain", rest.len());
    };
    Ok(Field { number, encoded: &start[..start.len() - rest.len()], wire_type, payload })
}

fn take_varint(rest: &mut &[u8]) -> Result<u64> {
    decode_varint(rest).map_err(|_| malformed("a number is cut short or too long"))
}

fn malformed(cause: impl std::fmt::Display) -> Error {
    error!("damaged, or not ONNX: {cause}")
}

impl<'a> Field<'a> {
    fn payload_of(self, expected: WireType) -> Result<&'a [u8]> {
        if self.wire_type != expected {
            return Err(malformed(format_args!("field {} has the wrong wire type", self.number)));
        }
        Ok(self.payload)
    }

    pub(super) fn int(self) -> Result<i64> {
        Ok(take_varint(&mut self.payload_of(WireType::Varint)?)? as i64)
    }

    pub(super) fn float(self) -> Result<f32> {
        let (floats, _) = self.payload_of(WireType::ThirtyTwoBit)?.as_chunks();
        Ok(f32::from_le_bytes(floats[0]))
    }

    /// The content of a `bytes` field or of a nested message.
    pub(super) fn bytes(self) -> Result<&'a [u8]> {
        self.payload_of(WireType::LengthDelimited)
    }

    /// Bytes that are not UTF-8 become `\xNN`, so that names which differ in them stay apart.
    pub(super) fn text(self) -> Result<Cow<'a, str>> {
        let bytes = self.bytes()?;
        if let Ok(text) = str::from_utf8(bytes) {
            return Ok(text.into());
        }
        let mut text = String::new();
        for chunk in bytes.utf8_chunks() {
            write!(text, "{}{}", chunk.valid(), chunk.invalid().escape_ascii())
                .expect("a string takes any text");
        }
        Ok(text.into())
    }

    pub(super) fn name(self) -> Result<Name> {
        self.text().map(Name::new)
    }

    /// Calls `visit` on the integers of a repeated field, packed or not.
    pub(super) fn for_each_int(self, mut visit: impl FnMut(i64) -> Result<()>) -> Result<()> {
        let mut rest = self.bytes_if_packed(WireType::Varint)?;
        while !rest.is_empty() {
            visit(take_varint(&mut rest)? as i64)?;
        }
        Ok(())
    }

    /// The floats of a repeated field, packed or not, each of `N` little-endian bytes.
    pub(super) fn floats<const N: usize>(self) -> Result<&'a [[u8; N]]> {
        let single = if N == 4 { WireType::ThirtyTwoBit } else { WireType::SixtyFourBit };
        match self.bytes_if_packed(single)?.as_chunks() {
            (floats, []) => Ok(floats),
            _ => Err(malformed("a list of floats ends within one")),
        }
    }

    fn bytes_if_packed(self, single: WireType) -> Result<&'a [u8]> {
        if self.wire_type == WireType::LengthDelimited {
            return Ok(self.payload);
        }
        self.payload_of(single)
    }
}

/// A field that holds one message. Protobuf merges its occurrences, as if they were joined.
#[derive(Default)]
pub(super) struct Merged<'a>(Option<Cow<'a, [u8]>>);

impl<'a> Merged<'a> {
    pub(super) fn add(&mut self, field: Field<'a>) -> Result<()> {
        match &mut self.0 {
            Some(earlier) => earlier.to_mut().extend_from_slice(field.bytes()?),
            None => self.0 = Some(field.bytes()?.into()),
        }
        Ok(())
    }

    /// The memory that joining took.
    pub(super) fn copied(&self) -> usize {
        if let Some(Cow::Owned(joined)) = &self.0 { joined.len() } else { 0 }
    }

    pub(super) fn get(&self) -> Option<&[u8]> {
        self.0.as_deref()
    }
}

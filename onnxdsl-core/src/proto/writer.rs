//! Builds a message in one pass, leaving large tensors where they are until it is written.

use std::io::Write;

use super::raw::{raw_size, write_raw};
use super::wire::{WireType, encode_key, encode_varint};
use super::{DataFile, MAX_MESSAGE_BYTES, Place};
use crate::{Array, Result, ensure};

/// Tensors below this size are cheaper to copy than to write on their own.
const DEFER_FROM_BYTES: usize = 16 << 10;

/// A message whose size is known, and which shares its large tensors with the model.
#[derive(Default)]
pub struct Encoded {
    bytes: Vec<u8>,
    /// Each tensor's data belongs before this position of `bytes`.
    deferred: Vec<(usize, Array)>,
    deferred_size: usize,
    /// Takes the large tensors, if there is one.
    pub(super) data_file: Option<DataFile>,
}

impl Encoded {
    /// The number of bytes that [`write_to`](Self::write_to) writes.
    pub fn size(&self) -> usize {
        self.bytes.len().saturating_add(self.deferred_size)
    }

    pub fn write_to(&self, out: &mut dyn Write) -> Result<()> {
        let mut written = 0;
        for (position, array) in &self.deferred {
            out.write_all(&self.bytes[written..*position])?;
            write_raw(array, out)?;
            written = *position;
        }
        Ok(out.write_all(&self.bytes[written..])?)
    }

    pub fn into_vec(self) -> Result<Vec<u8>> {
        if self.deferred.is_empty() {
            return Ok(self.bytes);
        }
        let mut bytes = Vec::with_capacity(self.size());
        self.write_to(&mut bytes)?;
        Ok(bytes)
    }

    pub(super) fn within_limit(self, what: &str) -> Result<Self> {
        let size = self.size();
        ensure!(
            size <= MAX_MESSAGE_BYTES,
            LimitExceeded,
            "{what} takes {size} bytes, above protobuf's 2 GiB"
        );
        Ok(self)
    }

    pub(super) fn int(&mut self, number: u32, value: i64) {
        encode_key(number, WireType::Varint, &mut self.bytes);
        encode_varint(value as u64, &mut self.bytes);
    }

    pub(super) fn float(&mut self, number: u32, value: f32) {
        encode_key(number, WireType::ThirtyTwoBit, &mut self.bytes);
        self.verbatim(&value.to_le_bytes());
    }

    pub(super) fn bytes(&mut self, number: u32, value: &[u8]) {
        self.key_and_length(number, value.len());
        self.verbatim(value);
    }

    pub(super) fn text(&mut self, number: u32, value: &str) {
        self.bytes(number, value.as_bytes());
    }

    pub(super) fn text_unless_empty(&mut self, number: u32, value: &str) {
        if !value.is_empty() {
            self.text(number, value);
        }
    }

    /// Appends fields that are already in the wire format.
    pub(super) fn verbatim(&mut self, fields: &[u8]) {
        self.bytes.extend_from_slice(fields);
    }

    /// A `bytes` field that holds the raw data, or else the place that it has in the data file.
    pub(super) fn elements(&mut self, number: u32, array: &Array) -> Result<Option<Place>> {
        if let Some(data_file) = &mut self.data_file
            && let Some(place) = data_file.offer(array)?
        {
            return Ok(Some(place));
        }
        let size = raw_size(array.dtype(), array.dims())?;
        self.key_and_length(number, size);
        if size < DEFER_FROM_BYTES {
            write_raw(array, &mut self.bytes)?;
        } else {
            self.deferred.push((self.bytes.len(), array.clone()));
            self.deferred_size = self.deferred_size.saturating_add(size);
        }
        Ok(None)
    }

    /// For the places where ONNX's own loader does not look for external tensors.
    pub(super) fn inline(&mut self, fill: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let data_file = self.data_file.take();
        let outcome = fill(self);
        self.data_file = data_file;
        outcome
    }

    /// A nested message, whose fields `fill` writes.
    pub(super) fn message(
        &mut self,
        number: u32,
        fill: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.key_and_length(number, 0);
        let (start, size_before, first_deferred) =
            (self.bytes.len(), self.size(), self.deferred.len());
        fill(self)?;
        self.set_length(start, self.size() - size_before, first_deferred);
        Ok(())
    }

    /// One nested message for each item.
    pub(super) fn messages<T>(
        &mut self,
        number: u32,
        items: &[T],
        fill: impl Fn(&mut Self, &T) -> Result<()>,
    ) -> Result<()> {
        items.iter().try_for_each(|item| self.message(number, |out| fill(out, item)))
    }

    fn key_and_length(&mut self, number: u32, length: usize) {
        encode_key(number, WireType::LengthDelimited, &mut self.bytes);
        encode_varint(length as u64, &mut self.bytes);
    }

    /// One byte was left for the length before `start`. That suits most messages; the rest move.
    fn set_length(&mut self, start: usize, length: usize, first_deferred: usize) {
        if length < 0x80 {
            self.bytes[start - 1] = length as u8;
            return;
        }
        let end = self.bytes.len();
        encode_varint(length as u64, &mut self.bytes);
        let width = self.bytes.len() - end;
        self.bytes[start..].rotate_right(width);
        self.bytes.remove(start - 1);
        for (position, _) in &mut self.deferred[first_deferred..] {
            *position += width - 1;
        }
    }
}

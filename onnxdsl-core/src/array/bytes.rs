//! Arrays as little-endian bytes. Narrow types take a byte per element here; files pack them.

use std::ops::Range;

use super::{Array, element_count};
use crate::element::storage::{self, Nibbles, SharedBytes, Storage, Word};
use crate::{DataType, Result, dispatch_word, ensure, error};

const _: () = assert!(cfg!(target_endian = "little"), "onnxdsl needs a little-endian target");

impl Array {
    /// Copies the elements out of `bytes`, whose length is checked before anything is allocated.
    pub fn from_bytes(dtype: DataType, dims: &[usize], bytes: &[u8]) -> Result<Self> {
        let count = checked_count(dtype, dims, bytes.len())?;
        dispatch_word!(dtype, W => {
            let mut words = vec![W::default(); count];
            storage::as_bytes_mut(&mut words).ok_or_else(no_bytes)?.copy_from_slice(bytes);
            Self::from_words(dtype, dims, words)
        })
    }

    /// Borrows the elements from `bytes[range]`, or copies them if they are misaligned.
    pub fn from_shared_bytes(
        dtype: DataType,
        dims: &[usize],
        bytes: &SharedBytes,
        range: Range<usize>,
    ) -> Result<Self> {
        let all = (**bytes).as_ref();
        let part = all.get(range.clone()).ok_or_else(|| {
            error!("bytes {range:?} lie outside the {} that there are", all.len())
        })?;
        let count = checked_count(dtype, dims, part.len())?;
        let aligned = dispatch_word!(dtype, W => storage::from_bytes::<W>(part).is_some());
        // A file can change under its mapping, and a `bool` must stay 0 or 1.
        if !aligned || dtype == DataType::Bool {
            return Self::from_bytes(dtype, dims, part);
        }
        Self::dense(dtype, dims, count, Storage::Shared(bytes.clone(), range))
    }

    /// Takes elements of 4 bits in a file's layout. They stay packed until one is read.
    pub(crate) fn from_nibbles(
        dtype: DataType,
        dims: &[usize],
        mut pairs: Vec<u8>,
    ) -> Result<Self> {
        let (count, given) = (element_count(dims)?, pairs.len());
        ensure!(given == count.div_ceil(2), "{count} elements of 4 bits are not {given} bytes");
        if count % 2 == 1 {
            pairs[given - 1] &= 15;
        }
        let nibbles = Nibbles { pairs, count, unpacked: Default::default() };
        Self::dense(dtype, dims, count, Storage::Nibbles(nibbles.into()))
    }

    /// What [`from_nibbles`](Self::from_nibbles) was given, if this array still shows just that.
    pub(crate) fn nibbles(&self) -> Option<&[u8]> {
        self.packed_buffer().filter(|_| self.is_dense() && self.len() == self.storage_len())
    }

    /// The [`buffer`](Self::buffer) of a 4-bit type, if it is stored with two elements to a byte.
    pub fn packed_buffer(&self) -> Option<&[u8]> {
        let Storage::Nibbles(nibbles) = &*self.storage else { return None };
        (self.dtype.bits() == Some(4)).then_some(&nibbles.pairs)
    }

    /// The elements as bytes. `None` for strings, and unless the array [is dense](Self::is_dense).
    pub fn dense_bytes(&self) -> Option<&[u8]> {
        fn bytes<W: Word>(array: &Array) -> Option<&[u8]> {
            let start = if array.is_empty() { 0 } else { array.offset };
            storage::as_bytes(&array.storage.words::<W>()[start..][..array.len()])
        }
        self.is_dense().then(|| dispatch_word!(self.dtype, W => bytes::<W>(self)))?
    }
}

fn checked_count(dtype: DataType, dims: &[usize], given: usize) -> Result<usize> {
    dtype.bits().ok_or_else(no_bytes)?;
    let count = element_count(dims)?;
    let needed = count * dtype.size_in_memory();
    ensure!(given == needed, "{dtype}{dims:?} takes {needed} bytes, but there are {given}");
    Ok(count)
}

fn no_bytes() -> crate::Error {
    error!("strings cannot be stored as raw bytes")
}

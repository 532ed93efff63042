//! What every part of a decoder shares: where tensor data comes from, and a bound on memory.

use std::cell::Cell;

use crate::proto::{Place, from_raw};
use crate::{Array, DataType, Result, bail, ensure, error};

/// An empty node takes two bytes in a file and hundreds in memory. Real models stay far below
/// this ratio, since their parts have names.
const STRUCTURE_PER_BYTE: usize = 32;
const STRUCTURE_FLOOR: usize = 16 << 20;
const STRUCTURE_CEILING: usize = 2 << 30;

/// Where a message came from, which decides how its tensors get their data.
pub trait Origin {
    /// The tensor whose raw data is `bytes`.
    fn inline(&self, dtype: DataType, dims: &[usize], bytes: &[u8]) -> Result<Array> {
        from_raw(dtype, dims, bytes)
    }

    /// The tensor whose raw data is in another file.
    fn external(&self, dtype: DataType, dims: &[usize], place: &Place) -> Result<Array>;
}

/// Bytes that have no folder.
pub struct Memory;

impl Origin for Memory {
    fn external(&self, _: DataType, _: &[usize], place: &Place) -> Result<Array> {
        bail!(
            InvalidInput,
            "its data is in the file `{}`, so load it by path, not from bytes",
            place.location
        )
    }
}

pub(crate) struct Source<'a> {
    pub origin: &'a dyn Origin,
    /// The memory left for everything but tensor elements and text.
    allowance: Cell<usize>,
}

impl<'a> Source<'a> {
    pub(crate) fn new(bytes: &[u8], origin: &'a dyn Origin) -> Result<Self> {
        ensure!(
            !bytes.starts_with(b"version https://git-lfs"),
            "it is a Git LFS pointer, not the file itself; fetch that with `git lfs pull`"
        );
        let earned = bytes.len().saturating_mul(STRUCTURE_PER_BYTE);
        let allowance = earned.saturating_add(STRUCTURE_FLOOR).min(STRUCTURE_CEILING);
        Ok(Self { origin, allowance: allowance.into() })
    }

    /// Accounts for a part that is about to be stored.
    pub(crate) fn keep<T>(&self, part: T) -> Result<T> {
        self.spend(size_of::<T>()).map(|()| part)
    }

    pub(super) fn spend(&self, bytes: usize) -> Result<()> {
        let left = self.allowance.get().checked_sub(bytes).ok_or_else(|| {
            error!(
                LimitExceeded,
                "it has too many parts: they would take over {STRUCTURE_PER_BYTE} times its size \
                 in memory, or over {} GiB",
                STRUCTURE_CEILING >> 30
            )
        })?;
        self.allowance.set(left);
        Ok(())
    }
}

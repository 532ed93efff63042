//! The bytes of a file, mapped into memory if it is large.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use memmap2::Mmap;

use crate::{Result, ensure};

/// Smaller files are read, which is quicker and spares the process's limited number of mappings.
const MAP_FROM_BYTES: u64 = 1 << 20;

/// How a large file gets into memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Access {
    #[default]
    Map,
    /// Nothing is mapped even for a moment, since a file that shrinks then would kill the process.
    Copy,
}

pub(super) enum Contents {
    Read(Vec<u8>),
    Mapped(Mmap),
}

impl Contents {
    /// Fails on more than `limit` bytes.
    pub(super) fn of(path: &Path, limit: u64, access: Access) -> Result<Self> {
        let check = |size: u64| {
            ensure!(size <= limit, LimitExceeded, "it is larger than the limit of {limit} bytes");
            Ok(())
        };
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        check(size)?;
        if access == Access::Map && size >= MAP_FROM_BYTES {
            // SAFETY: the mapping is read-only, and this library replaces files, never rewrites
            // them. That no other program does is a documented condition of loading.
            if let Ok(map) = unsafe { Mmap::map(&file) } {
                return Ok(Self::Mapped(map));
            }
        }
        // A pipe has no size beforehand, and may have no end.
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(size as usize).map_err(std::io::Error::from)?;
        check(file.take(limit.saturating_add(1)).read_to_end(&mut bytes)? as u64)?;
        Ok(Self::Read(bytes))
    }

    /// Hints that `part` has been copied, so that it need not stay resident beside its copy.
    #[cfg(unix)]
    pub(super) fn release(&self, part: &[u8]) {
        const WORTH_A_CALL: usize = 64 << 10;
        let Self::Mapped(map) = self else { return };
        if part.len() >= WORTH_A_CALL && map.as_ptr_range().contains(&part.as_ptr()) {
            let (advice, offset) =
                (memmap2::UncheckedAdvice::DontNeed, part.as_ptr().addr() - map.as_ptr().addr());
            // SAFETY: the pages of a shared mapping of a file come back unchanged if read again.
            let _ = unsafe { map.unchecked_advise_range(advice, offset, part.len()) };
        }
    }

    #[cfg(not(unix))]
    pub(super) fn release(&self, _: &[u8]) {}
}

impl AsRef<[u8]> for Contents {
    fn as_ref(&self) -> &[u8] {
        match self {
            Self::Read(bytes) => bytes,
            Self::Mapped(map) => map,
        }
    }
}

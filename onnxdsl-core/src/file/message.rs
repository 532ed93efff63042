//! A protobuf file that is being loaded, and the data files that it names.

use std::cell::RefCell;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::contents::{Access, Contents};
use super::resolve_beside;
use crate::array::SharedBytes;
use crate::proto::{MAX_MESSAGE_BYTES, Origin, Place, from_raw, packed_bits, raw_size};
use crate::{Array, Context, DataType, Result, bail, ensure};

/// Tensors may share bytes. Those that cannot be borrowed may copy a file this many times over.
const MAX_COPIES: usize = 8;

/// Inline tensors are copied, so what is loaded never depends on this file, only on data files.
pub(super) struct MessageFile<'a> {
    path: &'a Path,
    access: Access,
    contents: Contents,
    /// By their real paths.
    data_files: RefCell<FxHashMap<PathBuf, OpenData>>,
}

struct OpenData {
    bytes: SharedBytes,
    copied: usize,
}

impl<'a> MessageFile<'a> {
    /// Runs `decode` on the file's bytes. Errors name the file.
    pub(super) fn load<T>(
        path: &'a Path,
        access: Access,
        decode: impl FnOnce(&[u8], &dyn Origin) -> Result<T>,
    ) -> Result<T> {
        Contents::of(path, MAX_MESSAGE_BYTES as u64, access)
            .map(|contents| Self { path, access, contents, data_files: RefCell::default() })
            .and_then(|file| decode(file.contents.as_ref(), &file))
            .context(|| format!("cannot load `{}`", path.display()))
    }

    fn read_external(&self, dtype: DataType, dims: &[usize], place: &Place) -> Result<Array> {
        let mut data_files = self.data_files.borrow_mut();
        let data = match data_files.entry(resolve_beside(self.path, &place.location)?) {
            Entry::Occupied(open) => open.into_mut(),
            Entry::Vacant(new) => {
                let bytes = Arc::new(Contents::of(new.key(), u64::MAX, self.access)?);
                new.insert(OpenData { bytes, copied: 0 })
            }
        };
        data.array(dtype, dims, place)
    }
}

impl Origin for MessageFile<'_> {
    fn inline(&self, dtype: DataType, dims: &[usize], bytes: &[u8]) -> Result<Array> {
        from_raw(dtype, dims, bytes).inspect(|_| self.contents.release(bytes))
    }

    fn external(&self, dtype: DataType, dims: &[usize], place: &Place) -> Result<Array> {
        self.read_external(dtype, dims, place).context(|| format!("data file `{}`", place.location))
    }
}

impl OpenData {
    fn array(&mut self, dtype: DataType, dims: &[usize], place: &Place) -> Result<Array> {
        let (all, needed) = ((*self.bytes).as_ref(), raw_size(dtype, dims)?);
        ensure!(
            all.len() > 1024 || !all.starts_with(b"version https://git-lfs"),
            "it is a Git LFS pointer, not the data; fetch that with `git lfs pull`"
        );
        if let Some(length) = place.length.filter(|&length| length != needed as u64) {
            bail!("{dtype}{dims:?} takes {needed} bytes, but the length is given as {length}");
        }
        let start = usize::try_from(place.offset).unwrap_or(usize::MAX);
        let range = start..start.saturating_add(needed);
        let Some(part) = all.get(range.clone()) else {
            bail!("it has {} bytes, too few for {needed} at offset {}", all.len(), place.offset);
        };
        let array = match packed_bits(dtype) {
            Some(_) => from_raw(dtype, dims, part)?,
            None => Array::from_shared_bytes(dtype, dims, &self.bytes, range)?,
        };
        if array.is_writable() {
            self.copied += needed;
            ensure!(
                self.copied / MAX_COPIES <= all.len(),
                LimitExceeded,
                "overlapping tensors would copy it more than {MAX_COPIES} times"
            );
        }
        Ok(array)
    }
}

//! The safetensors format: the length of a JSON header, the header, then the tensors' bytes.

mod json;
mod read;
mod shards;
#[cfg(test)]
mod tests;
mod write;

use std::path::{Path, PathBuf};

pub use read::decode;
pub use shards::decode_index;
pub use write::write;

use super::{Access, NamedArrays, file_bytes, write_atomically};
use crate::{Context, DataType, ErrorKind, Result, error};

/// The one key of a header that is not a tensor.
pub const METADATA: &str = "__metadata__";

const TYPES: &[(&str, DataType)] = &[
    ("BOOL", DataType::Bool),
    ("U8", DataType::U8),
    ("U16", DataType::U16),
    ("U32", DataType::U32),
    ("U64", DataType::U64),
    ("I8", DataType::I8),
    ("I16", DataType::I16),
    ("I32", DataType::I32),
    ("I64", DataType::I64),
    ("F8_E4M3", DataType::F8E4M3FN),
    ("F8_E4M3FNUZ", DataType::F8E4M3FNUZ),
    ("F8_E5M2", DataType::F8E5M2),
    ("F8_E5M2FNUZ", DataType::F8E5M2FNUZ),
    ("F8_E8M0", DataType::F8E8M0),
    ("F16", DataType::F16),
    ("BF16", DataType::BF16),
    ("F32", DataType::F32),
    ("F64", DataType::F64),
    ("C64", DataType::Complex64),
];

/// Whether the format has this element type.
pub fn holds(dtype: DataType) -> bool {
    TYPES.iter().any(|(_, held)| *held == dtype)
}

/// Maps a safetensors file, the shards that a `.json` index lists, or a folder with either.
pub fn load(path: &Path) -> Result<NamedArrays> {
    load_with(path, Access::Map)
}

pub fn load_with(path: &Path, access: Access) -> Result<NamedArrays> {
    let naming = |path: &Path| format!("cannot load `{}`", path.display());
    let file = if path.is_dir() { find_in(path).context(|| naming(path))? } else { path.into() };
    let is_index = file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
    let arrays = if is_index {
        shards::load(&file, access)
    } else {
        file_bytes(&file, access).and_then(|bytes| decode(&bytes))
    };
    arrays.or_kind(ErrorKind::InvalidData).context(|| naming(&file))
}

fn find_in(folder: &Path) -> Result<PathBuf> {
    let usual @ [whole, index] = ["model.safetensors", "model.safetensors.index.json"];
    let found = usual.iter().map(|name| folder.join(name)).find(|file| file.exists());
    found.ok_or_else(|| error!(NotFound, "the folder has neither `{whole}` nor `{index}`"))
}

/// Streams the arrays from their own memory. If it fails, an older file stays as it was.
pub fn save(arrays: &NamedArrays, path: &Path) -> Result<()> {
    write_atomically(path, |out| write(arrays, out))
}

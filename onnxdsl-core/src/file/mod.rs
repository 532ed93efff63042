//! Reading and writing files. Every error names the file.

mod arrays;
mod atomic;
pub mod numpy;
pub mod safetensors;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::Read;
use std::path::Path;

pub use arrays::NamedArrays;
use arrays::{check_has_content, map_file, resolve_beside};
pub use atomic::write_atomically;

use crate::ir::Model;
use crate::proto::{self, MAX_MESSAGE_BYTES};
use crate::{Context, Result, ensure};

pub fn load_model(path: &Path) -> Result<Model> {
    read_message(path)
        .and_then(|bytes| proto::decode_model(&bytes))
        .context(|| format!("cannot load `{}`", path.display()))
}

/// Streams the weights from the model's own memory. If it fails, an older file stays as it was.
pub fn save_model(model: &Model, path: &Path) -> Result<()> {
    write_atomically(path, |out| proto::lay_out_model(model)?.write_to(out))
}

fn read_message(path: &Path) -> Result<Vec<u8>> {
    let check = |size: u64| {
        ensure!(size <= MAX_MESSAGE_BYTES as u64, "it is larger than protobuf's limit of 2 GiB");
        Ok(())
    };
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    check(size)?;
    // A pipe has no size beforehand, and may have no end.
    let mut bytes = Vec::with_capacity(size as usize);
    check(file.take(MAX_MESSAGE_BYTES as u64 + 1).read_to_end(&mut bytes)? as u64)?;
    Ok(bytes)
}

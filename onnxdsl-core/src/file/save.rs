//! Saving a model and its data file so that the pair changes in one step.
//!
//! A data file is named after its content. New weights therefore never overwrite old ones, and
//! renaming the model into place switches both.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use xxhash_rust::xxh64::Xxh64;

use super::atomic::{Draft, sync_folder_of};
use super::data_names::{data_name, data_named_by, remove_unless_named};
use super::{check_replaceable, holds, is_text};
use crate::ir::Model;
use crate::proto::{self, DataFile, MAX_MESSAGE_BYTES};
use crate::{Context, Result, ensure, text};

/// Leaves room for tools that add to a model as they load it, such as shape inference.
const MAX_INLINE_BYTES: usize = MAX_MESSAGE_BYTES - (32 << 20);

/// When large tensors go to a data file beside the model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ExternalData {
    /// Only if the model would come near protobuf's limit.
    #[default]
    IfNeeded,
    Always,
}

/// Streams the weights from the model's own memory. If it fails, an older model stays as it was.
pub fn save_model(model: &Model, path: &Path) -> Result<()> {
    save_model_with(model, path, ExternalData::IfNeeded)
}

pub fn save_model_with(model: &Model, path: &Path, external: ExternalData) -> Result<()> {
    save(model, path, external).context(|| format!("cannot write `{}`", path.display()))
}

fn save(model: &Model, path: &Path, external: ExternalData) -> Result<()> {
    if is_text(path) {
        return save_text(model, path, external);
    }
    let inline = match external {
        ExternalData::IfNeeded => Some(proto::lay_out_model(model)?),
        ExternalData::Always => None,
    };
    let (message, data) = match inline.filter(|message| message.size() <= MAX_INLINE_BYTES) {
        Some(message) => (message, None),
        None => draft_data(model, path)?,
    };
    let draft = Draft::beside(path, |out| message.write_to(out))?;
    let old_data = data_named_by(path);
    if data.is_none() && old_data.is_empty() {
        return draft.replace(path);
    }
    // After a power cut, the model on the disk must not name data that is not there.
    draft.sync()?;
    match data {
        Some((data, name)) => commit_both(draft, path, data, &path.with_file_name(name))?,
        None => draft.rename_to(path)?,
    }
    if sync_folder_of(path).is_ok() {
        remove_unless_named(old_data, path);
    }
    Ok(())
}

fn save_text(model: &Model, path: &Path, external: ExternalData) -> Result<()> {
    ensure!(external != ExternalData::Always, "a model saved as text has no data file");
    let text = text::print(model);
    ensure!(
        text.len() <= MAX_MESSAGE_BYTES,
        LimitExceeded,
        "its text would be too large to load: over 2 GiB"
    );
    Draft::beside(path, |out| Ok(out.write_all(text.as_bytes())?))?.replace(path)
}

/// The model's message and, unless every tensor is small, its data file with the name it gets.
fn draft_data(model: &Model, path: &Path) -> Result<(proto::Encoded, Option<(Draft, String)>)> {
    // The name's length does not depend on the digest, so this finds every fault before writing.
    let (message, data) = proto::lay_out_external(model, &data_name(path, 0)?)?;
    if data.is_empty() {
        return Ok((message, None));
    }
    drop(message);
    let (draft, digest) = write_digested(&data, path)?;
    let name = data_name(path, digest)?;
    check_digest_name(&name, path, &data)?;
    Ok((proto::lay_out_external(model, &name)?.0, Some((draft, name))))
}

/// Another program may have changed a file of that name in place, for a copy of the model.
pub(super) fn check_digest_name(name: &str, model: &Path, data: &DataFile) -> Result<()> {
    let data_path = model.with_file_name(name);
    check_replaceable(&data_path, "this model's data", || {
        data_named_by(model).contains(name) || holds(&data_path, |out| data.write_to(out))
    })
}

pub(super) fn commit_both(
    model: Draft,
    path: &Path,
    mut data: Draft,
    data_path: &Path,
) -> Result<()> {
    data.sync()?;
    // A data file that was there before may belong to the old model, so it stays whatever happens.
    match fs::symlink_metadata(data_path) {
        Ok(_) => data.finish_with(data_path, None)?,
        Err(_) => data.move_to(data_path)?,
    }
    sync_folder_of(path)?;
    model.finish_with(path, Some(&data))
}

pub(super) fn write_digested(data: &DataFile, model_path: &Path) -> Result<(Draft, u64)> {
    let mut hasher = Xxh64::new(0);
    let draft = Draft::beside(model_path, |out| {
        data.write_to(&mut Digesting { out, hasher: &mut hasher })
    })?;
    Ok((draft, hasher.digest()))
}

struct Digesting<'a> {
    out: &'a mut dyn Write,
    hasher: &'a mut Xxh64,
}

impl Write for Digesting<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes).inspect(|&written| self.hasher.update(&bytes[..written]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

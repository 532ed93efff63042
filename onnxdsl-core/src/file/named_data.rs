//! Saving a model with a data file whose name the user chose.
//!
//! Two files cannot be replaced in one step, and between the steps a model would read the other
//! model's weights. So the new model first goes in place with its data under a digest's name. Nothing
//! then reads the chosen name, which gets the new data before the model is switched to it.

use std::fs::{self, File};
use std::path::Path;

use super::atomic::{Draft, sync_folder_of};
use super::data_names::{data_name, data_named_by, other_reader, remove_unless_named};
use super::save::{ExternalData, check_digest_name, commit_both, save_model_with, write_digested};
use super::{folder_of, holds, is_text};
use crate::ir::Model;
use crate::{Context, Result, ensure, proto};

/// If it fails or is killed, `path` has the old model or the new one, each with its own weights.
pub fn save_model_with_data_file(model: &Model, path: &Path, name: &str) -> Result<()> {
    let context = || format!("cannot write `{}`", path.display());
    check_name(name, path).context(context)?;
    let (message, data) = proto::lay_out_external(model, name).context(context)?;
    if data.is_empty() || is_text(path) {
        return save_model_with(model, path, ExternalData::Always);
    }
    save(model, path, name, &message, &data).context(context)
}

fn check_name(name: &str, model: &Path) -> Result<()> {
    let is_plain =
        Path::new(name).file_name() == Some(name.as_ref()) && !name.contains(['\\', '\0']);
    ensure!(is_plain, "a data file lies beside its model, so `{name}` must be a file name alone");
    let is_models = model.file_name().is_some_and(|own| own.eq_ignore_ascii_case(name));
    ensure!(!is_models, "the data file needs another name than the model");
    Ok(())
}

fn save(
    model: &Model,
    path: &Path,
    name: &str,
    message: &proto::Encoded,
    data: &proto::DataFile,
) -> Result<()> {
    // Two saves at once could leave the model of one with the data of the other.
    let _turn = File::open(folder_of(path)).and_then(|folder| folder.lock().map(|()| folder));
    let data_path = &path.with_file_name(name);
    let old = fs::metadata(data_path);
    ensure!(old.as_ref().map_or(true, fs::Metadata::is_file), Io, "`{name}` is not a regular file");
    if let Some(other) = other_reader(name, path)? {
        ensure!(
            holds(data_path, |out| data.write_to(out)),
            Io,
            "the model `{other}` reads `{name}` too, and would get the wrong weights; choose another name"
        );
    }
    let draft = Draft::beside(path, |out| message.write_to(out))?;
    draft.sync()?;
    let (data_draft, digest) = write_digested(data, data_path)?;
    let mut unread = data_named_by(path);
    if path.exists() {
        let (interim_name, twin) = (data_name(path, digest)?, data_draft.twin()?);
        check_digest_name(&interim_name, path, data)?;
        let (interim, _) = proto::lay_out_external(model, &interim_name)?;
        let interim = Draft::beside(path, |out| interim.write_to(out))?;
        interim.sync()?;
        commit_both(interim, path, twin, &path.with_file_name(&interim_name))?;
        sync_folder_of(path)?;
        unread.insert(interim_name);
    }
    commit_both(draft, path, data_draft, data_path)?;
    if sync_folder_of(path).is_ok() {
        remove_unless_named(unread, path);
    }
    Ok(())
}

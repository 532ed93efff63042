//! How data files are named, and which of them a save may remove.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::path::Path;

use super::contents::{Access, Contents};
use super::{folder_of, model_reader};
use crate::proto::{MAX_MESSAGE_BYTES, Origin, Place};
use crate::{Array, Context, DataType, Result, error};

/// `model.onnx` has its weights in `model.onnx.<16 hexadecimal digits>.data`.
pub(super) fn data_name(model: &Path, digest: u64) -> Result<String> {
    let name = model.file_name().and_then(OsStr::to_str);
    let name = name.ok_or_else(|| error!("a model with a data file needs a UTF-8 file name"))?;
    Ok(format!("{name}.{digest:016x}.data"))
}

fn is_data_name(name: &str, model: &Path) -> bool {
    let digits = name.strip_suffix(".data").and_then(|rest| rest.rsplit('.').next());
    let digest = digits.and_then(|digits| u64::from_str_radix(digits, 16).ok());
    digest.is_some_and(|digest| data_name(model, digest).is_ok_and(|ours| ours == name))
}

/// The data files of the model at `path` that an earlier save to that path made.
pub(super) fn data_named_by(path: &Path) -> BTreeSet<String> {
    let is_ours = |name: &String| is_data_name(name, path);
    if !path.exists() || !names_beside(path).is_ok_and(|names| names.iter().any(is_ours)) {
        return BTreeSet::new();
    }
    locations(path).unwrap_or_default().into_iter().filter(is_ours).collect()
}

/// Removes the data files that no model beside `path` names, such as a copy of the replaced one.
///
/// In doubt a file stays. The save has succeeded by now, so nothing here is an error.
pub(super) fn remove_unless_named(mut data: BTreeSet<String>, path: &Path) {
    let Ok(neighbours) = names_beside(path) else { return };
    for name in neighbours.iter().filter(|name| may_be_model(name, path)) {
        let neighbour = path.with_file_name(name);
        if !data.is_empty() && neighbour.is_file() {
            let Ok(named) = locations(&neighbour) else { return };
            data.retain(|name| !named.contains(name));
        }
    }
    for name in data {
        let _ = fs::remove_file(path.with_file_name(name));
    }
}

/// A model beside `path`, other than the one there, that reads the data file `data`.
pub(super) fn other_reader(data: &str, path: &Path) -> Result<Option<String>> {
    for name in names_beside(path)? {
        let neighbour = path.with_file_name(&name);
        let is_other = neighbour.file_name() != path.file_name() && name != data;
        if is_other
            && may_be_model(&name, path)
            && neighbour.is_file()
            && locations(&neighbour).context(|| format!("`{name}`"))?.contains(data)
        {
            return Ok(Some(name));
        }
    }
    Ok(None)
}

fn may_be_model(name: &str, saved: &Path) -> bool {
    let stem = saved.file_stem().and_then(OsStr::to_str).unwrap_or_default();
    let [own, other] = [saved, Path::new(name)].map(|it| it.extension().unwrap_or_default());
    let is_alike = name.contains(stem) || own.eq_ignore_ascii_case(other);
    (is_alike || name.to_ascii_lowercase().contains(".onnx")) && !name.ends_with(".data")
}

fn names_beside(path: &Path) -> Result<Vec<String>> {
    let entries = fs::read_dir(folder_of(path))?;
    entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
}

/// The data files that a file names, as far as it is a model. Reads no weights.
fn locations(path: &Path) -> Result<BTreeSet<String>> {
    let recorder = Recorder::default();
    if fs::metadata(path)?.len() <= MAX_MESSAGE_BYTES as u64 {
        let contents = Contents::of(path, MAX_MESSAGE_BYTES as u64, Access::Map)?;
        let _ = model_reader(path)(contents.as_ref(), &recorder);
    }
    Ok(recorder.0.into_inner())
}

#[derive(Default)]
struct Recorder(RefCell<BTreeSet<String>>);

impl Origin for Recorder {
    fn inline(&self, dtype: DataType, dims: &[usize], _: &[u8]) -> Result<Array> {
        Array::zeros(dtype, &[])?.broadcast_to(dims)
    }

    fn external(&self, dtype: DataType, dims: &[usize], place: &Place) -> Result<Array> {
        self.0.borrow_mut().insert(place.location.trim_start_matches("./").into());
        self.inline(dtype, dims, &[])
    }
}

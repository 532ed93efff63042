//! Reading and writing files. Every error names the file.

mod arrays;
mod atomic;
mod contents;
mod data_names;
mod implied;
mod location;
mod message;
mod named_data;
pub mod numpy;
pub mod safetensors;
mod save;
#[cfg(test)]
mod tests;

use std::path::Path;

pub use arrays::NamedArrays;
use arrays::{check_has_content, file_bytes};
pub use atomic::{abandon_writes, write_atomically};
pub use contents::Access;
pub use implied::{check_replaceable, check_value_replaceable, holds};
use location::resolve_beside;
use message::MessageFile;
pub use named_data::save_model_with_data_file;
pub use save::{ExternalData, save_model, save_model_with};

use crate::ir::Model;
use crate::proto::{self, Origin, TensorMessage};
use crate::{Name, Result, Type, Value, text};

/// Reads a `.onnxtxt` path as text, and any other as protobuf.
///
/// External data is mapped, not read; the model's own file is not needed afterwards.
pub fn load_model(path: &Path) -> Result<Model> {
    load_model_with(path, Access::Map)
}

pub fn load_model_with(path: &Path, access: Access) -> Result<Model> {
    MessageFile::load(path, access, model_reader(path))
}

fn model_reader(path: &Path) -> fn(&[u8], &dyn Origin) -> Result<Model> {
    if is_text(path) { text::parse_from } else { proto::decode_model_from }
}

/// Whether the extension is one of those that Python's `onnx` takes for the textual syntax.
fn is_text(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    ["onnxtxt", "onnxtext"].iter().any(|text| extension.eq_ignore_ascii_case(text))
}

/// The `TensorProto` in a `.pb` file.
pub fn load_tensor(path: &Path) -> Result<TensorMessage> {
    MessageFile::load(path, Access::Map, proto::decode_tensor)
}

pub fn save_tensor(tensor: &TensorMessage, path: &Path) -> Result<()> {
    write_atomically(path, |out| proto::lay_out_tensor(tensor)?.write_to(out))
}

/// The value in a `.pb` file, whose kind `ty` gives; see [`proto::decode_value`].
pub fn load_value(path: &Path, ty: &Type) -> Result<Value> {
    load_named_value(path, ty).map(|(_, value)| value)
}

pub fn load_named_value(path: &Path, ty: &Type) -> Result<(Name, Value)> {
    MessageFile::load(path, Access::Map, |bytes, origin| proto::decode_value(bytes, ty, origin))
}

pub fn save_value(value: &Value, name: &str, path: &Path) -> Result<()> {
    write_atomically(path, |out| proto::lay_out_value(value, name)?.write_to(out))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

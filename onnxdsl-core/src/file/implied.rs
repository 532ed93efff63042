//! Files whose names a save derives from the path that it was given.
//!
//! The caller may not know of such a file, so only an earlier save's output or equal contents may
//! be replaced. A save checks all of them before it writes any.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use super::{Access, file_bytes, load_named_value};
use crate::{DataType, Result, Shape, Type, Value, ensure, proto};

/// Fails unless nothing is at `path`, or a file of which `is_ours` holds. `what` describes those.
pub fn check_replaceable(path: &Path, what: &str, is_ours: impl FnOnce() -> bool) -> Result<()> {
    // A path that cannot be looked at cannot be written either, and that error says why.
    let is_vacant = fs::symlink_metadata(path).is_err();
    ensure!(
        is_vacant || path.is_file() && is_ours(),
        Io,
        "`{}` would be lost, and it is not {what}; move it away, or write to another place",
        path.display()
    );
    Ok(())
}

/// Lets `new` replace a `.pb` file that equals it or that [`save_value`](super::save_value) could
/// have written. Without `new`, the file is to be removed.
pub fn check_value_replaceable(path: &Path, new: Option<&Value>) -> Result<()> {
    let is_ours_as = |ty: Type| {
        load_named_value(path, &ty).is_ok_and(|(name, old)| {
            new == Some(&old) || holds(path, |out| proto::lay_out_value(&old, &name)?.write_to(out))
        })
    };
    // A file does not say which kind of value it holds, and an earlier model's may be any.
    let tensor = Type::tensor(DataType::F32, Shape::default());
    let kinds = [
        tensor.clone(),
        Type::Sequence(tensor.clone().into()),
        Type::Optional(tensor.clone().into()),
        Type::Map(DataType::I64, tensor.into()),
    ];
    let mut types = new.map(Value::ty).into_iter().chain(kinds);
    check_replaceable(path, "a value as onnxdsl writes it", || types.any(is_ours_as))
}

/// Whether the file at `path` has exactly the bytes that `write` gives. Neither is copied.
pub fn holds(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> bool {
    file_bytes(path, Access::Map).is_ok_and(|bytes| {
        let mut expected = Expected((*bytes).as_ref());
        write(&mut expected).is_ok() && expected.0.is_empty()
    })
}

/// The bytes that are still to come. Writing any others fails.
struct Expected<'a>(&'a [u8]);

impl Write for Expected<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 = self.0.strip_prefix(bytes).ok_or(io::ErrorKind::InvalidData)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

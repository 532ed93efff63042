//! Tests of loading and saving.

mod external;

use std::fs;

use super::*;
use crate::ir::Initializer;
use crate::{Array, bail};

#[test]
fn a_saved_model_replaces_the_file_and_loads() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.onnx");
    fs::write(&path, "old").unwrap();
    let mut model = Model::default();
    model.graph.initializers.push(Initializer::new("w", Array::vector(vec![1.5_f32; 10_000])));
    save_model(&model, &path).unwrap();
    assert_eq!(load_model(&path).unwrap(), model);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn a_failed_write_leaves_the_old_file_and_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.onnx");
    fs::write(&path, "old").unwrap();
    let outcome = write_atomically(&path, |out| {
        out.write_all(&[0; 100_000])?;
        bail!("out of ink")
    });
    let expected = format!("cannot write `{}`: out of ink", path.display());
    assert_eq!(outcome.unwrap_err().message(), expected);
    assert_eq!(fs::read(&path).unwrap(), b"old");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn errors_name_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let [empty, missing] =
        ["empty.onnx", "missing/model.onnx"].map(|name| folder.path().join(name));
    fs::write(&empty, "").unwrap();
    let names = |error: crate::Error, path: &Path| error.message().contains(path.to_str().unwrap());
    for path in [&empty, &missing, folder.path()] {
        assert!(names(load_model(path).unwrap_err(), path));
    }
    for path in [&missing, folder.path()] {
        assert!(names(save_model(&Model::default(), path).unwrap_err(), path));
    }
}

#[cfg(unix)]
#[test]
fn a_private_file_stays_private() {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.onnx");
    fs::write(&path, "old").unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
    save_model(&Model::default(), &path).unwrap();
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
}

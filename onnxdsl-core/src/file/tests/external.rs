//! Tests of data files.

use std::fs;
use std::path::{Path, PathBuf};

use crate::file::{ExternalData, load_model, load_tensor, save_model, save_model_with};
use crate::ir::{Initializer, Model, Node};
use crate::proto::wire::field;
use crate::proto::{encode_model, lay_out_external};
use crate::{Array, DataType, Op, Result, attributes};

/// Large enough for its data file to be mapped.
fn model_of(value: f32) -> Model {
    let mut model = Model::default();
    let arrays = [
        Array::vector(vec![value; 300]),
        Array::vector(vec![value; 300_000]),
        Array::from_words(DataType::I4, &[3001], vec![9_u8; 3001]).unwrap(),
        Array::vector(vec![7_i64; 200]),
    ];
    let names = ["small", "large", "packed", "sizes"];
    model
        .graph
        .initializers
        .extend(names.into_iter().zip(arrays).map(|(n, a)| Initializer::new(n, a)));
    let constant = attributes!(value = Array::vector(vec![true; 5000]));
    model.graph.nodes.push(Node::new(Op::Constant, [""; 0], ["c"], constant));
    model
}

fn save_external(model: &Model, path: &Path) {
    save_model_with(model, path, ExternalData::Always).unwrap();
}

fn files_in(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

#[test]
fn large_tensors_are_aligned_and_borrowed_and_small_ones_stay_inline() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("m.onnx");
    save_external(&model_of(1.0), &path);
    let [_, data] = &files_in(&folder)[..] else { panic!("expected two files") };
    // The constant at 0, then `small` at 8 KiB, `large` at 64 KiB, and `packed` on the next page.
    assert_eq!(fs::metadata(data).unwrap().len(), 309 * 4096 + 1501);
    let loaded = load_model(&path).unwrap();
    assert!(loaded == model_of(1.0));
    let is_copied = loaded.graph.initializers.iter().map(|weight| weight.array.is_writable());
    assert!(is_copied.eq([false, false, true, true]));
}

#[test]
fn the_bytes_do_not_depend_on_the_folder_or_on_earlier_saves() {
    let saved_after = |values: &[f32]| {
        let folder = tempfile::tempdir().unwrap();
        for &value in values {
            save_external(&model_of(value), &folder.path().join("m.onnx"));
        }
        let describe = |path: PathBuf| (path.file_name().map(Box::from), fs::read(&path).unwrap());
        files_in(&folder)
            .into_iter()
            .map(describe)
            .collect::<Vec<(Option<Box<std::ffi::OsStr>>, _)>>()
    };
    assert!(saved_after(&[1.0]) == saved_after(&[2.0, 1.0, 1.0]));
}

#[test]
fn a_model_can_be_saved_over_the_files_that_back_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("m.onnx");
    save_external(&model_of(1.0), &path);
    let mut model = load_model(&path).unwrap();
    model.graph.initializers.reverse();
    save_external(&model, &path);
    assert!(load_model(&path).unwrap() == model);
    assert_eq!(files_in(&folder).len(), 2);

    save_model(&model, &path).unwrap();
    assert_eq!(files_in(&folder), std::slice::from_ref(&path));
    let loaded = load_model(&path).unwrap();
    fs::write(&path, "").unwrap();
    assert!(loaded == model);
}

#[test]
fn data_stays_if_a_copy_names_it_or_another_tool_made_it() {
    let folder = tempfile::tempdir().unwrap();
    let [path, backup, foreign] =
        ["m.onnx", "old.onnx", "m.onnx.data"].map(|name| folder.path().join(name));
    save_external(&model_of(1.0), &path);
    fs::copy(&path, &backup).unwrap();
    save_external(&model_of(2.0), &path);
    assert!(load_model(&backup).unwrap() == model_of(1.0));

    write_pair(&path, "m.onnx.data", &foreign);
    save_external(&model_of(3.0), &path);
    assert!(foreign.exists());
}

#[test]
fn a_failed_save_leaves_the_old_model_and_its_data() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("m.onnx");
    save_external(&model_of(2.0), &path);
    let blocked = files_in(&folder).remove(1);
    save_external(&model_of(1.0), &path);
    // Both drafts are complete by the time the data's name turns out to be taken.
    fs::create_dir(blocked).unwrap();
    let before = files_in(&folder);
    assert!(save_model_with(&model_of(2.0), &path, ExternalData::Always).is_err());
    assert_eq!(files_in(&folder), before);
    assert!(load_model(&path).unwrap() == model_of(1.0));
}

/// Writes `model_of(1.0)`, which calls its data `location`.
fn write_pair(model_path: &Path, location: &str, data_path: &Path) {
    let (message, data) = lay_out_external(&model_of(1.0), location).unwrap();
    for path in [model_path, data_path] {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
    }
    fs::write(model_path, message.into_vec().unwrap()).unwrap();
    data.write_to(&mut fs::File::create(data_path).unwrap()).unwrap();
}

fn assert_fails<T>(outcome: Result<T>, cause: &str) {
    let Err(error) = outcome else { panic!("expected `{cause}`") };
    assert!(error.message().contains(cause), "expected `{cause}`, found `{error}`");
}

#[test]
fn a_location_cannot_leave_the_folder() {
    let root = tempfile::tempdir().unwrap();
    let (path, outside) = (root.path().join("model/m.onnx"), root.path().join("outside"));
    for location in ["../outside", "a/../../outside", outside.to_str().unwrap()] {
        write_pair(&path, location, &outside);
        assert_fails(load_model(&path), "must stay in the model's folder");
    }
    write_pair(&path, "./a/w", &root.path().join("model/a/w"));
    assert!(load_model(&path).unwrap() == model_of(1.0));
    #[cfg(unix)]
    {
        write_pair(&path, "link", &outside);
        std::os::unix::fs::symlink(&outside, path.with_file_name("link")).unwrap();
        assert_fails(load_model(&path), "a link that leaves the model's folder");
    }
}

#[cfg(unix)]
#[test]
fn the_hugging_face_cache_loads() {
    use std::os::unix::fs::symlink;
    let cache = tempfile::tempdir().unwrap();
    let [blobs, snapshot, shared] = ["models--a/blobs", "models--a/snapshots/1/onnx", "blobs"]
        .map(|part| cache.path().join(part));
    write_pair(&blobs.join("aa"), "w", &blobs.join("bb"));
    fs::create_dir_all(&snapshot).unwrap();
    symlink("../../../blobs/aa", snapshot.join("m.onnx")).unwrap();
    symlink("../../../blobs/bb", snapshot.join("w")).unwrap();
    let load = || load_model(&snapshot.join("m.onnx"));
    assert!(load().unwrap() == model_of(1.0));

    fs::create_dir_all(shared.join("cc")).unwrap();
    fs::rename(blobs.join("bb"), shared.join("cc/cc")).unwrap();
    symlink("../../blobs/cc/cc", blobs.join("bb")).unwrap();
    assert_fails(load(), "a link that leaves");
    fs::write(shared.join(".huggingface-shared-blobs"), "1").unwrap();
    assert!(load().unwrap() == model_of(1.0));
}

/// An external `uint16[2]` with these keys and values.
fn external_tensor(entries: &[(&str, &str)]) -> Vec<u8> {
    let entry = |(key, value): &(&str, &str)| {
        field(13, &[field(1, key.as_bytes()), field(2, value.as_bytes())].concat())
    };
    [0x08, 2, 0x10, 4, 0x70, 1].into_iter().chain(entries.iter().flat_map(entry)).collect()
}

#[test]
fn places_are_checked_against_the_data() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t.pb");
    fs::write(path.with_file_name("w"), [9, 9, 9, 1, 0, 2, 0, 9]).unwrap();
    fs::write(path.with_file_name("lfs"), "version https://git-lfs.github.com/spec/v1").unwrap();
    let load = |entry| {
        fs::write(&path, external_tensor(&[("location", "w"), ("checksum", "?"), entry])).unwrap();
        load_tensor(&path).map(|message| message.tensor.array)
    };
    assert_eq!(load(("offset", "3")).unwrap(), Array::vector([1_u16, 2]));
    assert_fails(load(("offset", "5")), "data file `w`: it has 8 bytes, too few for 4 at offset 5");
    assert_fails(load(("offset", "18446744073709551615")), "too few");
    assert_fails(load(("offset", "-1")), "offset `-1` is not a size");
    assert_fails(load(("length", "8")), "takes 4 bytes, but the length is given as 8");
    assert_fails(load(("location", "")), "no location");
    assert_fails(load(("location", ".")), "not a regular file");
    assert_fails(load(("location", "missing")), "data file `missing`");
    assert_fails(load(("location", "lfs")), "Git LFS pointer");

    let misaligned = field(5, &external_tensor(&[("location", "w"), ("offset", "3")]));
    fs::write(&path, field(7, &misaligned.repeat(100))).unwrap();
    assert_fails(load_model(&path), "overlapping tensors");
}

#[test]
fn a_model_with_no_large_tensor_gets_no_data_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("m.onnx");
    save_external(&Model::default(), &path);
    assert_eq!(fs::read(&path).unwrap(), encode_model(&Model::default()).unwrap());
    assert_eq!(files_in(&folder), [path]);
}

//! Tests of safetensors files, against bytes laid out by hand from the format's description.

use std::fs;
use std::sync::Arc;

use super::*;
use crate::Array;
use crate::array::SharedBytes;

fn file(header: &str, data: &[u8]) -> Vec<u8> {
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), data].concat()
}

fn entry(name: &str, dtype: &str, shape: &str, offsets: &str) -> String {
    format!(r#""{name}":{{"dtype":"{dtype}","shape":[{shape}],"data_offsets":[{offsets}]}}"#)
}

fn one_byte(name: &str, byte: u8) -> Vec<u8> {
    file(&format!("{{{}}}", entry(name, "U8", "", "0,1")), &[byte])
}

fn decoded(bytes: Vec<u8>) -> Result<NamedArrays> {
    decode(&(Arc::new(bytes) as SharedBytes))
}

fn arrays<const N: usize>(named: [(&str, Array); N]) -> NamedArrays {
    named.into_iter().map(|(name, array)| (name.into(), array)).collect()
}

#[test]
fn reads_metadata_escapes_scalars_and_misaligned_data() {
    let header = format!(
        r#"{{"__metadata__":{{"format":"pt"}},{},{},{}}} "#,
        entry(r"\u00e9\n", "F32", "", "1,5"),
        entry("flag", "BOOL", "1", "0,1"),
        entry("none", "I64", "0,3", "1,1"),
    );
    let expected = arrays([
        ("é\n", Array::scalar(1.0_f32)),
        ("flag", Array::vector([true])),
        ("none", Array::zeros(DataType::I64, &[0, 3]).unwrap()),
    ]);
    assert_eq!(decoded(file(&header, &[1, 0, 0, 0x80, 0x3f])).unwrap(), expected);
}

#[test]
fn writes_wide_elements_first_and_borrows_them_back() {
    let matrix = Array::from_vec(&[2, 2], vec![1_i16, 2, 3, 4]).unwrap();
    let given = arrays([("a\"", Array::scalar(9_u8)), ("b", matrix.permuted(&[1, 0]).unwrap())]);
    let mut bytes = Vec::new();
    write(&given, &mut bytes).unwrap();
    let header =
        format!("{{{},{}}}", entry("b", "I16", "2,2", "0,8"), entry(r#"a\""#, "U8", "", "8,9"));
    assert_eq!(bytes, file(&format!("{header:112}"), &[1, 0, 3, 0, 2, 0, 4, 0, 9]));

    let data = bytes[120..].as_ptr();
    let read = decoded(bytes).unwrap();
    assert_eq!(read, given);
    assert_eq!(read["b"].dense_bytes().unwrap().as_ptr(), data);
}

#[test]
fn refuses_to_write_what_the_format_lacks() {
    for (given, cause) in [
        (arrays([("s", Array::scalar(String::new()))]), "tensor `s`: string cannot be saved"),
        (arrays([(METADATA, Array::scalar(1))]), "reserves"),
    ] {
        let error = write(&given, &mut Vec::new()).unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
}

#[test]
fn bad_files_name_their_fault() {
    let one = |dtype, shape, offsets| {
        file(&format!("{{{}}}", entry("w", dtype, shape, offsets)), &[0; 4])
    };
    let two = |name, offsets| {
        file(
            &format!("{{{},{}}}", entry("w", "U8", "2", "0,2"), entry(name, "U8", "2", offsets)),
            &[0; 4],
        )
    };
    let cases = [
        (vec![], "empty"),
        (b"version https://git-lfs.github.com/spec/v1\n".to_vec(), "Git LFS pointer"),
        (b"<!DOCTYPE html>".to_vec(), "not a safetensors file"),
        (b"PK\x03\x04".to_vec(), "zip archive"),
        ([&[0xff; 8][..], b"{}"].concat(), "the header takes 18446744073709551615 bytes"),
        (file("{\"w\":", &[]), "bad JSON"),
        (file(&format!("{{\"w\":{}", "[".repeat(10_000)), &[]), "nesting depth"),
        (file("{\"w\":{}}", &[]), "tensor `w`: `dtype` is missing"),
        (one("F128", "1", "0,4"), "`F128` is not supported"),
        (one("F32", "-1", "0,4"), "bad JSON"),
        (one("F32", "2", "0,4"), "takes 8 bytes, but there are 4"),
        (one("F32", "4294967296,4294967296", "0,4"), "too large"),
        (one("F32", "1", "4,0"), "a start and an end"),
        (one("U8", "1000000000000", "0,1000000000000"), "truncated"),
        (one("U8", "3", "0,3"), "1 bytes follow"),
        (one("U8", "3", "1,4"), "gap"),
        (two("x", "1,3"), "overlaps"),
        (two("w", "2,4"), "two tensors named `w`"),
    ];
    for (bytes, cause) in cases {
        let error = decoded(bytes).unwrap_err();
        assert!(error.message().contains(cause), "{error} lacks {cause}");
    }
    let whole = one("F32", "1", "0,4");
    assert!((0..whole.len()).all(|length| decoded(whole[..length].to_vec()).is_err()));
}

const INDEX: &str = "model.safetensors.index.json";

#[test]
fn shards_load_through_their_index_or_folder() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name| folder.path().join(name);
    assert!(load(folder.path()).unwrap_err().message().contains("has neither"));
    fs::write(at("1.safetensors"), one_byte("a", 1)).unwrap();
    fs::write(at("2.safetensors"), one_byte("b", 2)).unwrap();
    let index = r#"{"metadata":{},"weight_map":{"a":"1.safetensors","b":"2.safetensors"}}"#;
    fs::write(at(INDEX), index).unwrap();
    let expected = arrays([("a", Array::scalar(1_u8)), ("b", Array::scalar(2_u8))]);
    assert_eq!(load(&at(INDEX)).unwrap(), expected);
    assert_eq!(load(folder.path()).unwrap(), expected);
}

#[test]
fn a_bad_shard_is_named_with_its_index() {
    let root = tempfile::tempdir().unwrap();
    let (folder, outside) = (root.path().join("model"), root.path().join("outside"));
    fs::create_dir(&folder).unwrap();
    fs::write(&outside, one_byte("a", 1)).unwrap();
    fs::write(folder.join("other"), one_byte("b", 1)).unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink(&outside, folder.join("link")).unwrap();
    for (shard, cause) in [
        ("../outside", "must stay in"),
        (outside.to_str().unwrap(), "must stay in"),
        #[cfg(unix)]
        ("link", "leaves"),
        ("other", "no tensor `a`"),
        ("missing", "os error"),
    ] {
        fs::write(folder.join(INDEX), format!(r#"{{"weight_map":{{"a":{shard:?}}}}}"#)).unwrap();
        let error = load(&folder).unwrap_err();
        assert!([INDEX, shard, cause].iter().all(|part| error.message().contains(part)), "{error}");
    }
}

#[cfg(unix)]
#[test]
fn the_hugging_face_cache_layout_loads() {
    let root = tempfile::tempdir().unwrap();
    let (blobs, snapshot) = (root.path().join("blobs"), root.path().join("snapshots/main"));
    let index = br#"{"weight_map":{"a":"1.safetensors"}}"#.to_vec();
    [&blobs, &snapshot].iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
    for (name, blob, bytes) in [(INDEX, "ab12", index), ("1.safetensors", "cd34", one_byte("a", 7))]
    {
        fs::write(blobs.join(blob), bytes).unwrap();
        std::os::unix::fs::symlink(format!("../../blobs/{blob}"), snapshot.join(name)).unwrap();
    }
    assert_eq!(load(&snapshot).unwrap(), arrays([("a", Array::scalar(7_u8))]));
}

#[test]
fn saving_over_a_mapped_file_leaves_its_tensors_intact() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.safetensors");
    let large = arrays([("w", Array::vector(vec![1.5_f32; 1 << 19]))]);
    save(&large, &path).unwrap();
    let mapped = load(folder.path()).unwrap();
    save(&NamedArrays::new(), &path).unwrap();
    assert_eq!(mapped, large);
    assert!(load(&path).unwrap().is_empty());
}

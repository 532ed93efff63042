//! Tests of NumPy's files, against bytes laid out by hand from the format's description.

use super::npy;
use crate::element::{Complex32, bf16, f16};
use crate::{Array, DataType};

fn with_header(text: &str, data: &[u8]) -> Vec<u8> {
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{text:117}\n").as_bytes(), data].concat()
}

fn file(descr: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    with_header(
        &format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({shape}), }}"),
        data,
    )
}

fn strings(texts: &[&str]) -> Array {
    Array::vector(texts.iter().map(ToString::to_string).collect::<Vec<_>>())
}

#[test]
fn arrays_and_files_correspond() {
    let columns =
        Array::from_vec(&[3, 2], vec![1_u8, 4, 2, 5, 3, 6]).unwrap().permuted(&[1, 0]).unwrap();
    let fortran = "{'descr': '|u1', 'fortran_order': True, 'shape': (2, 3), }";
    let cases = [
        (Array::scalar(-2_i16), file("<i2", "", &[0xfe, 0xff])),
        (Array::vector([true, false]), file("|b1", "2,", &[1, 0])),
        (Array::vector([f16::ONE]), file("<f2", "1,", &[0, 0x3c])),
        (Array::zeros(DataType::F64, &[0, 3]).unwrap(), file("<f8", "0, 3", &[])),
        (strings(&["é", ""]), file("<U1", "2,", &[0xe9, 0, 0, 0, 0, 0, 0, 0])),
        (columns, with_header(fortran, &[1, 4, 2, 5, 3, 6])),
    ];
    for (array, bytes) in cases {
        assert_eq!(npy::decode(&bytes).unwrap(), array);
        let mut written = Vec::new();
        npy::write(&array, &mut written).unwrap();
        assert_eq!(written, bytes, "{array:?}");
    }
}

#[test]
fn reads_forms_that_are_never_written() {
    let old = br#"{"shape":(1L,),"fortran_order":False,"descr":"u1"}"#;
    let cases = [
        (file(">i4", "1,", &[0, 0, 1, 2]), Array::vector([258])),
        (
            file(">c8", "", &[0x3f, 0x80, 0, 0, 0xc0, 0, 0, 0]),
            Array::scalar(Complex32::new(1.0, -2.0)),
        ),
        (file(">U1", "1,", &[0, 1, 0xf9, 0x80]), strings(&["🦀"])),
        (file("|S3", "2,", b"a\0bc\0\0"), strings(&["a\0b", "c"])),
        (file("|b1", "1,", &[2]), Array::vector([true])),
        (
            [&b"\x93NUMPY\x02\x00"[..], &[old.len() as u8, 0, 0, 0], old, &[7]].concat(),
            Array::vector([7_u8]),
        ),
    ];
    for (bytes, array) in cases {
        assert_eq!(npy::decode(&bytes).unwrap(), array);
    }
}

#[test]
fn bad_files_name_their_fault() {
    let cases = [
        (vec![], "empty"),
        (b"version https://git-lfs.github.com/spec/v1\n".to_vec(), "Git LFS pointer"),
        (b"<!DOCTYPE html>".to_vec(), "not a `.npy` file"),
        (b"\x93NUMPY\x04\x00".to_vec(), "version 4.0"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff".to_vec(), "above the limit"),
        (with_header("{'descr': [('x', '<f4')]}", &[]), "records"),
        (with_header("{'descr': '<f4'}", &[]), "lacks"),
        (file("|O", "1,", &[]), "Python objects"),
        (file("<M8[s]", "", &[0; 8]), "`M8[s]` has no counterpart"),
        (file("<f4", "-1,", &[]), "expected a size"),
        (file("<f4", "1000000000000,", &[]), "takes 4000000000000 bytes, but there are 0"),
        (file("<f4", "4294967296, 4294967296", &[]), "too large"),
        (file("<U9999999999999999999", "0,", &[]), "too large"),
        (file("<U0", "1000000000000,", &[]), "`U0`"),
        (file("|u1", "1,", &[1, 2]), "more data"),
        (file("|S1", "", &[0xff]), "not UTF-8"),
        (file("<U1", "", &[0, 0xd8, 0, 0]), "0xd800 is not"),
    ];
    for (bytes, cause) in cases {
        let error = npy::decode(&bytes).unwrap_err();
        assert!(error.message().contains(cause), "{error} lacks {cause}");
    }
    let whole = file("<i2", "", &[1, 2]);
    assert!((0..whole.len()).all(|length| npy::decode(&whole[..length]).is_err()));
}

#[test]
fn refuses_to_write_what_numpy_would_change() {
    for (array, cause) in
        [(Array::scalar(bf16::ONE), "bfloat16"), (strings(&["a\0"]), "zero character")]
    {
        assert!(npy::write(&array, &mut Vec::new()).unwrap_err().message().contains(cause));
    }
}

#[cfg(feature = "npz")]
mod archives {
    use std::io::Write;

    use super::*;
    use crate::file::NamedArrays;
    use crate::file::numpy::npz::{self, Compression};

    fn archive(files: &[(&str, &[u8])]) -> Vec<u8> {
        let mut archive = rawzip::ZipArchiveWriter::new(Vec::new());
        for &(name, bytes) in files {
            let (mut entry, checksum) = archive.new_file(name).start().unwrap();
            let mut out = checksum.wrap(&mut entry);
            out.write_all(bytes).unwrap();
            let (_, descriptor) = out.finish().unwrap();
            entry.finish(descriptor).unwrap();
        }
        archive.finish().unwrap()
    }

    #[test]
    fn arrays_come_back_and_no_truncation_does() {
        let arrays = NamedArrays::from([
            ("a/é.0".into(), Array::vector(vec![7_u8; 1000])),
            ("b".into(), strings(&["x"])),
        ]);
        let sizes = [Compression::Stored, Compression::Deflated].map(|compression| {
            let mut bytes = Vec::new();
            npz::write(&arrays, compression, &mut bytes).unwrap();
            assert_eq!(npz::decode(&bytes).unwrap(), arrays);
            assert!((0..bytes.len()).all(|length| npz::decode(&bytes[..length]).is_err()));
            bytes.len()
        });
        assert!(sizes[1] < 1000 && 1000 < sizes[0]);
    }

    #[test]
    fn bad_archives_name_their_fault() {
        let good = file("|S4", "", b"mark");
        let mut flipped = archive(&[("x.npy", &good)]);
        let mark = flipped.windows(4).position(|bytes| bytes == b"mark").unwrap();
        flipped[mark] ^= 1;
        let cases = [
            (good.clone(), "not a `.npz` file"),
            (archive(&[("data.pkl", &[])]), "it holds `data.pkl`"),
            (archive(&[("x.npy", &good), ("x.npy", &good)]), "two arrays named `x`"),
            (
                archive(&[("x.npy", &file("|u1", "600000000,", &[]))]),
                "array `x`: the archive would unpack",
            ),
            (archive(&[("x.npy", &file("|S1", "30000000,", &[]))]), "would unpack"),
            (flipped, "checksum"),
        ];
        for (bytes, cause) in cases {
            let error = npz::decode(&bytes).unwrap_err();
            assert!(error.message().contains(cause), "{error} lacks {cause}");
        }
    }

    #[test]
    fn a_name_that_would_change_is_refused() {
        for name in ["../x", "/x", "a\\b", "a\0"] {
            let arrays = NamedArrays::from([(name.into(), Array::scalar(1))]);
            let error = npz::write(&arrays, Compression::Stored, &mut Vec::new()).unwrap_err();
            assert!(error.message().contains("cannot keep this name"), "{error}");
        }
    }
}

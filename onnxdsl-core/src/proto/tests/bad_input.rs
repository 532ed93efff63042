//! Bad bytes get an error that names the cause.

use super::*;
use crate::proto::{decode_model, encode_model};

#[test]
fn errors_name_the_cause() {
    let tensor = |bytes: &[u8]| file_with(5, &[&field(8, b"w"), bytes].concat());
    let deep_graph = (0..1000).fold(vec![], |inner, _| field(1, &field(5, &field(6, &inner))));
    let deep_type = (0..1000).fold(vec![], |inner, _| field(4, &field(1, &inner)));
    let terabyte = [0x08, 0x80, 0x80, 0x80, 0x80, 0x80, 0x20];
    let own_input = [field(1, b"x"), field(2, b"x")].concat();
    let recursive = field(25, &[field(1, b"F"), field(7, &field(4, b"F"))].concat());
    let cases = [
        (file_with(1, &own_input), "`x` depends on itself"),
        (file_with(1, &field(5, &field(6, &field(1, &own_input)))), "`x` depends on itself"),
        ([field(7, &[]), recursive].concat(), "function `F` calls itself"),
        (field(7, &field(1, &[]).repeat(2_000_000)), "too many parts"),
        (tensor(&[0x10, 1, 0x70, 1]), "load it by path"),
        (vec![], "empty"),
        (b"version https://git-lfs.github.com/spec/v1\n".to_vec(), "Git LFS pointer"),
        (b"<!DOCTYPE html>".to_vec(), "not ONNX"),
        (vec![0x08, 10], "no graph"),
        (vec![0x3a, 0xff, 0xff, 0xff, 0xff, 0x0f], "claims 4294967295 bytes, but 0 remain"),
        (vec![0x38, 1], "wrong wire type"),
        (field(7, &deep_graph), "graphs lie more than 31 deep"),
        (file_with(11, &field(2, &deep_type)), "types lie more than 32 deep"),
        (tensor(&[0x10, 99]), "tensor `w`: the element type 99 is unknown"),
        (tensor(&[0x10, 1, 0x4a, 5, 0, 0, 0, 0, 0]), "takes 4 bytes, but there are 5"),
        (tensor(&[&terabyte[..], &[0x10, 2]].concat()), "but there are 0"),
        (tensor(&[&terabyte[..], &[0x10, 8]].concat()), "but 0 were given"),
        (tensor(&[&terabyte[..], &terabyte, &[0x10, 2]].concat()), "too large"),
        (tensor(&field(1, &[1; 65])), "rank is above the limit"),
        (tensor(&[0x10, 2, 0x28, 0xac, 2]), "300 does not fit in uint8"),
        (tensor(&[0x10, 8, 0x32, 1, 0xff]), "string 0 is not UTF-8"),
        (file_with(1, &field(5, &[0xa0, 1, 4])), "has no value"),
        (file_with(1, &field(5, &[0xa0, 1, 77])), "unknown type 77"),
    ];
    for (bytes, cause) in cases {
        let error = decode_model(&bytes).unwrap_err();
        assert!(error.message().contains(cause), "expected `{cause}`, found `{error}`");
    }
}

#[test]
fn a_damaged_file_is_refused_or_can_be_saved_again() {
    let intact = encode_model(&full_model()).unwrap();
    for position in 0..intact.len() {
        let flipped = [0x01, 0x08, 0x80].map(|bit| {
            let mut bytes = intact.clone();
            bytes[position] ^= bit;
            bytes
        });
        for bytes in flipped.iter().map(Vec::as_slice).chain([&intact[..position]]) {
            if let Ok(model) = decode_model(bytes) {
                let saved = encode_model(&model).unwrap();
                assert_eq!(encode_model(&decode_model(&saved).unwrap()).unwrap(), saved);
            }
        }
    }
}

//! Packed elements, segments and the values of `.pb` files.

use std::sync::Arc;

use super::*;
use crate::proto::{
    Memory, TensorMessage, decode_model, decode_tensor, decode_value, encode_tensor, lay_out_value,
};

#[test]
fn narrow_elements_fill_bytes_from_the_lowest_bit() {
    let cases: [(_, &[u8], &[u8]); 3] = [
        (DataType::I4, &[0x1, 0xf, 0x7], &[0xf1, 0x07]),
        (DataType::U2, &[1, 2, 3, 0, 2], &[0b00_11_10_01, 0b10]),
        (DataType::F6E2M3, &[0x3f, 0x01, 0x2a, 0x15, 0x21], &[0x7f, 0xa0, 0x56, 0x21]),
    ];
    for (dtype, elements, packed) in cases {
        let array = Array::from_words(dtype, &[elements.len()], elements.to_vec()).unwrap();
        let message = TensorMessage::from(Initializer::new("", array));
        let header = [0x08, elements.len() as u8, 0x10, dtype.code() as u8];
        let raw = [&header[..], &field(9, packed)].concat();
        assert_eq!(encode_tensor(&message).unwrap(), raw);
        assert_eq!(decode_tensor(&raw, &Memory).unwrap(), message);

        let mut typed = header.to_vec();
        for &entry in if dtype == DataType::F6E2M3 { elements } else { packed } {
            encode_int32(5, &entry.into(), &mut typed);
        }
        assert_eq!(decode_tensor(&typed, &Memory).unwrap(), message);
    }
}

#[test]
fn packing_carries_on_from_one_run_of_a_strided_tensor_to_the_next() {
    let columns = (3 << 20) + 1;
    let rows = Array::from_words(DataType::U4, &[2, 1], vec![1_u8, 2]).unwrap();
    let weight = Initializer::new("", rows.broadcast_to(&[2, columns]).unwrap());
    let expected = [vec![0x11; columns / 2], vec![0x21], vec![0x22; columns / 2]].concat();
    assert!(encode_tensor(&weight.into()).unwrap().ends_with(&expected));
}

/// A part of `uint8[2, 2] w`, whose elements are their positions.
fn segment(begin: u8, end: u8) -> Vec<u8> {
    let (bounds, data) = (field(3, &[0x08, begin, 0x10, end]), Vec::from_iter(begin..end));
    [vec![0x08, 2, 0x08, 2, 0x10, 2], bounds, field(8, b"w"), field(9, &data)].concat()
}

#[test]
fn a_segment_is_kept_as_it_is() {
    let part = decode_tensor(&segment(1, 3), &Memory).unwrap();
    assert_eq!((part.dims(), &part.tensor.array), (&[2, 2][..], &Array::vector([1_u8, 2])));
    assert_eq!(encode_tensor(&part).unwrap(), segment(1, 3));
    assert!(part.into_whole().is_err());
}

#[test]
fn the_segments_of_an_initializer_are_joined() {
    let load = |parts: &[(u8, u8)]| {
        let fields = parts.iter().flat_map(|&(begin, end)| field(5, &segment(begin, end)));
        decode_model(&field(7, &Vec::from_iter(fields)))
    };
    let whole = Initializer::new("w", Array::from_vec(&[2, 2], vec![0_u8, 1, 2, 3]).unwrap());
    assert_eq!(load(&[(3, 4), (0, 3)]).unwrap().graph.initializers, [whole]);
    let faults: [(&[_], _); 5] = [
        (&[(0, 3)], "no segment holds the elements 3..4"),
        (&[(0, 1), (2, 4)], "no segment holds the elements 1..2"),
        (&[(0, 3), (2, 4)], "overlap at element 2"),
        (&[(0, 5)], "0..5 is not a part of 4"),
        (&[(3, 2)], "3..2 is not a part of 4"),
    ];
    for (parts, cause) in faults {
        let error = load(parts).unwrap_err();
        assert!(error.message().contains(cause), "expected `{cause}`, found `{error}`");
    }
}

pub(super) fn sample_values() -> Vec<crate::Value> {
    use crate::Value;
    let floats = Array::vector([1.5_f32, -2.0]);
    let (tensor, ty) = (Value::from(floats.clone()), floats.ty());
    let map = |keys| Value::Map(Arc::new((keys, floats.clone())));
    let by_text = map(Array::vector(["a".to_owned(), "é".to_owned()]));
    let sequence = Value::sequence(&ty, vec![tensor.clone(), tensor.clone()]);
    vec![
        Value::sequence(&ty, vec![]),
        Value::optional(&ty, None),
        Value::optional(&sequence.ty(), Some(sequence.clone())),
        Value::sequence(&by_text.ty(), vec![by_text]),
        map(Array::vector([-1_i32, 7])),
        map(Array::vector([u64::MAX, 0])),
        Array::from_words(DataType::I4, &[3], vec![1_u8, 15, 7]).unwrap().into(),
        sequence,
        tensor,
    ]
}

#[test]
fn every_kind_of_value_survives() {
    for value in sample_values() {
        let bytes = lay_out_value(&value, "v").unwrap().into_vec().unwrap();
        assert_eq!(decode_value(&bytes, &value.ty(), &Memory).unwrap(), ("v".into(), value));
    }
}

#[test]
fn bad_values_get_errors_that_name_the_cause() {
    let (byte, flag) = (field(3, &[0x10, 2, 0x28, 1]), field(3, &[0x10, 9, 0x28, 1]));
    let sequence = Type::Sequence(Type::Unknown.into());
    let map = Type::Map(DataType::I64, Type::Unknown.into());
    let cases = [
        (vec![], &sequence, "empty"),
        ([&byte[..], &flag].concat(), &sequence, "differ"),
        ((0..1000).fold(vec![], |inner, _| field(5, &inner)), &sequence, "more than 32 deep"),
        (field(4, &[]), &sequence, "sparse"),
        ([&[0x10, 7][..], &field(5, &byte)].concat(), &map, "0 keys for 1 values"),
        (vec![0x10, 1], &map, "keys cannot have the element type 1"),
        (vec![0x10, 27, 0x28, 64], &Type::Unknown, "does not fit in float6e2m3"),
        (vec![0x08, 3, 0x10, 21, 0x4a, 1, 0], &Type::Unknown, "takes 2 bytes, but there are 1"),
    ];
    for (bytes, ty, cause) in cases {
        let error = decode_value(&bytes, ty, &Memory).unwrap_err();
        assert!(error.message().contains(cause), "expected `{cause}`, found `{error}`");
    }
}

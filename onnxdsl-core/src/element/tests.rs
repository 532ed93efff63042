//! The narrow types against `ml_dtypes` 0.7 and the tables in the specification of Cast.

use super::*;
use crate::Array;

const NAN: f64 = f64::NAN;
const INF: f64 = f64::INFINITY;
const UNSATURATED: Rounding = Rounding { saturate: false, mode: RoundMode::Nearest };

fn fnv1a(bytes: impl IntoIterator<Item = u8>) -> u64 {
    let absorb = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    bytes.into_iter().fold(0xcbf2_9ce4_8422_2325, absorb)
}

fn patterns<T: Element>(values: &[T], to: DataType, rounding: Rounding) -> Vec<u8> {
    Array::vector(values).cast_with(to, rounding).unwrap().words().unwrap().into_owned()
}

/// Digests of what `ml_dtypes` gives: the `f64` of every pattern, the pattern of every `f16`, and
/// that of every `f16` after clipping. NaNs are left out.
#[test]
fn every_pattern_and_every_half_converts_as_in_ml_dtypes() {
    use DataType as T;
    let halves: Vec<f16> = (0..=u16::MAX).map(f16::from_bits).filter(|x| !x.is_nan()).collect();
    for (dtype, expected) in [
        (T::F8E4M3FN, [0x886603745ef129a9, 0x427aaebb3ee1dd63, 0xaf47090016b81063]),
        (T::F8E4M3FNUZ, [0x165ed41491497375, 0x4e68c3bcff07e86d, 0x8085b2e0380086e3]),
        (T::F8E5M2, [0x4902db6e0e8911c5, 0x61911f52756e0a25, 0x26fad67d8c0b8573]),
        (T::F8E5M2FNUZ, [0x2cd3754394db76c5, 0x9b8fc14b6031566d, 0x0d13f62be652bd63]),
        (T::F6E2M3, [0xec0cc051702db885, 0x0b6f9bfbd0181f43, 0x0b6f9bfbd0181f43]),
        (T::F6E3M2, [0xa1716230c365c5f5, 0x5969e4902129f6c3, 0x5969e4902129f6c3]),
        (T::F4E2M1, [0xb7a536e39150e235, 0x1fb1dba66200138b, 0x1fb1dba66200138b]),
    ] {
        let all: Vec<u8> = (0..=encoding::low_bits(dtype.bits().unwrap() as u32)).collect();
        let values = Array::vector(all).reinterpreted(dtype).unwrap().to_f64s().unwrap();
        let found = [
            fnv1a(values.into_iter().filter(|x| !x.is_nan()).flat_map(f64::to_le_bytes)),
            fnv1a(patterns(&halves, dtype, UNSATURATED)),
            fnv1a(patterns(&halves, dtype, Rounding::default())),
        ];
        assert_eq!(found, expected, "{dtype}");
    }
}

/// Digests of what `onnx.numpy_helper.to_float8e8m0` gives.
#[test]
fn every_bf16_in_range_rounds_to_a_power_of_two() {
    let values: Vec<bf16> = (0x0040..=0x7f00).map(bf16::from_bits).collect();
    for (mode, expected) in [
        (RoundMode::Up, 0x7a872b8e25fa551f),
        (RoundMode::Down, 0xf71e434c0ad8f0a1),
        (RoundMode::Nearest, 0xeb14f54a9916ab01),
    ] {
        let found = patterns(&values, DataType::F8E8M0, Rounding { saturate: true, mode });
        assert_eq!(fnv1a(found), expected, "{mode:?}");
    }
}

#[test]
fn special_values() {
    let specials = [NAN, -NAN, INF, -INF, -0.0];
    for (dtype, expected) in [
        (DataType::F8E4M3FN, [127, 255, 127, 255, 128]),
        (DataType::F8E4M3FNUZ, [128, 128, 128, 128, 0]),
        (DataType::F8E5M2, [126, 254, 124, 252, 128]),
        (DataType::F4E2M1, [8, 0, 7, 15, 8]),
        (DataType::I4, [0; 5]),
    ] {
        assert_eq!(patterns(&specials, dtype, UNSATURATED), expected, "{dtype}");
    }
    let extremes = [0.0, NAN, INF, 1e39, 1e-39];
    assert_eq!(patterns(&extremes, DataType::F8E8M0, Rounding::default()), [0, 255, 254, 254, 0]);
    assert_eq!(patterns(&extremes, DataType::F8E8M0, UNSATURATED), [255; 5]);
}

#[test]
fn wide_numbers_are_rounded_once() {
    assert_eq!(F8E4M3FN::from_f64(1.0625 + 1e-12).to_f32(), 1.125);
    assert_eq!(F8E4M3FN::from_f64(1.0625).to_f32(), 1.0);
    assert_eq!(patterns(&[(1_i64 << 60) + 1], DataType::F8E8M0, Rounding::default()), [127 + 61]);
}

#[test]
fn narrow_integers_wrap_and_extend_their_sign() {
    let nibbles = Array::vector([-9_i32, -8, 7, 8]).cast(DataType::I4).unwrap();
    assert_eq!(*nibbles.words::<u8>().unwrap(), [7, 8, 7, 8]);
    assert_eq!(nibbles.to_i64s().unwrap(), [7, -8, 7, -8]);
    assert_eq!(i8::from(I2::from_bits(0xfe)), -2);
    assert_eq!(U4::try_from(15).unwrap().to_string(), "15");
    assert_eq!(I4::try_from(8).unwrap_err().message(), "8 does not fit int4");
}

//! Conversions between element types.

use onnxdsl_core::element::{RoundMode, Rounding};
use onnxdsl_core::{Array, Op, Result};

use crate::call::{Call, Kernel, Outputs, one};
use crate::elementwise::converted;

pub(super) const KERNELS: &[(Op, Kernel)] =
    &[(Op::BitCast, bit_cast), (Op::Cast, cast), (Op::CastLike, cast)];

fn cast(call: &mut Call<'_>) -> Result<Outputs> {
    let modes = [("up", RoundMode::Up), ("down", RoundMode::Down), ("nearest", RoundMode::Nearest)];
    let rounding =
        Rounding { saturate: call.flag("saturate"), mode: call.choice("round_mode", &modes)? };
    let (x, to) = (call.input(0)?, call.output_dtype(0)?);
    one(if to.bits() >= Some(16) { converted(x, to)? } else { x.cast_with(to, rounding)? })
}

fn bit_cast(call: &mut Call<'_>) -> Result<Outputs> {
    let (input, to) = (call.take(0)?, call.output_dtype(0)?);
    if input.dtype().word() == to.word() {
        return one(input.reinterpreted(to)?);
    }
    // Complex numbers are aligned otherwise than the real types of their width.
    one(Array::from_bytes(to, input.dims(), input.to_dense().dense_bytes().unwrap_or_default())?)
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

    #[test]
    fn bit_casts_keep_the_pattern() {
        check(&[
            "BitCast<to = 6>(float[2] {1, -0}) = int32[2] {1065353216, -2147483648}",
            "BitCast<to = 21>(int4[] {-1}) = uint4[] {15}",
            "BitCast<to = 2>(int4[n]) ! int4 and uint8 differ in width",
        ]);
    }

    #[test]
    fn casts_truncate_wrap_and_round() {
        check(&[
            "Cast<to = 6>(float[2] {-1.9, 1.9}) = int32[2] {-1, 1}",
            "Cast<to = 2>(int32[2] {300, -1}) = uint8[2] {44, 255}",
            "Cast<to = 9>(float[3] {-0, 0.5, NaN}) = bool[3] {0, 1, 1}",
            "CastLike(int64[2] {2049, 70000}, float16[0] {}) = float16[2] {2048, inf}",
            "Cast<to = 99>(float[]) ! no element type",
        ]);
    }

    #[test]
    fn narrow_floats_saturate_unless_told_not_to() {
        check(&[
            "Cast<to = 17>(float[3] {17, 500, -inf}) = float8e4m3fn[3] {16, 448, -448}",
            "Cast<to = 17, saturate = 0>(float[2] {464, 465}) = float8e4m3fn[2] {448, NaN}",
            "Cast<to = 24>(float[2] {1.1, 4}) = float8e8m0[2] {2, 4}",
            "Cast<to = 24, round_mode = down>(float[] {1.9}) = float8e8m0[] {1}",
            "Cast<to = 24, round_mode = nearest>(float[2] {1.4, 1.5}) = float8e8m0[2] {1, 2}",
            "CastLike(int4[2] {-8, 5}, float4e2m1[0] {}) = float4e2m1[2] {-6, 4}",
        ]);
    }

    #[test]
    fn strings_are_read_and_written() {
        check(&[
            "Cast<to = 1>(string[4] {1E8, +INF, -inf, nan}) = float[4] {1e8, inf, -inf, NaN}",
            "Cast<to = 7>(string[2] {9007199254740993, 100.5}) = int64[2] {9007199254740993, 100}",
            "Cast<to = 8>(float[4] {0.1, 2, -inf, NaN}) = string[4] {0.1, 2, -INF, NaN}",
            "Cast<to = 8>(int8[] {-3}) = string[] {-3}",
            "Cast<to = 1>(string[] {one}) ! is not a number",
        ]);
    }

    #[test]
    fn named_sizes_survive_unless_they_could_wrap() {
        check(&[
            "Cast<to = 7>(int64[2] {n, 2}) = int64[2] {n, 2}",
            "Cast<to = 3>(int64[2] {n, 2}) = int8[2]",
            "CastLike(float[n], bool[]) = bool[n]",
        ]);
    }
}

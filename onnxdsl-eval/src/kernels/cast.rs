//! Conversions between element types.

use onnxdsl_core::{Op, Result};

use super::{Kernel, one};
use crate::Outputs;
use crate::call::Call;

pub(super) const KERNELS: &[(Op, Kernel)] = &[(Op::Cast, cast), (Op::CastLike, cast)];

fn cast(call: &mut Call<'_>) -> Result<Outputs> {
    one(call.take(0)?.cast(call.output_dtype(0)?)?)
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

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
    fn named_sizes_survive_unless_they_could_wrap() {
        check(&[
            "Cast<to = 7>(int64[2] {n, 2}) = int64[2] {n, 2}",
            "Cast<to = 3>(int64[2] {n, 2}) = int8[2]",
            "CastLike(float[n], bool[]) = bool[n]",
        ]);
    }
}

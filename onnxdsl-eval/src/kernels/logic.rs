//! Operators on truth values and on the bits of integers.

use std::ops::{BitAnd, BitOr, BitXor, Not};

use onnxdsl_core::{Op, Result, dispatch};

use crate::call::{Call, Kernel, Outputs};
use crate::elementwise::{fold, map};

pub(super) const KERNELS: &[(Op, Kernel)] = &[
    (Op::And, and),
    (Op::BitShift, bit_shift),
    (Op::BitwiseAnd, and),
    (Op::BitwiseNot, not),
    (Op::BitwiseOr, or),
    (Op::BitwiseXor, xor),
    (Op::Not, not),
    (Op::Or, or),
    (Op::Xor, xor),
];

fn and(call: &mut Call<'_>) -> Result<Outputs> {
    dispatch!(call.input_dtype(0)?, T in [bool, integers] => fold::<T>(call, T::bitand))
}

fn or(call: &mut Call<'_>) -> Result<Outputs> {
    dispatch!(call.input_dtype(0)?, T in [bool, integers] => fold::<T>(call, T::bitor))
}

fn xor(call: &mut Call<'_>) -> Result<Outputs> {
    dispatch!(call.input_dtype(0)?, T in [bool, integers] => fold::<T>(call, T::bitxor))
}

fn not(call: &mut Call<'_>) -> Result<Outputs> {
    dispatch!(call.input_dtype(0)?, T in [bool, integers] => map(call, T::not))
}

fn bit_shift(call: &mut Call<'_>) -> Result<Outputs> {
    let dtype = call.input_dtype(0)?;
    if call.string("direction")? == "LEFT" {
        dispatch!(dtype, T in [integers] => fold(call, |x: T, by| x.unbounded_shl(distance(by))))
    } else {
        dispatch!(dtype, T in [integers] => fold(call, |x: T, by| x.unbounded_shr(distance(by))))
    }
}

/// A negative shift moves every bit out, as an oversized one does.
fn distance(by: impl TryInto<u32>) -> u32 {
    by.try_into().unwrap_or(u32::MAX)
}

#[cfg(test)]
mod tests {
    use crate::cases::check;

    #[test]
    fn truth_tables() {
        check(&[
            "And(bool[2, 1] {0, 1}, bool[2] {0, 1}) = bool[2, 2] {0, 0, 0, 1}",
            "Or(bool[2, 1] {0, 1}, bool[2] {0, 1}) = bool[2, 2] {0, 1, 1, 1}",
            "Xor(bool[2, 1] {0, 1}, bool[2] {0, 1}) = bool[2, 2] {0, 1, 1, 0}",
            "Not(bool[2] {0, 1}) = bool[2] {1, 0}",
            "BitwiseAnd(int8[] {-2}, int8[] {7}) = int8[] {6}",
            "BitwiseOr(uint16[] {12}, uint16[] {10}) = uint16[] {14}",
            "BitwiseXor(int64[] {12}, int64[] {10}) = int64[] {6}",
            "BitwiseNot(uint8[] {1}) = uint8[] {254}",
        ]);
    }

    #[test]
    fn shifts_of_any_distance_are_defined() {
        check(&[
            "BitShift<direction = LEFT>(int8[] {3}, int8[4] {1, 7, 8, -1}) = int8[4] {6, -128, 0, 0}",
            "BitShift<direction = RIGHT>(int8[] {-8}, int8[3] {1, 8, -1}) = int8[3] {-4, -1, -1}",
            "BitShift<direction = RIGHT>(uint64[] {8}, uint64[] {4294967297}) = uint64[] {0}",
            "BitShift<direction = UP>(uint8[], uint8[]) ! the choices are",
        ]);
    }
}

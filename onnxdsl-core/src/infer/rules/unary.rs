//! The elementary functions, and the tests for special values.

use super::arithmetic::same_shape;
use crate::Op;
use crate::infer::Rule;

pub(super) const RULES: &[(Op, Rule)] = &[
    (Op::Acos, same_shape),
    (Op::Acosh, same_shape),
    (Op::Asin, same_shape),
    (Op::Asinh, same_shape),
    (Op::Atan, same_shape),
    (Op::Atanh, same_shape),
    (Op::Cos, same_shape),
    (Op::Cosh, same_shape),
    (Op::Erf, same_shape),
    (Op::Exp, same_shape),
    (Op::Expm1, same_shape),
    (Op::IsInf, same_shape),
    (Op::IsNaN, same_shape),
    (Op::Log, same_shape),
    (Op::Log1p, same_shape),
    (Op::Reciprocal, same_shape),
    (Op::Round, same_shape),
    (Op::Sin, same_shape),
    (Op::Sinh, same_shape),
    (Op::Sqrt, same_shape),
    (Op::Tan, same_shape),
    (Op::Tanh, same_shape),
];

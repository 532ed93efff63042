//! Rust's operators on tensors, and the methods beside them.

use std::ops;

use onnxdsl_core::Op;

use crate::tensor::lower::arithmetic::{
    divide, floor_divide, logical_or_bitwise, matmul, not, not_equal, remainder, shift,
    truncated_remainder,
};
use crate::tensor::lower::binary;
use crate::tensor::lower::power::power;
use crate::trace::{Handle, apply, at_caller};
use crate::{Attr, Bits, Element, Integer, Number, Operand, Result, Signed, Tensor, bf16, f16};

type Lowering = fn(Handle, Handle) -> Result<Handle>;

#[track_caller]
fn combine<T, U>(lowering: Lowering, a: impl Operand<T>, b: impl Operand<T>) -> Tensor<U> {
    Tensor::wrap(at_caller(|| lowering(a.into_handle()?, b.into_handle()?)))
}

macro_rules! binary_operators {
    ($bound:ident, $hosts:tt: $($Trait:ident::$method:ident, $Assign:ident::$assign:ident => $lowering:expr;)+) => {$(
        impl<T: $bound, R: Operand<T>> ops::$Trait<R> for Tensor<T> {
            type Output = Self;
            #[track_caller]
            fn $method(self, other: R) -> Self {
                combine($lowering, self, other)
            }
        }

        impl<T: $bound, R: Operand<T>> ops::$Trait<R> for &Tensor<T> {
            type Output = Tensor<T>;
            #[track_caller]
            fn $method(self, other: R) -> Tensor<T> {
                ops::$Trait::$method(self.clone(), other)
            }
        }

        impl<T: $bound, R: Operand<T>> ops::$Assign<R> for Tensor<T> {
            #[track_caller]
            fn $assign(&mut self, other: R) {
                *self = ops::$Trait::$method(self.clone(), other);
            }
        }

        binary_operators!(@left $bound, $Trait::$method, $lowering, $hosts);
    )+};
    (@left $bound:ident, $Trait:ident::$method:ident, $lowering:expr, [$($host:ty),+]) => {$(
        #[doc(hidden)]
        impl<T: $bound> ops::$Trait<Tensor<T>> for $host where $host: Operand<T> {
            type Output = Tensor<T>;
            #[track_caller]
            fn $method(self, other: Tensor<T>) -> Tensor<T> {
                combine::<T, T>($lowering, self, other)
            }
        }

        #[doc(hidden)]
        impl<T: $bound> ops::$Trait<&Tensor<T>> for $host where $host: Operand<T> {
            type Output = Tensor<T>;
            #[track_caller]
            fn $method(self, other: &Tensor<T>) -> Tensor<T> {
                combine::<T, T>($lowering, self, other)
            }
        }
    )+};
}

binary_operators! {
    Number, [u8, u16, u32, u64, usize, i8, i16, i32, i64, i128, isize, f16, bf16, f32, f64, Attr<f32>, Attr<i64>]:
    Add::add, AddAssign::add_assign => |a, b| binary(Op::Add, a, b);
    Sub::sub, SubAssign::sub_assign => |a, b| binary(Op::Sub, a, b);
    Mul::mul, MulAssign::mul_assign => |a, b| binary(Op::Mul, a, b);
    Div::div, DivAssign::div_assign => divide;
    Rem::rem, RemAssign::rem_assign => remainder;
}

binary_operators! {
    Bits, [bool, u8, u16, u32, u64, usize, i8, i16, i32, i64, i128, isize]:
    BitAnd::bitand, BitAndAssign::bitand_assign => |a, b| logical_or_bitwise(Op::And, Op::BitwiseAnd, a, b);
    BitOr::bitor, BitOrAssign::bitor_assign => |a, b| logical_or_bitwise(Op::Or, Op::BitwiseOr, a, b);
    BitXor::bitxor, BitXorAssign::bitxor_assign => |a, b| logical_or_bitwise(Op::Xor, Op::BitwiseXor, a, b);
}

binary_operators! {
    Integer, [u8, u16, u32, u64, usize, i8, i16, i32, i64, i128, isize]:
    Shl::shl, ShlAssign::shl_assign => |a, b| shift("LEFT", a, b);
    Shr::shr, ShrAssign::shr_assign => |a, b| shift("RIGHT", a, b);
}

macro_rules! unary_operators {
    ($($bound:ident, $Trait:ident::$method:ident => $lowering:expr;)+) => {$(
        impl<T: $bound> ops::$Trait for Tensor<T> {
            type Output = Self;
            #[track_caller]
            fn $method(self) -> Self {
                let lowering: fn(Handle) -> Result<Handle> = $lowering;
                Self::wrap(at_caller(|| lowering(self.into())))
            }
        }

        impl<T: $bound> ops::$Trait for &Tensor<T> {
            type Output = Tensor<T>;
            #[track_caller]
            fn $method(self) -> Tensor<T> {
                ops::$Trait::$method(self.clone())
            }
        }
    )+};
}

unary_operators! {
    Signed, Neg::neg => |a| apply!(Neg(a));
    Bits, Not::not => not;
}

macro_rules! binary_methods {
    ($($(#[$doc:meta])* $name:ident -> $result:ty = $lowering:expr;)+) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(&self, other: impl Operand<T>) -> Tensor<$result> {
            combine::<T, _>($lowering, self, other)
        }
    )+};
}

impl<T: Number> Tensor<T> {
    binary_methods! {
        /// Raises each element to a power. Integers are exact, and wrap; a negative exponent
        /// divides as `/` does.
        pow -> T = power;
        /// The matrix product, as NumPy's `matmul`: leading axes broadcast, and vectors work.
        matmul -> T = matmul;
        /// The remainder with the sign of `self`, as Rust's `%` on host numbers.
        fmod -> T = truncated_remainder;
        /// The quotient rounded down, as Python's `//`.
        floor_div -> T = floor_divide;
        /// What `self < other` is in a script.
        less -> bool = |a, b| binary(Op::Less, a, b);
        /// What `self <= other` is in a script.
        less_or_equal -> bool = |a, b| binary(Op::LessOrEqual, a, b);
        /// What `self > other` is in a script.
        greater -> bool = |a, b| binary(Op::Greater, a, b);
        /// What `self >= other` is in a script.
        greater_or_equal -> bool = |a, b| binary(Op::GreaterOrEqual, a, b);
    }
}

impl<T: Element> Tensor<T> {
    binary_methods! {
        /// What `self == other` is in a script.
        equal -> bool = |a, b| binary(Op::Equal, a, b);
        /// What `self != other` is in a script.
        not_equal -> bool = not_equal;
    }
}

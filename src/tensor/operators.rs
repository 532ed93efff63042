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
        /// Raises each element to the power `other`.
        ///
        /// Powers of integers are exact, and wrap on overflow. A negative integer exponent divides
        /// as `/` does, so 2 to the power -1 is 0.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![2, 3].pow(2), tensor![4, 9]);
        /// assert_eq!(tensor![4.0].pow(0.5), tensor![2.0]);
        /// ```
        ///
        /// # Panics
        ///
        /// Panics if the shapes do not broadcast, or if the integer 0 is raised to a negative
        /// power.
        #[doc(alias("power", "**"))]
        pow -> T = power;
        /// Returns the matrix product of this tensor and `other`, as NumPy's `matmul` does.
        ///
        /// The matrices lie in the last two axes, and the axes before them broadcast. A vector
        /// counts as a row on the left, and as a column on the right.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// let a = tensor![[1, 2], [3, 4]];
        /// assert_eq!(a.matmul(&a), tensor![[7, 10], [15, 22]]);
        /// assert_eq!(a.matmul(tensor![1, 1]), tensor![3, 7]);
        /// ```
        ///
        /// # Panics
        ///
        /// Panics if an operand is a scalar, if the inner sizes differ, or if the leading axes do
        /// not broadcast.
        #[doc(alias("mm", "bmm", "dot", "@"))]
        matmul -> T = matmul;
        /// Returns the remainder of dividing each element by `other`, with the sign of the element.
        ///
        /// This is what Rust's `%` does on plain numbers. [`remainder`](Self::remainder) gives the
        /// sign of the divisor instead.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![-7, 7].fmod(3), tensor![-1, 1]);
        /// ```
        ///
        /// # Panics
        ///
        /// Panics if the shapes do not broadcast, or if an integer is divided by zero.
        #[doc(alias = "Mod")]
        fmod -> T = truncated_remainder;
        /// Divides each element by `other` and rounds down, as Python's `//` does.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![-7, 7].floor_div(2), tensor![-4, 3]);
        /// ```
        ///
        /// # Panics
        ///
        /// Panics if the shapes do not broadcast, or if an integer is divided by zero.
        #[doc(alias = "floor_divide")]
        floor_div -> T = floor_divide;
        /// Tests whether each element is less than `other`. A script can write `self < other`.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![1, 2, 3].less(2), tensor![true, false, false]);
        /// ```
        ///
        /// # Panics
        ///
        /// Panics if the shapes do not broadcast.
        #[doc(alias = "lt")]
        less -> bool = |a, b| binary(Op::Less, a, b);
        /// Tests whether each element is at most `other`. A script can write `self <= other`.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![1, 2, 3].less_or_equal(2), tensor![true, true, false]);
        /// ```
        ///
        /// # Panics
        ///
        /// Panics if the shapes do not broadcast.
        #[doc(alias("le", "less_equal", "LessOrEqual"))]
        less_or_equal -> bool = |a, b| binary(Op::LessOrEqual, a, b);
        /// Tests whether each element is greater than `other`. A script can write `self > other`.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![1, 2, 3].greater(2), tensor![false, false, true]);
        /// ```
        ///
        /// # Panics
        ///
        /// Panics if the shapes do not broadcast.
        #[doc(alias = "gt")]
        greater -> bool = |a, b| binary(Op::Greater, a, b);
        /// Tests whether each element is at least `other`. A script can write `self >= other`.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![1, 2, 3].greater_or_equal(2), tensor![false, true, true]);
        /// ```
        ///
        /// # Panics
        ///
        /// Panics if the shapes do not broadcast.
        #[doc(alias("ge", "greater_equal", "GreaterOrEqual"))]
        greater_or_equal -> bool = |a, b| binary(Op::GreaterOrEqual, a, b);
    }
}

impl<T: Element> Tensor<T> {
    binary_methods! {
        /// Tests whether each element equals `other`. A script can write `self == other`.
        ///
        /// Outside a script, `==` compares whole tensors and gives one `bool`.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![1, 2].equal(2), tensor![false, true]);
        /// assert_eq!(tensor!["paris", "rome"].equal("paris"), tensor![true, false]);
        /// ```
        ///
        /// # Panics
        ///
        /// Panics if the shapes do not broadcast, or if the elements are complex or have one of the
        /// [storage types](crate::element), such as `I4`.
        #[doc(alias = "eq")]
        equal -> bool = |a, b| binary(Op::Equal, a, b);
        /// Tests whether each element differs from `other`. A script can write `self != other`.
        ///
        /// ```
        /// # use onnxdsl::prelude::*;
        /// assert_eq!(tensor![1, 2].not_equal(2), tensor![true, false]);
        /// ```
        ///
        /// # Panics
        ///
        /// Panics if the shapes do not broadcast, or if the elements are complex or have one of the
        /// [storage types](crate::element), such as `I4`.
        #[doc(alias = "ne")]
        not_equal -> bool = not_equal;
    }
}

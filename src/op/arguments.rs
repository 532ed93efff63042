//! What operators take besides an [`Operand`].

use onnxdsl_core::ir::AttributeValue;
use onnxdsl_core::{Array, error};

use crate::trace::Handle;
use crate::{Attr, DataType, Element, Operand, Result, Tensor, Value};

/// A value that an operator takes as an input with an element type of its own, such as indices or
/// an exponent.
///
/// It may be a tensor, a `bool`, a string, an `f32`, an `f64`, an `i32`, an `i64` or a `usize`. It
/// may also be an array, a slice, a `Vec` or a tuple of those. Rust integers become `i64`.
///
/// ```
/// # use onnxdsl::prelude::*;
/// let x = tensor![10, 20, 30];
/// assert_eq!(op::gather(&x, [2, 0]), tensor![30, 10]);
/// assert_eq!(op::gather(&x, tensor![2_i32, 0]), tensor![30, 10]);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tensor, a host number or a list of them"
)]
pub trait Input {
    /// The element type of the tensor that the operator gets.
    type Element: Element;

    #[doc(hidden)]
    fn to_input(&self) -> Result<Handle>;
}

macro_rules! inputs {
    ($([$($generics:tt)*] $ty:ty => $element:ty,)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Input for $ty {
            type Element = $element;

            fn to_input(&self) -> Result<Handle> {
                Operand::<$element>::to_handle(self)
            }
        }
    )*};
}

inputs! {
    [T: Element] Tensor<T> => T,
    [] bool => bool,
    [] str => String,
    [] String => String,
    [] i32 => i64,
    [] i64 => i64,
    [] usize => i64,
    [] f32 => f32,
    [] f64 => f64,
    [] Attr<f32> => f32,
    [] Attr<i64> => i64,
    [] Attr<Vec<f32>> => f32,
    [] Attr<Vec<i64>> => i64,
    [I: Input + Operand<I::Element>] [I] => I::Element,
    [I: Input + Operand<I::Element>, const N: usize] [I; N] => I::Element,
    [I: Input + Operand<I::Element>] Vec<I> => I::Element,
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        inputs! {
            [$first: Input + Operand<$first::Element>, $($rest: Operand<$first::Element>),*]
            ($first, $($rest,)*) => $first::Element,
        }
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L);

impl<I: Input + ?Sized> Input for &I {
    type Element = I::Element;

    fn to_input(&self) -> Result<Handle> {
        I::to_input(self)
    }
}

/// A Rust value that you can give for an operator's attribute of the kind `K`.
///
/// An attribute is a fixed setting of a node, such as an axis or a mode.
///
/// | `K` | What you can give |
/// |---|---|
/// | `i64` | An integer of up to 64 bits, a `bool` or a [`DataType`] |
/// | `f32` | An `f32`, an `f64` or an `i32` |
/// | `String` | A `&str` or a `String` |
/// | A `Vec` of one of those | An array, slice or `Vec` of such values, or one number or string |
/// | [`Value`] | A tensor that has data |
///
/// In a `#[script(function)]`, you can also pass on an [`Attr`] of the same kind.
///
/// ```
/// # use onnxdsl::prelude::*;
/// #[script]
/// fn leaky(x: &Tensor<f32>) -> Tensor<f32> {
///     op::leaky_relu(x, alpha = 2) // `alpha` is of the kind `f32`, and takes an `i32`.
/// }
///
/// assert_eq!(leaky(&tensor![-3.0, 3.0]), tensor![-6.0, 3.0]);
/// ```
#[diagnostic::on_unimplemented(message = "this attribute takes `{K}`, not `{Self}`")]
pub trait Attribute<K> {
    #[doc(hidden)]
    fn to_attribute(&self) -> Result<AttributeValue>;
}

macro_rules! attributes {
    ($($kind:ty: $($ty:ty),+ => |$value:ident| $convert:expr;)*) => {$($(
        #[diagnostic::do_not_recommend]
        impl Attribute<$kind> for $ty {
            fn to_attribute(&self) -> Result<AttributeValue> {
                let $value = self;
                Ok($convert)
            }
        }
    )+)*};
}

attributes! {
    i64: u8, u16, u32, u64, usize, i8, i16, i32, i64, isize => |value| {
        AttributeValue::Int(i64::try_from(*value as i128).map_err(|_| error!("{value} is too large"))?)
    };
    i64: bool, DataType => |value| (*value).into();
    f32: f32 => |value| (*value).into();
    f32: f64, i32 => |value| AttributeValue::Float(*value as f32);
    String: str, String => |text| text[..].into();
    Value: Value => |value| constant(value.handle())?.into();
    i64: Attr<i64>, Attr<bool> => |attr| attr.to_value()?;
    f32: Attr<f32> => |attr| attr.to_value()?;
    String: Attr<String> => |attr| attr.to_value()?;
    Vec<i64>: Attr<Vec<i64>> => |attr| attr.to_value()?;
    Vec<f32>: Attr<Vec<f32>> => |attr| attr.to_value()?;
}

impl<T: Element> Attribute<Value> for Tensor<T> {
    fn to_attribute(&self) -> Result<AttributeValue> {
        Ok(constant(self.handle())?.into())
    }
}

fn constant(handle: &Handle) -> Result<Array> {
    handle.data()?.as_tensor().cloned()
}

#[diagnostic::do_not_recommend]
impl<K, A: Attribute<K> + ?Sized> Attribute<K> for &A {
    fn to_attribute(&self) -> Result<AttributeValue> {
        A::to_attribute(self)
    }
}

/// A script makes a tuple of each array that goes by position.
macro_rules! attribute_tuples {
    ($kind:ty:) => {};
    ($kind:ty: $first:ident $($rest:ident)*) => {
        #[doc(hidden)]
        #[diagnostic::do_not_recommend]
        impl<$first: Attribute<$kind>, $($rest: Attribute<$kind>),*> Attribute<Vec<$kind>>
            for ($first, $($rest,)*)
        {
            #[allow(non_snake_case)]
            fn to_attribute(&self) -> Result<AttributeValue> {
                let ($first, $($rest,)*) = self;
                let items: &[&dyn Attribute<$kind>] = &[$first, $($rest),*];
                Attribute::<Vec<$kind>>::to_attribute(items)
            }
        }

        attribute_tuples!($kind: $($rest)*);
    };
}

macro_rules! attribute_lists {
    ($($kind:ty: $item:ident => $list:ident, or one $($single:ty),+;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<A: Attribute<$kind>> Attribute<Vec<$kind>> for [A] {
            fn to_attribute(&self) -> Result<AttributeValue> {
                let items = self.iter().map(|item| match item.to_attribute()? {
                    AttributeValue::$item(item) => Ok(item),
                    _ => Err(error!("a function's attribute cannot be an item of a list")),
                });
                items.collect::<Result<_>>().map(AttributeValue::$list)
            }
        }

        #[diagnostic::do_not_recommend]
        impl<A: Attribute<$kind>, const N: usize> Attribute<Vec<$kind>> for [A; N] {
            fn to_attribute(&self) -> Result<AttributeValue> {
                Attribute::<Vec<$kind>>::to_attribute(&self[..])
            }
        }

        #[diagnostic::do_not_recommend]
        impl<A: Attribute<$kind>> Attribute<Vec<$kind>> for Vec<A> {
            fn to_attribute(&self) -> Result<AttributeValue> {
                Attribute::<Vec<$kind>>::to_attribute(&self[..])
            }
        }

        $(#[diagnostic::do_not_recommend]
        impl Attribute<Vec<$kind>> for $single {
            fn to_attribute(&self) -> Result<AttributeValue> {
                Attribute::<Vec<$kind>>::to_attribute(&[self])
            }
        })+

        attribute_tuples!($kind: A B C D E F G H I J K L);
    )*};
}

attribute_lists! {
    i64: Int => Ints, or one u8, u16, u32, u64, usize, i8, i16, i32, i64, isize;
    f32: Float => Floats, or one f32, f64, i32;
    String: String => Strings, or one str, String;
}

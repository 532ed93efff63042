//! The attributes of a script that is a function.

use onnxdsl_core::graph::Head;
use onnxdsl_core::ir::{AttributeKind, AttributeValue, Attributes};
use onnxdsl_core::{Array, DataType, Op, Shape, Type, bail, error};

use crate::tensor::lower;
use crate::trace::Handle;
use crate::{Float, Number, Operand, Result, trace};

/// A parameter of a `#[script(function)]` that is exported as an attribute of the ONNX function.
///
/// The model holds the function once, and each call sets the attribute to a constant of its own.
/// `T` is `f32`, `i64`, `bool`, `String`, `Vec<f32>` or `Vec<i64>`.
///
/// The function's body can pass an `Attr` on as an operator's attribute. Unless it is a string, an
/// `Attr` can also be an [`Operand`]. A caller passes `value.into()`, or `Attr::default()` to get
/// the parameter's `#[default(..)]`.
///
/// ```
/// # use onnxdsl::prelude::*;
/// #[script(function, domain = "example")]
/// fn scaled(x: &Tensor<f32>, scale: Attr<f32>, #[default(1.0)] alpha: Attr<f32>) -> Tensor<f32> {
///     op::elu(x, alpha = alpha) * scale
/// }
///
/// assert_eq!(scaled::verify(&tensor![3.0], 2.0.into(), Attr::default()), tensor![6.0]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Attr<T>(pub(crate) Setting<T>);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Setting<T> {
    Omitted,
    Given(T),
    /// An attribute of a function that is being traced, and how many calls deep that one is.
    Reference {
        name: &'static str,
        depth: usize,
    },
}

impl<T> Default for Attr<T> {
    fn default() -> Self {
        Self(Setting::Omitted)
    }
}

impl<T> From<T> for Attr<T> {
    fn from(value: T) -> Self {
        Self(Setting::Given(value))
    }
}

impl From<&str> for Attr<String> {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl<T, const N: usize> From<[T; N]> for Attr<Vec<T>> {
    fn from(list: [T; N]) -> Self {
        Vec::from(list).into()
    }
}

#[diagnostic::on_unimplemented(
    message = "an attribute cannot hold `{Self}`",
    note = "use `f32`, `i64`, `bool`, `String`, `Vec<f32>` or `Vec<i64>`"
)]
pub trait AttrType {
    const KIND: AttributeKind;
    fn to_value(&self) -> AttributeValue;
}

macro_rules! attr_types {
    ($($ty:ty: $kind:ident = |$value:ident| $convert:expr;)*) => {$(
        impl AttrType for $ty {
            const KIND: AttributeKind = AttributeKind::$kind;

            fn to_value(&self) -> AttributeValue {
                let $value = self;
                $convert.into()
            }
        }
    )*};
}

attr_types! {
    f32: Float = |value| *value;
    i64: Int = |value| *value;
    bool: Int = |value| *value;
    String: String = |text| text.as_str();
    Vec<f32>: Floats = |list| list.clone();
    Vec<i64>: Ints = |list| list.clone();
}

impl<T: AttrType> Attr<T> {
    pub(crate) fn to_value(&self) -> Result<AttributeValue> {
        self.to_value_at(trace::function_depth())
    }

    /// For a node that lies this many function calls deep.
    pub(crate) fn to_value_at(&self, node_depth: usize) -> Result<AttributeValue> {
        match &self.0 {
            Setting::Omitted => bail!("this attribute is omitted, and has no `#[default(..)]`"),
            Setting::Given(value) => Ok(value.to_value()),
            Setting::Reference { name, depth } if *depth != node_depth => Err(error!(
                "attribute `{name}` is used outside its function; pass it as a parameter of the type `Attr`"
            )),
            Setting::Reference { name, .. } => {
                Ok(AttributeValue::Reference((*name).into(), T::KIND))
            }
        }
    }

    /// The value as a Constant node would give it, then cast: the same eagerly and in a function.
    fn to_tensor(&self, dtype: DataType) -> Result<Handle> {
        let constant = match self.to_value()? {
            AttributeValue::Float(value) => Array::scalar(value).into(),
            AttributeValue::Int(value) => value.into(),
            AttributeValue::Floats(list) => Array::vector(list).into(),
            AttributeValue::Ints(list) => list.into(),
            reference => {
                let (name, dtype, rank) = match T::KIND {
                    AttributeKind::Float => ("value_float", DataType::F32, 0),
                    AttributeKind::Int => ("value_int", DataType::I64, 0),
                    AttributeKind::Floats => ("value_floats", DataType::F32, 1),
                    AttributeKind::Ints => ("value_ints", DataType::I64, 1),
                    other => bail!("an attribute of the kind {other:?} is no operand"),
                };
                let mut head = Head::new(Op::Constant, Attributes::NONE);
                head.attributes.set(name, reference);
                let ty = Type::Tensor(dtype, Shape::of_rank(rank));
                trace::add_node(head, &[], &[], vec![ty])?.swap_remove(0)
            }
        };
        lower::cast(constant, dtype)
    }
}

macro_rules! operands {
    ($([$($generics:tt)*] $ty:ty => $element:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Operand<$element> for Attr<$ty> {
            fn to_handle(&self) -> Result<Handle> {
                self.to_tensor(<$element as crate::Element>::TYPE)
            }
        }
    )*};
}

operands! {
    [T: Float] f32 => T;
    [T: Float] Vec<f32> => T;
    [T: Number] i64 => T;
    [T: Number] Vec<i64> => T;
    [] bool => bool;
}

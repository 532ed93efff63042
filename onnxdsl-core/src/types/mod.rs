//! The types of a graph's values, as far as they are known.

mod dim;
mod polynomial;
mod shape;

use std::fmt;
use std::sync::Arc;

pub use dim::Dim;
pub use shape::{Dims, Shape, SizeBindings, Sizes};

use crate::{DataType, Name, Result, bail};

/// The names that tools give to any size that they do not know.
pub const PLACEHOLDERS: [&str; 6] = ["", "?", "None", "-1", "*", "unk"];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Type {
    #[default]
    Unknown,
    Tensor(DataType, Shape),
    SparseTensor(DataType, Shape),
    Sequence(Arc<Type>),
    Optional(Arc<Type>),
    Map(DataType, Arc<Type>),
    Opaque {
        domain: Name,
        name: Name,
    },
}

impl Type {
    pub fn tensor(dtype: DataType, shape: impl Into<Shape>) -> Self {
        Self::Tensor(dtype, shape.into())
    }

    /// The element type, if this is a tensor.
    pub fn dtype(&self) -> Option<DataType> {
        match self {
            Self::Tensor(dtype, _) => Some(*dtype),
            _ => None,
        }
    }

    /// The shape, which is unknown unless this is a tensor.
    pub fn shape(&self) -> &Shape {
        match self {
            Self::Tensor(_, shape) => shape,
            _ => &Shape::UNKNOWN,
        }
    }

    /// This type with each shape in it replaced.
    pub fn map_shapes(&self, f: &mut dyn FnMut(&Shape) -> Shape) -> Self {
        match self {
            Self::Tensor(dtype, shape) => Self::Tensor(*dtype, f(shape)),
            Self::SparseTensor(dtype, shape) => Self::SparseTensor(*dtype, f(shape)),
            Self::Sequence(item) => Self::Sequence(item.map_shapes(f).into()),
            Self::Optional(item) => Self::Optional(item.map_shapes(f).into()),
            Self::Map(key, value) => Self::Map(*key, value.map_shapes(f).into()),
            Self::Unknown | Self::Opaque { .. } => self.clone(),
        }
    }

    pub fn without_shapes(&self) -> Self {
        self.map_shapes(&mut |_| Shape::UNKNOWN)
    }

    /// This type with only the ranks of its shapes.
    pub fn without_sizes(&self) -> Self {
        self.map_shapes(&mut |shape| shape.map(|_| Dim::Unknown))
    }

    /// No runtime checks the shapes declared for the items of a sequence, and files get them wrong.
    pub fn without_item_shapes(&self) -> Self {
        match self {
            Self::Sequence(_) => self.without_shapes(),
            Self::Optional(item) => Self::Optional(item.without_item_shapes().into()),
            _ => self.clone(),
        }
    }

    /// This type without [placeholders](PLACEHOLDERS).
    pub fn without_placeholders(&self) -> Self {
        let meant = |dim: &Dim| match dim.name() {
            Some(name) if PLACEHOLDERS.contains(&name.as_str()) => Dim::Unknown,
            _ => dim.clone(),
        };
        self.map_shapes(&mut |shape| shape.map(meant))
    }

    /// This type with only the sizes that are fixed.
    pub fn without_names(&self) -> Self {
        self.map_shapes(&mut |shape| shape.map(|dim| dim.fixed().map_or(Dim::Unknown, Dim::Fixed)))
    }

    /// What is known of a value that has both types. Fails if none can.
    pub fn unify(&self, other: &Self) -> Result<Self> {
        match (self, other) {
            (Self::Unknown, known) | (known, Self::Unknown) => Ok(known.clone()),
            _ => self.combine(other, Shape::unify, Self::unify),
        }
    }

    /// What is known of a value that has one type or the other. Fails unless only shapes differ.
    pub fn join(&self, other: &Self) -> Result<Self> {
        match (self, other) {
            (Self::Unknown, known) | (known, Self::Unknown) => Ok(known.without_shapes()),
            _ => self.combine(other, |a, b| Ok(a.join(b)), Self::join),
        }
    }

    fn combine(
        &self,
        other: &Self,
        shapes: fn(&Shape, &Shape) -> Result<Shape>,
        items: fn(&Self, &Self) -> Result<Self>,
    ) -> Result<Self> {
        Ok(match (self, other) {
            (Self::Tensor(t, a), Self::Tensor(u, b)) if t == u => Self::Tensor(*t, shapes(a, b)?),
            (Self::SparseTensor(t, a), Self::SparseTensor(u, b)) if t == u => {
                Self::SparseTensor(*t, shapes(a, b)?)
            }
            (Self::Sequence(a), Self::Sequence(b)) => Self::Sequence(items(a, b)?.into()),
            (Self::Optional(a), Self::Optional(b)) => Self::Optional(items(a, b)?.into()),
            (Self::Map(t, a), Self::Map(u, b)) if t == u => Self::Map(*t, items(a, b)?.into()),
            _ if self == other => self.clone(),
            _ => bail!("the types {self} and {other} differ"),
        })
    }
}

/// For messages: `float[batch, 3]`, `float[]` for a scalar, `float[...]` for an unknown rank.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown => f.write_str("?"),
            Self::Tensor(dtype, shape) => write!(f, "{dtype}{shape}"),
            Self::SparseTensor(dtype, shape) => write!(f, "sparse_tensor({dtype}{shape})"),
            Self::Sequence(item) => write!(f, "seq({item})"),
            Self::Optional(item) => write!(f, "optional({item})"),
            Self::Map(key, value) => write!(f, "map({key}, {value})"),
            Self::Opaque { domain, name } => write!(f, "opaque({domain}, {name})"),
        }
    }
}

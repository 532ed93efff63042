//! How types are spelled.

use std::fmt::{self, Display};

use super::lexical::{dotted_name, joined, name, value_name};
use crate::ir::ValueInfo;
use crate::{Dim, Shape, Type};

/// A name, after its type if that is known.
pub(super) fn declaration(info: &ValueInfo) -> impl Display {
    fmt::from_fn(move |f| match &info.ty {
        Type::Unknown => value_name(&info.name).fmt(f),
        known => write!(f, "{} {}", TypeText(known), value_name(&info.name)),
    })
}

/// `float[batch,3]`; `float` is a scalar, and `float[]` has an unknown rank.
pub(super) struct TypeText<'a>(pub(super) &'a Type);

impl Display for TypeText<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Type::Unknown => f.write_str("undefined[]"),
            Type::Tensor(dtype, sizes) => write!(f, "{dtype}{}", shape(sizes)),
            Type::SparseTensor(dtype, sizes) => write!(f, "sparse_tensor({dtype}{})", shape(sizes)),
            Type::Sequence(inner) => write!(f, "seq({})", item(inner)),
            Type::Optional(inner) => write!(f, "optional({})", item(inner)),
            Type::Map(key, value) => write!(f, "map({key}, {})", item(value)),
            Type::Opaque { domain, name } => {
                write!(f, "opaque({}, {})", dotted_name(domain), dotted_name(name))
            }
        }
    }
}

fn item(ty: &Type) -> impl Display {
    fmt::from_fn(move |f| if *ty == Type::Unknown { Ok(()) } else { TypeText(ty).fmt(f) })
}

fn shape(shape: &Shape) -> impl Display {
    fmt::from_fn(move |f| match shape.dims() {
        None => f.write_str("[]"),
        Some([]) => Ok(()),
        Some(dims) => write!(f, "[{}]", joined(dims.iter().map(size), ",")),
    })
}

fn size(dim: &Dim) -> impl Display {
    fmt::from_fn(move |f| match (dim.fixed(), dim.name()) {
        (Some(size), _) => write!(f, "{size}"),
        (_, Some(symbol)) => name(symbol).fmt(f),
        _ => f.write_str("?"),
    })
}

//! Variables that traced code can change, although no arm can give such a value: slices, which have
//! no size, and `Option`s, whose variant no graph can choose.

use crate::values::Carried;

/// One item of a slice, or a whole variable.
#[derive(Clone, Copy)]
pub enum Part<P> {
    Always(P),
    Optional(Option<P>),
}

impl<P> Part<P> {
    pub(super) fn get(self) -> Option<P> {
        match self {
            Self::Always(part) => Some(part),
            Self::Optional(part) => part,
        }
    }
}

pub(super) type Parts<'a> = Vec<Part<&'a dyn Carried>>;
pub(super) type PartsMut<'a> = Vec<Part<&'a mut dyn Carried>>;

pub(super) fn shared<'a>(parts: &'a PartsMut<'_>) -> Parts<'a> {
    let shared = |part: &'a Part<&mut dyn Carried>| match part {
        Part::Always(part) => Part::Always(&**part as _),
        Part::Optional(part) => Part::Optional(part.as_deref().map(|part| part as _)),
    };
    parts.iter().map(shared).collect()
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is a host value, which cannot depend on a tensor condition",
    label = "this would be decided once, at export, whatever the condition is at run time",
    note = "make it a `Tensor`, such as `Tensor::scalar(0)`, or derive `Values` for a struct of tensors",
    note = "a reference to a tensor is a host value too: `clone` the tensor, which is cheap"
)]
pub trait Changeable {
    fn parts(&self) -> Parts<'_>;
    fn parts_mut(&mut self) -> PartsMut<'_>;
}

#[diagnostic::do_not_recommend]
impl<V: Carried> Changeable for V {
    fn parts(&self) -> Parts<'_> {
        vec![Part::Always(self)]
    }

    fn parts_mut(&mut self) -> PartsMut<'_> {
        vec![Part::Always(self)]
    }
}

#[diagnostic::do_not_recommend]
impl<V: Carried> Changeable for Option<V> {
    fn parts(&self) -> Parts<'_> {
        vec![Part::Optional(self.as_ref().map(|value| value as _))]
    }

    fn parts_mut(&mut self) -> PartsMut<'_> {
        vec![Part::Optional(self.as_mut().map(|value| value as _))]
    }
}

macro_rules! lists {
    ($([$($generics:tt)*] $ty:ty,)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Changeable for $ty {
            fn parts(&self) -> Parts<'_> {
                self.iter().flat_map(Changeable::parts).collect()
            }

            fn parts_mut(&mut self) -> PartsMut<'_> {
                self.iter_mut().flat_map(Changeable::parts_mut).collect()
            }
        }
    )*};
}

lists! {
    [V: Changeable] [V],
    [V: Carried] Vec<Option<V>>,
    [V: Carried, const N: usize] [Option<V>; N],
}

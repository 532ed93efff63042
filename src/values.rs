//! Structures of tensors, flattened to the inputs and outputs of a graph.

use std::fmt::Display;

use onnxdsl_core::{Shape, Type, ensure, error};

use crate::handle::Handle;
use crate::{Element, Result, Tensor};

/// Something made of tensors: a tensor, or a tuple, array or `Vec` of such things.
///
/// A model takes these as its inputs, and a script returns one as its outputs.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not made of tensors",
    note = "a graph's inputs and outputs are tensors, or tuples, arrays and `Vec`s of them"
)]
pub trait Values {
    #[doc(hidden)]
    fn flatten(&self, into: &mut Flattened) -> Result<()>;
}

/// [`Values`] that can be put together from a model's outputs. A `Vec` takes all that remain.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot hold a model's values",
    note = "use a `Tensor`, or a tuple, array or `Vec` of them"
)]
pub trait FromValues: Values + Sized {
    #[doc(hidden)]
    fn assemble(source: &mut dyn Source) -> Result<Self>;
}

/// The handles in a structure, each with its path: `_0` for a tuple's first item.
#[derive(Default)]
pub struct Flattened {
    path: String,
    pub(crate) leaves: Vec<(String, Handle)>,
}

impl Flattened {
    pub(crate) fn of(values: &(impl Values + ?Sized)) -> Result<Self> {
        let mut flattened = Self::default();
        values.flatten(&mut flattened)?;
        Ok(flattened)
    }

    pub(crate) fn into_handles(self) -> impl ExactSizeIterator<Item = Handle> {
        self.leaves.into_iter().map(|(_, handle)| handle)
    }

    pub(crate) fn leaf(&mut self, handle: &Handle) -> Result<()> {
        self.leaves.push((self.path.clone(), handle.clone()));
        Ok(())
    }

    pub fn part(&mut self, name: impl Display, part: &(impl Values + ?Sized)) -> Result<()> {
        let outer = self.path.len();
        self.path += &format!("_{name}");
        part.flatten(self)?;
        self.path.truncate(outer);
        Ok(())
    }
}

/// Where [`FromValues`] gets its handles.
pub trait Source {
    /// The next handle, which the caller expects to have this type.
    fn next(&mut self, expected: Type) -> Result<Handle>;
    /// Whether a `Vec` has another item.
    fn has_more(&mut self) -> Result<bool>;
    /// Called on the way into each part of a structure, and with `None` on the way out.
    fn step(&mut self, _part: Option<&dyn Display>) {}
}

impl dyn Source + '_ {
    pub fn part<V: FromValues>(&mut self, name: impl Display) -> Result<V> {
        self.step(Some(&name));
        let part = V::assemble(self)?;
        self.step(None);
        Ok(part)
    }
}

impl Source for std::vec::IntoIter<Handle> {
    fn next(&mut self, expected: Type) -> Result<Handle> {
        let handle = Iterator::next(self)
            .ok_or_else(|| error!("more values are asked for than there are"))?;
        ensure!(expected.unify(&handle.ty()).is_ok(), "expected {expected}, found {}", handle.ty());
        Ok(handle)
    }

    fn has_more(&mut self) -> Result<bool> {
        Ok(self.len() > 0)
    }
}

/// Puts `V` together from exactly these handles.
pub(crate) fn assemble<V: FromValues>(handles: Vec<Handle>) -> Result<V> {
    let count = handles.len();
    let mut source = handles.into_iter();
    let values = V::assemble(&mut source)?;
    ensure!(
        source.len() == 0,
        "there are {count} values, but only {} are asked for",
        count - source.len()
    );
    Ok(values)
}

impl<T: Element> Values for Tensor<T> {
    fn flatten(&self, into: &mut Flattened) -> Result<()> {
        into.leaf(self.handle())
    }
}

impl<T: Element> FromValues for Tensor<T> {
    fn assemble(source: &mut dyn Source) -> Result<Self> {
        Self::checked(source.next(Type::Tensor(T::TYPE, Shape::UNKNOWN))?)
    }
}

impl<V: Values + ?Sized> Values for &V {
    fn flatten(&self, into: &mut Flattened) -> Result<()> {
        V::flatten(self, into)
    }
}

impl<V: Values + ?Sized> Values for &mut V {
    fn flatten(&self, into: &mut Flattened) -> Result<()> {
        V::flatten(self, into)
    }
}

/// A script that returns an error fails its export with it.
impl<V: Values, E: Display> Values for Result<V, E> {
    fn flatten(&self, into: &mut Flattened) -> Result<()> {
        self.as_ref().map_err(|cause| error!("the script failed: {cause}"))?.flatten(into)
    }
}

impl<V: Values> Values for [V] {
    fn flatten(&self, into: &mut Flattened) -> Result<()> {
        self.iter().enumerate().try_for_each(|(position, item)| into.part(position, item))
    }
}

impl<V: Values> Values for Vec<V> {
    fn flatten(&self, into: &mut Flattened) -> Result<()> {
        self[..].flatten(into)
    }
}

impl<V: FromValues> FromValues for Vec<V> {
    fn assemble(source: &mut dyn Source) -> Result<Self> {
        let mut items = Vec::new();
        while source.has_more()? {
            items.push(source.part(items.len())?);
        }
        Ok(items)
    }
}

impl<V: Values, const N: usize> Values for [V; N] {
    fn flatten(&self, into: &mut Flattened) -> Result<()> {
        self[..].flatten(into)
    }
}

impl<V: FromValues, const N: usize> FromValues for [V; N] {
    fn assemble(source: &mut dyn Source) -> Result<Self> {
        let items = (0..N).map(|position| source.part(position)).collect::<Result<Vec<V>>>()?;
        Ok(items.try_into().unwrap_or_else(|_| unreachable!("there are N items")))
    }
}

macro_rules! tuples {
    ($($done:ident $at:tt)*; $($next:ident $position:tt $($rest:tt)*)?) => {
        impl<$($done: Values),*> Values for ($($done,)*) {
            fn flatten(&self, _into: &mut Flattened) -> Result<()> {
                $(_into.part($at, &self.$at)?;)*
                Ok(())
            }
        }

        impl<$($done: FromValues),*> FromValues for ($($done,)*) {
            fn assemble(_source: &mut dyn Source) -> Result<Self> {
                Ok(($(_source.part::<$done>($at)?,)*))
            }
        }

        tuples!(@more [$($done $at)*] $($next $position $($rest)*)?);
    };
    (@more [$($done:tt)*]) => {};
    (@more [$($done:tt)*] $next:ident $position:tt $($rest:tt)*) => {
        tuples!($($done)* $next $position; $($rest)*);
    };
}

tuples!(; A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11 M 12 N 13 O 14 P 15);

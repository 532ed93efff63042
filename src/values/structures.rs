//! Structures of tensors, flattened to the inputs and outputs of a graph.

use std::fmt::Display;
use std::ops::Range;

use onnxdsl_core::{Name, Type, ensure, error};

use crate::trace::{Handle, Serial, Tracked};
use crate::{Element, Optional, OptionalItem, Result, Sequence, Tensor};

/// A tensor, or a structure of tensors, that can be the inputs or the outputs of a model.
///
/// [`Tensor`], [`Sequence`], [`Optional`] and [`Value`](crate::Value) implement this trait. So do
/// tuples, arrays and `Vec`s of such types, and structs with
/// [`#[derive(Values)]`](macro@crate::Values). Each tensor in the structure is one input or output,
/// in order.
///
/// ```
/// # use onnxdsl::prelude::*;
/// #[derive(Values)]
/// struct Extremes {
///     least: Tensor<i32>,
///     greatest: Tensor<i32>,
/// }
///
/// #[script]
/// fn extremes(#[shape(n)] x: &Tensor<i32>) -> Extremes {
///     Extremes { least: x.min(..), greatest: x.max(..) }
/// }
///
/// assert_eq!(extremes(&tensor![4, 9, 2]).greatest.item(), 9);
/// assert_eq!(extremes::export().build()?.graph().outputs().count(), 2);
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not made of tensors",
    note = "a graph's inputs and outputs are tensors, tuples, arrays and `Vec`s of them, or structs with `#[derive(Values)]`"
)]
pub trait Values {
    #[doc(hidden)]
    fn __flatten(&self, into: &mut Flattened) -> Result<()>;
}

/// Something made of tensors that traced code can replace one by one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is a host value, which cannot depend on a tensor condition",
    label = "this would be decided once, at export, whatever the condition is at run time",
    note = "make it a `Tensor`, such as `Tensor::scalar(0)`, or derive `Values` for a struct of tensors",
    note = "a reference to a tensor is a host value too: `clone` the tensor, which is cheap"
)]
#[doc(hidden)]
pub trait Carried: Values {
    fn visit(&mut self, visitor: &mut dyn FnMut(&mut Tracked));
}

/// A type that can receive the outputs of a model, such as a tensor or a tuple of tensors.
///
/// The outputs fill the tensors of the structure in order. A `Vec` takes all outputs that remain.
/// [`#[derive(Values)]`](macro@crate::Values) implements this trait for a struct.
///
/// ```
/// # use onnxdsl::prelude::*;
/// #[script]
/// fn extremes(#[shape(n)] x: &Tensor<i32>) -> (Tensor<i32>, Tensor<i32>) {
///     (x.min(..), x.max(..))
/// }
///
/// let model = extremes::export().build()?;
/// let [least, greatest]: [Tensor<i32>; 2] = model.run(&tensor![4, 9, 2])?;
/// assert_eq!((least.item(), greatest.item()), (2, 9));
/// # Ok::<(), onnxdsl::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot hold a model's values",
    note = "use a `Tensor`, or a tuple, array or `Vec` of them"
)]
pub trait FromValues: Carried + Sized {
    #[doc(hidden)]
    fn assemble(source: &mut dyn Source) -> Result<Self>;
}

/// The handles in a structure, each with its path: `_0` for a tuple's first item.
#[derive(Default)]
pub struct Flattened {
    path: String,
    /// What stands before each step of a path, if not `_`.
    pub(crate) separator: Option<Name>,
    /// Whether the outermost structure is a slice, array or `Vec`.
    pub(crate) is_list: bool,
    pub(crate) leaves: Vec<(String, Handle)>,
    /// The outermost parts: the length of each one's own path, and its leaves.
    pub(crate) parts: Vec<(usize, Range<usize>)>,
    /// The leaves of fields that declare their shape.
    declared: Vec<(Range<usize>, crate::Shape)>,
    /// Set if it is the tracer that looks, which does not count as a use.
    is_peek: bool,
    pub(crate) serials: Vec<Serial>,
    /// The leaves that are sequences with an item shape, and the sizes that they were given.
    pub(crate) item_sizes: Vec<(usize, Handle)>,
}

#[doc(hidden)]
impl Flattened {
    pub(crate) fn of(values: &(impl Values + ?Sized)) -> Result<Self> {
        Self::joined_by(None, values)
    }

    pub(crate) fn joined_by(
        separator: Option<Name>,
        values: &(impl Values + ?Sized),
    ) -> Result<Self> {
        let mut flattened = Self { separator, ..Self::default() };
        values.__flatten(&mut flattened)?;
        Ok(flattened)
    }

    pub(crate) fn separator(&self) -> &str {
        self.separator.as_deref().unwrap_or("_")
    }

    pub(crate) fn peek(values: &(impl Values + ?Sized)) -> Result<Self> {
        let mut flattened = Self { is_peek: true, ..Self::default() };
        values.__flatten(&mut flattened)?;
        Ok(flattened)
    }

    pub(crate) fn into_handles(self) -> impl ExactSizeIterator<Item = Handle> {
        self.leaves.into_iter().map(|(_, handle)| handle)
    }

    /// The shape that the innermost field round a leaf declares.
    pub(crate) fn declared_shape(&self, leaf: usize) -> Option<&crate::Shape> {
        self.declared.iter().find(|(leaves, _)| leaves.contains(&leaf)).map(|(_, shape)| shape)
    }

    pub(crate) fn leaf(&mut self, leaf: &Tracked) -> Result<()> {
        let handle = if self.is_peek { leaf.peek() } else { leaf.get() };
        self.serials.extend(self.is_peek.then(|| leaf.serial()));
        self.leaves.push((self.path.clone(), handle.clone()));
        Ok(())
    }

    pub fn part(&mut self, name: impl Display, part: &(impl Values + ?Sized)) -> Result<()> {
        let (outer, first) = (self.path.len(), self.leaves.len());
        self.path += &format!("{}{name}", self.separator());
        part.__flatten(self)?;
        if outer == 0 {
            self.parts.push((self.path.len(), first..self.leaves.len()));
        }
        self.path.truncate(outer);
        Ok(())
    }

    pub fn shaped_part(
        &mut self,
        name: impl Display,
        shape: crate::Shape,
        part: &impl Values,
    ) -> Result<()> {
        let first = self.leaves.len();
        self.part(name, part)?;
        self.declared.push((first..self.leaves.len(), shape));
        Ok(())
    }
}

/// Where [`FromValues`] gets its handles.
#[doc(hidden)]
pub trait Source {
    /// The next handle, which the caller expects to have this type.
    fn next(&mut self, expected: Type) -> Result<Handle>;
    /// Whether a `Vec` has more items than the `taken` ones.
    fn has_more(&mut self, taken: usize) -> Result<bool>;
    /// Declares the shape of the tensors that follow, and gives back the one it replaces.
    fn declare(&mut self, shape: crate::Shape) -> crate::Shape {
        shape
    }
    /// Called on the way into each part of a structure, and with `None` on the way out.
    fn step(&mut self, _part: Option<&dyn Display>) {}
}

#[doc(hidden)]
impl dyn Source + '_ {
    pub fn part<V: FromValues>(&mut self, name: impl Display) -> Result<V> {
        self.step(Some(&name));
        let part = V::assemble(self)?;
        self.step(None);
        Ok(part)
    }

    pub fn shaped_part<V: FromValues>(
        &mut self,
        name: impl Display,
        shape: crate::Shape,
    ) -> Result<V> {
        let outer = self.declare(shape);
        let part = self.part(name);
        self.declare(outer);
        part
    }
}

impl Source for std::vec::IntoIter<Handle> {
    fn next(&mut self, expected: Type) -> Result<Handle> {
        let handle = Iterator::next(self)
            .ok_or_else(|| error!("more values are asked for than there are"))?;
        ensure!(expected.unify(&handle.ty()).is_ok(), "expected {expected}, found {}", handle.ty());
        Ok(handle)
    }

    fn has_more(&mut self, _: usize) -> Result<bool> {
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

/// Which tensors these are, for the watch. A failed `Result` has none.
pub(crate) fn serials(values: &(impl Values + ?Sized)) -> Vec<Serial> {
    Flattened::peek(values).unwrap_or_default().serials
}

/// Gives a structure other handles, in the order in which it is flattened.
pub(crate) fn replace_handles(
    structure: &mut dyn Carried,
    handles: impl IntoIterator<Item = Handle>,
) {
    let mut handles = handles.into_iter();
    structure
        .visit(&mut |leaf| leaf.carry(handles.next().expect("there is a handle for each leaf")));
}

macro_rules! leaves {
    ($($leaf:ident<$item:ident: $bound:ident> = $ty:expr;)*) => {$(
        impl<$item: $bound> FromValues for $leaf<$item> {
            fn assemble(source: &mut dyn Source) -> Result<Self> {
                source.next($ty).map(Self::wrap)
            }
        }

        impl<$item: $bound> Carried for $leaf<$item> {
            fn visit(&mut self, visitor: &mut dyn FnMut(&mut Tracked)) {
                visitor(&mut self.handle);
            }
        }
    )*};
}

leaves! {
    Tensor<T: Element> = Self::ty();
    Sequence<T: Element> = Self::ty();
    Optional<V: OptionalItem> = Type::Optional(V::ty().into());
}

impl<T: Element> Values for Tensor<T> {
    fn __flatten(&self, into: &mut Flattened) -> Result<()> {
        into.leaf(&self.handle)
    }
}

impl<T: Element> Values for Sequence<T> {
    fn __flatten(&self, into: &mut Flattened) -> Result<()> {
        into.item_sizes.extend(self.item_sizes.clone().map(|sizes| (into.leaves.len(), sizes)));
        into.leaf(&self.handle)
    }
}

impl<V: OptionalItem> Values for Optional<V> {
    fn __flatten(&self, into: &mut Flattened) -> Result<()> {
        into.leaf(&self.handle)
    }
}

impl<V: Values + ?Sized> Values for &V {
    fn __flatten(&self, into: &mut Flattened) -> Result<()> {
        V::__flatten(self, into)
    }
}

impl<V: Values + ?Sized> Values for &mut V {
    fn __flatten(&self, into: &mut Flattened) -> Result<()> {
        V::__flatten(self, into)
    }
}

/// A script may return a `Result`. If it returns an `Err`, the export fails with that error's
/// message.
impl<V: Values, E: Display> Values for Result<V, E> {
    fn __flatten(&self, into: &mut Flattened) -> Result<()> {
        self.as_ref().map_err(|cause| error!(Other, "the script failed: {cause}"))?.__flatten(into)
    }
}

#[diagnostic::do_not_recommend]
impl<V: Carried, E: Display> Carried for Result<V, E> {
    fn visit(&mut self, visitor: &mut dyn FnMut(&mut Tracked)) {
        self.iter_mut().for_each(|value| value.visit(visitor));
    }
}

#[diagnostic::do_not_recommend]
impl<V: Carried> Carried for Vec<V> {
    fn visit(&mut self, visitor: &mut dyn FnMut(&mut Tracked)) {
        self.iter_mut().for_each(|item| item.visit(visitor));
    }
}

#[diagnostic::do_not_recommend]
impl<V: Carried, const N: usize> Carried for [V; N] {
    fn visit(&mut self, visitor: &mut dyn FnMut(&mut Tracked)) {
        self.iter_mut().for_each(|item| item.visit(visitor));
    }
}

impl<V: Values> Values for [V] {
    fn __flatten(&self, into: &mut Flattened) -> Result<()> {
        into.is_list |= into.path.is_empty();
        self.iter().enumerate().try_for_each(|(position, item)| into.part(position, item))
    }
}

impl<V: Values> Values for Vec<V> {
    fn __flatten(&self, into: &mut Flattened) -> Result<()> {
        self[..].__flatten(into)
    }
}

impl<V: FromValues> FromValues for Vec<V> {
    fn assemble(source: &mut dyn Source) -> Result<Self> {
        let mut items = Vec::new();
        while source.has_more(items.len())? {
            items.push(source.part(items.len())?);
        }
        Ok(items)
    }
}

impl<V: Values, const N: usize> Values for [V; N] {
    fn __flatten(&self, into: &mut Flattened) -> Result<()> {
        self[..].__flatten(into)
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
            fn __flatten(&self, _into: &mut Flattened) -> Result<()> {
                $(_into.part($at, &self.$at)?;)*
                Ok(())
            }
        }

        impl<$($done: FromValues),*> FromValues for ($($done,)*) {
            fn assemble(_source: &mut dyn Source) -> Result<Self> {
                Ok(($(_source.part::<$done>($at)?,)*))
            }
        }

        #[diagnostic::do_not_recommend]
        impl<$($done: Carried),*> Carried for ($($done,)*) {
            fn visit(&mut self, _visitor: &mut dyn FnMut(&mut Tracked)) {
                $(self.$at.visit(_visitor);)*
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

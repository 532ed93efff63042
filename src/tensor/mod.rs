//! The typed handle that scripts compute with.

mod arranging;
mod comparison;
mod conversions;
mod data;
mod diagonals;
pub(crate) mod display;
mod elementary;
mod fourier;
mod indexing;
mod layout;
mod literal;
pub(crate) mod lower;
mod making;
mod math;
mod mel;
mod named;
mod npy;
mod operators;
mod padding;
mod picking;
mod products;
mod proto;
mod reductions;
mod repeating;
mod shaping;
mod sorting;
mod statistics;

use std::marker::PhantomData;

use onnxdsl_core::{Array, Value, ensure, error};

pub use self::layout::Layout;
pub use self::literal::{Nested, Row, from_nested};
use self::lower::Term;
pub use self::mel::{MelFilters, MelScale};
pub use self::padding::Padding;
pub use self::proto::TensorProto;
use crate::trace::{Handle, OrRaise, Tracked, at_caller};
use crate::{Element, Result};

/// An n-dimensional array: data when a script runs eagerly, a value of the graph while it is
/// exported.
///
/// Cloning is cheap, and a write never shows through another handle. Reading the data of a graph
/// value fails the export at that line.
///
/// ```
/// use onnxdsl::prelude::*;
///
/// let a = tensor![[1, 2], [3, 4]];
/// assert_eq!(&a * 10 + a.at(0), tensor![[11, 22], [31, 42]]);
/// ```
pub struct Tensor<T> {
    pub(crate) handle: Tracked,
    element: PhantomData<T>,
}

impl<T> Tensor<T> {
    /// For a handle whose element type is known to be `T`.
    pub(crate) fn wrap(handle: impl Into<Handle>) -> Self {
        Self { handle: Tracked::new(handle), element: PhantomData }
    }

    pub(crate) fn handle(&self) -> &Handle {
        self.handle.get()
    }

    pub(crate) fn handle_mut(&mut self) -> &mut Handle {
        self.handle.get_mut()
    }

    pub(crate) fn array(&self) -> Result<&Array> {
        self.handle().data()?.as_tensor()
    }

    pub(crate) fn term(&self) -> Term {
        self.handle().into()
    }

    /// Applies a formula on behalf of the caller's line.
    #[track_caller]
    fn lowered<U: Element, R: Into<Term>>(&self, formula: impl FnOnce(Term) -> R) -> Tensor<U> {
        at_caller(|| Tensor::of_term(formula(self.term()).into()))
    }

    fn array_mut(&mut self) -> Result<&mut Array> {
        self.array()?;
        match self.handle_mut() {
            Handle::Data(Value::Tensor(array)) => Ok(array),
            _ => unreachable!("it was just read as an array"),
        }
    }

    fn into_array(self) -> Result<Array> {
        self.handle.into_handle().into_data()?.into_tensor()
    }
}

impl<T: Element> Tensor<T> {
    pub(crate) fn checked(handle: Handle) -> Result<Self> {
        ensure!(
            handle.dtype() == Ok(T::TYPE),
            "expected a tensor of {}, found {}",
            T::TYPE,
            handle.ty()
        );
        Ok(Self::wrap(handle))
    }

    /// A formula may give its result in the wider type that it computed in.
    fn of_term(term: Term) -> Result<Self> {
        term.cast(T::TYPE).finish().map(Self::wrap)
    }

    /// A tensor of rank 0.
    pub fn scalar(value: T) -> Self {
        Self::wrap(Array::scalar(value))
    }

    /// A tensor with these elements, in row-major order.
    ///
    /// # Errors
    ///
    /// If the sizes do not multiply to the number of elements.
    pub fn from_vec(dims: impl AsRef<[usize]>, elements: Vec<T>) -> Result<Self> {
        Array::from_vec(dims.as_ref(), elements).map(Self::wrap)
    }

    /// The size of each axis. During an export, all of them must be fixed.
    #[track_caller]
    pub fn dims(&self) -> &[usize] {
        match self.handle() {
            Handle::Data(_) => self.array().map(Array::dims),
            Handle::Graph(value) => value.dims.as_deref().ok_or_else(|| {
                error!(
                    "the sizes of {} are known only when the model runs; use `dim(axis)`",
                    value.describe()
                )
            }),
        }
        .or_raise()
    }

    /// The number of axes. During an export, it must be known.
    #[track_caller]
    pub fn rank(&self) -> usize {
        self.handle().known_rank("the tensor").or_raise()
    }

    /// The only element of a tensor that has one.
    #[track_caller]
    pub fn item(&self) -> T {
        self.array().and_then(Array::item).or_raise()
    }

    /// The elements in row-major order.
    #[track_caller]
    pub fn to_vec(&self) -> Vec<T> {
        self.array().and_then(Array::values).or_raise().into_owned()
    }
}

impl<T> Clone for Tensor<T> {
    fn clone(&self) -> Self {
        Self::wrap(self.handle())
    }
}

impl<T> AsRef<Self> for Tensor<T> {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl<T> From<Tensor<T>> for Handle {
    fn from(tensor: Tensor<T>) -> Self {
        tensor.handle.into_handle()
    }
}

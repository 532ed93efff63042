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

/// An n-dimensional array whose elements have the type `T`.
///
/// Cloning a tensor is cheap, because the clones share their elements. A write copies shared
/// elements first, so it never shows through another tensor.
///
/// ```
/// # use onnxdsl::prelude::*;
/// let a = tensor![[1, 2], [3, 4]];
/// assert_eq!(&a * 10 + a.at(0), tensor![[11, 22], [31, 42]]);
/// ```
///
/// # Data and graph values
///
/// Code runs *eagerly* when you call it as ordinary Rust. Each operation then computes its result
/// at once, and every tensor holds data.
///
/// An *export* runs the same code to build an ONNX graph. The inputs of the graph, and the tensors
/// that are computed from them, are then *graph values*. A graph value has an element type and
/// perhaps a known shape, but it has no data until the model runs.
///
/// Methods that return tensors, such as [`sum`](Self::sum) and [`dim`](Self::dim), work on both
/// kinds, unless they say otherwise. Methods that hand elements to plain Rust, such as
/// [`item`](Self::item) and [`to_vec`](Self::to_vec), need data. These pages call plain Rust the
/// *host*, so `2.5` is a host number.
///
/// # Operators
///
/// Rust's operators work element by element, and broadcast as in NumPy. One side may be a host
/// number, which takes the element type of the tensor; see [`Operand`](crate::Operand). Nothing is
/// promoted, so tensors of two element types need a [`cast`](Self::cast).
///
/// | Operator | Meaning |
/// |---|---|
/// | `+`, `-`, `*` | Integers wrap on overflow. |
/// | `/` | Integers are rounded towards zero. [`floor_div`](Self::floor_div) rounds down. |
/// | `%` | The result has the divisor's sign for integers, and the dividend's for floats. |
/// | `&`, `\|`, `^`, `!` | These are logical on `bool`, and bitwise on integers. |
/// | `<<`, `>>` | These shift the bits of integers. |
///
/// Inside a [`#[script]`](crate::script) function, comparisons such as `<` and `==` work element by
/// element too, and `x[i]` indexes as in NumPy. Outside a script, `==` compares whole tensors, so
/// use methods such as [`less`](Self::less), [`equal`](Self::equal) and [`at`](Self::at).
///
/// # Mistakes
///
/// Tensor operations return tensors, not `Result`s. The "Panics" section of a method names the
/// mistakes that the method detects. How a mistake reaches you depends on how the code runs:
///
/// | The code runs | The mistake is |
/// |---|---|
/// | eagerly | a panic at your line |
/// | inside [`attempt`](crate::attempt) | the `Err` that `attempt` returns |
/// | in an export | the `Err` that the export returns, which names your line |
///
/// An export cannot see a mistake that depends on the model's inputs, such as an index that is out
/// of range. Such a mistake shows only when the model runs.
///
/// ```
/// # use onnxdsl::prelude::*;
/// #[script]
/// fn add(#[shape(2)] a: &Tensor<i32>, #[shape(3)] b: &Tensor<i32>) -> Tensor<i32> {
///     a + b
/// }
///
/// assert!(onnxdsl::attempt(|| add(&tensor![1, 2], &tensor![1, 2, 3])).is_err());
/// assert!(add::export().build().is_err());
/// ```
///
/// The operators panic if the shapes do not broadcast, or if an integer is divided by zero. Three
/// more mistakes are common to many methods, so the methods do not repeat them. One is a host
/// integer that does not fit the element type. Another is a tensor of the wrong rank where a single
/// number, such as a count, is expected. The third is a graph value of unknown rank, given to a
/// method that needs the rank; declare the input with `#[shape(..)]` to avoid that.
#[doc(alias("ndarray", "array"))]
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

    /// Creates a scalar, which is a tensor with one element and no axes.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let x = Tensor::scalar(7);
    /// assert_eq!((x.rank(), x.item()), (0, 7));
    /// ```
    pub fn scalar(value: T) -> Self {
        Self::wrap(Array::scalar(value))
    }

    /// Creates a tensor with the sizes `dims` from its elements in row-major order.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// let x = Tensor::from_vec([2, 2], vec![1, 2, 3, 4])?;
    /// assert_eq!(x, tensor![[1, 2], [3, 4]]);
    /// # Ok::<(), onnxdsl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if the product of the sizes is not the number of elements.
    #[doc(alias = "from_shape_vec")]
    pub fn from_vec(dims: impl AsRef<[usize]>, elements: Vec<T>) -> Result<Self> {
        Array::from_vec(dims.as_ref(), elements).map(Self::wrap)
    }

    /// Returns the size of each axis, as plain Rust numbers.
    ///
    /// For sizes that are known only when the model runs, use [`dim`](Self::dim) or
    /// [`shape`](Self::shape), which return tensors.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[1, 2, 3], [4, 5, 6]].dims(), [2, 3]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics on a [graph value](Tensor#data-and-graph-values) unless all of its sizes are fixed.
    #[doc(alias("shape", "size"))]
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

    /// Returns the number of axes.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[1, 2, 3]].rank(), 2);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics on a [graph value](Tensor#data-and-graph-values) whose rank is unknown.
    #[doc(alias("ndim", "dim"))]
    #[track_caller]
    pub fn rank(&self) -> usize {
        self.handle().known_rank("the tensor").or_raise()
    }

    /// Returns the element of a tensor that has exactly one, whatever its rank.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![1, 2, 3].sum(..).item(), 6);
    /// assert_eq!(tensor![[7]].item(), 7);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the tensor does not have exactly one element, or is a [graph
    /// value](Tensor#data-and-graph-values).
    #[track_caller]
    pub fn item(&self) -> T {
        self.array().and_then(Array::item).or_raise()
    }

    /// Copies the elements into a `Vec`, in row-major order.
    ///
    /// ```
    /// # use onnxdsl::prelude::*;
    /// assert_eq!(tensor![[1, 2], [3, 4]].to_vec(), [1, 2, 3, 4]);
    /// ```
    ///
    /// # Panics
    ///
    /// Panics on a [graph value](Tensor#data-and-graph-values), which has no data.
    #[doc(alias = "tolist")]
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

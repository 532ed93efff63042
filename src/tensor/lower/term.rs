//! Formulas on tensors of any element type.

use std::fmt::Display;
use std::ops;

use onnxdsl_core::array::resolve_axis;
use onnxdsl_core::ir::Attributes;
use onnxdsl_core::{Array, DataType, Dim, Op, Shape, Type, ensure, error};

use super::{equality, sizes};
use crate::trace::{self, Handle, Inputs, apply, apply_one};
use crate::values::{float, integer};
use crate::{Axes, Error, Result};

/// A tensor, or the first mistake on the way to it. So a formula needs no `?` after each step.
#[derive(Clone)]
pub(crate) struct Term(Result<Handle>);

/// Applies an operator that has one output: `term!(Gather(&data, 0), axis = 1)`.
macro_rules! term {
    ($op:ident($($input:expr),*) $(, $name:ident = $value:expr)* $(,)?) => {
        $crate::tensor::lower::Term::of(
            onnxdsl_core::Op::$op,
            [$($crate::tensor::lower::Term::from($input)),*],
            onnxdsl_core::attributes![$($name = $value),*],
        )
    };
}

pub(crate) use term;

/// The other side of an operation. A number takes the element type of the first side.
pub(crate) trait Beside {
    fn beside(self, first: &Term) -> Term;
}

impl Beside for Term {
    fn beside(self, _: &Term) -> Term {
        self
    }
}

impl Beside for &Term {
    fn beside(self, _: &Term) -> Term {
        self.clone()
    }
}

impl Beside for i64 {
    fn beside(self, first: &Term) -> Term {
        Term(integer(first.dtype(), self.into()))
    }
}

impl Beside for f64 {
    fn beside(self, first: &Term) -> Term {
        Term(float(first.dtype(), self))
    }
}

macro_rules! conversions {
    ($($ty:ty: |$value:ident| $convert:expr;)*) => {$(
        impl From<$ty> for Term {
            fn from($value: $ty) -> Self {
                Self($convert)
            }
        }
    )*};
}

conversions! {
    Result<Handle>: |handle| handle;
    Result<Term>: |term| term.and_then(Term::finish);
    &Term: |term| term.0.clone();
    Handle: |handle| Ok(handle);
    &Handle: |handle| Ok(handle.clone());
    Array: |array| Ok(array.into());
    i64: |value| Ok(value.into());
    Vec<i64>: |values| Ok(values.into());
    Error: |mistake| Err(mistake);
}

macro_rules! operators {
    ($($Trait:ident::$method:ident => $op:ident,)*) => {$(
        impl<B: Beside> ops::$Trait<B> for &Term {
            type Output = Term;
            fn $method(self, other: B) -> Term {
                self.clone().$method(other)
            }
        }

        impl<B: Beside> ops::$Trait<B> for Term {
            type Output = Self;
            fn $method(self, other: B) -> Self {
                let other = other.beside(&self);
                term!($op(self, other))
            }
        }
    )*};
}

operators! {
    Add::add => Add,
    Sub::sub => Sub,
    Mul::mul => Mul,
    Div::div => Div,
    Rem::rem => Mod,
    BitAnd::bitand => And,
    BitOr::bitor => Or,
}

impl ops::Neg for Term {
    type Output = Self;
    fn neg(self) -> Self {
        term!(Neg(self))
    }
}

impl ops::Not for Term {
    type Output = Self;
    fn not(self) -> Self {
        term!(Not(self))
    }
}

macro_rules! functions {
    ($($unary:ident => $one:ident),*; $($binary:ident => $two:ident),*) => {
        impl Term {
            $(pub(crate) fn $unary(&self) -> Self {
                term!($one(self))
            })*

            $(pub(crate) fn $binary(&self, other: impl Beside) -> Self {
                term!($two(self, other.beside(self)))
            })*
        }
    };
}

functions! {
    abs => Abs, sqrt => Sqrt, exp => Exp, log => Log, is_nan => IsNaN, is_inf => IsInf;
    equal => Equal, less => Less, greater => Greater, at_least => GreaterOrEqual,
    at_most => LessOrEqual, max => Max, min => Min
}

/// What is known of a term. After a mistake the answers do not matter.
impl Term {
    pub(crate) fn finish(self) -> Result<Handle> {
        self.0
    }

    pub(crate) fn handle(&self) -> Result<&Handle> {
        self.0.as_ref().map_err(Error::clone)
    }

    pub(crate) fn dtype(&self) -> DataType {
        self.handle().and_then(Handle::dtype).unwrap_or(DataType::I64)
    }

    pub(crate) fn known_shape(&self) -> Shape {
        self.handle().map(Handle::shape).unwrap_or_default()
    }

    /// The known shape, with `size` in place of that of `axis`, which counts from the front.
    pub(crate) fn known_shape_with(&self, axis: i64, size: Dim) -> Shape {
        let mut axes = 0..;
        self.known_shape().map(|own| if axes.next() == Some(axis) { &size } else { own }.clone())
    }

    pub(crate) fn rank(&self) -> Result<usize> {
        self.handle()?.known_rank("the tensor")
    }

    /// `axis`, counted from the front.
    pub(crate) fn axis(&self, axis: i64) -> Result<usize> {
        resolve_axis(axis, self.rank()?)
    }

    pub(crate) fn dim(&self, axis: i64) -> Dim {
        self.known_shape().dim(axis)
    }

    /// The value of an integer scalar.
    pub(crate) fn value(&self) -> Dim {
        self.handle().map(|scalar| scalar.fact().only_size()).unwrap_or_default()
    }
}

impl Term {
    pub(crate) fn of(
        op: Op,
        inputs: impl IntoIterator<Item = Self>,
        attributes: Attributes,
    ) -> Self {
        let inputs: Result<Inputs> = inputs.into_iter().map(|input| input.0.map(Some)).collect();
        Self(inputs.and_then(|mut inputs| apply_one(op, &mut inputs, attributes)))
    }

    /// The first `N` outputs of an operator.
    pub(crate) fn outputs<const N: usize>(
        op: Op,
        inputs: impl IntoIterator<Item = Self>,
        attributes: Attributes,
    ) -> [Self; N] {
        let inputs: Result<Inputs> = inputs.into_iter().map(|input| input.0.map(Some)).collect();
        let outputs = inputs.and_then(|mut inputs| apply(op, &mut inputs, attributes, N));
        std::array::from_fn(|at| Self(outputs.clone().map(|outputs| outputs[at].clone())))
    }

    pub(crate) fn then(&self, step: impl FnOnce(Handle) -> Result<Handle>) -> Self {
        Self(self.0.clone().and_then(step))
    }

    /// A scalar of this term's element type.
    pub(crate) fn like(&self, number: impl Beside) -> Self {
        number.beside(self)
    }

    pub(crate) fn cast(&self, to: DataType) -> Self {
        self.then(|value| super::cast(value, to))
    }

    /// A float of 16 bits as `f32`, so that a formula rounds only at its end.
    pub(crate) fn widened(&self) -> Self {
        match self.dtype() {
            DataType::F16 | DataType::BF16 => self.cast(DataType::F32),
            _ => self.clone(),
        }
    }

    /// Where, through a type that onnxruntime has it for.
    pub(crate) fn select(&self, if_true: impl Into<Self>, if_false: impl Beside) -> Self {
        let if_true = if_true.into();
        let (if_false, dtype) = (if_false.beside(&if_true), if_true.dtype());
        let carrier = match dtype {
            DataType::Bool => DataType::U8,
            DataType::I16 | DataType::U16 => DataType::I32,
            DataType::U64 => DataType::I64,
            _ => dtype,
        };
        term!(Where(self, if_true.cast(carrier), if_false.cast(carrier))).cast(dtype)
    }

    pub(crate) fn shape(&self) -> Self {
        self.then(|value| sizes::shape(&value))
    }

    /// The sizes of this term, with `size` in place of that of `axis`.
    pub(crate) fn shape_with(&self, axis: i64, size: impl Into<Self>) -> Result<Self> {
        let axis = self.axis(axis)?;
        let is_it = Array::vector(Vec::from_iter((0..self.rank()?).map(|other| other == axis)));
        Ok(term!(Where(is_it, size.into(), self.shape())))
    }

    /// The size of an axis, as a scalar.
    pub(crate) fn size(&self, axis: i64) -> Self {
        self.then(|value| sizes::size(&value, axis))
    }

    /// The size of an axis, as a list of one.
    pub(crate) fn length(&self, axis: i64) -> Self {
        self.then(|value| {
            value.rank().map(|rank| resolve_axis(axis, rank)).transpose()?;
            match axis {
                -1 => apply!(Shape(value), start = axis),
                _ => apply!(Shape(value), start = axis, end = axis.saturating_add(1)),
            }
        })
    }

    /// A scalar as a list of one.
    pub(crate) fn listed(&self, what: &str) -> Self {
        self.then(|scalar| sizes::as_vector(scalar, what))
    }

    pub(crate) fn flat(&self) -> Self {
        match self.known_shape().rank() {
            Some(1) => self.clone(),
            _ => term!(Reshape(self, vec![-1])),
        }
    }

    pub(crate) fn reshape(&self, sizes: impl Into<Self>) -> Self {
        self.then(|value| sizes::reshape(value, sizes.into().finish()?))
    }

    pub(crate) fn expand(&self, sizes: impl Into<Self>) -> Self {
        self.then(|value| sizes::expand(value, sizes.into().handle()?))
    }

    pub(crate) fn unsqueeze(&self, axes: impl IntoIterator<Item = i64>) -> Self {
        self.then(|value| super::unsqueeze(value, axes.into_iter().collect()))
    }

    pub(crate) fn squeeze(&self, axes: impl IntoIterator<Item = i64>) -> Self {
        self.then(|value| super::squeeze(value, axes.into_iter().collect()))
    }

    pub(crate) fn transpose(&self, order: impl IntoIterator<Item = usize>) -> Self {
        self.then(|value| super::transpose(value, order))
    }

    pub(crate) fn move_axis(&self, from: i64, to: i64) -> Result<Self> {
        let (from, to) = (self.axis(from)?, self.axis(to)?);
        let mut order: Vec<_> = (0..self.rank()?).filter(|&axis| axis != from).collect();
        order.insert(to, from);
        Ok(self.transpose(order))
    }

    /// Each bound is a list of one.
    pub(crate) fn slice(&self, axis: i64, start: impl Into<Self>, end: impl Into<Self>) -> Self {
        term!(Slice(self, start.into(), end.into(), vec![axis]))
    }

    pub(crate) fn before(&self, axis: i64, end: impl Into<Self>) -> Self {
        self.slice(axis, vec![0], end)
    }

    pub(crate) fn onwards(&self, axis: i64, start: impl Into<Self>) -> Self {
        self.slice(axis, start, vec![i64::MAX])
    }

    pub(crate) fn gather(&self, picks: impl Into<Self>, axis: i64) -> Self {
        self.then(|value| super::gather(value, picks.into().finish()?, axis))
    }

    pub(crate) fn concat(parts: impl IntoIterator<Item = Self>, axis: i64) -> Self {
        let parts = parts.into_iter().map(Self::finish).collect::<Result<_>>();
        Self(parts.and_then(|parts| super::concat(parts, axis)))
    }

    /// The integers from 0 up to this scalar.
    pub(crate) fn count_up(&self) -> Self {
        term!(Range(0, self, 1))
    }

    /// Zeros, with this list as their sizes.
    pub(crate) fn zeros(&self, dtype: DataType) -> Self {
        self.then(|sizes| super::generate::zeros(dtype, sizes))
    }

    /// A reduction whose operator takes this element type.
    pub(crate) fn reduce(&self, op: Op, axes: &dyn Axes) -> Self {
        self.then(|value| super::reduce::reduce(op, value, axes))
    }

    /// The term and its one axis among `axes`. For all axes, that is the flattened term and 0.
    pub(crate) fn along(&self, axes: &dyn Axes) -> Result<(Self, i64)> {
        match (axes.listed().as_deref(), axes.are_kept()) {
            (Some(&[axis]), false) => Ok((self.clone(), axis)),
            (None, false) => Ok((self.flat(), 0)),
            _ => Err(error!("this works along one axis, or with `..` on the flattened tensor")),
        }
    }

    /// Tells an export of sizes that hold, but that it cannot infer.
    pub(crate) fn stated(&self, shape: &Shape) -> Self {
        self.then(|value| match &value {
            Handle::Graph(_) if value.shape() != *shape => {
                let shape = shape.unify(&value.shape()).unwrap_or_else(|_| value.shape());
                trace::retyped(&value, Type::Tensor(value.dtype()?, shape))
            }
            _ => Ok(value),
        })
    }
}

/// Fails unless every element of `holds` is true: at once on data, and otherwise in the model.
pub(crate) fn require(message: impl Display, holds: impl FnOnce() -> Term) -> Result<()> {
    let all = || equality::all(holds().finish()?);
    if trace::is_active() {
        return trace::check(message, all);
    }
    ensure!(all()?.data()?.as_tensor()?.item()?, "{message}");
    Ok(())
}

/// Like [`require`], for integers that must be `bound` or more.
pub(crate) fn require_at_least(message: impl Display, integers: &Term, bound: i64) -> Result<()> {
    let sizes = integers.handle()?.fact().sizes();
    match sizes.is_some_and(|sizes| sizes.iter().all(|size| size.is_at_least(bound))) {
        true => Ok(()),
        false => require(message, || integers.at_least(bound)),
    }
}

/// Like [`require`], for two sizes that must be equal. Each is a term and one of its axes.
pub(crate) fn require_same_size(
    message: impl Display,
    (a, axis_of_a): (&Term, i64),
    (b, axis_of_b): (&Term, i64),
) -> Result<()> {
    let (own, other) = (a.dim(axis_of_a), b.dim(axis_of_b));
    if let Err(sizes) = own.unify(&other) {
        trace::unless_first_trip(sizes.within(&message))?;
    }
    match own.is(&other) {
        true => Ok(()),
        false => require(message, || a.size(axis_of_a).equal(b.size(axis_of_b))),
    }
}

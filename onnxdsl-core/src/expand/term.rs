//! Nested operator calls, which is how expansions are written.

use crate::graph::{Builder, Operand};
use crate::ir::{Attributes, Operation};
use crate::{Array, DataType, Op, Result, attributes, error};

/// Applies nested operators of one output each, and gives a `Result<Operand>`.
///
/// ```text
/// emit!(builder, Div(x, Sqrt(Add(ReduceMean(Mul(x, x), [-1], keepdims = true), 0.5))))
/// ```
///
/// An input is another call, or else an expression, which is only borrowed:
///
/// | Input | Stands for |
/// |---|---|
/// | `Operand`, `Option<Operand>`, `_` | itself, or an omitted input |
/// | `f32`, `f64` | a scalar with the type of the call's last operand |
/// | `i64`; `[i64; N]`, `Vec<i64>` | an `int64` scalar; an `int64` list |
/// | `Array` | a constant |
///
/// Whatever looks like `name(..)` is taken for an operator, so a function call needs parentheses.
#[macro_export]
macro_rules! emit {
    ($builder:ident, $op:ident($($arguments:tt)*) $(,)?) => {
        $builder.build($crate::emit!(@call $op [] $($arguments)*))
    };
    (@call $op:ident [$($input:expr,)*] $($name:ident = $value:expr),* $(,)?) => {
        $crate::expand::Term::Call(
            $crate::Op::$op,
            vec![$($input),*],
            $crate::attributes!($($name = $value),*),
        )
    };
    (@call $op:ident [$($input:expr,)*] $inner:ident($($arguments:tt)*) $(, $($rest:tt)*)?) => {
        $crate::emit!(
            @call $op [$($input,)* $crate::emit!(@call $inner [] $($arguments)*),] $($($rest)*)?
        )
    };
    (@call $op:ident [$($input:expr,)*] _ $(, $($rest:tt)*)?) => {
        $crate::emit!(@call $op [$($input,)* $crate::expand::Term::Omitted,] $($($rest)*)?)
    };
    (@call $op:ident [$($input:expr,)*] $next:expr $(, $($rest:tt)*)?) => {
        $crate::emit!(@call $op [$($input,)* $crate::expand::AsTerm::as_term(&$next),] $($($rest)*)?)
    };
}

/// What [`emit!`] makes of its text.
pub enum Term {
    Omitted,
    Operand(Operand),
    Number(f64),
    Constant(Array),
    Call(Op, Vec<Term>, Attributes),
}

/// What can be an input in [`emit!`].
pub trait AsTerm {
    fn as_term(&self) -> Term;
}

macro_rules! terms {
    ($($value:ident: $ty:ty => $term:expr,)*) => {$(
        impl AsTerm for $ty {
            fn as_term(&self) -> Term {
                let $value = self;
                $term
            }
        }
    )*};
}

terms! {
    operand: Operand => Term::Operand(operand.clone()),
    number: f32 => Term::Number((*number).into()),
    number: f64 => Term::Number(*number),
    int: i64 => Term::Constant(Array::scalar(*int)),
    ints: [i64] => Term::Constant(Array::vector(ints)),
    ints: Vec<i64> => ints[..].as_term(),
    array: Array => Term::Constant(array.clone()),
}

impl<const N: usize> AsTerm for [i64; N] {
    fn as_term(&self) -> Term {
        self[..].as_term()
    }
}

impl<T: AsTerm + ?Sized> AsTerm for &T {
    fn as_term(&self) -> Term {
        T::as_term(self)
    }
}

impl<T: AsTerm> AsTerm for Option<T> {
    fn as_term(&self) -> Term {
        self.as_ref().map_or(Term::Omitted, T::as_term)
    }
}

impl Builder<'_> {
    /// Applies the calls in `term`, innermost first.
    pub fn build(&mut self, term: Term) -> Result<Operand> {
        match term {
            Term::Operand(operand) => Ok(operand),
            Term::Constant(array) => self.constant(array),
            Term::Omitted | Term::Number(_) => Err(error!("a term has no element type")),
            Term::Call(op, terms, attributes) => {
                let inputs = self.build_inputs(terms)?;
                let inputs: Vec<_> = inputs.iter().map(Option::as_ref).collect();
                let operation = Operation { op, attributes: &attributes, output_count: 1 };
                self.emit(operation, &inputs)?.pop().ok_or_else(|| error!("{op} gave no output"))
            }
        }
    }

    fn build_inputs(&mut self, terms: Vec<Term>) -> Result<Vec<Option<Operand>>> {
        let mut inputs = vec![None; terms.len()];
        let mut numbers = Vec::new();
        for (position, term) in terms.into_iter().enumerate() {
            match term {
                Term::Omitted => {}
                Term::Number(number) => numbers.push((position, number)),
                other => inputs[position] = Some(self.build(other)?),
            }
        }
        let last = inputs.iter().flatten().next_back().cloned();
        for (position, number) in numbers {
            let like = last.as_ref().ok_or_else(|| error!("{number} has no element type"))?;
            inputs[position] = Some(self.constant_like(Array::scalar(number), like)?);
        }
        while inputs.last().is_some_and(Option::is_none) {
            inputs.pop();
        }
        Ok(inputs)
    }

    /// Splits the last axis into parts of these sizes, or else into `N` equal ones.
    pub fn split<const N: usize>(
        &mut self,
        x: &Operand,
        sizes: Option<&Operand>,
    ) -> Result<[Operand; N]> {
        let mut attributes = attributes!(axis = -1);
        if sizes.is_none() {
            attributes.set("num_outputs", N as i64);
        }
        let inputs = Vec::from_iter([x].into_iter().chain(sizes).map(Some));
        let parts = self
            .emit(Operation { op: Op::Split, attributes: &attributes, output_count: N }, &inputs)?;
        parts.into_vec().try_into().map_err(|_| error!("Split gave too few outputs"))
    }

    /// Adds `bias`, if there is one.
    pub fn plus(&mut self, x: &Operand, bias: Option<&Operand>) -> Result<Operand> {
        bias.map_or(Ok(x.clone()), |bias| emit!(self, Add(x, bias)))
    }

    /// A constant list of sizes, axes or bounds.
    pub fn ints(&mut self, values: &[i64]) -> Result<Operand> {
        self.constant(Array::vector(values))
    }

    /// A constant with the element type of `like`.
    pub fn constant_like(&mut self, array: Array, like: &Operand) -> Result<Operand> {
        match like.fact.dtype() {
            Some(dtype) => self.constant(array.cast(dtype)?),
            None => emit!(self, CastLike(array, like)),
        }
    }

    /// Does nothing to an operand that has the type already.
    pub fn cast(&mut self, operand: &Operand, to: DataType) -> Result<Operand> {
        if operand.fact.dtype() == Some(to) {
            return Ok(operand.clone());
        }
        self.apply_with(Op::Cast, &[operand], &attributes!(to = to))
    }

    /// The size of one axis as a list of one element: a constant, if it is fixed.
    pub fn size(&mut self, operand: &Operand, axis: i64) -> Result<Operand> {
        match operand.fact.shape().dim(axis).fixed() {
            Some(size) => self.ints(&[size]),
            None if axis == -1 => emit!(self, Shape(operand, start = axis)),
            None => emit!(self, Shape(operand, start = axis, end = axis + 1)),
        }
    }

    /// Gives `operand` the element type of `like`, with no node if it has that already.
    pub fn cast_like(&mut self, operand: &Operand, like: &Operand) -> Result<Operand> {
        match like.fact.dtype() {
            Some(dtype) => self.cast(operand, dtype),
            None => emit!(self, CastLike(operand, like)),
        }
    }
}

//! Recovers `x.dim(0)` and lists of sizes from Shape, Gather, Unsqueeze and Concat.

use super::literals::{integer, integers};
use super::names::identifier;
use super::syntax::{Expr, Id, Usage, array, call, tuple};
use super::translator::{Step, Translator};
use crate::{DataType, Op};

/// The longest tuple that is `IntoSizes`.
const MAX_SIZES: usize = 8;

/// One element of a vector of integers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scalar {
    Known(i64),
    /// A tensor of rank 0.
    Value(Id),
    /// The size of a tensor along an axis.
    Size(Id, i64),
}

impl Translator<'_> {
    /// The tensor whose whole shape this is.
    fn shape_of(&self, id: Id) -> Option<Id> {
        self.made_by(id, Op::Shape).filter(|shape| shape.sets_only(&[]))?.input(0)
    }

    /// The tensor and axes, if `step` picks from a shape with a constant of this rank.
    fn picked_sizes(&self, step: &Step<'_>, rank: usize) -> Option<(Id, Vec<i64>)> {
        let picks =
            step.input(1).filter(|&id| step.op == Op::Gather && self.rank(id) == Some(rank))?;
        Some((self.shape_of(step.input(0)?)?, self.ints(picks)?))
    }

    /// One size of a tensor, or a vector that is joined from scalars.
    pub(super) fn size(&mut self, step: &Step<'_>, result: Id) -> Option<Expr> {
        if step.op == Op::Concat {
            let sizes = self.computed_sizes(result).filter(|sizes| sizes.len() > 1)?;
            let items = tuple(self.scalars(&sizes, Usage::Lent));
            return Some(call("Tensor::<i64>::stack", [items, integer(0)]));
        }
        let (tensor, axes) = self.picked_sizes(step, 0)?;
        let size = self.values[result].fact.only_size();
        self.values[result].hint = identifier(size.name().map_or("", |name| name), "size");
        Some(self.scalar(Scalar::Size(tensor, axes[0]), Usage::Plain))
    }

    /// The elements of a vector, if each of them can be named.
    pub(super) fn elements(&self, id: Id) -> Option<Vec<Scalar>> {
        let Some(concat) = self.made_by(id, Op::Concat) else { return self.part(id) };
        let parts = concat.inputs.iter().map(|&part| self.part(part?));
        Some(parts.collect::<Option<Vec<_>>>()?.concat())
    }

    fn part(&self, id: Id) -> Option<Vec<Scalar>> {
        let [length] = self.values[id].fact.shape().to_fixed()?[..] else { return None };
        (length <= MAX_SIZES).then_some(())?;
        if let Some(known) = self.ints(id) {
            return Some(known.into_iter().map(Scalar::Known).collect());
        }
        let maker = self.values[id].maker.as_ref()?;
        let (source, operation) = (maker.input(0)?, maker.operation());
        let (tensor, axes) = match maker.op {
            Op::Unsqueeze | Op::Reshape if self.rank(source) == Some(0) => {
                return Some(vec![Scalar::Value(source)]);
            }
            Op::Shape if length == 1 && !maker.sets_only(&[]) => {
                let (start, rank) = (operation.optional_int("start")?, self.rank(source)? as i64);
                (source, vec![start.max(-rank)])
            }
            _ => self.picked_sizes(maker, 1)?,
        };
        Some(axes.into_iter().map(|axis| Scalar::Size(tensor, axis)).collect())
    }

    /// The elements of a short `i64` vector that is not a constant.
    pub(super) fn computed_sizes(&self, id: Id) -> Option<Vec<Scalar>> {
        (self.dtype(id)? == DataType::I64 && self.values[id].constant.is_none()).then_some(())?;
        self.elements(id).filter(|sizes| (1..=MAX_SIZES).contains(&sizes.len()))
    }

    pub(super) fn scalar(&mut self, scalar: Scalar, usage: Usage) -> Expr {
        match scalar {
            Scalar::Known(value) => integer(value),
            Scalar::Value(id) => self.tensor(id, usage),
            Scalar::Size(id, axis) => self.tensor(id, Usage::Plain).method("dim", [integer(axis)]),
        }
    }

    pub(super) fn scalars(&mut self, scalars: &[Scalar], usage: Usage) -> Vec<Expr> {
        scalars.iter().map(|&scalar| self.scalar(scalar, usage)).collect()
    }

    /// An argument that is `IntoSizes`.
    pub(super) fn sizes(&mut self, id: Id) -> Expr {
        if let Some(known) = self.ints(id) {
            return if known.is_empty() { tuple([]) } else { integers(&known) };
        }
        let Some(sizes) = self.computed_sizes(id) else { return self.tensor(id, Usage::Lent) };
        let items = self.scalars(&sizes, Usage::Lent);
        if items.len() == 1 { array(items) } else { tuple(items) }
    }

    /// Whether a Reshape means the same if a zero is a size, rather than a copy of the input's.
    pub(super) fn copies_no_size(&self, input: Id, sizes: Id) -> bool {
        let Some(known) = self.values[sizes].fact.sizes() else { return false };
        let (shape, elements) = (self.values[input].fact.shape(), self.elements(sizes));
        let is_own_size = |axis: usize| match elements.as_ref().and_then(|all| all.get(axis)) {
            Some(&Scalar::Value(size)) => (self.values[size].maker.as_ref())
                .and_then(|maker| self.picked_sizes(maker, 0))
                .is_some_and(|picked| picked == (input, vec![axis as i64])),
            other => other == Some(&Scalar::Size(input, axis as i64)),
        };
        known.iter().enumerate().all(|(axis, size)| {
            size.fixed().is_some_and(|size| size != 0)
                || size.is(&shape.dim(axis as i64))
                || is_own_size(axis)
        })
    }
}

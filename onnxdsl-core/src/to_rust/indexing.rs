//! Recovers indices from Slice, Gather, Squeeze and Unsqueeze.

use super::literals::integer;
use super::sizes::Scalar;
use super::syntax::{Expr, Id, Usage, text};
use super::translator::{Step, Translator};
use crate::array::{MAX_RANK, resolve_axis};
use crate::{Arrange, DataType, Op};

/// `base[ix![items..]]`.
#[derive(Clone)]
pub(super) struct Selection {
    base: Id,
    items: Vec<Subscript>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Subscript {
    Slice {
        start: Option<Scalar>,
        stop: Option<Scalar>,
        step: i64,
    },
    Position(Scalar),
    /// A tensor of positions, which may have any rank.
    Picks(Id),
    NewAxis,
}

const WHOLE: Subscript = Subscript::Slice { start: None, stop: None, step: 1 };

impl Selection {
    /// Where the item lies that gives an axis of the result. Whole axes are added up to it.
    fn item_for(&mut self, axis: usize) -> usize {
        let gives_axis = |item: &Subscript| !matches!(item, Subscript::Position(_));
        while self.items.iter().filter(|item| gives_axis(item)).count() <= axis {
            self.items.push(WHOLE);
        }
        let mut giving = self.items.iter().enumerate().filter(|(_, item)| gives_axis(item));
        giving.nth(axis).expect("there are enough").0
    }

    fn replace(
        &mut self,
        axis: usize,
        change: impl FnOnce(Subscript) -> Option<Subscript>,
    ) -> Option<()> {
        let position = self.item_for(axis);
        self.items[position] = change(self.items[position])?;
        Some(())
    }
}

/// The position that a slice of one element stands for.
fn only_position(item: Subscript) -> Option<Subscript> {
    let Subscript::Slice { start, stop, step: 1 } = item else { return None };
    let Scalar::Known(start) = start.unwrap_or(Scalar::Known(0)) else { return None };
    let next = (start != -1).then_some(Scalar::Known(start.checked_add(1)?));
    (stop == next).then_some(Subscript::Position(Scalar::Known(start)))
}

impl Translator<'_> {
    /// The node as an index, which the only reader of `result` may extend.
    pub(super) fn index(&mut self, step: &Step<'_>, result: Id) -> Option<Expr> {
        let selection = self.selection(step)?;
        let indexed = self.indexed(&selection);
        self.values[result].selection = Some(selection);
        Some(indexed)
    }

    fn selection(&self, step: &Step<'_>) -> Option<Selection> {
        let input = step.input(0)?;
        let fresh = Selection { base: input, items: Vec::new() };
        match step.op {
            Op::Slice => self.sliced(step, fresh),
            // Strings are gathered through transposes, which need a rank.
            Op::Gather if self.dtype(input)? != DataType::String => self.gathered(step, fresh),
            Op::Squeeze => {
                let (mut selection, axes) = (self.extensible(step)?, self.ints(step.input(1)?)?);
                let axes = resolved(&axes, self.rank(input)).filter(|axes| !axes.is_empty())?;
                axes.iter().rev().try_for_each(|&axis| selection.replace(axis, only_position))?;
                Some(selection)
            }
            Op::Unsqueeze => {
                let earlier = self.made_by(input, Op::Unsqueeze).and_then(|first| {
                    let base =
                        first.input(0).filter(|_| self.has_one_reader(step.node.input(0)))?;
                    self.unsqueezed(&first, Selection { base, items: Vec::new() })
                });
                self.unsqueezed(step, self.extensible(step).or(earlier)?)
            }
            _ => None,
        }
    }

    /// The basic index that made a step's input, if nothing else reads that.
    fn extensible(&self, step: &Step<'_>) -> Option<Selection> {
        let selection = self.values[step.input(0)?].selection.clone()?;
        let is_basic = !selection.items.iter().any(|item| matches!(item, Subscript::Picks(_)));
        (is_basic && self.has_one_reader(step.node.input(0))).then_some(selection)
    }

    fn unsqueezed(&self, step: &Step<'_>, mut selection: Selection) -> Option<Selection> {
        let axes = self.ints(step.input(1)?)?;
        for axis in resolved(&axes, self.rank(step.input(0)?).map(|rank| rank + axes.len()))? {
            let position = axis.checked_sub(1).map_or(0, |before| selection.item_for(before) + 1);
            selection.items.insert(position, Subscript::NewAxis);
        }
        (selection.items.len() <= MAX_RANK).then_some(selection)
    }

    fn gathered(&self, step: &Step<'_>, mut selection: Selection) -> Option<Selection> {
        let picks = step.input(1)?;
        let axis =
            resolved(&[step.operation().optional_int("axis")?], self.rank(selection.base))?[0];
        let item = match (self.rank(picks), self.ints(picks)) {
            (Some(0), Some(known)) => Subscript::Position(Scalar::Known(known[0])),
            (Some(0), None) => Subscript::Position(Scalar::Value(picks)),
            _ => Subscript::Picks(picks),
        };
        selection.replace(axis, |_| Some(item))?;
        Some(selection)
    }

    fn sliced(&self, step: &Step<'_>, mut selection: Selection) -> Option<Selection> {
        let (starts, stops) = (self.elements(step.input(1)?)?, self.elements(step.input(2)?)?);
        let given = |position, default: Vec<i64>| match step.input(position) {
            Some(id) => self.ints(id).filter(|given| given.len() == stops.len()),
            None => Some(default),
        };
        let axes = given(3, (0..stops.len() as i64).collect())?;
        let strides = given(4, vec![1; stops.len()])?;
        let shape = self.values[selection.base].fact.shape();
        for (at, &start) in starts.iter().enumerate() {
            let (stop, stride) = (*stops.get(at)?, strides[at]);
            let axis = resolved(&[axes[at]], shape.rank())?[0];
            let (first, is_open) = match (stride, start) {
                (1.., _) => (0, stop == Scalar::Known(i64::MAX)),
                // NumPy and ONNX differ where a backward slice starts before the first element.
                (..=-1, Scalar::Known(start))
                    if start >= -1 || shape.dim(axis as i64).is_at_least(start.checked_neg()?) =>
                {
                    (-1, matches!(stop, Scalar::Known(stop) if stop <= -i64::MAX))
                }
                _ => return None,
            };
            let start = (start != Scalar::Known(first)).then_some(start);
            let slice = Subscript::Slice { start, stop: (!is_open).then_some(stop), step: stride };
            selection.replace(axis, |old| (old == WHOLE).then_some(slice))?;
        }
        (!selection.items.is_empty()).then_some(selection)
    }

    fn indexed(&mut self, Selection { base, items }: &Selection) -> Expr {
        let tensor = self.tensor(*base, Usage::Plain);
        match items[..] {
            [Subscript::Position(position)] => {
                return tensor.index(self.scalar(position, Usage::Plain));
            }
            [Subscript::Picks(picks)] => return tensor.index(self.picks(picks)),
            _ => {}
        }
        let whole = items.iter().take_while(|item| **item == WHOLE).count();
        let taken = items.iter().filter(|item| **item != Subscript::NewAxis).count();
        let skipped = if whole > 1 && self.rank(*base) == Some(taken) { whole } else { 0 };
        let mut written: Vec<_> = (skipped > 0).then(|| text("...")).into_iter().collect();
        written.extend(items[skipped..].iter().map(|&item| self.item(item)));
        tensor.index(Expr::List("ix![".into(), written, "]"))
    }

    fn picks(&mut self, picks: Id) -> Expr {
        self.host(picks).unwrap_or_else(|| self.tensor(picks, Usage::Plain))
    }

    fn item(&mut self, item: Subscript) -> Expr {
        let mut part = |scalar: Option<Scalar>| {
            let Some(scalar) = scalar else { return text("") };
            Expr::Subscript(self.scalar(scalar, Usage::Plain).into())
        };
        match item {
            Subscript::NewAxis => text("None"),
            Subscript::Position(position) => part(Some(position)),
            Subscript::Picks(picks) => Expr::Subscript(self.picks(picks).into()),
            Subscript::Slice { start, stop, step } => {
                let mut parts = vec![part(start), text(":"), part(stop)];
                if step != 1 {
                    parts.extend([text(":"), Expr::Subscript(integer(step).into())]);
                }
                Expr::Joined(parts)
            }
        }
    }
}

/// The axes counted from the front and sorted, if that can be done.
fn resolved(axes: &[i64], rank: Option<usize>) -> Option<Vec<usize>> {
    let resolve = |&axis: &i64| match rank {
        Some(rank) => resolve_axis(axis, rank).ok(),
        None => usize::try_from(axis).ok().filter(|&axis| axis < MAX_RANK),
    };
    let mut axes = axes.iter().map(resolve).collect::<Option<Vec<_>>>()?;
    axes.arrange();
    Some(axes)
}

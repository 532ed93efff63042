//! RotaryEmbedding, for heads whose two halves are turned against each other.

use super::Fusion;
use super::scene::{Scene, may_be_equal};
use crate::edit::{AxisSlice, Meaning};
use crate::expand::sizes::{Size, size_list};
use crate::graph::{Builder, Operand, ValueId};
use crate::{Dim, Op, Result, emit};

/// How far up the proof that two halves are equal may go.
const MAX_DEPTH: usize = 12;

/// `x` has the axes batch, head, position and feature.
struct Rotation {
    x: ValueId,
    cos: ValueId,
    sin: ValueId,
}

pub(super) fn find(scene: &mut Scene<'_>, output: ValueId) -> Option<Fusion> {
    scene.has(Op::RotaryEmbedding).then_some(())?;
    let whole = scene.maybe(|scene| of_the_whole(scene, output));
    let has_both_halves = whole.is_some();
    let Rotation { x, cos, sin } = whole.or_else(|| of_the_halves(scene, output))?;
    let [batch, _, length, width] = scene.shape(x).dims()? else { return None };
    let half = width.fixed()? / 2;
    let fits = |angles: ValueId| {
        let shape = scene.shape(angles);
        let size = |axis: i64| {
            if shape.rank() < Some(-axis as usize) { Dim::Fixed(1) } else { shape.dim(axis) }
        };
        let broadcasts =
            |axis, to: &Dim| size(axis) == Dim::Fixed(1) || may_be_equal(&size(axis), to);
        let own_width = if has_both_halves { 2 * half } else { half };
        matches!(shape.rank(), Some(2..=4))
            && broadcasts(-4, batch)
            && size(-3) == Dim::Fixed(1)
            && broadcasts(-2, length)
            && size(-1) == own_width.into()
    };
    (fits(cos) && fits(sin)).then_some(())?;
    let [x, cos, sin] = [x, cos, sin].map(|it| scene.operand(it));
    let fusion = Fusion::new(output, move |builder| {
        let (cos, sin) = (table(builder, &cos, &x, half)?, table(builder, &sin, &x, half)?);
        emit!(builder, RotaryEmbedding(x, cos, sin))
    });
    Some(Fusion { needs_real_inputs: has_both_halves, ..fusion })
}

/// The operator takes one half of the angles, for each sample and position.
fn table(builder: &mut Builder<'_>, angles: &Operand, x: &Operand, half: i64) -> Result<Operand> {
    let mut table = angles.clone();
    if table.rank()? == 4 {
        table = emit!(builder, Squeeze(table, [1]))?;
    }
    if table.fact.shape().dim(-1) != half.into() {
        table = emit!(builder, Slice(table, [0], [half], [-1]))?;
    }
    let sizes = size_list(builder, &[Size::Of(x, 0), Size::Of(x, 2), Size::Is(1)])?;
    emit!(builder, Expand(table, sizes))
}

/// `x * cos + concat(-second, first) * sin`, where the angles repeat.
fn of_the_whole(scene: &mut Scene<'_>, value: ValueId) -> Option<Rotation> {
    let terms = scene.take(value, &[Op::Add])?.pair()?;
    scene.either(terms, |scene, straight, crossed| {
        let (straight, crossed) =
            (scene.take(straight, &[Op::Mul])?.pair()?, scene.take(crossed, &[Op::Mul])?.pair()?);
        scene.either(crossed, |scene, turned, sin| {
            let [negated, first] = take_concat(scene, turned)?;
            let second = scene.take(negated, &[Op::Neg])?.value(0)?;
            let x = whole_of(scene, first, second)?;
            let cos = straight[1 - straight.iter().position(|&it| it == x)?];
            [cos, sin]
                .iter()
                .all(|&it| repeats(scene, it, MAX_DEPTH) == Some(true))
                .then_some(Rotation { x, cos, sin })
        })
    })
}

/// `concat(first * cos - second * sin, first * sin + second * cos)`.
fn of_the_halves(scene: &mut Scene<'_>, value: ValueId) -> Option<Rotation> {
    let [difference, sum] = take_concat(scene, value)?;
    let terms = [scene.take(difference, &[Op::Sub])?.pair()?, scene.take(sum, &[Op::Add])?.pair()?]
        .concat();
    let products = terms
        .into_iter()
        .map(|it| scene.take(it, &[Op::Mul])?.pair())
        .collect::<Option<Vec<_>>>()?;
    scene.either(products[0], |scene, first, cos| {
        scene.either(products[1], |scene, second, sin| {
            let is_in_sum = |a, b| products[2..].iter().any(|it| *it == [a, b] || *it == [b, a]);
            (is_in_sum(first, sin) && is_in_sum(second, cos)).then_some(())?;
            Some(Rotation { x: whole_of(scene, first, second)?, cos, sin })
        })
    })
}

fn take_concat(scene: &mut Scene<'_>, value: ValueId) -> Option<[ValueId; 2]> {
    scene.take(value, &[Op::Concat]).filter(|node| node.axis() == Some(3))?.pair()
}

/// The value whose last axis these are the halves of.
fn whole_of(scene: &mut Scene<'_>, first: ValueId, second: ValueId) -> Option<ValueId> {
    let [a, b] = [first, second].map(|half| scene.take(half, &[Op::Slice, Op::Split]));
    let (a, b) = (a?, b?);
    let x = a.value(0).filter(|&x| b.value(0) == Some(x))?;
    let half = scene.shape(x).dim(3).exact_div(&Dim::Fixed(2));
    [first, second].iter().all(|&it| scene.shape(it).dim(3).is(&half)).then_some(())?;
    let starts_at = |node: &Meaning, starts: &[i64]| matches!(node.slices().as_deref(), Some([AxisSlice { axis: 3, start: Some(start), step: 1, .. }]) if starts.contains(start));
    let is_split = a.op == Op::Split
        && a.axis() == Some(3)
        && scene.graph[scene.graph[first].producer()?].results() == [first, second];
    let half = half.fixed()?;
    (is_split || starts_at(&a, &[0]) && starts_at(&b, &[half, -half])).then_some(x)
}

/// Whether the two halves of the last axis are equal. The nodes on the way stay.
fn repeats(scene: &Scene<'_>, value: ValueId, depth: usize) -> Option<bool> {
    let graph = scene.graph;
    if let Some(array) = scene.constant(value) {
        let (last, size) =
            (array.rank().saturating_sub(1), array.dims().last().copied().unwrap_or(1));
        let half = |start| array.clone().sliced(last, start, size / 2, 1).ok();
        return Some(size == 1 || half(0)? == half(size / 2)?);
    }
    let node = Meaning::of(graph, graph[value].producer()?).filter(|_| depth > 0)?;
    let last = node.shape(0).rank()?.checked_sub(1)?;
    let keeps_last_axis = match node.op {
        Op::Concat => {
            return Some(node.axis() == Some(last) && node.pair().is_some_and(|[a, b]| a == b));
        }
        op if op.is_elementwise() => {
            return Some(
                node.values()?.into_iter().all(|it| repeats(scene, it, depth - 1) == Some(true)),
            );
        }
        Op::Gather => node.axis()? != last,
        Op::Slice => node.slices()?.iter().all(|slice| slice.axis != last),
        Op::Expand | Op::Reshape | Op::Squeeze | Op::Unsqueeze => {
            node.shape(0).dim(-1).is(&scene.shape(value).dim(-1))
        }
        _ => false,
    };
    Some(keeps_last_axis && repeats(scene, node.value(0)?, depth - 1)?)
}

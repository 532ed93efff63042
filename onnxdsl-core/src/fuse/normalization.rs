//! LayerNormalization and RMSNormalization, and InstanceNormalization where the sizes are open.

use super::Fusion;
use super::scene::{Line, Product, Scene};
use super::transposes::inverse;
use crate::graph::{Builder, Operand, ValueId};
use crate::{Array, Dim, Dims, Op, Result, Shape, emit};

/// `x` over the root of its variance, or of the mean of its squares, along some axes.
struct Normalized {
    x: ValueId,
    is_centred: bool,
    axes: Dims,
    epsilon: f32,
}

/// A mean along some axes that broadcasts against what it is the mean of.
struct Mean {
    of: ValueId,
    axes: Dims,
}

pub(super) fn find(scene: &mut Scene<'_>, value: ValueId) -> Option<Fusion> {
    let (normalized, scale, bias) =
        scene.maybe(|it| in_order(it, value)).or_else(|| distributed(scene, value))?;
    let Normalized { x, is_centred, ref axes, .. } = normalized;
    let (shape, op) =
        (scene.shape(x), if is_centred { Op::LayerNormalization } else { Op::RMSNormalization });
    let sizes: Option<Dims> =
        axes.iter().map(|&axis| shape.dim(axis as i64).fixed().map(|it| it as usize)).collect();
    let Some(sizes) = sizes else {
        return per_channel(scene, value, &normalized)
            .filter(|_| scale.is_none() && bias.is_none());
    };
    scene.has(op).then_some(())?;

    let fitted =
        |scene: &Scene<'_>, parameter: ValueId| as_parameter(scene, parameter, shape, axes, &sizes);
    let (mut output, mut parameters) = (value, [None, None]);
    let steps = [(Op::Mul, scale), (Op::Add, bias)].into_iter().take(1 + usize::from(is_centred));
    for (parameter, (op, given)) in parameters.iter_mut().zip(steps) {
        if let Some(given) = given {
            *parameter = Some(fitted(scene, given)?);
        } else if bias.is_none() {
            let next = scene.maybe(|scene| {
                scene
                    .take_reader(output, op)
                    .and_then(|(result, it)| Some((result, fitted(scene, it)?)))
            });
            (output, *parameter) = next.map_or((output, None), |(result, it)| (result, Some(it)));
        }
    }
    let (x, rank) = (scene.operand(x), shape.rank()?);
    Some(Fusion::new(output, move |builder| {
        write(builder, &x, &normalized, rank, &sizes, parameters)
    }))
}

/// The axes come last for the operator.
fn write(
    builder: &mut Builder<'_>,
    x: &Operand,
    Normalized { is_centred, axes, epsilon, .. }: &Normalized,
    rank: usize,
    sizes: &[usize],
    [scale, bias]: [Option<Operand>; 2],
) -> Result<Operand> {
    let mut built = |it: Operand| match (it.value, it.fact.constant()) {
        (None, Some(array)) => builder.constant(array.clone()),
        _ => Ok(it),
    };
    let (scale, bias) = (scale.map(&mut built).transpose()?, bias.map(&mut built).transpose()?);
    let scale = scale.map_or_else(
        || builder.constant_like(Array::scalar(1.0).broadcast_to(sizes)?.to_dense(), x),
        Ok,
    )?;
    let order: Vec<_> = (0..rank)
        .filter(|it| !axes.contains(it))
        .chain(axes.iter().copied())
        .map(|it| it as i64)
        .collect();
    let is_turned = !order.is_sorted();
    let x = if is_turned { emit!(builder, Transpose(x, perm = &order[..]))? } else { x.clone() };
    let (axis, epsilon) = (-(axes.len() as i64), *epsilon);
    let y = match is_centred {
        true => emit!(builder, LayerNormalization(x, scale, bias, axis = axis, epsilon = epsilon))?,
        false => emit!(builder, RMSNormalization(x, scale, axis = axis, epsilon = epsilon))?,
    };
    if is_turned { emit!(builder, Transpose(y, perm = inverse(&order))) } else { Ok(y) }
}

/// A scale or bias with just the normalised axes. One that has no value yet is a new constant.
fn as_parameter(
    scene: &Scene<'_>,
    value: ValueId,
    input: &Shape,
    axes: &[usize],
    sizes: &[usize],
) -> Option<Operand> {
    let (own, rank) = (scene.shape(value).to_fixed()?, input.rank()?);
    if own[..] == *sizes && axes.iter().copied().eq(rank - axes.len()..rank) {
        return Some(scene.operand(value));
    }
    let size = |axis| axes.iter().position(|&it| it == axis).map_or(1, |at| sizes[at]);
    let spread = scene.constant(value)?.broadcast_to(&Dims::from_iter((0..rank).map(size))).ok()?;
    Some(Operand::from(&spread.to_dense().reshaped(sizes).ok()?.into()))
}

fn per_channel(scene: &Scene<'_>, output: ValueId, normalized: &Normalized) -> Option<Fusion> {
    let (shape, epsilon) = (scene.shape(normalized.x), normalized.epsilon);
    let channels = shape.dim(1).fixed()? as usize;
    (normalized.is_centred && normalized.axes.iter().copied().eq(2..shape.rank()?)).then_some(())?;
    let x = scene.operand(normalized.x);
    Some(Fusion::new(output, move |builder| {
        let [scale, bias] =
            [1.0, 0.0].map(|it| builder.constant_like(Array::vector(vec![it; channels]), &x));
        emit!(builder, InstanceNormalization(x, scale?, bias?, epsilon = epsilon))
    }))
}

/// With the scale and the bias, where they are part of the spelling.
type Found = (Normalized, Option<ValueId>, Option<ValueId>);

/// `(x - mean) * rsqrt(variance + epsilon) * scale`, in any order, as PyTorch and Paddle have it.
fn in_order(scene: &mut Scene<'_>, value: ValueId) -> Option<Found> {
    let (spread, rest) = over_root(scene.product(value))?;
    match rest[..] {
        [only] => Some((normalized(scene, only, spread)?, None, None)),
        [a, b] => scene.either([a, b], |scene, it, scale| {
            Some((normalized(scene, it, spread)?, Some(scale), None))
        }),
        _ => None,
    }
}

/// `x * factor + (bias - mean * factor)`, as Keras has it.
fn distributed(scene: &mut Scene<'_>, value: ValueId) -> Option<Found> {
    let terms = scene.take(value, &[Op::Add])?.pair()?;
    scene.either(terms, |scene, scaled, offset| {
        let [bias, scaled_mean] = scene.take(offset, &[Op::Sub])?.pair()?;
        let (first, second) =
            (scene.take(scaled, &[Op::Mul])?.pair()?, scene.take(scaled_mean, &[Op::Mul])?.pair()?);
        scene.either(first, |scene, x, factor| {
            let mean = second[1 - second.iter().position(|&it| it == factor)?];
            let (spread, rest) = over_root(scene.product(factor))?;
            let (Line { value: variance, times: 1.0, plus }, ..=1) =
                (scene.line(spread), rest.len())
            else {
                return None;
            };
            let Mean { axes, .. } = broadcast_mean(scene, mean, x).filter(|mean| mean.of == x)?;
            is_variance(scene, variance, x, &axes)?;
            Some((
                Normalized { x, is_centred: true, axes, epsilon: plus as f32 },
                rest.first().copied(),
                Some(bias),
            ))
        })
    })
}

/// What is under the one root that a product is divided by, and its other factors.
fn over_root(product: Product) -> Option<(ValueId, Vec<ValueId>)> {
    let (roots, rest): (Vec<_>, Vec<_>) =
        product.factors.into_iter().partition(|&(_, power)| power != 1.0);
    let ([(spread, -0.5)], 1.0) = (&roots[..], product.coefficient) else { return None };
    Some((*spread, rest.into_iter().map(|(value, _)| value).collect()))
}

fn normalized(scene: &mut Scene<'_>, numerator: ValueId, spread: ValueId) -> Option<Normalized> {
    let (variance, epsilon) = scene
        .maybe(|scene| {
            let terms = scene.take(spread, &[Op::Add])?.pair()?;
            scene.either(terms, |scene, variance, epsilon| {
                Some((variance, scene.number(epsilon, variance)? as f32))
            })
        })
        .unwrap_or((spread, 0.0));
    let centred = scene.maybe(|scene| {
        let (x, axes) = deviation(scene, numerator)?;
        is_variance(scene, variance, x, &axes)?;
        Some(Normalized { x, is_centred: true, axes, epsilon })
    });
    centred.or_else(|| {
        let Mean { of, axes } = broadcast_mean(scene, variance, numerator)?;
        (squared(scene, of)? == numerator).then_some(Normalized {
            x: numerator,
            is_centred: false,
            axes,
            epsilon,
        })
    })
}

/// For `x - mean(x)`, gives `x` and the axes.
fn deviation(scene: &mut Scene<'_>, value: ValueId) -> Option<(ValueId, Dims)> {
    let [x, mean] = scene.take(value, &[Op::Sub])?.pair()?;
    broadcast_mean(scene, mean, x).filter(|mean| mean.of == x).map(|mean| (x, mean.axes))
}

/// The mean of the squared deviations, or the mean of the squares less the square of the mean.
fn is_variance(scene: &mut Scene<'_>, value: ValueId, x: ValueId, axes: &Dims) -> Option<()> {
    let mut value = without_views(scene, value, x, axes)?;
    let direct = scene.maybe(|scene| {
        let squares = mean(scene, value).filter(|mean| mean.axes == *axes)?.of;
        let base = squared(scene, squares)?;
        (deviation(scene, base)? == (x, axes.clone())).then_some(())
    });
    direct.or_else(|| {
        let floored = scene.maybe(|scene| {
            let node = scene.take(value, &[Op::Max, Op::Relu])?;
            let Some(pair) = node.pair() else {
                return node.value(0).filter(|_| node.op == Op::Relu);
            };
            scene.either(pair, |scene, it, floor| (scene.number(floor, it)? == 0.0).then_some(it))
        });
        value = floored.unwrap_or(value);
        let [of_squares, square] = scene.take(value, &[Op::Sub])?.pair()?;
        let base = squared(scene, square)?;
        let (first, second) = (mean(scene, base)?, mean(scene, of_squares)?);
        let is_aligned = scene.shape(base).rank() == scene.shape(of_squares).rank();
        (is_aligned
            && (first.of, squared(scene, second.of)?) == (x, x)
            && [first.axes, second.axes].iter().all(|it| it == axes))
        .then_some(())
    })
}

fn squared(scene: &mut Scene<'_>, value: ValueId) -> Option<ValueId> {
    let node = scene.take(value, &[Op::Mul, Op::Pow])?;
    let [a, b] = node.pair()?;
    (if node.op == Op::Mul { a == b } else { scene.number(b, a) == Some(2.0) }).then_some(a)
}

/// ReduceMean, or ReduceSum over the number of terms. It may have lost the axes.
fn mean(scene: &mut Scene<'_>, value: ValueId) -> Option<Mean> {
    let (value, times) = scene.scaled(value);
    let node = scene.take(value, &[Op::ReduceMean, Op::ReduceSum])?;
    let axes = node.reduced_axes().filter(|axes| !axes.is_empty())?;
    let count = || {
        axes.iter()
            .fold(Dim::Fixed(1), |count, &axis| count * node.shape(0).dim(axis as i64))
            .fixed()
    };
    let divisor = if node.op == Op::ReduceSum { count()? as f64 } else { 1.0 };
    scene.is_near(times * divisor, 1.0).then_some(Mean { of: node.value(0)?, axes })
}

fn broadcast_mean(scene: &mut Scene<'_>, value: ValueId, x: ValueId) -> Option<Mean> {
    let mut source = value;
    while let Some(view) = scene.pass(source, VIEWS) {
        source = view.value(0)?;
    }
    let mean = mean(scene, source)?;
    without_views(scene, value, x, &mean.axes).map(|_| mean)
}

const VIEWS: &[Op] = &[Op::Expand, Op::Reshape, Op::Unsqueeze];

/// For a statistic of `x` along `axes`: goes up through the nodes that give it those axes back.
fn without_views(
    scene: &mut Scene<'_>,
    mut value: ValueId,
    x: ValueId,
    axes: &[usize],
) -> Option<ValueId> {
    let full = scene.shape(x).dims()?;
    // A reduction that keeps its axes is lined up, whatever is known of the sizes.
    (scene.shape(value).rank() == Some(full.len())).then_some(())?;
    while let Some(view) = scene.pass(value, VIEWS) {
        // JAX expands to the very sizes that it has reshaped to.
        let inner = scene.graph[view.value(0)?].producer().map(|node| &scene.graph[node]);
        if view.op == Op::Expand
            && inner.is_some_and(|it| it.is(Op::Reshape) && it.input(1) == view.value(1))
        {
            value = view.value(0)?;
            continue;
        }
        let own = scene.shape(value).dims().filter(|dims| dims.len() == full.len())?;
        let is_expanded = view.op == Op::Expand;
        let like = if is_expanded {
            view.shape(0).dims().filter(|it| it.len() == full.len())?
        } else {
            full
        };
        let is_whole =
            |axis: usize| own[axis] == Dim::Fixed(1) || is_expanded && own[axis].is(&full[axis]);
        let unproven =
            (0..full.len()).filter(|axis| !axes.contains(axis) && !own[*axis].is(&like[*axis]));
        // A Reshape keeps the number of elements, which settles one size.
        (axes.iter().copied().all(is_whole) && unproven.count() <= usize::from(!is_expanded))
            .then_some(())?;
        value = view.value(0)?;
    }
    Some(value)
}

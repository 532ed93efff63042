//! Changes to the pooling operators.

use super::{Builder, Change, Draft, Operand, Outcome};
use crate::expand::sizes::is_filled;
use crate::infer::Slide;
use crate::{Array, Op, Result, attributes, emit, error};

pub(super) const CHANGES: &[Change] = &[
    Change::at(10, &[Op::AveragePool, Op::MaxPool]).down(without_ceil_mode),
    Change::at(18, &[Op::LpPool]).down(lp_pool_without_options),
    Change::at(19, &[Op::AveragePool]).down(without_dilations),
    // Going up needs no step: a window that starts in the padding had no defined value, and
    // onnxruntime leaves it out at every opset.
    Change::at(22, &[Op::AveragePool, Op::LpPool, Op::MaxPool]).down(without_dropped_windows),
];

fn without_dropped_windows(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let (shape, slides) = (draft.input(0)?.fact.shape(), Slide::declared(&draft.operation())?);
    let keeps_all =
        |(axis, slide): (i64, &Slide)| slide.drops_last_window(&shape.dim(axis)) == Some(false);
    // onnxruntime refuses padding as large as the kernel, even a dilated one. Such a pool stays as it
    // is, since runtimes drop the window at every opset.
    let fits = |slide: &Slide| {
        slide.end_pad_for_rounding_down().is_ok_and(|pad| slide.kernel.is_at_least(pad + 1))
    };
    if !(2..).zip(&slides).all(keeps_all) && slides.iter().all(fits) {
        round_down(builder, draft)?;
    }
    Ok(Outcome::Kept)
}

fn without_ceil_mode(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    if Slide::declared(&draft.operation())?.iter().all(|slide| slide.dilation == 1) {
        draft.attributes.remove("dilations");
    }
    round_down(builder, draft).map(|()| Outcome::Kept)
}

fn lp_pool_without_options(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    round_down(builder, draft)?;
    without_dilations(builder, draft)
}

/// Replaces `ceil_mode` by as much padding at the end as gives the same windows at every size.
fn round_down(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<()> {
    let slides = Slide::declared(&draft.operation())?;
    draft.attributes.remove("ceil_mode");
    if !slides.iter().any(|slide| slide.rounds_up) {
        return Ok(());
    }
    let mut ends =
        slides.iter().map(Slide::end_pad_for_rounding_down).collect::<Result<Vec<_>>>()?;
    let mut begins: Vec<i64> = slides.iter().map(|slide| slide.pads[0]).collect();
    if draft.operation().flag("count_include_pad") {
        // The given padding counts and the added does not, so the given becomes data.
        let given: Vec<i64> = slides.iter().map(|slide| slide.pads[1]).collect();
        let pads = [&[0, 0], &begins[..], &[0, 0], &given].concat();
        draft.set_input(0, emit!(builder, Pad(draft.input(0)?, pads))?);
        draft.attributes.remove("count_include_pad");
        begins.fill(0);
        ends.iter_mut().zip(given).for_each(|(end, given)| *end -= given);
    }
    draft.attributes.set("pads", [begins, ends].concat());
    Ok(())
}

fn without_dilations(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let slides = Slide::declared(&draft.operation())?;
    if slides.iter().all(|slide| slide.dilation == 1) {
        draft.attributes.remove("dilations");
        return Ok(Outcome::Kept);
    }
    round_down(builder, draft)?;
    let (operation, x) = (draft.operation(), draft.input(0)?);
    let result = if draft.op == Op::LpPool {
        let p = operation.int("p")? as f64;
        let exponent = builder.constant_like(Array::scalar(p), x)?;
        let root = builder.constant_like(Array::scalar(1.0 / p), x)?;
        let powers = emit!(builder, Pow(Abs(x), exponent))?;
        let sums = window_sums(builder, draft, &powers)?;
        emit!(builder, Pow(sums, root))?
    } else {
        let counts = if operation.flag("count_include_pad") {
            let taps: f64 =
                operation.ints("kernel_shape")?.iter().map(|&size| size as f64).product();
            builder.constant_like(Array::scalar(taps), x)?
        } else {
            let shape = emit!(builder, Shape(x))?;
            let ones = ones(builder, &shape, x)?;
            window_sums(builder, draft, &ones)?
        };
        let sums = window_sums(builder, draft, x)?;
        emit!(builder, Div(sums, counts))?
    };
    Ok(result.into())
}

fn ones(builder: &mut Builder<'_>, shape: &Operand, like: &Operand) -> Result<Operand> {
    let one = builder.constant_like(Array::scalar(1_f32), like)?;
    emit!(builder, Expand(one, shape))
}

/// Convolves each channel with ones. The channels become a spatial axis, so that their number
/// need not be known.
fn window_sums(builder: &mut Builder<'_>, pool: &Draft, x: &Operand) -> Result<Operand> {
    let operation = pool.operation();
    let (mode, slides) = (operation.string("auto_pad")?, Slide::declared(&operation)?);
    // onnxruntime's Conv cannot pad by itself round a dilated kernel.
    let (x, mode) = match slides.iter().any(Slide::keeps_size) {
        true => (&padded_to_keep_sizes(builder, x, &slides, mode == "SAME_UPPER")?, "VALID"),
        false => (x, mode),
    };
    let mut attributes = attributes!(auto_pad = mode);
    for name in ["strides", "dilations"] {
        if let Some(values) = operation.optional_ints(name) {
            attributes.set(name, [&[1], values].concat());
        }
    }
    if let Some(pads) = operation.optional_ints("pads") {
        let (begins, ends) = pads.split_at(pads.len() / 2);
        attributes.set("pads", [&[0], begins, &[0], ends].concat());
    }
    let shape = builder.ints(&[&[1, 1, 1], operation.ints("kernel_shape")?].concat())?;
    let (weights, axis) = (ones(builder, &shape, x)?, builder.ints(&[1])?);
    // No window fits into no channels, so one is added and then cut off.
    let may_be_empty = !is_filled(pool.input(0)?, 1);
    let x = if may_be_empty { &emit!(builder, Pad(x, [0, 1], _, [1]))? } else { x };
    let volume = emit!(builder, Unsqueeze(x, axis))?;
    let sums = builder.apply_with(Op::Conv, &[&volume, &weights], &attributes)?;
    let sums = emit!(builder, Squeeze(sums, axis))?;
    if may_be_empty { emit!(builder, Slice(sums, [0], [-1], [1])) } else { Ok(sums) }
}

/// The odd element of the padding goes to the end if `is_upper`, and else to the start.
fn padded_to_keep_sizes(
    builder: &mut Builder<'_>,
    x: &Operand,
    slides: &[Slide],
    is_upper: bool,
) -> Result<Operand> {
    let strides = Vec::from_iter(slides.iter().map(|slide| slide.stride));
    let reaches =
        slides.iter().map(|slide| (slide.extent() - 1).fixed()).collect::<Option<Vec<_>>>();
    let reaches = reaches.ok_or_else(|| error!("the window is too large"))?;
    let after_last_start = emit!(builder, Mod(Sub(Shape(x, start = 2), 1_i64), strides))?;
    let total = emit!(builder, Max(Sub(reaches, after_last_start), 0_i64))?;
    let less = emit!(builder, Div(total, 2_i64))?;
    let more = emit!(builder, Sub(total, less))?;
    let (before, after) = if is_upper { (less, more) } else { (more, less) };
    emit!(builder, Pad(x, Concat([0, 0], before, [0, 0], after, axis = 0)))
}

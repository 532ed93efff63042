//! Col2Im as a scatter that adds into the padded image.

use super::{Expansion, Original};
use crate::graph::{Builder, Operand};
use crate::infer::Slide;
use crate::{Array, Dim, Op, Result, emit, error};

pub(super) const EXPANSIONS: &[(Op, Expansion)] = &[(Op::Col2Im, col2im)];

fn col2im(builder: &mut Builder<'_>, node: &Original<'_>) -> Result<Vec<Operand>> {
    let (input, image, block) = (node.input(0)?, node.input(1)?, node.input(2)?);
    let rank = image.fact.sizes().or(block.fact.sizes()).map(|sizes| sizes.len());
    let rank = rank.ok_or_else(|| error!("the length of `image_shape` is unknown; declare it"))?;
    let slides = Slide::all(node, &vec![Dim::Unknown; rank])?;
    let before: Vec<i64> = slides.iter().map(|slide| slide.pads[0]).collect();
    let both: Vec<i64> = slides.iter().map(|slide| slide.pads[0] + slide.pads[1]).collect();
    let padded = emit!(builder, Add(image, both))?;

    let (batch, mut channels) = (builder.size(input, 0)?, builder.size(input, 1)?);
    // `targets` gets an axis per axis of a block, and then one per axis of the blocks' grid.
    let (mut targets, rank) = (builder.constant(Array::scalar(0_i64))?, rank as i64);
    for (axis, slide) in (0_i64..).zip(&slides) {
        let size = emit!(builder, Gather(padded, axis))?;
        let taps = emit!(builder, Gather(block, axis))?;
        channels = emit!(builder, Div(channels, taps))?;
        let reach = emit!(builder, Mul(Sub(taps, 1_i64), slide.dilation))?;
        let offsets = emit!(builder, Range(0_i64, Add(reach, 1_i64), slide.dilation))?;
        let starts = emit!(builder, Range(0_i64, Sub(size, reach), slide.stride))?;
        let along = |axis| (axis..2 * rank).map(|at| if at == axis { -1 } else { 1 }).collect();
        let [in_block, in_grid]: [Vec<i64>; 2] = [axis, rank + axis].map(along);
        let positions = emit!(builder, Add(Reshape(offsets, in_block), Reshape(starts, in_grid)))?;
        targets = emit!(builder, Add(Mul(targets, size), positions))?;
    }

    let shape = emit!(builder, Concat(batch, channels, padded, axis = 0_i64))?;
    let targets = emit!(builder, Reshape(targets, [-1]))?;
    let updates =
        emit!(builder, Reshape(input, Concat(batch, channels, Shape(targets), axis = 0_i64)))?;
    let targets = emit!(builder, Expand(targets, Shape(updates)))?;
    let zero = builder.constant_like(Array::scalar(0_i64), input)?;
    let zeros =
        emit!(builder, Expand(zero, Concat(batch, channels, ReduceProd(padded), axis = 0_i64)))?;
    let sums =
        emit!(builder, ScatterElements(zeros, targets, updates, axis = 2_i64, reduction = "add"))?;
    let axes: Vec<i64> = (2..2 + rank).collect();
    Ok(vec![emit!(builder, Slice(Reshape(sums, shape), before, Add(image, before), axes))?])
}

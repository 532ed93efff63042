//! Moves between the channels of an image and square blocks of its pixels.

use super::spatial::of_rank;
use crate::infer::{Rule, Site};
use crate::{Dim, Op, Result, ensure};

pub(super) const RULES: &[(Op, Rule)] =
    &[(Op::DepthToSpace, depth_to_space), (Op::SpaceToDepth, space_to_depth)];

/// The side of a block.
fn block_size(site: &Site<'_>) -> Result<i64> {
    site.choice("mode", &[("DCR", ()), ("CRD", ())])?;
    let (size, largest) = (site.int("blocksize")?, i64::from(i32::MAX));
    ensure!((1..=largest).contains(&size), "`blocksize` is {size}, not from 1 to {largest}");
    Ok(size)
}

fn divided(name: &str, size: &Dim, divisor: i64) -> Result<Dim> {
    let divides = size.fixed().is_none_or(|size| size % divisor == 0);
    ensure!(divides, "the {name} is {size}, which is no multiple of {divisor}");
    Ok(size.floor_div(divisor))
}

fn depth_to_space(site: &mut Site<'_>) -> Result<()> {
    let (x, side) = (of_rank("the input", site.shape(0), 4)?, block_size(site)?);
    let depth = divided("depth", &x[1], side * side)?;
    site.set_shape(0, [x[0].clone(), depth, &x[2] * side, &x[3] * side]);
    Ok(())
}

fn space_to_depth(site: &mut Site<'_>) -> Result<()> {
    let (x, side) = (of_rank("the input", site.shape(0), 4)?, block_size(site)?);
    let (height, width) = (divided("height", &x[2], side)?, divided("width", &x[3], side)?);
    site.set_shape(0, [x[0].clone(), &x[1] * (side * side), height, width]);
    Ok(())
}

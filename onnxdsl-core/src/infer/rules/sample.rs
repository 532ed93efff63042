//! Sampling an image at the points of a grid.

use super::Interpolation;
use super::spatial::{expect_shape, of_rank};
use crate::infer::{Rule, Site};
use crate::ir::Operation;
use crate::{Dim, Op, Result, Shape, ensure};

pub(super) const RULES: &[(Op, Rule)] =
    &[(Op::AffineGrid, affine_grid), (Op::GridSample, grid_sample)];

/// What GridSample finds outside the image.
#[derive(Clone, Copy, PartialEq)]
pub enum Outside {
    Zeros,
    Border,
    Reflection,
}

impl Outside {
    pub fn of(operation: &Operation<'_>) -> Result<Self> {
        operation.choice(
            "padding_mode",
            &[("zeros", Self::Zeros), ("border", Self::Border), ("reflection", Self::Reflection)],
        )
    }
}

fn grid_sample(site: &mut Site<'_>) -> Result<()> {
    Interpolation::of(site)?;
    Outside::of(site)?;
    let Some(rank) = site.shape(0).rank().or(site.shape(1).rank()) else { return Ok(()) };
    ensure!(rank >= 3, "it needs a batch axis, a channel axis and at least one spatial axis");
    let input = of_rank("the input", site.shape(0), rank)?;
    let mut expected = vec![Dim::Unknown; rank];
    (expected[0], expected[rank - 1]) = (input[0].clone(), Dim::Fixed(rank as i64 - 2));
    let grid = expect_shape("the grid", site.shape(1), expected)?;
    let points = (1..rank as i64 - 1).map(|axis| grid.dim(axis));
    site.set_shape(0, [grid.dim(0), input[1].clone()].into_iter().chain(points).collect::<Shape>());
    Ok(())
}

fn affine_grid(site: &mut Site<'_>) -> Result<()> {
    let theta = of_rank("`theta`", site.shape(0), 3)?;
    let length = of_rank("`size`", site.shape(1), 1)?.remove(0);
    let hints = [length - 2, theta[1].clone(), &theta[2] - 1];
    let Some(axes) = hints.iter().find_map(Dim::fixed) else { return Ok(()) };
    ensure!(matches!(axes, 2 | 3), "the grid must have 2 or 3 axes, not {axes}");
    let size = site.input(1).sizes().map_or(Shape::UNKNOWN, Shape::from);
    let theta =
        expect_shape("`theta`", site.shape(0), [size.dim(0), axes.into(), (axes + 1).into()])?;
    let points = (2..axes + 2).map(|axis| size.dim(axis));
    site.set_shape(
        0,
        [theta.dim(0)].into_iter().chain(points).chain([axes.into()]).collect::<Shape>(),
    );
    Ok(())
}

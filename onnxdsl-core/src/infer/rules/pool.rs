//! Pooling, its inverse, and pooling across channels (LRN).

use super::arithmetic::same_shape;
use super::spatial::{expect_shape, of_rank, slid};
use crate::infer::{Rule, Site, Slide};
use crate::{Dim, Op, Result, Shape, ensure};

pub(super) const RULES: &[(Op, Rule)] = &[
    (Op::AveragePool, pool),
    (Op::GlobalAveragePool, global_pool),
    (Op::GlobalLpPool, global_pool),
    (Op::GlobalMaxPool, global_pool),
    (Op::LRN, lrn),
    (Op::LpPool, pool),
    (Op::MaxPool, pool),
    (Op::MaxUnpool, max_unpool),
];

fn windowed(site: &Site<'_>, resize: fn(&Slide, &Dim) -> Result<Dim>) -> Result<Shape> {
    let slides = Slide::declared(site)?;
    let input = of_rank("for this `kernel_shape`, the input", site.shape(0), slides.len() + 2)?;
    slid([input[0].clone(), input[1].clone()], &slides, &input[2..], resize)
}

fn check_exponent(site: &Site<'_>) -> Result<()> {
    ensure!(site.optional_int("p").is_none_or(|p| p > 0), "`p` must be positive");
    Ok(())
}

fn check_channels(shape: &Shape) -> Result<()> {
    ensure!(shape.rank().is_none_or(|rank| rank >= 2), "it needs a batch axis and a channel axis");
    Ok(())
}

fn pool(site: &mut Site<'_>) -> Result<()> {
    check_exponent(site)?;
    let order = site.optional_int("storage_order").unwrap_or(0);
    ensure!(matches!(order, 0 | 1), "`storage_order` must be 0 or 1, not {order}");
    let shape = windowed(site, Slide::windows)?;
    site.set_shape(0, &shape);
    site.set_shape(1, shape);
    Ok(())
}

fn global_pool(site: &mut Site<'_>) -> Result<()> {
    check_exponent(site)?;
    check_channels(site.shape(0))?;
    if let Some(dims) = site.shape(0).dims() {
        let mut dims = dims.to_vec();
        dims[2..].fill(Dim::Fixed(1));
        site.set_shape(0, dims);
    }
    Ok(())
}

fn max_unpool(site: &mut Site<'_>) -> Result<()> {
    expect_shape("the indices", site.shape(1), site.shape(0))?;
    let mut shape = windowed(site, Slide::transposed_size)?;
    if let (Some(requested), Some(rank)) = (site.optional_input(2), shape.rank()) {
        expect_shape("`output_shape`", requested.shape(), Shape::fixed(&[rank]))?;
        let mut expected = vec![Dim::Unknown; rank];
        (expected[0], expected[1]) = (shape.dim(0), shape.dim(1));
        shape = expect_shape(
            "the output",
            &requested.sizes().map_or(Shape::UNKNOWN, Shape::from),
            expected,
        )?;
    }
    site.set_shape(0, shape);
    Ok(())
}

fn lrn(site: &mut Site<'_>) -> Result<()> {
    ensure!(site.int("size")? > 0, "`size` must be positive");
    check_channels(site.shape(0))?;
    same_shape(site)
}

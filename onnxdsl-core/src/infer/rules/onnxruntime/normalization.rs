//! Layer normalisation, joined with what comes before it in a transformer.

use super::ANY;
use crate::infer::rules::expected::{expect_broadcast, expect_rank, expect_shape, expect_together};
use crate::infer::rules::layout::with_size;
use crate::infer::rules::normalization::layer;
use crate::infer::{Rule, Site};
use crate::{DataType, Dim, Op, Result, ensure};

pub(crate) const RULES: &[(Op, Rule)] = &[
    (Op::MsEmbedLayerNormalization, embed),
    (Op::MsSkipLayerNormalization, skip),
    (Op::MsSkipSimplifiedLayerNormalization, skip),
    (Op::SimplifiedLayerNormalization, layer),
];

fn skip(site: &mut Site<'_>) -> Result<()> {
    let shape = site.shape(0);
    let fits = shape.rank().is_none_or(|rank| matches!(rank, 2 | 3));
    ensure!(fits, "`input` must have two or three axes, but has the shape {shape}");
    expect_broadcast(site, 1, shape)?;
    for position in 2..5 {
        expect_shape(site, position, [&shape.dim(-1)])?;
    }
    let statistics = with_size(shape, -1, Dim::Fixed(1))?;
    for (output, shape) in [shape, &statistics, &statistics, shape].into_iter().enumerate() {
        site.set_shape(output, shape);
    }
    Ok(())
}

fn embed(site: &mut Site<'_>) -> Result<()> {
    expect_together(site, [1, 4])?;
    let [batch, length] = expect_rank(site, 0)?;
    let [_, width] = expect_rank(site, 2)?;
    for (ids, table, vector) in [(1, 3, 5), (7, 4, 6)] {
        expect_shape(site, ids, [&batch, &length])?;
        expect_shape(site, table, [ANY, &width])?;
        expect_shape(site, vector, [&width])?;
    }
    expect_shape(site, 8, [ANY, &length])?;
    expect_broadcast(site, 8, &[batch.clone(), length.clone()].into())?;
    site.set_tensor(1, DataType::I32, [batch.clone()]);
    let shape = [batch, length, width];
    site.set_shape(0, shape.clone());
    site.set_shape(2, shape);
    Ok(())
}

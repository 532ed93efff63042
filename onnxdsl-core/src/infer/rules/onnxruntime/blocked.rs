//! Weights of a few bits, with a scale for each block.

use super::{expect_count, refuse_attributes};
use crate::array::resolve_axis;
use crate::infer::rules::expected::{expect_shape, positive};
use crate::infer::rules::layout::with_size;
use crate::infer::{Rule, Site};
use crate::ir::Operation;
use crate::{DataType, Dim, Op, Result, Shape, ensure};

pub(crate) const RULES: &[(Op, Rule)] =
    &[(Op::MsGatherBlockQuantized, gather), (Op::MsMatMulNBits, matmul)];

/// No size in an attribute may be larger, so that products of two never overflow.
const LARGEST: i64 = i32::MAX as i64;

/// How many numbers each byte of packed weights holds.
pub fn numbers_per_byte(operation: &Operation<'_>) -> Result<i64> {
    let bits = operation.int("bits")?;
    ensure!(
        matches!(bits, 2 | 4 | 8),
        Unsupported,
        "attribute `bits` is {bits}, but only 2, 4 and 8 are supported"
    );
    Ok(8 / bits)
}

fn size(site: &Site<'_>, name: &str) -> Result<i64> {
    let size = positive(site, name)?;
    ensure!(size <= LARGEST, "attribute `{name}` is too large");
    Ok(size)
}

fn rounded_up(count: &Dim, group: i64) -> Dim {
    (count + (group - 1)).floor_div(group)
}

fn matmul(site: &mut Site<'_>) -> Result<()> {
    refuse_attributes(site, &["weight_prepacked"])?;
    let (inner, columns) = (Dim::Fixed(size(site, "K")?), Dim::Fixed(size(site, "N")?));
    let (block, per_byte) = (size(site, "block_size")?, numbers_per_byte(site)?);
    ensure!(block % per_byte == 0, "a block of {block} does not fill whole bytes");
    let (shape, blocks) = (site.shape(0), rounded_up(&inner, block));
    let fits = shape.rank() != Some(0) && shape.dim(-1).unify(&inner).is_ok();
    ensure!(fits, "the last size of `A` must be {inner}, but it has the shape {shape}");
    // Older tools wrote some of these as flat lists.
    expect_count(site, 1, &(&columns * &blocks * (block / per_byte)))?;
    expect_count(site, 2, &(&columns * &blocks))?;
    if let Some(dtype) = site.input(3).dtype() {
        ensure!(
            dtype != DataType::U8 || site.optional_input(4).is_none(),
            Unsupported,
            "`g_idx` is not supported with packed `zero_points`, which onnxruntime then ignores"
        );
        expect_count(
            site,
            3,
            &(&columns * rounded_up(&blocks, if dtype == DataType::U8 { per_byte } else { 1 })),
        )?;
    }
    expect_shape(site, 5, [&columns])?;
    site.set_shape(0, with_size(shape, -1, columns)?);
    Ok(())
}

fn gather(site: &mut Site<'_>) -> Result<()> {
    let (Some(dtype), Some(dims)) = (site.input(0).dtype(), site.shape(0).dims()) else {
        return Ok(());
    };
    let axis = resolve_axis(site.int("gather_axis")?, dims.len())?;
    let along = resolve_axis(site.int("quantize_axis")?, dims.len())?;
    let per_byte = if dtype == DataType::U8 { numbers_per_byte(site)? } else { 1 };
    let last = dims.len() - 1;
    ensure!(
        per_byte == 1 || (along == last && axis != last),
        "packed bytes need `quantize_axis` to be the last, and `gather_axis` another"
    );
    let mut sizes = dims.to_vec();
    sizes[last] = &sizes[last] * per_byte;

    let mut blocks = sizes.clone();
    blocks[along] = match site.flag("block_size") || !dtype.is_float() {
        true => rounded_up(&sizes[along], size(site, "block_size")?),
        false => Dim::Fixed(1),
    };
    if dtype.is_float() {
        ensure!(site.optional_input(3).is_none(), "{dtype} takes no `zero_points`");
        let is_shared =
            |axis: &usize| *axis != along && site.shape(2).dim(*axis as i64) == Dim::Fixed(1);
        (0..dims.len()).filter(is_shared).for_each(|axis| blocks[axis] = Dim::Fixed(1));
    }
    let expected = Shape::from(blocks.clone());
    site.shape(2).unify(&expected).map_err(|error| error.within("`scales`"))?;
    blocks[last] = rounded_up(&blocks[last], per_byte);
    site.shape(3).unify(&blocks.into()).map_err(|error| error.within("`zero_points`"))?;
    if let Some(indices) = site.shape(1).dims() {
        sizes.splice(axis..=axis, indices.iter().cloned());
        site.set_shape(0, sizes);
    }
    Ok(())
}

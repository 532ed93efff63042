//! Cutting a tensor into parts, and making one of repeated parts.

use super::layout::list;
use crate::array::resolve_axis;
use crate::infer::{Fact, Rule, Site};
use crate::types::Sizes;
use crate::{DataType, Dim, Op, Result, Shape, bail, ensure};

pub(super) const RULES: &[(Op, Rule)] = &[(Op::Split, split), (Op::Tile, tile)];

fn split(site: &mut Site<'_>) -> Result<()> {
    let (input, axis, count) = (site.input(0), site.int("axis")?, site.output_count);
    let whole = input.shape().dim(axis);
    let parts = match (site.optional_input(1), site.optional_int("num_outputs")) {
        (Some(_), None) => listed_parts(site, &whole)?,
        (None, Some(wanted)) => {
            ensure!(
                wanted == count as i64,
                "`num_outputs` is {wanted}, but it has {count} outputs"
            );
            equal_parts(&whole, count)?
        }
        _ => bail!("it takes exactly one of the input `split` and the attribute `num_outputs`"),
    };
    let Some(dims) = input.shape().dims() else { return Ok(()) };
    let axis = resolve_axis(axis, dims.len())?;
    let is_computed = site.inputs().all(|input| input.constant().is_some());
    let mut elements = if dims.len() == 1 && !is_computed { input.tracked() } else { None };
    for (output, part) in parts.into_iter().enumerate() {
        match (&mut elements, part.fixed().map(|len| len as usize)) {
            (Some(rest), Some(len)) if len <= rest.len() => {
                let taken: Sizes = rest.drain(..len).collect();
                site.set(output, Fact::of_sizes(DataType::I64, &[len], &taken));
            }
            _ => {
                elements = None;
                let mut dims = Sizes::from(dims);
                dims[axis] = part;
                site.set_shape(output, dims);
            }
        }
    }
    Ok(())
}

fn listed_parts(site: &Site<'_>, whole: &Dim) -> Result<Sizes> {
    let (listed, count) = (site.input(1), site.output_count);
    ensure!(
        listed.shape().unify(&Shape::fixed(&[count])).is_ok(),
        "`split` must hold a size for each of {count} outputs, but has the shape {}",
        listed.shape()
    );
    let parts = match listed.ints() {
        Some(sizes) => sizes.into_iter().map(Dim::Fixed).collect(),
        None => listed.sizes().unwrap_or_else(|| Sizes::from_elem(Dim::Unknown, count)),
    };
    let shown = || Shape::from(&parts[..]);
    let is_negative = |part: &Dim| matches!(part, Dim::Fixed(..0));
    ensure!(!parts.iter().any(is_negative), "`split` is {}, with a negative size", shown());
    let sum = parts.iter().fold(Dim::Fixed(0), |sum, part| sum + part);
    let overflows = sum == Dim::Unknown && parts.iter().all(|part| part.fixed().is_some());
    ensure!(
        !overflows && sum.unify(whole).is_ok(),
        "`split` is {}, which does not add up to the size {whole}",
        shown()
    );
    Ok(parts)
}

/// All but the last have the size that is rounded up.
fn equal_parts(whole: &Dim, count: usize) -> Result<Sizes> {
    let others = count as i64 - 1;
    let part = match whole.exact_div(&Dim::Fixed(count as i64)) {
        Dim::Unknown => (whole + others).floor_div(count as i64),
        exact => exact,
    };
    let last = whole - &part * others;
    ensure!(
        !matches!(last, Dim::Fixed(..0)),
        "the size {whole} is too small for {others} parts of {part} and one more"
    );
    Ok(std::iter::repeat_n(part, count - 1).chain([last]).collect())
}

fn tile(site: &mut Site<'_>) -> Result<()> {
    let input = site.shape(0);
    let Some(repeats) = list(site.input(1), "repeats")? else {
        site.set_shape(0, input.map(|_| Dim::Unknown));
        return Ok(());
    };
    let shown = || Shape::from(&repeats[..]);
    ensure!(
        input.rank().is_none_or(|rank| rank == repeats.len()),
        "`repeats` is {}, but needs a number for each axis of {input}",
        shown()
    );
    let is_negative = |count: &Dim| matches!(count, Dim::Fixed(..0));
    ensure!(!repeats.iter().any(is_negative), "`repeats` is {}, with a negative count", shown());
    let size = |(axis, count)| [&input.dim(axis), count].into_iter().product();
    site.set_shape(0, (0..).zip(&repeats).map(size).collect::<Shape>());
    Ok(())
}

//! Sequences and optionals. A sequence's item type holds what is true of every item.

use std::sync::Arc;

use super::expected::may_be_all_ones;
use super::layout::{with_new_axis, with_size};
use crate::infer::{Fact, Rule, Site};
use crate::ir::AttributeValue;
use crate::types::Sizes;
use crate::{DataType, Dim, Op, Result, Shape, Type, bail, ensure, error};

pub(super) const RULES: &[(Op, Rule)] = &[
    (Op::ConcatFromSequence, concat),
    (Op::Optional, optional),
    (Op::OptionalGetElement, optional_element),
    (Op::OptionalHasElement, scalar),
    (Op::SequenceAt, |site| {
        expect_one_element(site.input(1), "position")?;
        site.set(0, item_type(site.input(0)));
        Ok(())
    }),
    (Op::SequenceConstruct, |site| {
        let mut types = site.inputs().map(|input| &input.ty);
        let first = types.next().cloned().unwrap_or_default();
        give_sequence(site, types.try_fold(first, |all, ty| all.join(ty))?)
    }),
    (Op::SequenceEmpty, |site| {
        let dtype = site.optional_dtype("dtype")?.unwrap_or(DataType::F32);
        give_sequence(site, Type::Tensor(dtype, Shape::UNKNOWN))
    }),
    (Op::SequenceErase, |site| {
        expect_one_element(site.input(1), "position")?;
        give_sequence(site, item_type(site.input(0)))
    }),
    (Op::SequenceInsert, |site| {
        expect_one_element(site.input(2), "position")?;
        give_sequence(site, item_type(site.input(0)).join(&site.input(1).ty)?)
    }),
    (Op::SequenceLength, scalar),
    (Op::SplitToSequence, split),
];

pub(super) fn item_type(sequence: &Fact) -> Type {
    match &sequence.ty {
        Type::Sequence(item) => Type::clone(item),
        _ => Type::Unknown,
    }
}

/// Runtimes take any shape with one element where the standard asks for a scalar.
pub(super) fn expect_one_element(fact: &Fact, what: &str) -> Result<()> {
    let shape = fact.shape();
    ensure!(may_be_all_ones(shape), "the {what} must have one element, but has the shape {shape}");
    Ok(())
}

fn give_sequence(site: &mut Site<'_>, item: Type) -> Result<()> {
    site.set(0, Type::Sequence(Arc::new(item)));
    Ok(())
}

fn scalar(site: &mut Site<'_>) -> Result<()> {
    site.set_shape(0, Shape::scalar());
    Ok(())
}

fn concat(site: &mut Site<'_>) -> Result<()> {
    let Type::Tensor(dtype, item) = item_type(site.input(0)) else { return Ok(()) };
    let joined = if site.flag("new_axis") { with_new_axis } else { with_size };
    site.set_tensor(0, dtype, joined(&item, site.int("axis")?, Dim::Unknown)?);
    Ok(())
}

fn split(site: &mut Site<'_>) -> Result<()> {
    let (input, lengths) = (site.input(0), site.optional_input(1));
    ensure!(site.input(1).rank().is_none_or(|rank| rank < 2), "`split` must be a scalar or a list");
    let Some(dtype) = input.dtype() else { return give_sequence(site, Type::Unknown) };
    let Some(mut sizes) = input.shape().dims().map(Sizes::from) else {
        return give_sequence(site, input.ty.clone());
    };
    let axis = site.axis(sizes.len())?;
    match lengths {
        Some(lengths) => sizes[axis] = part_length(lengths, &sizes[axis])?,
        None if site.flag("keepdims") => sizes[axis] = Dim::Fixed(1),
        None => drop(sizes.remove(axis)),
    }
    give_sequence(site, Type::tensor(dtype, sizes))
}

/// The length of every part, if they all have the same.
fn part_length(split: &Fact, size: &Dim) -> Result<Dim> {
    let Some(lengths) = split.ints() else { return Ok(Dim::Unknown) };
    if let (Some(0), &[length]) = (split.rank(), &lengths[..]) {
        ensure!(length > 0, "`split` is {length}, but must be positive");
        let divides = size.exact_div(&Dim::Fixed(length)) != Dim::Unknown;
        return Ok(if divides { Dim::Fixed(length) } else { Dim::Unknown });
    }
    ensure!(lengths.iter().all(|&length| length >= 0), "`split` has a negative length");
    let total: i128 = lengths.iter().copied().map(i128::from).sum();
    ensure!(
        size.fixed().is_none_or(|size| i128::from(size) == total),
        "the lengths in `split` add up to {total}, but the axis has size {size}"
    );
    Ok(lengths.into_iter().map(Dim::Fixed).reduce(|a, b| a.join(&b)).unwrap_or_default())
}

fn optional(site: &mut Site<'_>) -> Result<()> {
    let item = match (site.optional_input(0), site.attributes.get("type")) {
        (Some(input), Some(AttributeValue::TypeProto(ty))) => (input.ty.unify(ty))
            .map_err(|_| error!("attribute `type` is {ty}, which the input is not"))?,
        (Some(input), _) => input.ty.clone(),
        (None, Some(AttributeValue::TypeProto(ty))) => Type::clone(ty),
        (None, _) => bail!("it needs an input or the attribute `type`"),
    };
    site.set(0, Type::Optional(Arc::new(item)));
    Ok(())
}

fn optional_element(site: &mut Site<'_>) -> Result<()> {
    match &site.input(0).ty {
        Type::Optional(item) => site.set(0, Type::clone(item)),
        present => site.set(0, present.clone()),
    }
    Ok(())
}

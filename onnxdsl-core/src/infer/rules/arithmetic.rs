//! Elementwise arithmetic on broadcast operands.

use super::expected::expect_scalars;
use crate::infer::{Rule, Site};
use crate::{Dim, Op, Result, ensure};

pub(super) const RULES: &[(Op, Rule)] = &[
    (Op::Abs, same_shape),
    (Op::Add, |site| on_sizes(site, |a, b| a + b)),
    (Op::Ceil, same_shape),
    (Op::Clip, clip),
    (Op::Div, |site| on_sizes(site, quotient)),
    (Op::Floor, same_shape),
    (Op::Max, |site| on_pair_of_sizes(site, |a, b| ordered(a, b).1)),
    (Op::Mean, broadcast),
    (Op::Min, |site| on_pair_of_sizes(site, |a, b| ordered(a, b).0)),
    (Op::Mod, modulo),
    (Op::Mul, |site| on_sizes(site, |a, b| a * b)),
    (Op::Neg, neg),
    (Op::Pow, broadcast),
    (Op::Sign, same_shape),
    (Op::Sub, |site| on_sizes(site, |a, b| a - b)),
    (Op::Sum, broadcast),
];

/// The output has the shape of the first input.
pub(super) fn same_shape(site: &mut Site<'_>) -> Result<()> {
    site.set_shape(0, site.shape(0));
    Ok(())
}

/// The output has the shape that all inputs broadcast to.
pub(super) fn broadcast(site: &mut Site<'_>) -> Result<()> {
    let mut shape = site.shape(0).clone();
    for input in site.inputs().skip(1) {
        if *input.shape() != shape {
            shape = shape.broadcast(input.shape())?;
        }
    }
    site.set_shape(0, shape);
    Ok(())
}

/// [`broadcast`], where `f` says what the operator makes of two sizes.
pub(super) fn on_sizes(site: &mut Site<'_>, f: fn(&Dim, &Dim) -> Dim) -> Result<()> {
    broadcast(site)?;
    site.track_pairs(f);
    Ok(())
}

fn on_pair_of_sizes(site: &mut Site<'_>, f: fn(&Dim, &Dim) -> Dim) -> Result<()> {
    if site.inputs().count() == 2 { on_sizes(site, f) } else { broadcast(site) }
}

/// The smaller and the larger, if their order is proven.
pub(super) fn ordered(a: &Dim, b: &Dim) -> (Dim, Dim) {
    let order = [(a, b), (b, a)].into_iter().find(|&(low, high)| (high - low).is_at_least(0));
    order.map(|(low, high)| (low.clone(), high.clone())).unwrap_or_default()
}

fn quotient(a: &Dim, b: &Dim) -> Dim {
    match (a, b) {
        (Dim::Fixed(a), Dim::Fixed(b)) => a.checked_div(*b).map_or(Dim::Unknown, Dim::Fixed),
        _ => a.exact_div(b),
    }
}

fn modulo(site: &mut Site<'_>) -> Result<()> {
    let fmod = site.int("fmod")?;
    ensure!(matches!(fmod, 0 | 1), "attribute `fmod` is {fmod}, but the choices are 0 and 1");
    // With these signs, both kinds of remainder agree.
    on_sizes(site, |a, b| match (a, b) {
        (Dim::Fixed(a @ 0..), Dim::Fixed(b @ 1..)) => Dim::Fixed(a % b),
        _ => Dim::Unknown,
    })
}

fn neg(site: &mut Site<'_>) -> Result<()> {
    same_shape(site)?;
    site.track(|site, _| Some(site.input(0).tracked()?.iter().map(|size| size * -1).collect()));
    Ok(())
}

fn clip(site: &mut Site<'_>) -> Result<()> {
    expect_scalars(site, &[1, 2])?;
    same_shape(site)
}

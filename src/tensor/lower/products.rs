//! Products and norms of vectors and matrices.

use onnxdsl_core::array::resolve_axes;
use onnxdsl_core::{DataType, Op, ensure};

use super::arithmetic::matmul;
use super::diagonal::eye;
use super::reduce::accumulate;
use super::repeating::each_axis;
use super::statistics::nan_if_any;
use super::{Term, require, require_same_size, term};
use crate::{Axes, Result};

fn product(a: &Term, b: &Term) -> Term {
    a.then(|a| matmul(a, b.clone().finish()?))
}

pub(crate) fn tensordot(a: Term, b: Term, own: &dyn Axes, others: &dyn Axes) -> Result<Term> {
    let (own, others) = (&each_axis(&a, own)?, &each_axis(&b, others)?);
    ensure!(own.len() == others.len(), "`tensordot` pairs the axes {own:?} with {others:?}");
    let summed = [resolve_axes(own, a.rank()?)?, resolve_axes(others, b.rank()?)?];
    for (&own, &other) in own.iter().zip(others) {
        require_same_size("`tensordot` sums over axes of one size", (&a, own), (&b, other))?;
    }
    let free =
        |rank: usize, summed: &[usize]| Vec::from_iter((0..rank).filter(|it| !summed.contains(it)));
    let (rows, columns) = (free(a.rank()?, &summed[0]), free(b.rank()?, &summed[1]));
    let matrix = |x: &Term, first: &[usize], second: &[usize]| {
        let ordered = x.transpose(first.iter().chain(second).copied());
        match [first.len(), second.len()] {
            [1, 1] => ordered,
            [count, _] => term!(Flatten(ordered), axis = count as i64),
        }
    };
    let flat = product(&matrix(&a, &rows, &summed[0]), &matrix(&b, &summed[1], &columns));
    if [rows.len(), columns.len()] == [1, 1] {
        return Ok(flat);
    }
    let sizes = |x: &Term, axes: Vec<usize>| {
        x.shape().gather(Vec::from_iter(axes.into_iter().map(|axis| axis as i64)), 0)
    };
    Ok(flat.reshape(Term::concat([sizes(&a, rows), sizes(&b, columns)], 0)))
}

pub(crate) fn vecdot(a: Term, b: Term, axis: i64) -> Result<Term> {
    let (a, b) = (a.move_axis(axis, -1)?.widened(), b.move_axis(axis, -1)?.widened());
    require_same_size("`vecdot` needs vectors of one length", (&a, -1), (&b, -1))?;
    Ok((a * b).then(|products| accumulate(Op::ReduceSum, products, &-1)))
}

pub(crate) fn cross(a: Term, b: Term, axis: i64) -> Result<Term> {
    let (a, b) = (a.move_axis(axis, -1)?.widened(), b.move_axis(axis, -1)?.widened());
    for vectors in [&a, &b] {
        require("`cross` needs vectors of three elements", || vectors.size(-1).equal(3))?;
    }
    let turned = |x: &Term, by: i64| x.gather(Vec::from_iter((by..by + 3).map(|at| at % 3)), -1);
    (turned(&a, 1) * turned(&b, 2) - turned(&a, 2) * turned(&b, 1)).move_axis(-1, axis)
}

pub(crate) fn matrix_power(x: Term, exponent: u32) -> Result<Term> {
    x.axis(-2)?;
    require_same_size("only a square matrix has powers", (&x, -2), (&x, -1))?;
    let Some(highest) = exponent.checked_ilog2() else {
        return Ok(x.size(-1).then(|side| eye(x.dtype(), side)).expand(x.shape()));
    };
    Ok((0..highest).rev().fold(x.clone(), |power, bit| {
        let square = product(&power, &power);
        if exponent >> bit & 1 == 1 { product(&square, &x) } else { square }
    }))
}

pub(crate) fn vector_norm(x: Term, order: f64, axes: &dyn Axes) -> Result<Term> {
    ensure!(!order.is_nan(), "the order of a norm cannot be NaN");
    let magnitudes = x.abs();
    let sum = |terms: Term| terms.reduce(Op::ReduceSum, axes);
    let power = |base: Term, exponent: f64| term!(Pow(base, x.like(exponent)));
    Ok(match order {
        0.0 => sum(x.cast(DataType::Bool).cast(x.dtype())),
        1.0 => sum(magnitudes),
        2.0 => sum(&x * &x).sqrt(),
        f64::INFINITY => magnitudes.reduce(Op::ReduceMax, axes).max(nan_if_any(&x, axes)),
        f64::NEG_INFINITY => magnitudes.reduce(Op::ReduceMin, axes) + nan_if_any(&x, axes),
        _ => power(sum(power(magnitudes, order)), order.recip()),
    })
}

//! Recognises the nodes that widen a narrow weight, and describes their results instead.

use onnxdsl_core::ir::Operation;
use onnxdsl_core::{Array, DataType, Dims, Op, Result};

use super::{Table, Widening};
use crate::elementwise::converted;

/// With fewer elements for each scale or zero point, a weight is not really narrow.
const LEAST_BLOCK: usize = 8;

/// The `f32` result of an operation that has passed its shape rule, if it only widens a weight.
pub(crate) fn widening(operation: Operation<'_>, inputs: &[Option<&Array>]) -> Option<Widening> {
    // Reading one that is mostly one axis would take more memory for offsets than for elements.
    let is_broad =
        |dims: &[usize]| dims.iter().all(|size| size * LEAST_BLOCK <= dims.iter().product());
    described(operation, inputs).filter(|it| it.cast_operand().is_some() || is_broad(&it.dims))
}

fn described(operation: Operation<'_>, inputs: &[Option<&Array>]) -> Option<Widening> {
    match (operation.op, inputs) {
        (Op::Cast | Op::CastLike, [Some(numbers), ..]) => Widening::cast(numbers),
        (Op::Sub, [Some(weight), Some(zeros)]) => {
            let cast = integers(weight).filter(|it| it.zeros.is_none())?;
            Some(Widening { zeros: Some(broadcast(zeros, &cast.dims)?), ..cast })
        }
        (Op::Mul, [Some(a), Some(b)]) => {
            let (weight, scales) = if a.len() >= b.len() { (a, b) } else { (b, a) };
            let centred = integers(weight)?;
            Some(Widening { scales: Some(broadcast(scales, &centred.dims)?), ..centred })
        }
        (
            Op::DequantizeLinear | Op::MsDequantizeLinear,
            [Some(numbers), Some(scales), rest @ ..],
        ) => {
            let cast = Widening::cast(numbers).filter(Widening::has_integers)?;
            let table = |parameter| spread(operation, parameter, &cast.dims);
            let zeros =
                rest.first().copied().flatten().map_or(Some(None), |it| table(it).map(Some))?;
            Some(Widening { zeros, scales: Some(table(scales)?), ..cast })
        }
        _ => None,
    }
}

/// What `weight` stands for, if that is integers that have no scales yet.
fn integers(weight: &Array) -> Option<Widening> {
    let known =
        weight.recipe::<Widening>().filter(|it| it.has_integers() && it.scales.is_none())?;
    if weight.is_dense() && weight.dims() == &known.dims[..] {
        return Some(known.clone());
    }
    Widening::cast(&weight.same_view_of(known.cast_operand()?)?)
}

fn broadcast(parameter: &Array, dims: &[usize]) -> Option<Table> {
    let is_shared = parameter.len() <= dims.iter().product::<usize>() / LEAST_BLOCK;
    Table::new(&parameter.broadcast_to(dims).ok().filter(|_| is_shared)?)
}

/// A scale or zero point of DequantizeLinear.
fn spread(operation: Operation<'_>, parameter: &Array, dims: &[usize]) -> Option<Table> {
    if parameter.len() == 1 {
        return broadcast(&parameter.reshaped(&[]).ok()?, dims);
    }
    let axis = operation.axis(dims.len()).ok()?;
    match operation.optional_int("block_size").unwrap_or(0) as usize {
        0 => {
            let mut along = Dims::from_elem(1, dims.len());
            along[axis] = dims[axis];
            broadcast(&parameter.reshaped(&along).ok()?, dims)
        }
        block => {
            Some(Table::new(parameter).filter(|_| block >= LEAST_BLOCK)?.in_blocks(axis, block))
        }
    }
}

/// An array of `f16` or `bf16` as `f32`. For a weight, that is deferred.
pub(crate) fn widened(array: &Array) -> Result<Array> {
    let is_deferred = array.rank() > 1 && array.len() > super::SMALL && super::is_weight(array);
    match is_deferred.then(|| Widening::cast(array)).flatten() {
        Some(widening) => Array::deferred(widening),
        None => converted(array, DataType::F32),
    }
}

//! onnxruntime's own operators. What their expansions do not cover is refused here, by its name.

pub(super) mod attention;
pub(super) mod blocked;
pub(super) mod experimental;
pub(super) mod fused;
pub(super) mod normalization;
pub(super) mod quantized;

use super::expected::name;
use crate::infer::{Fact, Site, infer};
use crate::ir::Operation;
use crate::schema::Absent;
use crate::{DataType, Dim, Op, Result, Shape, Type, ensure};

const ANY: &Dim = &Dim::Unknown;

/// The shape that the standard operator `op` gives for `float` inputs of these shapes, with the
/// attributes that it shares with this node.
fn shape_from(site: &Site<'_>, op: Op, shapes: &[Option<&Shape>]) -> Result<Shape> {
    let as_floats =
        |shape: &Option<&Shape>| Some(Fact::from(Type::tensor(DataType::F32, (*shape)?)));
    let facts: Vec<_> = shapes.iter().map(as_floats).collect();
    let operation = Operation { op, attributes: &site.attributes_for(op), output_count: 1 };
    Ok(infer(operation, &Vec::from_iter(facts.iter().map(Option::as_ref)))?[0].shape().clone())
}

/// For an operator that the standard has under another name or in another domain.
fn like_standard(site: &mut Site<'_>, op: Op) -> Result<()> {
    site.outputs = infer(Operation { op, ..site.operation }, site.inputs)?;
    Ok(())
}

fn given_shape<'a>(site: &Site<'a>, position: usize) -> Option<&'a Shape> {
    site.optional_input(position).map(Fact::shape)
}

/// Fails on an attribute that is set to anything but its default, or zero if it has none.
fn refuse_attributes(site: &Site<'_>, names: &[&str]) -> Result<()> {
    let schema = site.op.newest();
    for given in site.attributes.iter().filter(|given| names.contains(&given.name.as_str())) {
        let is_unset = schema.attribute(&given.name).is_some_and(|it| it.absent == Absent::Unset);
        let is_idle = given.is_default_of(schema) || is_unset && given.value == 0_i64.into();
        ensure!(is_idle, Unsupported, "attribute `{}` is not supported", given.name);
    }
    Ok(())
}

fn refuse_inputs(site: &Site<'_>, positions: &[usize]) -> Result<()> {
    for &position in positions {
        let is_omitted = site.optional_input(position).is_none();
        ensure!(is_omitted, Unsupported, "input `{}` is not supported", name(site, position));
    }
    Ok(())
}

/// Checks that an input, whatever its shape, has `count` elements.
fn expect_count(site: &Site<'_>, position: usize, count: &Dim) -> Result<()> {
    let (name, shape) = (name(site, position), site.shape(position));
    let fits = shape.element_count().unify(count).is_ok();
    ensure!(fits, "`{name}` must have {count} elements, but has the shape {shape}");
    Ok(())
}

//! Whether a node is valid under another version of its operator.

use crate::infer::Scope;
use crate::ir::{AttributeValue, Node, Ports};
use crate::schema::{Absent, Schema};
use crate::{Op, Result, bail, ensure};

/// Drops what says nothing and `opset` has no place for: trailing omitted inputs and outputs, and
/// attributes at their default. Fails unless the rest is valid there.
pub(super) fn fit(node: &mut Node, op: Op, opset: i64, scope: &Scope<'_>) -> Result<()> {
    let Some(schema) = op.at(opset) else {
        bail!("it does not exist there");
    };
    ensure!(!schema.deprecated, "it was withdrawn in opset {}", schema.since);

    node.attributes.0.retain(|given| {
        let newest = op.newest().attribute(&given.name);
        schema.attribute(&given.name).is_some()
            || !newest.is_some_and(|spec| is_default(&given.value, spec.absent))
    });
    schema.check_attributes(&node.attributes)?;

    trim(&mut node.inputs, schema.inputs.len());
    trim(&mut node.outputs, schema.outputs.len());
    check_types(node, schema, scope)
}

fn trim(ports: &mut Ports, places: usize) {
    while ports.len() > places && ports.last().is_some_and(|name| name.is_empty()) {
        ports.pop();
    }
}

fn check_types(node: &Node, schema: &'static Schema, scope: &Scope<'_>) -> Result<()> {
    let inputs = node.inputs.iter().map(|name| (!name.is_empty()).then(|| &scope.fact(name).ty));
    drop(schema.check_types(inputs, node.outputs.len())?);
    for (position, name) in node.outputs.iter().enumerate() {
        let ty = &scope.fact(name).ty;
        let allowed = schema.output(position).map(|output| &schema.constraints[output.constraint]);
        ensure!(allowed.is_some_and(|set| set.allows(ty)), "it cannot give {ty}");
    }
    Ok(())
}

fn is_default(value: &AttributeValue, default: Absent) -> bool {
    match (value, default) {
        (AttributeValue::Int(value), Absent::Int(default)) => *value == default,
        (AttributeValue::Float(value), Absent::Float(default)) => *value == default,
        (AttributeValue::String(value), Absent::String(default)) => value == default.as_bytes(),
        (AttributeValue::Ints(values), Absent::Ints(defaults)) => values == defaults,
        (AttributeValue::Floats(values), Absent::Floats(defaults)) => values == defaults,
        (AttributeValue::Strings(values), Absent::Strings(defaults)) => {
            values.iter().eq(defaults.iter().map(|default| default.as_bytes()))
        }
        _ => false,
    }
}

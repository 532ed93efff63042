//! Checks the definitions of a model's functions, and calls to them.

use super::problem::Report;
use super::repeated;
use crate::ir::{Function, FunctionIndex, Node};

pub(super) fn check_definitions(functions: &FunctionIndex<'_>, report: &mut Report) {
    for function in &functions.repeated {
        report.error(format!("function `{}` is defined twice", function.body.name));
    }
    if let Some(function) = functions.recursive() {
        report.error(format!("function `{}` is recursive", function.body.name));
    }
}

pub(super) fn attribute_names(function: &Function) -> impl Iterator<Item = &str> {
    let defaults = function.attribute_defaults.iter().map(|attribute| &attribute.name);
    function.attribute_names.iter().chain(defaults).map(|name| name.as_str())
}

pub(super) fn check_signature(function: &Function, report: &mut Report) {
    for name in repeated(attribute_names(function)) {
        report.error(format!("attribute `{name}` is declared twice"));
    }
    if function.body.initializer_names().next().is_some() {
        report.error("a function cannot have initializers; use Constant nodes");
    }
}

pub(super) fn check_call(node: &Node, function: &Function, report: &mut Report) {
    for (what, given, most) in [
        ("inputs", node.inputs.len(), function.body.inputs.len()),
        ("outputs", node.outputs.len(), function.body.outputs.len()),
    ] {
        if given > most {
            report.error(format!("{given} {what} are too many; the function has {most}"));
        }
    }
    for attribute in node.attributes.iter() {
        if !attribute_names(function).any(|name| attribute.name == name) {
            report.warn(format!("the function has no attribute `{}`", attribute.name));
        }
    }
}

//! Checks the definitions of a model's functions, and calls to them.

use rustc_hash::FxHashMap;

use super::cycle::find_cycle;
use super::problem::Report;
use super::repeated;
use crate::ir::{Function, Model, Node};

/// Finds the function that a node calls.
pub(super) struct Functions<'a> {
    all: &'a [Function],
    /// By domain, name and overload.
    positions: FxHashMap<[&'a str; 3], usize>,
}

impl<'a> Functions<'a> {
    /// Reports duplicates and recursion.
    pub(super) fn new(model: &'a Model, report: &mut Report) -> Self {
        let mut functions = Self { all: &model.functions, positions: FxHashMap::default() };
        for (position, function) in model.functions.iter().enumerate() {
            let key = [&*function.domain, &function.body.name, &function.overload];
            if functions.positions.insert(key, position).is_some() {
                report.error(format!("function `{}` is defined twice", function.body.name));
            }
        }
        if let Some(function) = functions.recursive() {
            report.error(format!("function `{}` is recursive", function.body.name));
        }
        functions
    }

    /// A function that calls itself, directly or not.
    pub(super) fn recursive(&self) -> Option<&'a Function> {
        let calls: Vec<_> = self.all.iter().map(|function| self.callees(function)).collect();
        find_cycle(&calls).map(|position| &self.all[position])
    }

    pub(super) fn called_by(&self, node: &Node) -> Option<&'a Function> {
        self.position(node).map(|position| &self.all[position])
    }

    fn position(&self, node: &Node) -> Option<usize> {
        self.positions.get(&[&*node.domain, &node.op_type, &node.overload]).copied()
    }

    fn callees(&self, function: &Function) -> Vec<usize> {
        let mut callees = Vec::new();
        function.body.walk(&mut |graph| {
            callees.extend(graph.nodes.iter().filter_map(|node| self.position(node)));
        });
        callees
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

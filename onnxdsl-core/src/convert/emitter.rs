//! The builder that makes the nodes that replace one node.

use super::fit::fit;
use super::names::FreshNames;
use super::pass::convert_node;
use super::steps::{Draft, Outcome, Step};
use super::{Builder, GraphBody, Operand, Operands, Route};
use crate::infer::Scope;
use crate::ir::{Attribute, AttributeKind, AttributeValue, Attributes, Graph, Node, ValueInfo};
use crate::schema::Operation;
use crate::{Array, Context, Name, Op, Result, Type, attributes, ensure};

pub(super) struct Emitter<'a, 'outer> {
    original: &'a Node,
    target: i64,
    scope: &'a mut Scope<'outer>,
    names: &'a mut FreshNames,
    /// Valid at the target.
    nodes: Vec<Node>,
}

impl<'a, 'outer> Emitter<'a, 'outer> {
    pub(super) fn new(
        original: &'a Node,
        target: i64,
        scope: &'a mut Scope<'outer>,
        names: &'a mut FreshNames,
    ) -> Self {
        Self { original, target, scope, names, nodes: Vec::new() }
    }

    /// Takes the original through `steps`, and gives the nodes that stand for it.
    pub(super) fn rewrite(mut self, op: Op, steps: &[Step]) -> Result<Vec<Node>> {
        let original = self.original;
        let operand = |name: &Name| (!name.is_empty()).then(|| self.operand(name));
        let mut draft = Draft {
            op,
            attributes: original.attributes.clone(),
            inputs: original.inputs.iter().map(operand).collect(),
            output_count: original.outputs.len(),
            target: self.target,
        };
        for step in steps {
            let outcome = step(&mut self, &mut draft);
            let is_kept = matches!(outcome, Ok(Outcome::Kept));
            let is_left = |given: &Attribute| {
                is_kept && draft.attributes.contains(given)
                    || self.nodes.iter().any(|node| node.attributes.contains(given))
            };
            ensure!(
                original.attributes.iter().all(|given| survives(given, is_left)),
                "its attributes depend on the function's caller"
            );
            if let Outcome::Replaced(results) = outcome? {
                return self.finish_with(&results);
            }
        }
        let inputs = draft.inputs.iter().map(|input| name_of(input.as_ref()));
        let mut node = Node {
            name: original.name.clone(),
            notes: original.notes.clone(),
            origin: original.origin,
            ..Node::new(draft.op, inputs, original.outputs.clone(), draft.attributes)
        };
        fit(&mut node, draft.op, self.target, self.scope)?;
        self.nodes.push(node);
        Ok(self.nodes)
    }

    /// Gives `results` the names of the original's outputs, and the last node its name and notes.
    fn finish_with(mut self, results: &[Operand]) -> Result<Vec<Node>> {
        let original = self.original;
        ensure!(original.outputs.len() <= results.len(), "it has too many outputs");
        let wanted = original.outputs.iter().zip(results).filter(|(name, _)| !name.is_empty());
        let mut renames: Vec<(Name, &Name)> = Vec::new();
        for (output, result) in wanted {
            let is_new = self.nodes.iter().any(|node| node.outputs.contains(&result.name));
            let is_free = is_new && renames.iter().all(|(taken, _)| *taken != result.name);
            let own = match is_free {
                true => result.name.clone(),
                false => (&mut self as &mut dyn Builder).apply(Op::Identity, &[result])?.name,
            };
            renames.push((own, output));
        }
        for node in &mut self.nodes {
            for port in node.inputs.iter_mut().chain(&mut node.outputs) {
                if let Some((_, output)) = renames.iter().find(|(own, _)| own == port) {
                    port.clone_from(output);
                }
            }
        }
        if let Some(last) = self.nodes.last_mut() {
            last.name = original.name.clone();
            last.notes = original.notes.clone();
        }
        Ok(self.nodes)
    }

    fn operand(&self, name: &Name) -> Operand {
        Operand { name: name.clone(), fact: self.scope.fact(name).clone() }
    }
}

impl Builder for Emitter<'_, '_> {
    fn emit(&mut self, operation: Operation<'_>, inputs: &[Option<&Operand>]) -> Result<Operands> {
        let Operation { op, attributes, output_count } = operation;
        let base = self.original.outputs.first().map_or("", Name::as_str);
        let outputs = (0..output_count).map(|_| self.names.derive(base));
        let inputs = inputs.iter().copied().map(name_of);
        let mut node = Node::new(op, inputs, outputs, Attributes::clone(attributes));
        node.origin = self.original.origin;
        if !self.original.name.is_empty() {
            node.name = self.names.derive(&self.original.name);
        }
        self.scope.pass(&node);
        let results = node.outputs.iter().map(|name| self.operand(name)).collect();
        let replacement =
            convert_node(&mut node, Route::down_to(self.target), self.scope, self.names)
                .context(|| format!("it needs {op}"))?;
        self.nodes.extend(replacement.unwrap_or_else(|| vec![node]));
        Ok(results)
    }

    fn constant(&mut self, array: Array) -> Result<Operand> {
        (self as &mut dyn Builder).apply_with(Op::Constant, &[], &attributes!(value = array))
    }

    fn fresh_name(&mut self) -> Result<Name> {
        Ok(self.names.derive(self.original.outputs.first().map_or("", Name::as_str)))
    }

    fn subgraph(&mut self, inputs: &[Type], body: GraphBody<'_>) -> Result<Graph> {
        let declare = |ty: &Type| {
            let name = self.fresh_name()?;
            self.scope.record(&name, ty.clone().into());
            Ok(self.operand(&name))
        };
        let inputs = inputs.iter().map(declare).collect::<Result<Vec<_>>>()?;
        let outer_nodes = std::mem::take(&mut self.nodes);
        let mut outputs = body(self, &inputs)?;
        // Each output needs a name of its own, made inside the graph.
        for output in &mut outputs {
            *output = (self as &mut dyn Builder).apply(Op::Identity, &[output])?;
        }
        let infos = |operands: Vec<Operand>| {
            operands.into_iter().map(|it| ValueInfo::new(it.name, it.fact.ty)).collect()
        };
        Ok(Graph {
            name: self.fresh_name()?,
            inputs: infos(inputs),
            outputs: infos(outputs),
            nodes: std::mem::replace(&mut self.nodes, outer_nodes),
            ..Graph::default()
        })
    }
}

/// A step cannot read a reference. No step decides anything by a float that it leaves in place or
/// hands on to a new node.
fn survives(attribute: &Attribute, is_left: impl Fn(&Attribute) -> bool) -> bool {
    match attribute.value {
        AttributeValue::Reference(_, AttributeKind::Float) => is_left(attribute),
        AttributeValue::Reference(..) => false,
        _ => true,
    }
}

fn name_of(input: Option<&Operand>) -> Name {
    input.map(|operand| operand.name.clone()).unwrap_or_default()
}

//! Checks one node against its operator's schema or the function that it calls.

use super::functions::{attribute_names, check_call};
use super::graph::{GraphChecker, Role};
use super::repeated;
use super::versions::{domain_name, imported};
use crate::ir::{AttributeValue, Graph, Node, Operation};
use crate::schema::{Arity, Schema};
use crate::{Op, Result, Shape, Type, bail, ensure, error};

/// A subgraph, with the types of its outputs.
type TypedBody<'a> = (&'a Graph, Vec<Type>);

impl<'a> GraphChecker<'a> {
    /// Gives the types of the first outputs, as far as they are known.
    pub(super) fn node(&mut self, node: &'a Node, inputs: &[Option<Type>]) -> Vec<Type> {
        self.attributes(node);
        let bodies: Vec<_> = node.subgraphs().map(|graph| (graph, self.subgraph(graph))).collect();
        let types = self.schema(node).and_then(|schema| {
            let Some(schema) = schema else { return Ok(Vec::new()) };
            if let Err(error) = schema.check_attributes(&node.attributes) {
                self.report.error(error.message());
            }
            output_types(schema, node, inputs, &bodies)
        });
        types.unwrap_or_else(|error| {
            self.report.error(error.message());
            Vec::new()
        })
    }

    fn subgraph(&mut self, graph: &'a Graph) -> Vec<Type> {
        self.report.enter_subgraph(&graph.name);
        let types = self.graph(graph, Role::Subgraph);
        self.report.leave();
        types
    }

    fn attributes(&mut self, node: &Node) {
        for name in repeated(node.attributes.iter().map(|attribute| attribute.name.as_str())) {
            self.report.error(format!("attribute `{name}` is given twice"));
        }
        for attribute in node.attributes.iter() {
            if attribute.name.is_empty() {
                self.report.error("an attribute has no name");
            }
            if let AttributeValue::Reference(target, _) = &attribute.value
                && !self.function.into_iter().flat_map(attribute_names).any(|name| target == name)
            {
                self.report.error(format!("`@{target}` is no attribute of an enclosing function"));
            }
        }
        if let (Some(Op::Loop), Some(body)) = (node.op(), node.subgraphs().next())
            && let Some(counter) = body.inputs.first()
            && body.outputs.iter().any(|output| output.name == counter.name)
        {
            self.report.warn("the body outputs its counter directly, which onnxruntime gets wrong");
        }
    }

    /// `None` for a call, and for an operator outside the standard.
    fn schema(&mut self, node: &Node) -> Result<Option<&'static Schema>> {
        let (domain, op_type) = (domain_name(&node.domain), &node.op_type);
        ensure!(!op_type.is_empty(), "the node has no operator");
        let opsets = self.function.map_or(&self.model.opsets, |function| &function.opsets);
        let opset = imported(opsets, &node.domain)
            .ok_or_else(|| error!("the domain `{domain}` is not imported"))?;
        if let Some(function) = self.functions.called_by(node) {
            check_call(node, function, self.report);
            return Ok(None);
        }
        let Some(op) = node.op() else {
            if let Some(op) = Op::find(&node.domain, op_type) {
                return self.operator_of_onnxruntime(op).map(|()| None);
            }
            let is_standard = Op::all().any(|op| op.is_standard() && op.domain() == node.domain);
            ensure!(!is_standard, "the domain `{domain}` has no operator `{op_type}`");
            self.report.warn(format!(
                "`{domain}.{op_type}` is neither a standard operator nor a function of this model"
            ));
            return Ok(None);
        };
        let Some(schema) = op.at(opset).filter(|schema| schema.is_standard) else {
            let first = op.versions().iter().find(|schema| schema.is_standard);
            bail!("{op} needs opset {}, not {opset}", first.unwrap_or(op.newest()).since);
        };
        ensure!(!schema.deprecated, "{op} was removed in opset {}", schema.since);
        // Runtimes apply the model's opset inside functions too.
        if let Some(outer) = imported(&self.model.opsets, &node.domain) {
            ensure!(
                op.at(outer).is_some_and(|other| other.since == schema.since),
                "{op} differs between the function's opset {opset} and the model's {outer}"
            );
        }
        Ok(Some(schema))
    }

    /// In the main domain, ONNX's checker lets only the experimental operators of old files pass.
    fn operator_of_onnxruntime(&mut self, op: Op) -> Result<()> {
        let remedy = "`onnxdsl convert --standard` replaces it";
        let is_experimental = op.newest().deprecated;
        ensure!(
            is_experimental || !op.domain().is_empty(),
            "the domain `ai.onnx` has no operator `{op}`, though onnxruntime has; {remedy}"
        );
        self.report.warn(format!("{op} is not a standard operator; {remedy}"));
        Ok(())
    }
}

fn output_types(
    schema: &'static Schema,
    node: &Node,
    inputs: &[Option<Type>],
    bodies: &[TypedBody<'_>],
) -> Result<Vec<Type>> {
    let by_schema = schema.check_types(inputs.iter().map(Option::as_ref), node.outputs.len())?;
    let by_attributes = types_from_attributes(schema.op, node, bodies)?;
    let mut by_attributes = by_attributes.into_iter();
    let mut types = Vec::new();
    for (position, (name, ty)) in node.outputs.iter().zip(by_schema).enumerate() {
        let output = schema.output(position).expect("the count was checked");
        let allowed = &schema.constraints[output.constraint];
        let ty = by_attributes.next().unwrap_or(ty);
        ensure!(allowed.allows(&ty), "output `{}` cannot be {ty}; it takes {allowed}", output.name);
        let is_missing = name.is_empty() && output.arity == Arity::Single;
        ensure!(!is_missing, "output `{}` is missing", output.name);
        types.push(ty);
    }
    Ok(types)
}

/// The output types that an attribute decides, where a schema cannot.
fn types_from_attributes(op: Op, node: &Node, bodies: &[TypedBody<'_>]) -> Result<Vec<Type>> {
    let (input_count, output_count) = (node.inputs.len(), node.outputs.len());
    Ok(match (op, bodies) {
        (Op::Constant, _) => {
            let count = node.attributes.len();
            ensure!(count == 1, "it takes exactly one attribute, not {count}");
            node.constant_value().iter().map(|array| array.ty()).collect()
        }
        (Op::Cast, _) if matches!(node.attributes.get("to"), Some(AttributeValue::Int(_))) => {
            let operation = Operation { op, attributes: &node.attributes, output_count };
            vec![Type::Tensor(operation.dtype("to")?, Shape::UNKNOWN)]
        }
        (Op::If, [(first, first_types), (second, second_types)]) => {
            check_arity(first, 0, output_count)?;
            check_arity(second, 0, output_count)?;
            let join = |(a, b): (&Type, &Type)| {
                let joined = a.join(b).map_err(|_| error!("the branches give {a} and {b}"))?;
                Ok(joined.without_shapes())
            };
            first_types.iter().zip(second_types).map(join).collect::<Result<_>>()?
        }
        (Op::Loop, [(body, _)]) => {
            check_arity(body, input_count.max(2), output_count + 1)?;
            let carried = input_count.saturating_sub(2);
            ensure!(
                output_count >= carried,
                "it carries {carried} values but gives {output_count}"
            );
            Vec::new()
        }
        _ => Vec::new(),
    })
}

fn check_arity(graph: &Graph, inputs: usize, outputs: usize) -> Result<()> {
    let (name, takes, gives) = (&graph.name, graph.required_inputs().count(), graph.outputs.len());
    ensure!(takes == inputs, "graph `{name}` has {takes} inputs, but must have {inputs}");
    ensure!(gives == outputs, "graph `{name}` has {gives} outputs, but must have {outputs}");
    Ok(())
}

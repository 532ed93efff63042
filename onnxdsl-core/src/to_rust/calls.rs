//! Nodes as calls of `op::name` and `op::Custom`.

use super::literals::{self, element_type, rust_type};
use super::names::in_op;
use super::syntax::{
    self, Binding, Expr, Id, LetKind, MAX_TUPLE, Usage, array, call, named, quoted, text,
};
use super::translator::{Step, Translator};
use crate::graph::NodeId;
use crate::ir::{Attribute, AttributeValue};
use crate::schema::{Arity, Parameter, Schema};
use crate::{Context, DataType, Result, Type, ensure, error};

/// The attributes that a result's Rust type stands for.
const TYPE_ATTRIBUTES: [&str; 5] =
    ["to", "dtype", "output_datatype", "output_dtype", "output_type"];

/// The type parameters of an operator's function, as `xtask/generate/operators.py` chooses them.
struct Signature {
    schema: &'static Schema,
    /// How many outputs it gives unasked.
    outputs: usize,
    /// The outputs whose element types the caller names. They come first in a turbofish.
    chosen: Vec<usize>,
    /// The constraints that are type parameters.
    generics: Vec<usize>,
}

fn is_required(parameter: &Parameter) -> bool {
    parameter.arity != Arity::Optional
}

fn is_variadic(parameter: &Parameter) -> bool {
    matches!(parameter.arity, Arity::Variadic { .. })
}

impl Signature {
    fn of(schema: &'static Schema) -> Self {
        let outputs = schema.outputs.iter().filter(|output| is_required(output)).count().max(1);
        let mut this = Self { schema, outputs, chosen: Vec::new(), generics: Vec::new() };
        let required = || schema.inputs.iter().filter(|input| is_required(input));
        for (position, output) in schema.outputs[..outputs].iter().enumerate() {
            let is_given = required().any(|input| input.constraint == output.constraint);
            if !is_given && this.is_free(output) {
                this.chosen.push(position);
                this.generics.push(output.constraint);
            }
        }
        for input in required() {
            let uses =
                |all: &[Parameter]| all.iter().filter(|p| p.constraint == input.constraint).count();
            let is_index =
                schema.constraints[input.constraint].dtypes().eq([DataType::I32, DataType::I64]);
            let is_shared = uses(schema.inputs) > 1 || is_variadic(input);
            if this.is_free(input) && (uses(schema.outputs) > 0 || is_shared && !is_index) {
                this.generics.push(input.constraint);
            }
        }
        this
    }

    /// Whether it may have several element types, and no type parameter stands for them.
    fn is_free(&self, parameter: &Parameter) -> bool {
        self.schema.constraints[parameter.constraint].dtypes().count() > 1
            && !self.generics.contains(&parameter.constraint)
    }
}

impl Translator<'_> {
    pub(super) fn operator(&mut self, step: &Step<'_>, results: &[Id]) -> Result<()> {
        let signature = Signature::of(step.op.newest());
        let schema = signature.schema;
        ensure!(!schema.outputs.iter().any(is_variadic), "a script cannot write this {}", step.op);
        let mut arguments = self.inputs(step, &signature);
        let is_type = |name: &str| !signature.chosen.is_empty() && TYPE_ATTRIBUTES.contains(&name);
        for attribute in step.attributes().filter(|attribute| !is_type(&attribute.name)) {
            arguments.push(named(&in_op(&attribute.name), self.attribute(attribute)?));
        }
        if results.len() > signature.outputs {
            arguments.push(named("outputs", text(results.len())));
        }

        let element_of = |position: usize| {
            let dtype = results.get(position).and_then(|&id| self.dtype(id));
            dtype.map(element_type).ok_or_else(|| error!("the type of its result is unknown"))
        };
        let mut function = format!("op::{}", in_op(step.op.name()));
        if !signature.chosen.is_empty() {
            let chosen = signature.chosen.iter().map(|&position| element_of(position));
            let mut types = chosen.collect::<Result<Vec<_>>>()?;
            types.resize(signature.generics.len(), "_".into());
            function += &format!("::<{}>", types.join(", "));
        }
        // Only the pattern can tell the type of an optional output.
        let is_open = |position: usize| signature.is_free(&schema.outputs[position]);
        let annotation = |position| match element_of(position) {
            Ok(element) if is_open(position) => text(format!("Tensor<{element}>")),
            _ => text("_"),
        };
        let ty = (0..results.len())
            .any(is_open)
            .then(|| syntax::tuple((0..results.len()).map(annotation)));
        let names =
            results.iter().copied().map(syntax::declared).chain(std::iter::repeat(text("_")));
        let pattern = syntax::tuple(names.take(results.len().max(signature.outputs)));
        self.write(
            Some(Binding { pattern, kind: LetKind::Temporary, ty }),
            call(function, arguments),
        );
        Ok(())
    }

    /// The required inputs, then the optional ones by name.
    fn inputs(&mut self, step: &Step<'_>, signature: &Signature) -> Vec<Expr> {
        let schema = signature.schema;
        let given = || {
            let inputs = step.inputs.iter().enumerate();
            inputs.filter_map(|(position, id)| Some((schema.input(position)?, (*id)?)))
        };
        // The constraints whose type rustc learns from a turbofish or from a tensor.
        let mut settled = signature.generics[..signature.chosen.len()].to_vec();
        let is_variable = |id: Id| self.values[id].constant.is_none();
        let variables = given().filter(|&(input, id)| is_required(input) && is_variable(id));
        let is_list = |id: Id| self.computed_sizes(id).is_some();
        settled
            .extend(variables.filter(|&(_, id)| !is_list(id)).map(|(input, _)| input.constraint));

        let is_long = given().filter(|(input, _)| is_variadic(input)).count() > MAX_TUPLE;
        let (mut positional, mut listed, mut by_name) = (Vec::new(), Vec::new(), Vec::new());
        for (input, id) in given() {
            let takes_host = if signature.is_free(input) {
                matches!(self.dtype(id), Some(DataType::I64 | DataType::Bool))
            } else {
                settled.contains(&input.constraint)
                    || schema.constraints[input.constraint].only_dtype().is_some()
            };
            settled.push(input.constraint);
            let short = if takes_host { self.host(id) } else { None };
            let sizes =
                self.computed_sizes(id).filter(|_| takes_host && input.arity == Arity::Single);
            let argument = match (short, sizes) {
                // So many stay an array, whose items have one Rust type.
                _ if is_long && is_variadic(input) => self.tensor(id, Usage::Owned),
                (Some(short), _) => short,
                (_, Some(sizes)) => array(self.scalars(&sizes, Usage::Plain)),
                _ => self.tensor(id, Usage::Plain),
            };
            match input.arity {
                Arity::Single => positional.push(argument),
                Arity::Variadic { .. } => listed.push(argument),
                Arity::Optional => by_name.push(named(&in_op(input.name), argument)),
            }
        }
        positional.extend((!listed.is_empty()).then(|| array(listed)));
        positional.extend(by_name);
        positional
    }

    pub(super) fn attribute(&mut self, attribute: &Attribute) -> Result<Expr> {
        match &attribute.value {
            AttributeValue::Tensor(stored) => {
                let id = self.constant(&attribute.name, stored.array.clone());
                Ok(self.tensor(id, Usage::Lent))
            }
            other => {
                literals::attribute(other).context(|| format!("attribute `{}`", attribute.name))
            }
        }
    }

    /// An operator that `op` has no function for.
    pub(super) fn custom(&mut self, id: NodeId, inputs: &[Option<Id>]) -> Result<Vec<Id>> {
        let node = &self.graph[id];
        let (domain, name) = (&node.domain, &node.op_type);
        ensure!(!domain.is_empty() && domain != "ai.onnx", "the standard has no operator `{name}`");
        let version = node.opset.ok_or_else(|| error!("the model imports no `{domain}`"))?;
        let mut operator =
            call("op::Custom::new", [quoted(domain), literals::integer(version), quoted(name)]);
        for attribute in node.attributes.iter() {
            let value = self.attribute(attribute)?;
            let setter = format!("{:?}", attribute.value.kind()).to_lowercase();
            operator = operator.method(setter, [quoted(&attribute.name), value]);
        }
        if node.op.is_some_and(|op| !op.is_standard()) && !self.broken.contains(&id) {
            operator = operator.method("built_in", []);
        }
        let arguments = syntax::tuple(inputs.iter().map(|input| match *input {
            Some(id) => self.tensor(id, Usage::Lent),
            None => text("Optional::<Tensor<f32>>::none()"),
        }));
        let results = self.results(node);
        let types = results.iter().map(|&id| {
            let value = &self.values[id];
            match &value.fact.ty {
                // Nothing reads an omitted output, so any type will do.
                Type::Unknown if value.name.is_empty() => Ok(text("Tensor<f32>")),
                ty => rust_type(ty).map(Expr::Text).context(|| format!("output `{}`", value.name)),
            }
        });
        let ty = Some(syntax::tuple(types.collect::<Result<Vec<_>>>()?));
        let pattern = syntax::pattern(&results);
        self.write(
            Some(Binding { pattern, kind: LetKind::Temporary, ty }),
            operator.method("call", [arguments]),
        );
        Ok(results)
    }
}

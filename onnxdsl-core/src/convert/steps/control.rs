//! Changes to control flow, sequences and optionals.

use super::{Builder, Change, Draft, Outcome};
use crate::ir::{AttributeValue, Attributes, Graph, Node, ValueInfo};
use crate::{Array, DataType, Name, Op, Result, Shape, Type, attributes, bail, ensure};

pub(super) const CHANGES: &[Change] = &[
    Change::at(9, &[Op::Scan]).up(scan_each_of_the_batch),
    Change::at(17, &[Op::SequenceMap]).down(map_as_loop),
    Change::at(18, &[Op::OptionalGetElement]).down(element_of_plain_value),
    Change::at(18, &[Op::OptionalHasElement]).down(presence_of_plain_value),
];

fn is_plain(ty: &Type) -> bool {
    matches!(ty, Type::Tensor(..) | Type::Sequence(_))
}

fn element_of_plain_value(_: &mut dyn Builder, draft: &mut Draft) -> Result<Outcome> {
    let input = draft.input(0)?;
    Ok(if is_plain(&input.fact.ty) { input.clone().into() } else { Outcome::Kept })
}

fn presence_of_plain_value(builder: &mut dyn Builder, draft: &mut Draft) -> Result<Outcome> {
    match draft.input(0).ok() {
        Some(input) if !is_plain(&input.fact.ty) => Ok(Outcome::Kept),
        input => Ok(builder.constant(Array::scalar(input.is_some()))?.into()),
    }
}

/// A subgraph that is being written. Its nodes are not converted, so they must suit the target.
struct Body<'a> {
    builder: &'a mut dyn Builder,
    graph: Graph,
}

impl<'a> Body<'a> {
    fn new(builder: &'a mut dyn Builder) -> Result<Self> {
        let graph = Graph { name: builder.fresh_name()?, ..Graph::default() };
        Ok(Self { builder, graph })
    }

    fn input(&mut self, ty: Type) -> Result<Name> {
        let name = self.builder.fresh_name()?;
        self.graph.inputs.push(ValueInfo::new(name.clone(), ty));
        Ok(name)
    }

    fn apply(&mut self, op: Op, inputs: &[&Name], attributes: Attributes) -> Result<Name> {
        let output = self.builder.fresh_name()?;
        self.push(op, inputs, &output, attributes);
        Ok(output)
    }

    fn push(&mut self, op: Op, inputs: &[&Name], output: &Name, attributes: Attributes) {
        let inputs = inputs.iter().copied().cloned();
        self.graph.nodes.push(Node::new(op, inputs, [output.clone()], attributes));
    }

    fn ints(&mut self, value: i64) -> Result<Name> {
        self.apply(Op::Constant, &[], attributes!(value = Array::vector([value])))
    }

    fn output(&mut self, name: Name, ty: Type) {
        self.graph.outputs.push(ValueInfo::new(name, ty));
    }
}

/// The first Scan had a batch axis. A Scan over that axis, around a plain one, does the same.
fn scan_each_of_the_batch(builder: &mut dyn Builder, draft: &mut Draft) -> Result<Outcome> {
    ensure!(draft.inputs.len() > 1, "it has no inputs to scan");
    let lengths = draft.inputs.remove(0);
    let mut attributes = std::mem::take(&mut draft.attributes);
    if let Some(directions) = attributes.remove("directions") {
        attributes.set("scan_input_directions", directions);
    }
    let state_count = match attributes.get("num_scan_inputs") {
        Some(&AttributeValue::Int(scanned))
            if (1..=draft.inputs.len() as i64).contains(&scanned) =>
        {
            draft.inputs.len() - scanned as usize
        }
        _ => bail!("`num_scan_inputs` does not suit its {} inputs", draft.inputs.len()),
    };

    let mut body = Body::new(builder)?;
    let mut inputs = Vec::new();
    for position in 0..draft.inputs.len() {
        inputs.push(body.input(draft.input(position)?.fact.ty.without_shapes())?);
    }
    let padding = match lengths {
        Some(lengths) => {
            draft.inputs.push(Some(lengths));
            Some(cut_to_length(&mut body, &mut inputs[state_count..])?)
        }
        None => None,
    };
    let outputs = (0..draft.output_count).map(|_| body.builder.fresh_name());
    let outputs = outputs.collect::<Result<Vec<_>>>()?;
    body.graph.nodes.push(Node::new(Op::Scan, inputs, outputs.clone(), attributes));
    for (position, mut output) in outputs.into_iter().enumerate() {
        if let Some([pads, axes]) = padding.as_ref().filter(|_| position >= state_count) {
            output =
                body.apply(Op::Pad, &[&output, pads, &Name::default(), axes], attributes!())?;
        }
        body.output(output, Type::Unknown);
    }
    draft.attributes = attributes!(body = body.graph, num_scan_inputs = draft.inputs.len() as i64);
    Ok(Outcome::Kept)
}

/// Adds an input for the length. Gives the pads and axes that make a result whole again.
fn cut_to_length(body: &mut Body<'_>, scanned: &mut [Name]) -> Result<[Name; 2]> {
    let length = body.input(Type::tensor(DataType::I64, Shape::scalar()))?;
    let zero = body.ints(0)?;
    let end = body.apply(Op::Unsqueeze, &[&length, &zero], attributes!())?;
    let whole = body.apply(Op::Shape, &[&scanned[0]], attributes!(end = 1_i64))?;
    let rest = body.apply(Op::Sub, &[&whole, &end], attributes!())?;
    for input in scanned {
        *input = body.apply(Op::Slice, &[input, &zero, &end, &zero], attributes!())?;
    }
    Ok([body.apply(Op::Concat, &[&zero, &rest], attributes!(axis = 0_i64))?, zero])
}

/// The loop carries one sequence for each output, and appends to it.
fn map_as_loop(builder: &mut dyn Builder, draft: &mut Draft) -> Result<Outcome> {
    let mapped = draft.operation().graph("body")?.clone();
    ensure!(mapped.inputs.len() == draft.inputs.len(), "its body does not suit its inputs");
    let count = builder.apply(Op::SequenceLength, &[draft.input(0)?])?;
    let mut operands = vec![Some(count), Some(builder.constant(Array::scalar(true))?)];

    let mut body = Body::new(builder)?;
    let flag = Type::tensor(DataType::Bool, Shape::scalar());
    let index = body.input(Type::tensor(DataType::I64, Shape::scalar()))?;
    let goes_on = body.input(flag.clone())?;
    let goes_on = body.apply(Op::Identity, &[&goes_on], attributes!())?;
    body.output(goes_on, flag);

    let mut mapped = mapped;
    for position in 0..draft.inputs.len() {
        // A body's input may hide an outer value, which a node's output may not.
        let (old, item) = (mapped.inputs[position].name.clone(), body.builder.fresh_name()?);
        mapped.rename_values(&mut |name| {
            if *name == old {
                name.clone_from(&item);
            }
        });
        let input = draft.input(position)?;
        match input.fact.ty {
            Type::Sequence(_) => {
                body.push(Op::SequenceAt, &[&input.name, &index], &item, attributes!())
            }
            Type::Tensor(..) => body.push(Op::Identity, &[&input.name], &item, attributes!()),
            _ => bail!("it is unknown whether `{}` is a sequence", input.name),
        }
    }
    body.graph.nodes.extend(mapped.nodes);
    body.graph.initializers = mapped.initializers;
    body.graph.sparse_initializers = mapped.sparse_initializers;
    for output in &mapped.outputs {
        let Some(dtype) = output.ty.dtype() else {
            bail!("its body does not declare the element type of `{}`", output.name);
        };
        let empty = body.builder.apply_with(Op::SequenceEmpty, &[], &attributes!(dtype = dtype))?;
        let so_far = body.input(empty.fact.ty.clone())?;
        let longer = body.apply(Op::SequenceInsert, &[&so_far, &output.name], attributes!())?;
        body.output(longer, empty.fact.ty.clone());
        operands.push(Some(empty));
    }
    (draft.op, draft.inputs) = (Op::Loop, operands);
    draft.attributes = attributes!(body = body.graph);
    Ok(Outcome::Kept)
}

//! Changes to control flow, sequences and optionals.

use super::{Builder, Change, Draft, Operand, Outcome};
use crate::graph::{Label, Nested, Place};
use crate::ir::{AttributeValue, Operation};
use crate::{Array, DataType, Op, Result, Shape, Type, attributes, bail, emit, ensure, error};

pub(super) const CHANGES: &[Change] = &[
    Change::at(9, &[Op::Scan])
        .up(scan_each_of_the_batch)
        .down(|_, _| bail!("it needs a batch axis there")),
    Change::at(17, &[Op::SequenceMap]).down(map_as_loop),
    Change::at(18, &[Op::OptionalGetElement]).down(element_of_plain_value),
    Change::at(18, &[Op::OptionalHasElement]).down(presence_of_plain_value),
];

fn is_plain(ty: &Type) -> bool {
    matches!(ty, Type::Tensor(..) | Type::Sequence(_))
}

fn element_of_plain_value(_: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let input = draft.input(0)?;
    Ok(if is_plain(&input.fact.ty) { input.clone().into() } else { Outcome::Kept })
}

fn presence_of_plain_value(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    match draft.input(0).ok() {
        Some(input) if !is_plain(&input.fact.ty) => Ok(Outcome::Kept),
        input => Ok(builder.constant(Array::scalar(input.is_some()))?.into()),
    }
}

/// A builder for a new body, whose nodes have no names and no lines.
fn new_body<'a>(builder: &'a mut Builder<'_>) -> Builder<'a> {
    let block = builder.graph.new_block();
    builder.graph[block].name = builder.fresh_name().unwrap_or_default();
    let label = Label { values: builder.label.values.clone(), ..Label::default() };
    builder.inside(block).labelled(label)
}

/// The first Scan had a batch axis. A Scan over that axis, around a plain one, does the same.
fn scan_each_of_the_batch(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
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

    let inner: Vec<_> = draft.blocks.iter().map(|&block| builder.graph.duplicate(block)).collect();
    let body = &mut new_body(builder);
    let parameter = |position| Ok(body.parameter(draft.input(position)?.fact.ty.without_shapes()));
    let mut inputs = (0..draft.inputs.len()).map(parameter).collect::<Result<Vec<_>>>()?;
    let pads = match lengths {
        Some(lengths) => {
            draft.inputs.push(Some(lengths));
            Some(cut_to_length(body, &mut inputs[state_count..])?)
        }
        None => None,
    };
    let scan =
        Operation { op: Op::Scan, attributes: &attributes, output_count: draft.output_count };
    let outputs = body.emit_with(scan, &Vec::from_iter(inputs.iter().map(Some)), &inner)?;
    for (position, mut output) in outputs.into_iter().enumerate() {
        if let Some(pads) = pads.as_ref().filter(|_| position >= state_count) {
            output = emit!(body, Pad(output, pads, _, [0]))?;
        }
        body.output(&output, Type::Unknown);
    }
    draft.attributes = attributes!(body = Nested, num_scan_inputs = draft.inputs.len() as i64);
    draft.blocks = [body.block()][..].into();
    Ok(Outcome::Kept)
}

/// Adds an input for the length. Gives the pads that make a result whole again.
fn cut_to_length(body: &mut Builder<'_>, scanned: &mut [Operand]) -> Result<Operand> {
    let length = body.parameter(Type::tensor(DataType::I64, Shape::scalar()));
    let zero = body.ints(&[0])?;
    let end = emit!(body, Unsqueeze(length, zero))?;
    let rest = emit!(body, Sub(Shape(scanned[0], end = 1), end))?;
    for input in scanned {
        *input = emit!(body, Slice(*input, zero, end, zero))?;
    }
    emit!(body, Concat(zero, rest, axis = 0))
}

/// The loop carries one sequence for each output, and appends to it.
fn map_as_loop(builder: &mut Builder<'_>, draft: &mut Draft) -> Result<Outcome> {
    let &[mapped] = &draft.blocks[..] else { bail!("it has no body") };
    let input_count = builder.graph[mapped].parameters().len();
    ensure!(input_count == draft.inputs.len(), "its body does not suit its inputs");
    let count = emit!(builder, SequenceLength(draft.input(0)?))?;
    let mut operands = vec![Some(count), Some(builder.constant(Array::scalar(true))?)];

    let body = &mut new_body(builder);
    let flag = Type::tensor(DataType::Bool, Shape::scalar());
    let index = body.parameter(Type::tensor(DataType::I64, Shape::scalar()));
    let goes_on = body.parameter(flag.clone());
    let goes_on = emit!(body, Identity(goes_on))?;
    body.output(&goes_on, flag);
    let mut items = Vec::new();
    for position in 0..input_count {
        let input = draft.input(position)?;
        let item = match input.fact.ty {
            Type::Sequence(_) => emit!(body, SequenceAt(input, index))?,
            Type::Tensor(..) => emit!(body, Identity(input))?,
            _ => bail!("it is unknown whether input {position} is a sequence"),
        };
        items.push(item.value);
    }
    let (block, label) = (body.block(), body.label.clone());
    let (declared, copy) =
        (builder.graph[mapped].outputs().to_vec(), builder.graph.duplicate(mapped));
    for (result, output) in
        builder.graph.dissolve(copy, &items, Place::end_of(block))?.into_iter().zip(declared)
    {
        let undeclared =
            || error!("its body does not declare the element type of `{}`", output.info.name);
        let empty =
            emit!(builder, SequenceEmpty(dtype = output.info.ty.dtype().ok_or_else(undeclared)?))?;
        let body = &mut builder.inside(block).labelled(label.clone());
        let so_far = body.parameter(empty.fact.ty.clone());
        let longer = emit!(body, SequenceInsert(so_far, body.graph.operand(result)))?;
        body.output(&longer, empty.fact.ty.clone());
        operands.push(Some(empty));
    }
    (draft.op, draft.inputs, draft.blocks) = (Op::Loop, operands, [block][..].into());
    draft.attributes = attributes!(body = Nested);
    Ok(Outcome::Kept)
}

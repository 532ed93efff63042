//! Sequences and optionals. A sequence that nothing else holds is edited in place.

use std::sync::Arc;

use onnxdsl_core::array::resolve_axis;
use onnxdsl_core::ir::Operation;
use onnxdsl_core::{Array, Dims, Op, Result, Type, Value, attributes, bail, ensure, error};

use crate::call::{Call, Kernel, Outputs, one};
use crate::execute;
use crate::execute::check_bytes;

pub(super) const KERNELS: &[(Op, Kernel)] = &[
    (Op::ConcatFromSequence, concat),
    (Op::Optional, |call| {
        let item = call.take_value(0).ok();
        one(Value::optional(item_type(call), item))
    }),
    (Op::OptionalGetElement, |call| match call.take_value(0)? {
        Value::Optional { item: Some(item), .. } => one(Arc::unwrap_or_clone(item)),
        Value::Optional { item: None, .. } => bail!("the optional is empty"),
        present => one(present),
    }),
    (Op::OptionalHasElement, |call| {
        let is_empty =
            matches!(call.take_value(0), Err(_) | Ok(Value::Optional { item: None, .. }));
        one(Array::scalar(!is_empty))
    }),
    (Op::SequenceAt, |call| {
        let items = take_items(call)?;
        one(items[position(call, 1, items.len(), items.len())?].clone())
    }),
    (Op::SequenceConstruct, |call| {
        let items = call.inputs.iter_mut().filter_map(Option::take).collect();
        sequence(call, items)
    }),
    (Op::SequenceEmpty, |call| sequence(call, Vec::new())),
    (Op::SequenceErase, |call| {
        let mut items = Arc::unwrap_or_clone(take_items(call)?);
        items.remove(position(call, 1, items.len(), items.len())?);
        sequence(call, items)
    }),
    (Op::SequenceInsert, |call| {
        let mut items = Arc::unwrap_or_clone(take_items(call)?);
        items.insert(position(call, 2, items.len(), items.len() + 1)?, call.take_value(1)?);
        sequence(call, items)
    }),
    (Op::SequenceLength, |call| one(Array::scalar(take_items(call)?.len() as i64))),
    (Op::SplitToSequence, split),
];

fn item_type<'a>(call: &Call<'a>) -> &'a Type {
    match call.output_types {
        [Type::Sequence(item) | Type::Optional(item)] => item,
        _ => &Type::Unknown,
    }
}

fn sequence(call: &Call<'_>, items: Vec<Value>) -> Result<Outputs> {
    one(Value::sequence(item_type(call), items))
}

fn take_items(call: &mut Call<'_>) -> Result<Arc<Vec<Value>>> {
    match call.take_value(0)? {
        Value::Sequence { items, .. } => Ok(items),
        other => bail!("expected a sequence, found {}", other.ty()),
    }
}

/// One of `places` places in a sequence of `len` items; the last if the input is omitted.
fn position(call: &Call<'_>, input: usize, len: usize, places: usize) -> Result<usize> {
    let Some(&given) = call.optional_input_ints(input)?.as_deref().and_then(<[i64]>::first) else {
        return places.checked_sub(1).ok_or_else(|| error!("the sequence is empty"));
    };
    let resolved = if given < 0 { given + len as i64 } else { given };
    ensure!(
        (0..places as i64).contains(&resolved),
        "position {given} is out of range for a sequence of length {len}"
    );
    Ok(resolved as usize)
}

fn concat(call: &mut Call<'_>) -> Result<Outputs> {
    let (items, axis, stacks) = (take_items(call)?, call.int("axis")?, call.flag("new_axis"));
    ensure!(!items.is_empty(), "the sequence is empty");
    let part = |item: &Value| {
        let mut array = item.as_tensor()?.clone();
        if stacks {
            let mut dims = Dims::from_slice(array.dims());
            dims.insert(resolve_axis(axis, dims.len() + 1)?, 1);
            array = array.reshaped(&dims)?;
        }
        Ok(Some(array.into()))
    };
    let mut parts = items.iter().map(part).collect::<Result<Vec<_>>>()?;
    let attributes = attributes!(axis = axis);
    let joined =
        execute(Operation { op: Op::Concat, attributes: &attributes, output_count: 1 }, &mut parts);
    // Concat's message starts with the type of every item, and there may be thousands.
    joined.map_err(|error| {
        let message = error.message();
        error.reworded(message.split_once("): ").map_or(message, |(_, cause)| cause).into())
    })
}

fn split(call: &mut Call<'_>) -> Result<Outputs> {
    let input = call.input(0)?;
    let axis = call.axis(input.rank())?;
    let size = input.dims()[axis];
    let lengths: Vec<usize> = match call.optional_input(1)? {
        Some(list) if list.rank() == 1 => list.to_i64s()?.iter().map(|&len| len as usize).collect(),
        given => {
            let length = if given.is_some() { call.input_ints(1)?[0] as usize } else { 1 };
            check_bytes(size.div_ceil(length).saturating_mul(size_of::<Value>()))?;
            (0..size).step_by(length).map(|start| length.min(size - start)).collect()
        }
    };
    let keeps_axis = call.optional_input(1)?.is_some() || call.flag("keepdims");
    let (mut items, mut start) = (Vec::with_capacity(lengths.len()), 0);
    for length in lengths {
        let part = if keeps_axis {
            input.clone().sliced(axis, start, length, 1)
        } else {
            input.at(axis, start)
        };
        items.push(part?.into());
        start += length;
    }
    sequence(call, items)
}

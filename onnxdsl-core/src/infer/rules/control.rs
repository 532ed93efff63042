//! The operators that run subgraphs.

use std::ops::Range;
use std::sync::Arc;

use super::layout::with_new_axis;
use super::sequence::{expect_one_element, item_type};
use crate::array::resolve_axis;
use crate::infer::{Rule, Site, Subgraphs};
use crate::ir::Operation;
use crate::types::Sizes;
use crate::{Context, DataType, Dim, Op, Result, Shape, Type, ensure, error};

pub(super) const RULES: &[(Op, Rule)] =
    &[(Op::If, branch), (Op::Loop, repeat), (Op::Scan, scan), (Op::SequenceMap, map)];

/// How often a body is inferred in search of the sizes that hold on every trip.
const MAX_ROUNDS: usize = 3;
/// The rounds of nested loops multiply, so deeper ones do not search.
const MAX_SEARCH_DEPTH: usize = 3;

impl Site<'_> {
    /// The node's subgraphs, if the one in `name` has these numbers of inputs and outputs.
    fn body(&mut self, name: &str, inputs: usize, outputs: usize) -> Result<&mut dyn Subgraphs> {
        let (takes, gives) = self.arity(name).ok_or_else(|| error!("`{name}` is missing"))?;
        ensure!(takes == inputs, "`{name}` has {takes} inputs, but must have {inputs}");
        ensure!(gives == outputs, "`{name}` has {gives} outputs, but must have {outputs}");
        Ok(*self.subgraphs.as_mut().ok_or_else(|| error!("a subgraph cannot be run here"))?)
    }

    fn input_types(&self, from: usize) -> Vec<Type> {
        (from..self.inputs.len()).map(|position| self.input(position).ty.clone()).collect()
    }
}

/// Widens the types at `carried` among the body's `inputs` until they hold on every trip. Their
/// next values start at output `first_output`. Gives the final values, then the later outputs.
fn settle(
    body: &mut dyn Subgraphs,
    mut inputs: Vec<Type>,
    carried: Range<usize>,
    first_output: usize,
) -> Result<Vec<Type>> {
    let mut rounds_left = if body.depth() < MAX_SEARCH_DEPTH { MAX_ROUNDS } else { 0 };
    loop {
        if rounds_left == 0 {
            inputs[carried.clone()].iter_mut().for_each(|ty| *ty = ty.without_shapes());
        }
        let outputs = body.infer("body", &inputs, carried.clone()).into_iter().skip(first_output);
        let mut types: Vec<Type> = outputs.map(|fact| fact.ty).collect();
        let mut is_settled = true;
        for (index, (ty, next)) in inputs[carried.clone()].iter_mut().zip(&types).enumerate() {
            let both = either(ty, next).context(|| format!("carried value {index}"))?;
            is_settled &= both == *ty;
            *ty = both;
        }
        if is_settled || rounds_left == 0 {
            for (last, every) in types.iter_mut().zip(&inputs[carried]) {
                *last = match (every, &*last) {
                    (Type::Optional(item), Type::Tensor(..) | Type::Sequence(_)) => {
                        Type::clone(item)
                    }
                    _ => every.clone(),
                };
            }
            return Ok(types);
        }
        rounds_left -= 1;
    }
}

/// A body may hand on the element of an optional in place of the optional.
fn either(before: &Type, after: &Type) -> Result<Type> {
    match (before, after) {
        (Type::Optional(_), Type::Tensor(..) | Type::Sequence(_)) => {
            before.join(&Type::Optional(Arc::new(after.clone())))
        }
        _ => before.join(after),
    }
}

fn branch(site: &mut Site<'_>) -> Result<()> {
    expect_one_element(site.input(0), "condition")?;
    let count = site.output_count;
    let mut outputs_of = |name| site.body(name, 0, count).map(|body| body.infer(name, &[], 0..0));
    let (if_true, if_false) = (outputs_of("then_branch")?, outputs_of("else_branch")?);
    let condition = site.constant(0).and_then(|flag| flag.item::<bool>().ok());
    for (position, (a, b)) in if_true.into_iter().zip(if_false).enumerate() {
        let both = a.ty.join(&b.ty);
        let both = both.map_err(|_| error!("the branches give {} and {}", a.ty, b.ty))?;
        match condition.map(|is_true| if is_true { a } else { b }) {
            Some(taken) if taken.ty != Type::Unknown => site.set(position, taken),
            _ => site.set(position, both),
        }
    }
    Ok(())
}

fn repeat(site: &mut Site<'_>) -> Result<()> {
    expect_one_element(site.input(0), "trip count")?;
    expect_one_element(site.input(1), "condition")?;
    let (carried, given) = (site.input_types(2), site.output_count);
    let count = carried.len();
    ensure!(given >= count, "it carries {count} values, but gives {given}");
    let body = site.body("body", count + 2, given + 1)?;
    let sizes: &[usize] = if body.has_vector_counter() { &[1] } else { &[] };
    let counter = Type::tensor(DataType::I64, Shape::fixed(sizes));
    let inputs = [counter, Type::tensor(DataType::Bool, Shape::UNKNOWN)].into_iter().chain(carried);
    let types = settle(body, inputs.collect(), 2..count + 2, 1)?;
    let trips = if body.keeps_condition() { full_trip_count(site) } else { Dim::Unknown };
    for (position, ty) in types.into_iter().enumerate() {
        site.set(position, if position < count { ty } else { stacked(&ty, 0, &trips)? });
    }
    Ok(())
}

/// The number of trips if the body does not end the loop early.
fn full_trip_count(site: &Site<'_>) -> Dim {
    let starts = site.constant(1).is_some_and(|flag| flag.item() == Ok(true));
    match site.input(0).sizes().as_deref() {
        Some([Dim::Fixed(count)]) if starts => Dim::Fixed((*count).max(0)),
        Some([count]) if starts && count.is_at_least(0) => count.clone(),
        _ => Dim::Unknown,
    }
}

/// The type of `count` rows, joined along a new axis.
fn stacked(row: &Type, axis: i64, count: &Dim) -> Result<Type> {
    let Type::Tensor(dtype, shape) = row else {
        ensure!(*row == Type::Unknown, "only tensors can be collected, not {row}");
        return Ok(Type::Unknown);
    };
    Ok(Type::Tensor(*dtype, with_new_axis(shape, axis, count.clone())?))
}

/// Which of a Scan's values are states, and how it walks along the others.
#[derive(Clone, Debug)]
pub struct ScanLayout {
    pub state_count: usize,
    pub inputs: Vec<ScanAxis>,
    pub outputs: Vec<ScanAxis>,
}

#[derive(Clone, Copy, Debug)]
pub struct ScanAxis {
    /// May count from the end.
    pub axis: i64,
    pub is_reversed: bool,
}

impl ScanLayout {
    pub fn of(operation: &Operation<'_>, input_count: usize) -> Result<Self> {
        let wanted = operation.int("num_scan_inputs")?;
        let scanned = (usize::try_from(wanted).ok())
            .filter(|count| (1..=input_count).contains(count))
            .ok_or_else(|| {
                error!("`num_scan_inputs` is {wanted}, but must be 1 to {input_count}")
            })?;
        let (state_count, given) = (input_count - scanned, operation.output_count);
        ensure!(given >= state_count, "it has {state_count} states, but gives {given} values");
        let list = |name: &str, count: usize| {
            let values = operation.optional_ints(name).map_or(vec![0; count], <[i64]>::to_vec);
            ensure!(values.len() == count, "`{name}` must have {count} entries, not {values:?}");
            Ok(values)
        };
        let axes = |axes: &str, directions: &str, count: usize| {
            let axis = |(axis, direction)| {
                ensure!(matches!(direction, 0 | 1), "`{directions}` takes only 0 and 1");
                Ok(ScanAxis { axis, is_reversed: direction == 1 })
            };
            let pairs = list(axes, count)?.into_iter().zip(list(directions, count)?);
            pairs.map(axis).collect::<Result<Vec<_>>>()
        };
        Ok(Self {
            state_count,
            inputs: axes("scan_input_axes", "scan_input_directions", scanned)?,
            outputs: axes("scan_output_axes", "scan_output_directions", given - state_count)?,
        })
    }
}

fn scan(site: &mut Site<'_>) -> Result<()> {
    let layout = ScanLayout::of(site, site.inputs.len())?;
    let (mut inputs, mut trips) = (site.input_types(0), Dim::Unknown);
    let body = site.body("body", inputs.len(), site.output_count)?;
    for (ty, along) in inputs[layout.state_count..].iter_mut().zip(&layout.inputs) {
        if let (Some(dtype), Some(mut sizes)) = (ty.dtype(), ty.shape().dims().map(Sizes::from)) {
            let length = sizes.remove(resolve_axis(along.axis, sizes.len())?);
            trips = (trips.unify(&length))
                .map_err(|_| error!("the scanned inputs have the lengths {trips} and {length}"))?;
            *ty = Type::tensor(dtype, sizes);
        }
    }
    let mut types = settle(body, inputs, 0..layout.state_count, 0)?;
    for (ty, along) in types[layout.state_count..].iter_mut().zip(&layout.outputs) {
        *ty = stacked(ty, along.axis, &trips)?;
    }
    types.into_iter().enumerate().for_each(|(position, ty)| site.set(position, ty));
    Ok(())
}

fn map(site: &mut Site<'_>) -> Result<()> {
    let items = site.inputs().map(|input| match &input.ty {
        Type::Tensor(..) => input.ty.clone(),
        _ => item_type(input),
    });
    let body = site.body("body", site.inputs.len(), site.output_count)?;
    let outputs = body.infer("body", &items.collect::<Vec<_>>(), 0..0);
    for (position, item) in outputs.into_iter().enumerate() {
        site.set(position, Type::Sequence(Arc::new(item.ty.without_names())));
    }
    Ok(())
}

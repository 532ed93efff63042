//! The operators that take graphs, which are closures here.
//!
//! A closure is traced even in an eager call, which then runs the node that an export would hold.

use std::fmt;
use std::marker::PhantomData;

use onnxdsl_core::array::resolve_axis;
use onnxdsl_core::graph::{BlockId, Head, Nested};
use onnxdsl_core::ir::{AttributeValue, Attributes};
use onnxdsl_core::schema::NEWEST_OPSET;
use onnxdsl_core::{Context, DataType, Dim, Op, Shape, Type, bail, ensure};

use super::Attribute;
use crate::tensor::lower::stacking::with_row_sizes;
use crate::trace::flow::Branch;
use crate::trace::{Handle, OrRaise, at_caller};
use crate::values::{Flattened, assemble, replace_handles};
use crate::{Element, Export, FromValues, Operand, Result, Sequence, Tensor, Value, Values, trace};

/// What a body starts from: any [`FromValues`], or a reference to a tensor.
pub trait State: Values {
    /// What the body receives.
    type Owned: FromValues + Clone;

    #[doc(hidden)]
    fn owned(self) -> Self::Owned;
}

impl<V: FromValues + Clone> State for V {
    type Owned = V;

    fn owned(self) -> V {
        self
    }
}

impl<T: Element> State for &Tensor<T> {
    type Owned = Tensor<T>;

    fn owned(self) -> Tensor<T> {
        self.clone()
    }
}

#[doc = include_str!("generated/if_.md")]
#[doc(alias("If", "cond"))]
#[track_caller]
pub fn if_<V: FromValues>(
    cond: impl Operand<bool>,
    then_branch: impl Fn() -> V,
    else_branch: impl Fn() -> V,
) -> V {
    let mut branch = Branch::new(&Tensor::<bool>::wrap(at_caller(|| cond.into_handle())));
    if branch.traced().is_none() {
        return if branch.takes_then() { then_branch() } else { else_branch() };
    }
    branch.begin(&mut []);
    branch.proof().value(then_branch());
    branch.switch(&mut []);
    let mut value = branch.proof().value(else_branch());
    branch.finish(Some(&mut value), &mut []);
    value
}

#[doc = include_str!("generated/loop_.md")]
#[doc(alias("Loop", "while_loop"))]
#[track_caller]
pub fn loop_<S: State, Y: FromValues>(
    trips: impl Operand<i64>,
    state: S,
    body: impl Fn(Tensor<i64>, S::Owned) -> (Tensor<bool>, S::Owned, Y),
) -> (S::Owned, Y) {
    as_node(|| {
        let (state, scalar) = (state.owned(), |dtype| Type::Tensor(dtype, Shape::scalar()));
        let leading = [scalar(DataType::I64), scalar(DataType::Bool)];
        let traced = trace_body(&leading, &state, &[], &|own, state| {
            let (goes_on, state, rows) = body(Tensor::wrap(&own[0]), state);
            (Some(goes_on.into()), state, rows)
        })?;
        let first = [trips.into_handle()?, onnxdsl_core::Array::scalar(true).into()];
        let inputs = first.into_iter().chain(Flattened::of(&state)?.into_handles()).collect();
        let stacked = |_, row: &Type| with_axis(row, 0, Dim::Unknown);
        let (state, mut stacks) = traced.into_node(Op::Loop, inputs, Attributes::NONE, stacked)?;
        let sized = Flattened::of(&stacks)?.into_handles().map(with_row_sizes);
        replace_handles(&mut stacks, sized.collect::<Result<Vec<_>>>()?);
        Ok((state, stacks))
    })
}

#[doc = include_str!("generated/scan.md")]
#[doc(alias("Scan"))]
#[track_caller]
pub fn scan<S: State, X: State, Y: FromValues>(
    state: S,
    inputs: X,
    body: impl Fn(S::Owned, X::Owned) -> (S::Owned, Y),
) -> (S::Owned, Y) {
    Scan::new(state, inputs, body).call()
}

/// Calls [`scan`] with named arguments outside a script.
#[must_use = "nothing happens until `call`"]
#[derive(Clone)]
pub struct Scan<S, X, Y, F> {
    state: S,
    inputs: X,
    body: F,
    attributes: Attributes,
    rows: PhantomData<Y>,
}

macro_rules! scan_attributes {
    ($($name:ident),*) => {$(
        #[doc = concat!("Sets `", stringify!($name), "`, which the page of [`scan`] describes.")]
        #[track_caller]
        pub fn $name(mut self, value: impl Attribute<Vec<i64>>) -> Self {
            self.attributes.set(stringify!($name), value.to_attribute().or_raise());
            self
        }
    )*};
}

impl<S: State, X: State, Y: FromValues, F: Fn(S::Owned, X::Owned) -> (S::Owned, Y)>
    Scan<S, X, Y, F>
{
    /// Takes the required inputs.
    pub fn new(state: S, inputs: X, body: F) -> Self {
        Self { state, inputs, body, attributes: Attributes::NONE, rows: PhantomData }
    }

    scan_attributes!(
        scan_input_axes,
        scan_input_directions,
        scan_output_axes,
        scan_output_directions
    );

    /// Applies the operator and gives the last state and the stacks.
    #[track_caller]
    pub fn call(self) -> (S::Owned, Y) {
        let (state, inputs, mut attributes) =
            (self.state.owned(), self.inputs.owned(), self.attributes);
        as_node(|| {
            let given = attributes.clone();
            let axis = |name, position: usize| match given.get(name) {
                None => Ok(0),
                Some(AttributeValue::Ints(axes)) if position < axes.len() => Ok(axes[position]),
                Some(_) => bail!("`{name}` needs a known axis for each tensor"),
            };
            let scanned: Vec<_> = Flattened::of(&inputs)?.into_handles().collect();
            ensure!(!scanned.is_empty(), "Scan needs an input to go over");
            let (mut length, mut rows) = (Dim::Unknown, Vec::new());
            for (position, input) in scanned.iter().enumerate() {
                let axis = axis("scan_input_axes", position)?;
                length =
                    length.unify(&input.size(axis)).context(|| "the lengths of Scan's inputs")?;
                rows.push(Type::Tensor(input.dtype()?, without_axis(&input.shape(), axis)?));
            }
            let traced = trace_body(&[], &state, &rows, &|own, state| {
                let mut rows = inputs.clone();
                replace_handles(&mut rows, own.iter().cloned());
                let (state, rows) = (self.body)(state, rows);
                (None, state, rows)
            })?;
            for (first, next) in Flattened::of(&state)?.into_handles().zip(&traced.first_results) {
                ensure!(
                    first.ty().unify(next).is_ok(),
                    "Scan's state keeps its shape, but the body turns {} into {next}; use a `for` loop",
                    first.ty()
                );
            }
            attributes.set("num_scan_inputs", scanned.len() as i64);
            let inputs = Flattened::of(&state)?.into_handles().chain(scanned).collect();
            traced.into_node(Op::Scan, inputs, attributes, |position, row| {
                with_axis(row, axis("scan_output_axes", position)?, length.clone())
            })
        })
    }
}

#[doc = include_str!("generated/sequence_map.md")]
#[doc(alias("SequenceMap"))]
#[track_caller]
pub fn sequence_map<T: Element, U: Element>(
    input: impl AsRef<Sequence<T>>,
    body: impl Fn(Tensor<T>) -> Tensor<U>,
) -> Sequence<U> {
    let input = input.as_ref().handle();
    as_node(|| {
        let Type::Sequence(item) = input.ty().into_owned() else { bail!("expected a sequence") };
        let traced = trace_body(&[(*item).clone()], &(), &[], &|own, ()| {
            (None, (), body(Tensor::wrap(&own[0])))
        })?;
        let sequence_of = |_, item: &Type| Ok(Type::Sequence(item.clone().into()));
        let ((), mapped) = traced.into_node(
            Op::SequenceMap,
            vec![input.clone()],
            Attributes::NONE,
            sequence_of,
        )?;
        assemble(vec![mapped.into()])
    })
}

/// Adds a node to the export, or else to a model of its own, which it runs.
#[track_caller]
fn as_node<R: FromValues>(add: impl FnOnce() -> Result<R>) -> R {
    let (line, mut results) = (std::panic::Location::caller(), None);
    if trace::is_active() {
        return at_caller(add);
    }
    let export = Export::new("eager", |graph| {
        let results = results.insert(add().map_err(|mistake| mistake.at(line)).or_raise());
        graph.output("results", &*results);
    });
    let outputs =
        export.opset(NEWEST_OPSET).build().and_then(|model| model.run::<Vec<Value>>(())).or_raise();
    let mut results = results.expect("the export ran");
    replace_handles(&mut results, outputs.into_iter().map(Value::into_handle));
    results
}

/// Takes the inputs that are not state, and the state. Gives a Loop's condition, the state and rows.
type BodyFn<'a, S, Y> = &'a dyn Fn(&[Handle], S) -> (Option<Handle>, S, Y);

struct TracedBody<S, Y> {
    block: BlockId,
    state: S,
    state_types: Vec<Type>,
    /// The types of the state after the first trip.
    first_results: Vec<Type>,
    rows: Y,
}

/// Traces `body` again until the state's types hold on every trip.
fn trace_body<S: FromValues + Clone, Y: FromValues>(
    leading: &[Type],
    initial: &S,
    trailing: &[Type],
    body: BodyFn<'_, S, Y>,
) -> Result<TracedBody<S, Y>> {
    let line = crate::trace::current_line();
    let inputs = |types: &[Type]| {
        types.iter().map(|ty| trace::input(ty.clone().into())).collect::<Result<Vec<_>>>()
    };
    let mut state_types: Vec<_> =
        Flattened::of(initial)?.into_handles().map(|handle| handle.ty().into_owned()).collect();
    let mut first_results = Vec::new();
    loop {
        trace::open_body()?;
        let (mut own, mut state) = (inputs(leading)?, initial.clone());
        replace_handles(&mut state, inputs(&state_types)?);
        own.extend(inputs(trailing)?);
        let (condition, state, rows) = body(&own, state);
        crate::trace::return_to(line);
        let next: Vec<_> = Flattened::of(&state)?.into_handles().collect();
        let collected: Vec<_> = Flattened::of(&rows)?.into_handles().collect();
        let mut scope = trace::close_scope()?;

        ensure!(
            next.len() == state_types.len(),
            "the body changes the number of tensors in its state"
        );
        if first_results.is_empty() {
            first_results.extend(next.iter().map(|next| next.ty().into_owned()));
        }
        let widened = state_types
            .iter()
            .zip(&next)
            .map(|(ty, next)| ty.join(&next.ty()))
            .collect::<Result<Vec<_>>>()?;
        if widened != state_types {
            state_types = widened;
            continue;
        }
        scope.confirm_mistakes()?;
        let carried: Vec<_> = condition.into_iter().chain(next).collect();
        let block = scope.seal_with_rows("body", &carried, &collected)?;
        return Ok(TracedBody { block, state, state_types, first_results, rows });
    }
}

impl<S: FromValues, Y: FromValues> TracedBody<S, Y> {
    /// `collected` gives the type of a result from its position among the rows, and its row's type.
    fn into_node(
        self,
        op: Op,
        inputs: Vec<Handle>,
        mut attributes: Attributes,
        collected: impl Fn(usize, &Type) -> Result<Type>,
    ) -> Result<(S, Y)> {
        let mut types = self.state_types;
        for (position, row) in Flattened::peek(&self.rows)?.into_handles().enumerate() {
            types.push(collected(position, &row.ty())?);
        }
        attributes.set("body", Nested);
        let inputs: Vec<_> = inputs.into_iter().map(Some).collect();
        let mut results = (self.state, self.rows);
        replace_handles(
            &mut results,
            trace::add_node(Head::new(op, attributes), &inputs, &[self.block], types)?,
        );
        Ok(results)
    }
}

fn without_axis(shape: &Shape, axis: i64) -> Result<Shape> {
    let Some(mut sizes) = shape.dims().map(<[Dim]>::to_vec) else { return Ok(Shape::UNKNOWN) };
    sizes.remove(resolve_axis(axis, sizes.len())?);
    Ok(sizes.into_iter().collect())
}

fn with_axis(row: &Type, axis: i64, size: Dim) -> Result<Type> {
    let Type::Tensor(dtype, shape) = row else { bail!("only tensors can be stacked, not {row}") };
    let Some(mut sizes) = shape.dims().map(<[Dim]>::to_vec) else { return Ok(row.clone()) };
    sizes.insert(resolve_axis(axis, sizes.len() + 1)?, size);
    Ok(Type::Tensor(*dtype, sizes.into_iter().collect()))
}

impl<S: fmt::Debug, X: fmt::Debug, Y, F> fmt::Debug for Scan<S, X, Y, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scan")
            .field("state", &self.state)
            .field("inputs", &self.inputs)
            .finish_non_exhaustive()
    }
}

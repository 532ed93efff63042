//! Traces a loop's body until the shapes that it assumes hold on every trip, and makes the Loop.

use onnxdsl_core::graph::{Head, Nested, ValueId};
use onnxdsl_core::{Context, DataType, Dim, Op, Shape, Type, attributes};

use super::merge::absent;
use super::region::{self, Opened, settle};
use super::state::{FlowState, Jump, Role, Slot, known_truth, same_structure, truth};
use crate::Result;
use crate::trace::{self, Handle, Scope, watch};

pub(super) struct LoopNode {
    id: u32,
    /// A `for` has a count, and a `while` has none.
    trips: Option<Handle>,
    /// As it was last evaluated.
    condition: Handle,
    pass: Option<Pass>,
    opened: Option<Opened>,
}

struct Pass {
    first_condition: Handle,
    initial: FlowState,
    /// For each handle in `initial`, its type on every trip. `None` for an empty container that
    /// has yet to show what it holds.
    assumed: Vec<Option<Type>>,
    counter: Handle,
    goes_on: Handle,
    /// What the variables were at the start of the body.
    inputs: FlowState,
    /// The jumps that end this loop.
    jumps: FlowState,
}

/// One value that goes round the loop.
struct Carry {
    place: (Role, usize),
    initial: Handle,
    input: ValueId,
    output: Handle,
    ty: Type,
}

impl LoopNode {
    /// `None` outside an export.
    pub(super) fn new(id: u32, trips: Option<Handle>) -> Option<Box<Self>> {
        trace::is_active()
            .then(|| Box::new(Self { id, trips, condition: truth(true), pass: None, opened: None }))
    }

    #[track_caller]
    pub(super) fn open(&mut self) {
        if self.opened.is_none() {
            self.opened = Opened::new();
        }
    }

    pub(super) fn set_condition(&mut self, condition: Handle) {
        self.condition = condition;
    }

    pub(super) fn counter(&self) -> &Handle {
        &self.pass.as_ref().expect("a pass is running").counter
    }

    /// Gives the jumps that go further than this loop, once it is finished.
    pub(super) fn advance(&mut self, slots: &mut [Slot<'_>]) -> Result<Option<FlowState>> {
        let mut state = FlowState::of(slots)?;
        let Some(pass) = self.pass.take() else {
            let assumed = state.handles().map(first_assumption).collect();
            self.pass = Some(Pass::begin(self.condition.clone(), state, assumed, slots)?);
            return Ok(None);
        };
        state.set(Role::Value, self.condition.clone());
        let mut outputs = settle(state)?;
        let goes_on = outputs.0.remove(&Role::Value).expect("it was set above").swap_remove(0).1;
        outputs.0.retain(|role, _| matches!(role, Role::Variable(_)));
        let scope = trace::close_scope()?;

        let assumed = pass.widened(&outputs)?;
        if assumed != pass.assumed {
            self.pass = Some(Pass::begin(pass.first_condition, pass.initial, assumed, slots)?);
            return Ok(None);
        }
        self.opened = None;
        let after = self.make_node(pass, scope, goes_on, &outputs)?;
        after.restore(slots)?;
        watch::look_for_survivors();
        Ok(Some(after.into_jumps()))
    }

    /// The condition is evaluated next, but only on the paths that stay in the loop.
    pub(super) fn end_body(&mut self, slots: &mut [Slot<'_>]) -> Result<()> {
        let mut state = settle(FlowState::of(slots)?)?;
        state.restore(slots)?;
        state.0.remove(&Role::Flag(Jump::Continue(self.id)));
        self.pass.as_mut().expect("a pass is running").jumps = state.clone().into_jumps();
        state.0.remove(&Role::Returned);
        state.set(Role::Value, truth(false));
        region::guard(state)
    }

    fn make_node(
        &self,
        mut pass: Pass,
        mut scope: Scope,
        goes_on: Handle,
        outputs: &FlowState,
    ) -> Result<FlowState> {
        scope.confirm_mistakes()?;
        pass.jumps.0.remove(&Role::Flag(Jump::Break(self.id)));
        let mut carries = pass.carried_variables(&mut scope, outputs)?;
        carries.extend(pass.carried_jumps(&mut scope)?);
        let mut after = pass.initial;
        after.0.extend(pass.jumps.0);
        if carries.is_empty() && !scope.has_checks() {
            return Ok(after);
        }

        let goes_on = if known_truth(&goes_on) == Some(true) { pass.goes_on } else { goes_on };
        let body_outputs: Vec<_> =
            [goes_on].into_iter().chain(carries.iter().map(|carry| carry.output.clone())).collect();
        let pushes: Vec<bool> = (carries.iter())
            .map(|it| it.initial.is_empty_sequence() && scope.pushes_once(it.input, &it.output))
            .collect();
        let body = scope.seal("body", &body_outputs)?;
        // Runtimes disagree about a Loop with no condition, so it always gets one.
        let inputs = [self.trips.clone(), Some(pass.first_condition)].into_iter();
        let inputs: Vec<_> =
            inputs.chain(carries.iter().map(|carry| Some(carry.initial.clone()))).collect();
        let types = carries.iter().map(|carry| carry.ty.clone()).collect();
        let head = Head::new(Op::Loop, attributes![body = Nested]);
        let results = trace::add_node(head, &inputs, &[body], types)?;
        for ((carry, result), pushes) in carries.into_iter().zip(results).zip(pushes) {
            let (role, position) = carry.place;
            trace::note_loop(&result, &carry.initial, pushes);
            after.0.entry(role).and_modify(|leaves| leaves[position].1 = result);
        }
        Ok(after)
    }
}

/// A value that starts empty is there to grow, and must not be mistaken for one that stays so.
fn first_assumption(initial: &Handle) -> Option<Type> {
    let open = |size: &Dim| if *size == Dim::Fixed(0) { Dim::Unknown } else { size.clone() };
    (!initial.holds_nothing()).then(|| initial.ty().map_shapes(&mut |shape| shape.map(open)))
}

impl Pass {
    fn begin(
        first_condition: Handle,
        initial: FlowState,
        assumed: Vec<Option<Type>>,
        slots: &mut [Slot<'_>],
    ) -> Result<Self> {
        trace::open_body()?;
        let counter = trace::input(Type::Tensor(DataType::I64, Shape::scalar()).into())?;
        let goes_on = trace::input(Type::Tensor(DataType::Bool, Shape::scalar()).into())?;
        trace::reached_only(&goes_on)?;
        let mut inputs = initial.clone();
        for ((_, handle), ty) in inputs.0.values_mut().flatten().zip(&assumed) {
            if let Some(ty) = ty {
                *handle = trace::input(ty.clone().into())?;
            }
        }
        inputs.restore(slots)?;
        Ok(Self {
            first_condition,
            initial,
            assumed,
            counter,
            goes_on,
            inputs,
            jumps: FlowState::default(),
        })
    }

    /// The types that hold at the start of the body and at its end.
    fn widened(&self, outputs: &FlowState) -> Result<Vec<Option<Type>>> {
        let (mut assumed, mut widened) = (self.assumed.iter(), Vec::new());
        for ((&role, inputs), outputs) in self.inputs.0.iter().zip(outputs.0.values()) {
            same_structure(role, inputs, outputs)?;
            for ((_, output), assumed) in outputs.iter().zip(&mut assumed) {
                widened.push(match assumed {
                    _ if output.holds_nothing() => assumed.clone(),
                    Some(ty) => Some(ty.join(&output.ty()).context(|| role)?),
                    None => Some(output.ty().into_owned()),
                });
            }
        }
        Ok(widened)
    }

    /// A variable that the body leaves alone is read from outside instead.
    fn carried_variables(&self, scope: &mut Scope, outputs: &FlowState) -> Result<Vec<Carry>> {
        let places = self
            .initial
            .0
            .iter()
            .flat_map(|(&role, leaves)| (0..leaves.len()).map(move |at| (role, at)));
        let handles = self.initial.handles().zip(self.inputs.handles()).zip(outputs.handles());
        let mut carries = Vec::new();
        for (place, ((initial, input), output)) in places.zip(handles) {
            let Handle::Graph(value) = input else { continue };
            if input.is_same(output) {
                scope.substitute(value.id, initial)?;
            } else {
                let (input, ty) = (value.id, value.fact.ty.clone());
                carries.push(Carry {
                    place,
                    initial: initial.clone(),
                    input,
                    output: output.clone(),
                    ty,
                });
            }
        }
        Ok(carries)
    }

    /// No trip starts after one of these jumps, so the body never reads them.
    fn carried_jumps(&self, scope: &mut Scope) -> Result<Vec<Carry>> {
        let mut carries = Vec::new();
        for (&role, leaves) in &self.jumps.0 {
            for (position, ((_, output), (_, initial))) in
                leaves.iter().zip(absent(role, leaves)?).enumerate()
            {
                if !output.is_same(&initial) {
                    let ty = output.ty().into_owned();
                    let input = scope.add_input(ty.join(&initial.ty())?)?;
                    carries.push(Carry {
                        place: (role, position),
                        initial,
                        input,
                        output: output.clone(),
                        ty,
                    });
                }
            }
        }
        Ok(carries)
    }
}

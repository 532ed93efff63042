//! `if`.

use std::marker::PhantomData;

use super::kind::{Condition, ConditionKind, Decision, Jumps, Witness};
use super::merge::{Path, merge};
use super::probe::VariableProbe;
use super::region::{Opened, end_with, settle};
use super::state::{FlowState, Role, Slot, View, serials_in};
use crate::Result;
use crate::trace::{self, Handle, Reached, Serial, at_caller, watch};
use crate::values::Carried;

/// One `if`. With a known condition it runs one arm, and otherwise it traces both.
pub struct Branch<K> {
    takes_then: bool,
    tracing: Option<Box<Tracing>>,
    kind: PhantomData<K>,
}

struct Tracing {
    condition: Handle,
    before: FlowState,
    /// The tensors that an arm takes by value.
    moved: Vec<Serial>,
    then: Option<Path>,
    opened: Option<Opened>,
}

#[doc(hidden)]
impl<K: ConditionKind> Branch<K> {
    #[track_caller]
    pub fn new(condition: &impl Condition<Kind = K>) -> Self {
        Self::of(condition.decision())
    }

    /// For `if condition { panic!(..) }`. In an export, a constant tensor that is true must fail
    /// the model only if the caller's own conditions lead here.
    #[track_caller]
    pub fn to_panic(condition: &impl Condition<Kind = K>) -> Self {
        Self::of(match condition.decision() {
            Decision::Known(true) if K::proof().is_some() && trace::is_active() => {
                at_caller(trace::true_here).map_or(Decision::Known(true), Decision::AtRunTime)
            }
            decision => decision,
        })
    }

    #[track_caller]
    fn of(decision: Decision) -> Self {
        let (takes_then, tracing) = match decision {
            Decision::Known(holds) => (holds, None),
            Decision::AtRunTime(condition) => (
                true,
                Some(Box::new(Tracing {
                    condition,
                    before: FlowState::default(),
                    moved: Vec::new(),
                    then: None,
                    opened: Opened::new(),
                })),
            ),
        };
        Self { takes_then, tracing, kind: PhantomData }
    }

    pub fn takes_then(&self) -> bool {
        self.takes_then
    }

    pub fn is_traced(&self) -> bool {
        self.tracing.is_some()
    }

    pub fn traced(&self) -> Option<Witness<K::Proof>> {
        Witness::when::<K>(self.is_traced())
    }

    /// For code that runs only while tracing.
    pub fn proof(&self) -> K::Proof {
        self.traced().expect("the branch is traced").get()
    }

    pub fn probe<'a, X: ?Sized>(&self, place: &'a X) -> VariableProbe<'a, K, X> {
        VariableProbe::new(place)
    }

    fn tracing(&mut self) -> &mut Tracing {
        self.tracing.as_mut().expect("the branch is traced")
    }

    #[track_caller]
    pub fn begin(&mut self, slots: &mut [Slot<'_>]) {
        at_caller(|| self.tracing().begin(slots));
    }

    pub fn moves(&mut self, variables: &[View<'_>]) {
        self.tracing().moved = serials_in(variables);
    }

    #[track_caller]
    pub fn switch(&mut self, slots: &mut [Slot<'_>]) {
        at_caller(|| self.tracing().switch(slots));
    }

    /// `value` is that of either arm, unless both jumped or panicked.
    #[track_caller]
    pub fn finish(&mut self, value: Option<&mut dyn Carried>, slots: &mut [Slot<'_>]) -> Jumps {
        at_caller(|| self.tracing().finish(value, slots))
    }
}

impl Tracing {
    fn begin(&mut self, slots: &mut [Slot<'_>]) -> Result<()> {
        self.before = FlowState::of(slots)?;
        // This makes the variables the region's own.
        self.before.restore(slots)?;
        trace::open_scope(Reached::If(self.condition.clone()))
    }

    fn switch(&mut self, slots: &mut [Slot<'_>]) -> Result<()> {
        self.then = Some(end_arm(slots)?);
        self.before.restore(slots)?;
        trace::open_scope(Reached::Unless(self.condition.clone()))
    }

    fn finish(&mut self, value: Option<&mut dyn Carried>, slots: &mut [Slot<'_>]) -> Result<Jumps> {
        watch::moved_in(self.moved.drain(..));
        let (then, otherwise) =
            (self.then.take().expect("the first arm has ended"), end_arm(slots)?);
        self.opened = None;
        let merged = merge(&self.condition, then, otherwise)?;
        merged.restore(slots)?;
        let jumps = match value {
            Some(value) => merged.write(Role::Value, value).map(|()| merged.into_jumps()),
            None => end_with(merged.into_jumps()).map(|()| FlowState::default()),
        };
        watch::look_for_survivors();
        jumps.map(Jumps)
    }
}

fn end_arm(slots: &[Slot<'_>]) -> Result<Path> {
    let state = settle(FlowState::of(slots)?)?;
    Ok(Path { scope: trace::close_scope()?, state })
}

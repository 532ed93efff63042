//! Whether a condition is a host value or a tensor, as a type.
//!
//! Code that only tracing needs stands after a call that returns [`Never`] for host conditions.
//! The borrow checker skips it then, so host code moves, borrows and initialises as usual.

use onnxdsl_core::{Dim, ensure};

use super::body::Returned;
use super::parts::Changeable;
use super::probe::VariableProbe;
use super::region::{self, end_with};
use super::state::{FlowState, Jump, Role, Slot, Variable, View, truth};
use crate::trace::{Handle, apply, at_caller, watch};
use crate::values::{Carried, serials};
use crate::{Result, Tensor};

#[derive(Clone, Copy, Default)]
pub struct Host;

/// The kind of a tensor condition, and the proof that it is being traced.
#[derive(Clone, Copy, Default)]
pub struct Traced;

/// The proof that a host condition is being traced.
#[derive(Clone, Copy)]
pub enum Never {}

pub trait ConditionKind: Copy + Default {
    type Proof;
    fn proof() -> Option<Self::Proof>;
}

impl ConditionKind for Host {
    type Proof = Never;
    fn proof() -> Option<Never> {
        None
    }
}

impl ConditionKind for Traced {
    type Proof = Self;
    fn proof() -> Option<Self> {
        Some(Self)
    }
}

/// Hides whether the proof can exist until `get` is called.
#[derive(Clone, Copy)]
pub struct Witness<Proof>(pub(crate) Proof);

impl<Proof> Witness<Proof> {
    pub(crate) fn when<K: ConditionKind<Proof = Proof>>(is_traced: bool) -> Option<Self> {
        K::proof().filter(|_| is_traced).map(Self)
    }

    pub fn get(self) -> Proof {
        self.0
    }
}

pub enum Decision {
    Known(bool),
    /// A scalar of the graph.
    AtRunTime(Handle),
}

#[diagnostic::on_unimplemented(
    message = "a condition is a `bool` or a `Tensor<bool>`, not `{Self}`"
)]
pub trait Condition {
    type Kind: ConditionKind;
    #[track_caller]
    fn decision(&self) -> Decision;
}

impl Condition for bool {
    type Kind = Host;
    fn decision(&self) -> Decision {
        Decision::Known(*self)
    }
}

impl Condition for Tensor<bool> {
    type Kind = Traced;
    fn decision(&self) -> Decision {
        at_caller(|| decide(self.handle()))
    }
}

impl Condition for &Tensor<bool> {
    type Kind = Traced;
    fn decision(&self) -> Decision {
        Tensor::decision(self)
    }
}

fn decide(condition: &Handle) -> Result<Decision> {
    let shape = condition.shape();
    ensure!(
        shape.dims().unwrap_or_default().iter().all(|size| size.unify(&Dim::Fixed(1)).is_ok()),
        "a condition has one element, but this has the shape {shape}; use `any`, `all` or `op::where_`"
    );
    Ok(match condition.constant() {
        Some(array) => Decision::Known(array.item()?),
        None if shape.rank() == Some(0) => Decision::AtRunTime(crate::trace::visible(condition)?),
        None => Decision::AtRunTime(apply!(Reshape(condition, Vec::new()))?),
    })
}

impl Traced {
    /// Makes `value` the value of the arm that is being traced.
    #[track_caller]
    pub fn value<V: Carried>(self, value: V) -> V {
        end_with_role(Role::Value, &value);
        value
    }

    #[track_caller]
    pub fn returns<R: Carried>(self, returned: &mut Returned<R>, value: R) {
        end_with_role(Role::Returned, &value);
        returned.keep(value);
    }

    /// `loops` says, for each loop that the jump leaves from here, whether it is traced.
    #[track_caller]
    pub fn jump(self, jump: Jump, loops: &[bool]) {
        at_caller(|| {
            ensure!(
                loops.iter().all(|&is_traced| is_traced),
                "this {jump} depends on a tensor, but leaves a loop that runs on the host, or the condition \
                 of a `while`; put it in the body of a loop with a tensor bound or condition, and write \
                 `while Tensor::scalar(true)` for `loop`"
            );
            let mut ending = FlowState::default();
            ending.set(Role::Flag(jump), truth(true));
            end_with(ending)
        });
    }

    /// The value of an `if`, which is `None` if both arms jumped.
    pub fn result<V>(self, kept: Option<V>) -> Option<V> {
        kept
    }

    pub fn value_of<V: Carried>(self, kept: &mut Option<V>) -> Option<&mut dyn Carried> {
        kept.as_mut().map(|value| value as _)
    }

    pub fn assigned<X: Changeable + ?Sized>(self, variable: Variable, place: &mut X) -> Slot<'_> {
        Some((variable, place.parts_mut()))
    }

    pub fn view<X: Changeable + ?Sized>(self, variable: Variable, place: &X) -> View<'_> {
        Some((variable, place.parts()))
    }

    pub fn probe<X: ?Sized>(self, place: &X) -> VariableProbe<'_, Self, X> {
        VariableProbe::new(place)
    }

    /// Guards what follows an `if` or loop that may have jumped. `around` are the variables of
    /// the region that it lies in.
    #[track_caller]
    pub fn guard(self, jumps: Jumps, around: &[View<'_>]) {
        at_caller(|| {
            let mut skipped = FlowState::of_views(around)?;
            skipped.0.extend(jumps.0.0);
            region::guard(skipped)
        });
    }
}

/// The jumps that may have come out of an `if` or a loop.
pub struct Jumps(pub(super) FlowState);

#[track_caller]
fn end_with_role(role: Role, value: &dyn Carried) {
    at_caller(|| {
        let mut ending = FlowState::default();
        ending.read(role, value)?;
        watch::set_aside(serials(value));
        end_with(ending)
    });
}

/// The methods of [`Traced`], with no bounds: they only have to type-check.
impl Never {
    pub fn value<V>(self, _: V) {}

    pub fn returns<R, V>(self, _: &mut Returned<R>, _: V) {}

    pub fn jump(self, _: Jump, _: &[bool]) {}

    pub fn result<V>(self, _: Option<()>) -> Option<V> {
        None
    }

    pub fn value_of(self, _: &mut Option<()>) -> Option<&mut dyn Carried> {
        None
    }

    pub fn assigned<X: ?Sized>(self, _: Variable, _: &mut X) -> Slot<'static> {
        None
    }

    pub fn view<X: ?Sized>(self, _: Variable, _: &X) -> View<'static> {
        None
    }

    pub fn guard(self, _: Jumps, _: &[View<'_>]) {}

    pub fn probe<X: ?Sized>(self, place: &X) -> VariableProbe<'_, Host, X> {
        VariableProbe::new(place)
    }
}

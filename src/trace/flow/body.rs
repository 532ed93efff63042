//! The body of a function or closure that may return early.

use std::any::type_name;
use std::mem::needs_drop;
use std::panic::Location;

use onnxdsl_core::error;

use super::region::{Opened, settle};
use super::state::{FlowState, Role, Slot, View, serials_in};
use crate::trace::watch::{self, CAUSE, IF_INTENDED, Own};
use crate::trace::{Serial, at_caller};
use crate::values::Carried;
use crate::{Error, trace};

/// The region that a traced `return` ends.
pub struct FunctionBody {
    opened: Option<Opened>,
    /// The tensors that it takes by value and passes on after its last `return`.
    moved: Vec<Serial>,
    /// The warnings that are due if a `return` is traced.
    doubts: Vec<Error>,
}

/// A parameter that is taken by value, and whose type the macro cannot see through.
pub struct Parameter<'a> {
    pub name: &'static str,
    /// Set if it is made of tensors.
    pub tensors: View<'a>,
    /// Whether its bounds or its traits rule out that it changes what the caller sees.
    pub is_harmless: bool,
    pub is_used_after_return: bool,
    pub is_moved_after_return: bool,
}

/// The latest value that a traced `return` gave. Only such a `return` proves that `R` is carried.
pub struct Returned<R>(Option<(Option<R>, AsCarried<R>)>);

type AsCarried<R> = for<'a> fn(&'a mut R, &mut dyn FnMut(&mut dyn Carried));

#[doc(hidden)]
impl<R> Returned<R> {
    pub fn none() -> Self {
        Self(None)
    }

    pub(super) fn keep(&mut self, value: R)
    where
        R: Carried,
    {
        self.0 = Some((Some(value), |value, action| action(value)));
    }

    pub fn is_traced(&self) -> bool {
        self.0.is_some()
    }

    /// For a body whose every path has returned.
    pub fn take(&mut self) -> R {
        self.0.as_mut().and_then(|(value, _)| value.take()).expect("a traced `return` was taken")
    }
}

#[doc(hidden)]
impl FunctionBody {
    #[track_caller]
    pub fn enter() -> Self {
        Self { opened: Opened::new(), moved: Vec::new(), doubts: Vec::new() }
    }

    pub fn is_exported(&self) -> bool {
        self.opened.is_some()
    }

    /// Names the caller's variables that the graph will carry.
    pub fn carries(&self, variables: &[View<'_>]) {
        watch::claim(serials_in(variables));
    }

    #[track_caller]
    pub fn takes<X>(&mut self, value: &X, parameter: Parameter<'_>) {
        if parameter.tensors.is_some() {
            let tensors = serials_in(&[parameter.tensors]);
            self.moved.extend(tensors.iter().filter(|_| parameter.is_moved_after_return));
            return watch::claim(tensors);
        }
        if !parameter.is_used_after_return {
            return;
        }
        if needs_drop::<X>() {
            at_caller(|| trace::with_region(|region| region.own = Own::Unknown));
        }
        if !parameter.is_harmless && may_borrow_mutably(value) {
            let warning = error!(
                "`{}` may borrow the caller's state, being a `{}`, and is used after a `return` that \
                 depends on a tensor, but {CAUSE}; use it before the `return`, or pass tensors as \
                 `&mut Tensor`; {IF_INTENDED}",
                parameter.name,
                type_name::<X>()
            );
            self.doubts.push(warning.at(Location::caller()));
        }
    }

    /// Makes `result` the value of whichever `return` is taken at run time.
    #[track_caller]
    pub fn finish<R>(self, result: &mut R, returned: Returned<R>, slots: &mut [Slot<'_>]) {
        if let Returned(Some((kept, as_carried))) = returned {
            self.doubts.into_iter().for_each(watch::warn);
            watch::moved_in(self.moved);
            let mut outcome = Ok(());
            at_caller(|| {
                as_carried(result, &mut |result| outcome = finish(result, kept.is_some(), slots));
                outcome
            });
        }
        drop(self.opened);
    }
}

/// No bound can tell this of a generic type, but its name can: it shows every reference and
/// lifetime, unless a closure or a trait object hides them. Only a warning depends on the answer.
fn may_borrow_mutably<X>(value: &X) -> bool {
    let name = type_name::<X>();
    let is_shared = name.starts_with('&') && !name.starts_with("&mut ");
    let signs = ["&mut ", "*mut ", "'", "dyn ", "{{closure}}"];
    size_of_val(value) > 0 && !is_shared && signs.iter().any(|sign| name.contains(sign))
}

fn finish(
    result: &mut dyn Carried,
    reached_end: bool,
    slots: &mut [Slot<'_>],
) -> crate::Result<()> {
    let mut state = FlowState::of(slots)?;
    if reached_end {
        state.read(Role::Returned, result)?;
    }
    let settled = settle(state)?;
    settled.restore(slots)?;
    settled.write(Role::Returned, result)
}

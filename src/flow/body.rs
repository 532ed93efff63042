//! The body of a function or closure that may return early.

use super::kind::Carried;
use super::region::{Opened, settle};
use super::state::{Role, Slot, State};
use crate::failure::at_caller;

/// The region that a traced `return` ends.
pub struct Body(Option<Opened>);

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

    /// For a body whose every path has returned.
    pub fn take(&mut self) -> R {
        self.0.as_mut().and_then(|(value, _)| value.take()).expect("a traced `return` was taken")
    }
}

#[doc(hidden)]
impl Body {
    #[track_caller]
    pub fn enter() -> Self {
        Self(Opened::new())
    }

    /// Makes `result` the value of whichever `return` is taken at run time.
    #[track_caller]
    pub fn finish<R>(self, result: &mut R, returned: Returned<R>, slots: &mut [Slot<'_>]) {
        if let Returned(Some((kept, as_carried))) = returned {
            let mut outcome = Ok(());
            at_caller(|| {
                as_carried(result, &mut |result| outcome = finish(result, kept.is_some(), slots));
                outcome
            });
        }
        drop(self.0);
    }
}

fn finish(
    result: &mut dyn Carried,
    reached_end: bool,
    slots: &mut [Slot<'_>],
) -> crate::Result<()> {
    let mut state = State::of(slots)?;
    if reached_end {
        state.read(Role::Returned, result)?;
    }
    let settled = settle(state)?;
    settled.restore(slots)?;
    settled.write(Role::Returned, result)
}

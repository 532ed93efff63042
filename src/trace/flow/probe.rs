//! Sorts the variables of traced code by their types: tensors are carried, host values are held.

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::{Arc, Mutex, RwLock, atomic};

use super::kind::{Never, Traced, Witness};
use super::parts::Changeable;
use super::state::serials_of;
use crate::Sequence;
use crate::trace::watch;
use crate::values::Carried;

/// A variable under a condition of the kind `K`. Under a host condition its type is not asked
/// about, as it may not be inferred yet.
pub struct VariableProbe<'a, K, X: ?Sized>(&'a X, PhantomData<K>);

impl<'a, K, X: ?Sized> VariableProbe<'a, K, X> {
    pub(super) fn new(place: &'a X) -> Self {
        Self(place, PhantomData)
    }
}

pub trait CarriedProbe: Sized {
    fn __carried(self) -> Option<Witness<Traced>> {
        Some(Witness(Traced))
    }

    /// The variable cannot change, but the traced code may use it up.
    fn __hold(self);
}

impl<X: Changeable + ?Sized> CarriedProbe for VariableProbe<'_, Traced, X> {
    fn __hold(self) {
        watch::claim(serials_of(&self.0.parts()));
    }
}

pub trait SequenceProbe: Sized {
    fn __sequence(self) -> Option<Witness<Traced>> {
        Some(Witness(Traced))
    }
}

impl<T> SequenceProbe for VariableProbe<'_, Traced, Sequence<T>> {}

/// What can be cloned holds no `&mut`.
pub trait CloneProbe: Sized {
    fn __is_clone(self) -> bool {
        true
    }
}

impl<X: Clone> CloneProbe for VariableProbe<'_, Traced, X> {}

pub trait HostProbe<'a> {
    fn __carried(&self) -> Option<Witness<Never>> {
        None
    }

    fn __sequence(&self) -> Option<Witness<Never>> {
        None
    }

    fn __is_clone(&self) -> bool {
        false
    }

    /// Keeps the variable borrowed, so that traced code cannot change it.
    fn __hold(&self) -> Held<'a> {
        Held::default()
    }
}

impl<'a, K, X: ?Sized> HostProbe<'a> for VariableProbe<'a, K, X> {}

/// Host state that a shared borrow does not keep from changing.
pub trait IsCell {}

impl<T> IsCell for Cell<T> {}
impl<T> IsCell for RefCell<T> {}
impl<T> IsCell for Mutex<T> {}
impl<T> IsCell for RwLock<T> {}
impl IsCell for atomic::AtomicBool {}
impl IsCell for atomic::AtomicUsize {}
impl<C: IsCell> IsCell for &C {}
impl<C: IsCell> IsCell for Rc<C> {}
impl<C: IsCell> IsCell for Arc<C> {}

/// Nothing implements this.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is host state, and could be changed under a tensor condition",
    label = "this code runs at export, whatever the condition is at run time",
    note = "read the value before the condition, or keep it in a `mut` variable of tensors"
)]
pub trait CannotChange {}

pub trait CellProbe<X>: Sized {
    fn __hold(self)
    where
        X: CannotChange,
    {
    }
}

impl<X: IsCell> CellProbe<X> for VariableProbe<'_, Traced, X> {}

/// Borrows that last for as long as this is in use.
#[derive(Default)]
pub struct Held<'a>(PhantomData<&'a ()>);

/// Makes the borrows in `H` last as long as `Held` does.
pub fn hold<'a, H: 'a>(_: &mut Held<'a>, _: H) {}

/// Ends the borrows that `__hold` began.
pub fn holds<H>(_: &H) {}

pub trait SharedProbe<X> {
    /// Both arms of a traced `if` run, so a tensor is cloned where Rust would move it.
    fn __share(self) -> Result<X, Witness<Never>>;
}

impl<X: Carried + Clone> SharedProbe<X> for VariableProbe<'_, Traced, X> {
    fn __share(self) -> Result<X, Witness<Never>> {
        Ok(self.0.clone())
    }
}

pub trait UnsharedProbe {
    fn __share<Moved>(&self) -> Result<Moved, Witness<()>> {
        Err(Witness(()))
    }
}

impl<K, X: ?Sized> UnsharedProbe for VariableProbe<'_, K, X> {}

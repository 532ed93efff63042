//! Host values that change through a shared borrow: in cells, locks and atomics.

use std::any::type_name;
use std::cell::{Cell, OnceCell, RefCell};
use std::panic::Location;
use std::rc::Rc;
use std::sync::{Arc, Mutex, OnceLock, RwLock, atomic};

use onnxdsl_core::error;

use super::Probe;
use crate::trace::raise;
use crate::trace::watch::{self, CAUSE, IF_INTENDED};

/// A call that would or could change a place, if that is a cell.
#[derive(Clone, Copy)]
pub struct CellAccess {
    /// The place, as it is written.
    pub path: &'static str,
    /// A lock, for one, may also be taken only to read.
    pub is_write: bool,
    pub age: Age,
}

/// How old the place is, beside the tensor condition that the call lies under.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Age {
    /// It was made under the condition, and ends with it.
    Younger,
    Unknown,
    /// It is part of a parameter that is taken by value, and a `return` has been traced.
    OlderIfShared,
    Older,
}

pub trait Interior {
    /// Whether this points to a cell that others may hold too.
    const IS_SHARED: bool = false;

    fn can_change(&self) -> bool {
        true
    }
}

impl<T: ?Sized> Interior for Cell<T> {}
impl<T: ?Sized> Interior for RefCell<T> {}
impl<T: ?Sized> Interior for Mutex<T> {}
impl<T: ?Sized> Interior for RwLock<T> {}
impl<T> Interior for atomic::AtomicPtr<T> {}

impl<T> Interior for OnceCell<T> {
    fn can_change(&self) -> bool {
        self.get().is_none()
    }
}

impl<T> Interior for OnceLock<T> {
    fn can_change(&self) -> bool {
        self.get().is_none()
    }
}

macro_rules! atomics {
    ($($width:literal: $($atomic:ident)+;)+) => {$($(
        #[cfg(target_has_atomic = $width)]
        impl Interior for atomic::$atomic {}
    )+)+};
}

atomics! {
    "8": AtomicBool AtomicI8 AtomicU8;
    "16": AtomicI16 AtomicU16;
    "32": AtomicI32 AtomicU32;
    "64": AtomicI64 AtomicU64;
    "ptr": AtomicIsize AtomicUsize;
}

macro_rules! pointers {
    ($($pointer:ty => $is_shared:expr;)+) => {$(
        impl<C: Interior + ?Sized> Interior for $pointer {
            const IS_SHARED: bool = $is_shared;

            fn can_change(&self) -> bool {
                C::can_change(self)
            }
        }
    )+};
}

pointers! {
    &C => true;
    &mut C => true;
    Rc<C> => true;
    Arc<C> => true;
    Box<C> => C::IS_SHARED;
}

pub trait InteriorProbe<'a, X: ?Sized> {
    /// Gives the receiver back.
    #[track_caller]
    fn __accessed(self, access: CellAccess) -> &'a X;
}

impl<'a, X: Interior + ?Sized> InteriorProbe<'a, X> for Probe<'a, X> {
    fn __accessed(self, access: CellAccess) -> &'a X {
        if watch::is_under_condition() && self.0.can_change() {
            access.report(X::IS_SHARED);
        }
        self.0
    }
}

pub trait PlainProbe<'a, X: ?Sized> {
    fn __accessed(&self, _: CellAccess) -> &'a X;
}

impl<'a, X: ?Sized> PlainProbe<'a, X> for Probe<'a, X> {
    fn __accessed(&self, _: CellAccess) -> &'a X {
        self.0
    }
}

/// The proof that a receiver has been looked at, and is no longer borrowed.
pub struct Probed;

pub fn probed<X: ?Sized>(_: &X) -> Probed {
    Probed
}

pub fn after_probe<R>(_: Probed, result: R) -> R {
    result
}

/// For an argument of a call. Its type may not be inferred yet, so only the name is asked about.
#[track_caller]
pub fn lent<X: ?Sized>(argument: &X, access: CellAccess) -> &X {
    if watch::is_under_condition() && names_cell(type_name::<X>()) {
        access.report(false);
    }
    argument
}

fn names_cell(name: &str) -> bool {
    let (outer, inner) = name.split_once('<').unwrap_or((name, ""));
    let outer = outer.trim_start_matches("&mut ").trim_start_matches('&');
    let is_standard = ["core::", "alloc::", "std::"].iter().any(|root| outer.starts_with(root));
    match outer.rsplit("::").next().filter(|_| is_standard) {
        Some("Arc" | "Box" | "Rc") => names_cell(inner.trim_end_matches('>')),
        Some("Cell" | "Mutex" | "OnceCell" | "OnceLock" | "RefCell" | "RwLock") => true,
        other => other.is_some_and(|name| name.starts_with("Atomic")),
    }
}

impl CellAccess {
    #[track_caller]
    fn report(self, is_shared: bool) {
        let Self { path, is_write, age } = self;
        let trouble = format_args!(
            "under a tensor condition, or after a jump that depends on one, but {CAUSE}; keep the \
             value in a `mut` variable of tensors, or use the cell before the condition"
        );
        let is_older = age == Age::Older || age == Age::OlderIfShared && is_shared;
        match (age, is_write) {
            (Age::Younger, _) | (Age::Unknown, false) => {}
            (_, true) if is_older => raise(error!("`{path}` is changed {trouble}")),
            _ => {
                let warning =
                    error!("`{path}` may be host state that is changed {trouble}; {IF_INTENDED}");
                watch::warn(warning.at(Location::caller()));
            }
        }
    }
}

//! All that this crate keeps for each thread.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;

use onnxdsl_core::{Array, SourceLocation};

use super::Trace;
use super::watch::Watch;
use crate::verify::{Journal, Verify};

pub(crate) struct Context {
    /// Whether a mistake unwinds quietly.
    pub(super) is_catching: Cell<bool>,
    pub(super) line: Cell<Option<SourceLocation>>,
    /// Zero until the thread has taken its share of the numbers.
    pub(super) next_serial: Cell<u64>,
    pub(super) trace: RefCell<Option<Trace>>,
    pub(super) watch: RefCell<Option<Watch>>,
    pub(crate) journal: RefCell<Option<Journal>>,
    pub(crate) verify: RefCell<Option<Verify>>,
    // Whether there is a watch, and a journal, so that an eager call pays one load for each.
    pub(super) has_watch: Cell<bool>,
    pub(crate) has_journal: Cell<bool>,
}

const REACH: i64 = 4;

thread_local! {
    /// It has no destructor, so that those of a user's thread-locals can still use tensors. Nothing
    /// leaks, as a field owns memory only while it is [scoped](onnxdsl_core::Scoped).
    static CONTEXT: ManuallyDrop<Context> = const {
        ManuallyDrop::new(Context {
            is_catching: Cell::new(false),
            line: Cell::new(None),
            next_serial: Cell::new(0),
            trace: RefCell::new(None),
            watch: RefCell::new(None),
            journal: RefCell::new(None),
            verify: RefCell::new(None),
            has_watch: Cell::new(false),
            has_journal: Cell::new(false),
        })
    };
    /// Apart from the context, since it has to be freed.
    static SINGLES: Vec<Array> =
        (-REACH..=REACH).chain([i64::MAX]).map(|value| Array::vector([value])).collect();
}

#[inline]
pub(crate) fn context<R>(action: impl FnOnce(&Context) -> R) -> R {
    CONTEXT.with(|context| action(context))
}

/// The commonest vectors are made once for each thread, and anew only while it ends.
pub(super) fn shared_vector(values: &[i64]) -> Array {
    let position = match *values {
        [value] if (-REACH..=REACH).contains(&value) => value + REACH,
        [i64::MAX] => 2 * REACH + 1,
        _ => return Array::vector(values),
    };
    let shared = SINGLES.try_with(|singles| singles[position as usize].clone());
    shared.unwrap_or_else(|_| Array::vector(values))
}

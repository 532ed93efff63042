//! All that this crate keeps for each thread.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::time::Instant;

use crate::random::Seeds;
use crate::signature::{Memory, REMEMBERED};
use crate::weights::Weights;

pub(crate) struct Context {
    pub(crate) largest_allocation: Cell<usize>,
    /// Zero stands for one thread per core.
    pub(crate) thread_limit: Cell<usize>,
    pub(crate) awake_until: Cell<Option<Instant>>,
    /// Not `fastrand`'s own, which any other code on the thread may draw from or seed.
    pub(crate) seeds: RefCell<Option<Seeds>>,
    /// Those of the plan that is running.
    pub(crate) weights: RefCell<Option<Arc<Weights>>>,
}

thread_local! {
    /// It has no destructor, so that those of a user's thread-locals can still run kernels. Nothing
    /// leaks, as a field owns memory only while it is [scoped](onnxdsl_core::Scoped).
    static CONTEXT: ManuallyDrop<Context> = const {
        ManuallyDrop::new(Context {
            largest_allocation: Cell::new(usize::MAX),
            thread_limit: Cell::new(0),
            awake_until: Cell::new(None),
            seeds: RefCell::new(None),
            weights: RefCell::new(None),
        })
    };
    /// Apart from the context, since it has to be freed.
    pub(crate) static SIGNATURES: RefCell<Vec<Option<Memory>>> = RefCell::new(vec![None; REMEMBERED]);
}

#[inline]
pub(crate) fn context<R>(action: impl FnOnce(&Context) -> R) -> R {
    CONTEXT.with(|context| action(context))
}

//! Shares the work of one kernel among threads.
//!
//! Kernels cut their output into parts and never split a sum, so no result depends on the number
//! of threads.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use onnxdsl_core::Scoped;
use rayon_core::{ThreadPool, ThreadPoolBuilder};

use crate::context::context;

/// The least work that repays another thread, in multiply-adds of a matrix product.
const LEAST_SHARE: usize = 1 << 21;
/// How long a thread looks out for what comes next, since waking it would cost as much as a small
/// kernel.
const PATIENCE: Duration = Duration::from_micros(500);

static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));

/// The threads that work beside the caller, if the system has threads.
static HELPERS: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let builder = ThreadPoolBuilder::new().num_threads(CORES.max(2) - 1);
    builder.thread_name(|index| format!("onnxdsl-{index}")).build().ok()
});

/// While this lives, kernels that this thread calls use at most so many threads.
pub(crate) struct ThreadLimit {
    _limit: Scoped<usize>,
}

impl ThreadLimit {
    pub(crate) fn set(threads: usize) -> Self {
        Self { _limit: Scoped::set(threads, |limit| context(|it| it.thread_limit.replace(limit))) }
    }
}

/// How many threads to use for work that takes as long as `cost` multiply-adds.
pub(crate) fn count_for(cost: usize) -> usize {
    let shares = cost / LEAST_SHARE;
    // A thread of a rayon pool would run other tasks while it waits, in the middle of our call.
    if shares < 2 || rayon_core::current_thread_index().is_some() {
        return 1;
    }
    shares.min(match context(|it| it.thread_limit.get()) {
        0 => *CORES,
        limit => limit.min(CORES.max(2)),
    })
}

/// Calls `work` on every part. Each of `threads` threads takes the next one when it is free.
pub(crate) fn share<T: Send>(threads: usize, parts: Vec<T>, work: &(dyn Fn(T) + Sync)) {
    let (threads, queue) = (threads.min(parts.len()), Mutex::new(parts.into_iter()));
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    run_on(threads, &|| {
        while let Some(part) = next() {
            work(part);
        }
    });
}

/// Lets `edit` overwrite `values`, in parts that hold whole rows of `row_len` elements.
pub(crate) fn edit_parts(values: &mut [f32], row_len: usize, edit: &(dyn Fn(&mut [f32]) + Sync)) {
    /// An exponential, or the like.
    const COST_PER_ELEMENT: usize = 32;
    match count_for(values.len().saturating_mul(COST_PER_ELEMENT)) {
        1 => edit(values),
        threads => {
            let len = values.len().div_ceil(4 * threads).next_multiple_of(row_len);
            share(threads, values.chunks_mut(len).collect(), edit);
        }
    }
}

/// Runs `task` on this thread, and on up to `threads - 1` others.
fn run_on(threads: usize, task: &(dyn Fn() + Sync)) {
    let Some(helpers) = (threads > 1).then(|| HELPERS.as_ref()).flatten() else { return task() };
    let unfinished = AtomicUsize::new(threads - 1);
    helpers.in_place_scope(|scope| {
        for _ in 1..threads {
            scope.spawn(|_| {
                task();
                rayon_core::spawn(stay_awake);
                unfinished.fetch_sub(1, Ordering::Relaxed);
            });
        }
        task();
        let start = Instant::now();
        while unfinished.load(Ordering::Relaxed) > 0 && start.elapsed() < PATIENCE {
            thread::yield_now();
        }
    });
}

/// Keeps a helper looking for tasks. A call from within that search only prolongs it.
fn stay_awake() {
    if context(|it| it.awake_until.replace(Some(Instant::now() + PATIENCE))).is_some() {
        return;
    }
    while context(|it| it.awake_until.get()).is_some_and(|end| Instant::now() < end) {
        rayon_core::yield_now();
        thread::yield_now();
    }
    context(|it| it.awake_until.set(None));
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn the_count_follows_the_work_and_the_limit() {
        let counts = |limit| {
            let _limit = ThreadLimit::set(limit);
            [1000, usize::MAX].map(count_for)
        };
        assert_eq!([1, 2, 0].map(counts), [[1, 1], [1, 2], [1, *CORES]]);
    }

    #[test]
    fn two_parts_run_at_once() {
        let (both, seen) = (Barrier::new(2), Mutex::new(Vec::new()));
        share(2, vec![(); 2], &|()| {
            both.wait();
            seen.lock().unwrap().push(thread::current().id());
        });
        let seen = seen.into_inner().unwrap();
        assert_ne!(seen[0], seen[1]);
    }
}

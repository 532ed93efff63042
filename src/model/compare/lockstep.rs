//! Two runs on two threads, which hand each other the values that they share.
//!
//! A value waits until the other run has made its twin. The run with more bytes waiting pauses, so
//! little ever waits, and one of the two can always go on.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

use onnxdsl_core::graph::bytes;
use onnxdsl_core::{Context, Name, Value as Data, ir};
use rustc_hash::{FxHashMap, FxHashSet};

use super::distance::Distance;
use super::inputs::Named;
use crate::{Model, Result};

/// As much as a main thread has.
const STACK_BYTES: usize = 8 << 20;

pub(super) struct Outcome {
    /// In the order of the first run.
    pub(super) distances: Vec<(Name, Distance)>,
    pub(super) outputs: [Vec<Data>; 2],
}

pub(super) fn run(
    models: [&Model; 2],
    [first, second]: [Named; 2],
    shared: &FxHashSet<Name>,
    seed: u64,
) -> Result<Outcome> {
    let meeting = Meeting::default();
    let run = |side: usize, inputs: Named| {
        let _leaving = Leaving(&meeting, side);
        let mut observer = |_: &ir::Node, name: &str, value: &Data| {
            shared.get(name).into_iter().for_each(|name| meeting.offer(side, name, value));
        };
        let options = onnxdsl_eval::RunOptions {
            seed: Some(seed),
            observer: Some(&mut observer),
            ..Default::default()
        };
        let outputs = models[side].plan().and_then(|plan| plan.run_with(inputs, options));
        outputs.context(|| ["the first model", "the second model"][side])
    };
    let outputs = thread::scope(|scope| {
        let other = thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, || run(1, second))?;
        let own = run(0, first);
        let other = other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        Result::<_>::Ok([own?, other?])
    })?;
    let State { order, mut distances, .. } = std::mem::take(&mut *meeting.lock());
    let measured = order.into_iter().filter_map(|name| distances.remove_entry(&name));
    Ok(Outcome { distances: measured.collect(), outputs })
}

#[derive(Default)]
struct Meeting {
    state: Mutex<State>,
    has_changed: Condvar,
}

#[derive(Default)]
struct State {
    /// A value in a loop comes once on each trip.
    waiting: [FxHashMap<Name, VecDeque<Data>>; 2],
    bytes: [usize; 2],
    is_done: [bool; 2],
    order: Vec<Name>,
    seen: FxHashSet<Name>,
    distances: FxHashMap<Name, Distance>,
}

impl Meeting {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn offer(&self, side: usize, name: &Name, value: &Data) {
        let weight = |value: &Data| size_of::<Data>() + bytes(&value.ty());
        let (mut state, other) = (self.lock(), 1 - side);
        if side == 0 && state.seen.insert(name.clone()) {
            state.order.push(name.clone());
        }
        if let Some(twin) = state.waiting[other].get_mut(name).and_then(VecDeque::pop_front) {
            state.bytes[other] -= weight(&twin);
            let (first, second) = if side == 0 { (value, &twin) } else { (&twin, value) };
            state.distances.entry(name.clone()).or_default().add(first, second);
        } else if !state.is_done[other] {
            state.bytes[side] += weight(value);
            state.waiting[side].entry(name.clone()).or_default().push_back(value.clone());
        }
        self.has_changed.notify_all();
        let is_ahead =
            |state: &mut State| !state.is_done[other] && state.bytes[side] > state.bytes[other];
        drop(self.has_changed.wait_while(state, is_ahead));
    }
}

/// Lets the other run go on however this one ends.
struct Leaving<'a>(&'a Meeting, usize);

impl Drop for Leaving<'_> {
    fn drop(&mut self) {
        self.0.lock().is_done[self.1] = true;
        self.0.has_changed.notify_all();
    }
}

//! What the eager call of `f::verify` computed, so that a disagreement can be traced to its start.

use std::ops::Range;

use onnxdsl_core::ir::{Attributes, Node, Operation};
use onnxdsl_core::{DataType, Op, Result, Scoped, SourceLocation, Value};
use onnxdsl_eval::{Outputs, random};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::kept::{Fingerprint, Kept};
use crate::trace::{context, current_line};

/// A kept tensor cannot be updated in place, so this bounds the extra time as well as the memory.
const ROOM_FOR_TENSORS: usize = 64 << 20;
const ROOM_FOR_ENTRIES: usize = 64 << 20;

#[inline]
pub(crate) fn is_open() -> bool {
    context(|it| it.has_journal.get())
}

fn with(action: impl FnOnce(&mut Journal)) {
    context(|it| it.journal.borrow_mut().as_mut().map(action));
}

/// Runs an operator eagerly, and notes it if a journal is open.
#[inline]
pub(crate) fn execute(operation: Operation<'_>, inputs: &mut [Option<Value>]) -> Result<Outputs> {
    match is_open() {
        true => execute_and_note(operation, inputs),
        false => onnxdsl_eval::execute(operation, inputs),
    }
}

#[cold]
fn execute_and_note(operation: Operation<'_>, inputs: &mut [Option<Value>]) -> Result<Outputs> {
    // The kernel may take its inputs.
    let work = Work {
        operands: inputs.iter().flatten().map(Fingerprint::of).collect(),
        attributes: operation.attributes.clone(),
    };
    let position = random::draw_count();
    let results = onnxdsl_eval::execute(operation, inputs)?;
    let Some(line) = current_line() else { return Ok(results) };
    with(|journal| {
        let first = journal.entries.len();
        for (output, result) in results.iter().enumerate() {
            journal.add(Place { line, op: operation.op, output }, &work, result);
        }
        if random::draw_count() > position {
            journal.draws.push(Draw { position, line, entries: first..journal.entries.len() });
        }
    });
    Ok(results)
}

/// Within an eager call, `op::scan` and its like trace their bodies and run them as a model.
#[inline]
pub(crate) fn note_traced() {
    if is_open() {
        with(|journal| journal.traced_lines.extend(current_line()));
    }
}

/// One output of an operator at one place in the source.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Place {
    pub(super) line: SourceLocation,
    pub(super) op: Op,
    pub(super) output: usize,
}

impl Place {
    pub(super) fn of(node: &Node, output: &str) -> Option<Self> {
        let output = node.outputs.iter().position(|name| name == output)?;
        Some(Self { line: node.origin?, op: node.op()?, output })
    }
}

/// What an operator was given.
#[derive(Clone)]
pub(super) struct Work {
    pub(super) operands: SmallVec<[Fingerprint; 2]>,
    pub(super) attributes: Attributes,
}

/// One run of a place.
pub(super) struct Entry {
    pub(super) place: Place,
    /// Counts from 1.
    pub(super) run: usize,
    pub(super) work: Work,
    pub(super) result: Fingerprint,
    pub(super) kept: Kept,
    /// The script may branch on it, which no entry shows.
    is_condition: bool,
}

/// One run of a random operator.
pub(super) struct Draw {
    /// Among all draws, with those of called models, which the journal does not see.
    pub(super) position: usize,
    pub(super) line: SourceLocation,
    pub(super) entries: Range<usize>,
}

#[derive(Default)]
pub(crate) struct Journal {
    /// In the order of the call, for as long as there was room.
    pub(super) entries: Vec<Entry>,
    pub(super) draws: Vec<Draw>,
    /// These have also run where the journal does not see.
    pub(super) traced_lines: FxHashSet<SourceLocation>,
    runs: FxHashMap<Place, usize>,
    room_for_tensors: usize,
    room_for_entries: usize,
}

impl Journal {
    /// Runs `code` with its operations noted.
    pub(super) fn of<R>(code: impl FnOnce() -> R) -> (R, Self) {
        let empty = Self {
            room_for_tensors: ROOM_FOR_TENSORS,
            room_for_entries: ROOM_FOR_ENTRIES,
            ..Self::default()
        };
        let open = Scoped::set(Some(empty), |journal| {
            context(|it| it.has_journal.set(journal.is_some()));
            context(|it| it.journal.replace(journal))
        });
        (code(), open.end().unwrap_or_default())
    }

    fn add(&mut self, place: Place, work: &Work, result: &Value) {
        let run = *self.runs.entry(place).and_modify(|runs| *runs += 1).or_insert(1);
        if self.is_full() {
            return;
        }
        let kept = Kept::of(result, &mut self.room_for_tensors);
        let bytes = size_of::<Entry>() + kept.sample_bytes();
        self.room_for_entries = self.room_for_entries.saturating_sub(bytes);
        let is_condition =
            matches!(result, Value::Tensor(it) if it.dtype() == DataType::Bool && it.len() == 1);
        let (work, result) = (work.clone(), Fingerprint::of(result));
        self.entries.push(Entry { place, run, work, result, kept, is_condition });
    }

    /// Whether the call may have gone on after the last entry.
    pub(super) fn is_full(&self) -> bool {
        self.room_for_entries == 0
    }

    pub(super) fn runs_of(&self, place: Place) -> usize {
        self.runs.get(&place).copied().unwrap_or(0)
    }

    /// For each entry, whether it is seen to lead to one of `outputs` or to a condition.
    pub(super) fn used(&self, outputs: &[Value]) -> Vec<bool> {
        let mut needed: FxHashSet<_> = outputs.iter().map(Fingerprint::of).collect();
        let mut used = vec![self.is_full(); self.entries.len()];
        for (entry, is_used) in self.entries.iter().zip(&mut used).rev() {
            if entry.is_condition || needed.contains(&entry.result) {
                *is_used = true;
                needed.extend(&entry.work.operands);
            }
        }
        used
    }
}

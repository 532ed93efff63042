//! Finds the entry of the journal that a value of the graph stands for: its twin.
//!
//! An export folds constants, drops unused work and merges equal work, so a place may run less
//! often in the graph than it did eagerly. It also adds nodes that the eager call never ran.

use onnxdsl_core::{Result, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Eager;
use super::journal::{Entry, Journal, Place};
use super::kept::Fingerprint;
use super::traced::TracedModel;

pub(super) struct Pairing<'a> {
    journal: &'a Journal,
    /// Positions in the journal, in order.
    index: FxHashMap<(Place, Clue), Vec<usize>>,
    progress: FxHashMap<Place, Progress>,
    /// Every operand and result of the eager call.
    known: FxHashSet<Fingerprint>,
    is_paired: Vec<bool>,
}

/// What an entry can be looked up by. It is needed if it is used, and repeats no earlier one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Clue {
    Any,
    Needed,
    Reads(Fingerprint),
    NeededAndReads(Fingerprint),
    ReadsAndGives(Fingerprint, Fingerprint),
}

#[derive(Default)]
struct Progress {
    /// How often the whole run of the graph comes to the place.
    runs: usize,
    done: usize,
    /// The position after the place's latest twin.
    next: usize,
}

/// What a node read to make a value.
pub(super) struct Reading {
    /// The operand that tells most about which run this is.
    pub(super) operand: Option<Fingerprint>,
    /// The position after the twins of all operands.
    pub(super) earliest: usize,
}

impl<'a> Pairing<'a> {
    pub(super) fn new(traced: &TracedModel<'_>, eager: &'a Eager) -> Result<Self> {
        let journal = &eager.journal;
        let mut progress = FxHashMap::<Place, Progress>::default();
        traced.watch(&mut |node, name, _| {
            if let Some(place) = Place::of(node, name) {
                progress.entry(place).or_default().runs += 1;
            }
        })?;
        let mut index = FxHashMap::<_, Vec<usize>>::default();
        let (mut known, mut done) = (FxHashSet::default(), FxHashSet::default());
        let entries = journal.entries.iter().zip(journal.used(&eager.outputs));
        for (position, (entry, is_used)) in entries.enumerate() {
            let is_needed =
                is_used && done.insert((entry.place, &entry.work.operands, entry.result));
            let mut clues = vec![Clue::Any];
            clues.extend(is_needed.then_some(Clue::Needed));
            for &operand in &entry.work.operands {
                clues.extend([Clue::Reads(operand), Clue::ReadsAndGives(operand, entry.result)]);
                clues.extend(is_needed.then_some(Clue::NeededAndReads(operand)));
            }
            for clue in clues {
                index.entry((entry.place, clue)).or_default().push(position);
            }
            known.extend(entry.work.operands.iter().chain([&entry.result]));
        }
        let is_paired = vec![false; journal.entries.len()];
        Ok(Self { journal, index, progress, known, is_paired })
    }

    /// Takes the graph's values in the order of its run.
    pub(super) fn twin(&mut self, place: Place, reading: &Reading, value: &Value) -> Option<usize> {
        let progress = self.progress.get(&place)?;
        let from = progress.next.max(reading.earliest);
        let twin = if self.journal.traced_lines.contains(place.line) {
            // This run may have no entry, so only one that did just the same will do.
            let did_the_same = |operand| Clue::ReadsAndGives(operand, Fingerprint::of(value));
            reading.operand.and_then(|operand| self.next(place, did_the_same(operand), from))
        } else if progress.runs == self.journal.runs_of(place) {
            self.in_step(place, progress.done, reading, value)
        } else {
            self.search(place, from, reading, value)
        };
        let progress = self.progress.get_mut(&place)?;
        progress.done += 1;
        progress.next = twin? + 1;
        self.is_paired[twin?] = true;
        twin
    }

    /// Where the export lost no run, they pair up in order, however alike their values are.
    fn in_step(&self, place: Place, run: usize, reading: &Reading, value: &Value) -> Option<usize> {
        let twin = *self.index.get(&(place, Clue::Any))?.get(run)?;
        let entry = &self.journal.entries[twin];
        let shares_operand = reading.operand.is_some_and(|it| entry.work.operands.contains(&it));
        let is_alike = shares_operand && entry.kept.may_have_elements_of(value);
        (is_alike || entry.kept.has_type_of(value)).then_some(twin)
    }

    /// The next run that did the same, or else the next that could have been meant to.
    fn search(&self, place: Place, from: usize, reading: &Reading, value: &Value) -> Option<usize> {
        let next = |clue| self.next(place, clue, from);
        let result = Fingerprint::of(value);
        let by_operand = reading.operand.and_then(|operand| {
            next(Clue::ReadsAndGives(operand, result))
                .or_else(|| next(Clue::NeededAndReads(operand)))
                .or_else(|| next(Clue::Reads(operand)))
        });
        let may_be_it = |&twin: &usize| self.journal.entries[twin].kept.may_have_elements_of(value);
        by_operand.filter(may_be_it).or_else(|| {
            let is_alike = |&twin: &usize| self.journal.entries[twin].kept.has_type_of(value);
            let is_missing = !self.is_known(result) && !self.journal.is_full();
            next(Clue::Needed).filter(is_alike).filter(|_| is_missing)
        })
    }

    fn next(&self, place: Place, clue: Clue, from: usize) -> Option<usize> {
        let positions = self.index.get(&(place, clue))?;
        positions.get(positions.partition_point(|&position| position < from)).copied()
    }

    pub(super) fn is_known(&self, value: Fingerprint) -> bool {
        self.known.contains(&value)
    }

    /// The latest entry before `reader` that gave `value`, if the graph has no node for it.
    pub(super) fn folded_maker(&self, value: Fingerprint, reader: usize) -> Option<&Entry> {
        let maker = self.journal.entries[..reader].iter().rposition(|it| it.result == value)?;
        (!self.is_paired[maker]).then_some(&self.journal.entries[maker])
    }
}

//! Finds the place where the traced graph and the eager call part ways.

use onnxdsl_core::compare::{Bound, Tolerance};
use onnxdsl_core::ir::Node;
use onnxdsl_core::{Name, Op, Result, Value};
use rustc_hash::FxHashMap;

use super::Eager;
use super::journal::{Entry, Journal, Place, Work};
use super::kept::Fingerprint;
use super::message::{Maker, first_difference, which_run};
use super::pairing::{Pairing, Reading};
use super::traced::TracedModel;

const EXACT: Bound = Bound::Elementwise(Some(Tolerance::EXACT));

pub(super) enum Finding {
    /// A node computes something else.
    Wrong(String),
    /// No node does, but this one was the first to differ by as little as rounding does.
    Slight(String),
}

/// Runs the graph beside the journal. `output` is the one that differs.
pub(super) fn find(traced: &TracedModel<'_>, eager: &Eager, output: &str) -> Result<Finding> {
    let mut walk = Walk {
        journal: &eager.journal,
        pairing: Pairing::new(traced, eager)?,
        operands: FxHashMap::default(),
        strays: FxHashMap::default(),
        wrong: None,
        slight: None,
        time: 1,
    };
    for (name, value) in traced.constants() {
        walk.operands.insert(name, Latest { is_constant: true, ..Latest::new(&value, 0) });
    }
    for (name, value) in traced.inputs {
        walk.operands.insert(name.clone(), Latest::new(value, walk.time));
    }
    traced.watch(&mut |node, name, value| walk.see(node, name, value))?;

    let stray = walk.operands.get(output).and_then(|it| walk.strays.get(&it.fingerprint));
    // Every value after the end of a full journal looks like a stray.
    let stray = stray.filter(|_| !eager.journal.is_full());
    Ok(match (&walk.wrong, &walk.slight, stray) {
        (Some(wrong), ..) => Finding::Wrong(walk.describe(wrong)),
        (None, Some(slight), _) => Finding::Slight(walk.describe(slight)),
        (None, None, Some(stray)) if stray.name != output => Finding::Wrong(stray.describe()),
        _ => {
            let maker = traced.maker_of(output);
            Finding::Wrong(format!("no earlier value was found to differ; {maker}"))
        }
    })
}

struct Walk<'a> {
    journal: &'a Journal,
    pairing: Pairing<'a>,
    operands: FxHashMap<Name, Latest>,
    /// By value, which follows them into and out of subgraphs.
    strays: FxHashMap<Fingerprint, Stray>,
    /// The first difference that is more than slight.
    wrong: Option<Difference>,
    slight: Option<Difference>,
    /// Counts the values seen.
    time: usize,
}

/// What is known of the latest value under a name.
struct Latest {
    /// That of its twin if it has one, so that a slight difference does not break the pairing.
    fingerprint: Fingerprint,
    made_at: usize,
    /// The position after its twin, or after the latest twin that it was computed from.
    earliest: usize,
    is_constant: bool,
    has_twin: bool,
}

impl Latest {
    fn new(value: &Value, made_at: usize) -> Self {
        let fingerprint = Fingerprint::of(value);
        Self { fingerprint, made_at, earliest: 0, is_constant: false, has_twin: false }
    }
}

/// The start of a chain of values that the eager call never had. Most are harmless steps that
/// only a graph needs, so one counts only when it leads to a difference.
#[derive(Clone)]
struct Stray {
    name: Name,
    maker: Maker,
}

impl Stray {
    fn describe(&self) -> String {
        first_difference(&self.name, &self.maker, (1, 1), "the eager call had no such value")
    }
}

/// A value that differs from its twin.
struct Difference {
    name: Name,
    maker: Maker,
    twin: usize,
    how: String,
    /// What explains the first operand that is not the twin's.
    cause: Option<Cause>,
}

enum Cause {
    Stray(Stray),
    Constant { name: Name, expected: Fingerprint },
}

impl Walk<'_> {
    fn see(&mut self, node: &Node, name: &str, value: &Value) {
        if self.wrong.is_some() {
            return;
        }
        let reading = self.reading(node);
        let twin =
            Place::of(node, name).and_then(|place| self.pairing.twin(place, &reading, value));
        self.time += 1;
        let mut made = Latest { earliest: reading.earliest, ..Latest::new(value, self.time) };
        match twin {
            Some(twin) => {
                made.fingerprint = self.journal.entries[twin].result;
                (made.earliest, made.has_twin) = (twin + 1, true);
                self.judge(node, name, value, twin);
            }
            None if node.op() == Some(Op::Constant) => made.is_constant = true,
            None => self.note_if_stray(node, name, made.fingerprint),
        }
        self.operands.insert(name.into(), made);
    }

    fn operands_of<'a>(&'a self, node: &'a Node) -> impl Iterator<Item = (&'a Name, &'a Latest)> {
        node.inputs.iter().filter_map(|name| self.operands.get_key_value(name))
    }

    fn reading(&self, node: &Node) -> Reading {
        let operands = || self.operands_of(node).map(|(_, operand)| operand);
        let known = operands().filter(|it| self.pairing.is_known(it.fingerprint));
        Reading {
            operand: known.max_by_key(|it| it.made_at).map(|it| it.fingerprint),
            earliest: operands().map(|it| it.earliest).max().unwrap_or(0),
        }
    }

    fn note_if_stray(&mut self, node: &Node, name: &str, value: Fingerprint) {
        // After a slight difference, no value can be expected to be one of the eager call's.
        if self.slight.is_some() || self.pairing.is_known(value) {
            return;
        }
        let earlier = self.operands_of(node).find_map(|(_, it)| self.strays.get(&it.fingerprint));
        // Of the steps of one line, the last stands for all.
        let stray = match earlier.filter(|stray| stray.maker.line != node.origin) {
            Some(earlier) => earlier.clone(),
            None if node.origin.is_some() => Stray { name: name.into(), maker: Maker::of(node) },
            None => return,
        };
        self.strays.entry(value).or_insert(stray);
    }

    fn judge(&mut self, node: &Node, name: &str, value: &Value, twin: usize) {
        let entry = &self.journal.entries[twin];
        let Some(exactly) = entry.kept.difference(value, EXACT) else { return };
        let difference = |how| {
            let (name, maker, cause) = (name.into(), Maker::of(node), self.cause(node, entry));
            Difference { name, maker, twin, how, cause }
        };
        if !self.inherits_difference(node, &entry.work)
            && let Some(how) = entry.kept.difference(value, Bound::Elementwise(None))
        {
            self.wrong = Some(difference(how));
        } else if self.slight.is_none() {
            self.slight = Some(difference(exactly));
        }
    }

    /// Whether `node` does its twin's work, and so only passes on an earlier slight difference.
    fn inherits_difference(&self, node: &Node, twin: &Work) -> bool {
        // Such a difference keeps a computed operand that has no twin from being recognised.
        let is_same = |((_, it), expected): ((_, &Latest), &Fingerprint)| {
            it.fingerprint == *expected || !(it.is_constant || it.has_twin)
        };
        self.slight.is_some()
            && node.attributes == twin.attributes
            && self.operands_of(node).zip(&twin.operands).all(is_same)
    }

    fn cause(&self, node: &Node, entry: &Entry) -> Option<Cause> {
        let mut operands = self.operands_of(node).zip(&entry.work.operands);
        let ((name, operand), &expected) =
            operands.find(|((_, it), expected)| it.fingerprint != **expected)?;
        let constant = || Cause::Constant { name: name.clone(), expected };
        let stray = self.strays.get(&operand.fingerprint).cloned();
        stray.map(Cause::Stray).or_else(|| operand.is_constant.then(constant))
    }

    fn describe(&self, Difference { name, maker, twin, how, cause }: &Difference) -> String {
        let run_of = |entry: &Entry| (entry.run, self.journal.runs_of(entry.place));
        let run = run_of(&self.journal.entries[*twin]);
        match cause {
            Some(Cause::Stray(stray)) => {
                format!("{}\nit reaches {maker}{}: {how}", stray.describe(), which_run(run))
            }
            Some(Cause::Constant { name: constant, expected })
                if let Some(folded) = self.pairing.folded_maker(*expected, *twin) =>
            {
                let Place { op, line, .. } = folded.place;
                format!(
                    "{}\nits operand `{constant}` differs too: a constant made by {op} at {line}{}",
                    first_difference(name, maker, run, how),
                    which_run(run_of(folded))
                )
            }
            _ => first_difference(name, maker, run, how),
        }
    }
}

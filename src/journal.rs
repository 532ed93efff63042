//! What the eager call of `f::verify` computed, so that a disagreement can be traced to its start.

use std::cell::{Cell, RefCell};

use onnxdsl_core::compare::{Mismatch, compare_values};
use onnxdsl_core::ir::{Graph, Node};
use onnxdsl_core::{Name, Op, SourceLocation, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::failure::current_line;

/// A kept tensor cannot be updated in place, so this bounds the extra time as well as the memory.
const MAX_BYTES: usize = 64 << 20;
const BYTES_PER_ENTRY: usize = 256;

thread_local! {
    /// Apart from the journal, so that an ordinary operation pays for one load.
    static IS_OPEN: Cell<bool> = const { Cell::new(false) };
    static JOURNAL: RefCell<Journal> = RefCell::default();
}

/// The tensors that each operator gave at each place in the source.
#[derive(Default)]
pub(crate) struct Journal {
    places: FxHashMap<(SourceLocation, Op), Entries>,
    bytes: usize,
}

#[derive(Default)]
struct Entries {
    values: Vec<Value>,
    /// How many of them the graph has got past.
    reached: usize,
}

#[inline]
pub(crate) fn note(op: Op, results: &[Value]) {
    if IS_OPEN.get() {
        JOURNAL.with_borrow_mut(|journal| journal.add(op, results));
    }
}

impl Journal {
    /// Runs `code` with the results of its operations noted.
    pub(crate) fn of<R>(code: impl FnOnce() -> R) -> (R, Self) {
        struct Restore(bool, Journal);
        impl Drop for Restore {
            fn drop(&mut self) {
                IS_OPEN.set(self.0);
                JOURNAL.set(std::mem::take(&mut self.1));
            }
        }
        let _outer = Restore(IS_OPEN.replace(true), JOURNAL.take());
        (code(), JOURNAL.take())
    }

    #[cold]
    fn add(&mut self, op: Op, results: &[Value]) {
        let Some(line) = current_line() else { return };
        for result in results {
            let Value::Tensor(array) = result else { continue };
            let bytes = array.len().saturating_mul(array.dtype().size_in_memory());
            self.bytes = self.bytes.saturating_add(bytes).saturating_add(BYTES_PER_ENTRY);
            if self.bytes > MAX_BYTES {
                return IS_OPEN.set(false);
            }
            self.places.entry((line, op)).or_default().values.push(result.clone());
        }
    }

    /// Takes a graph's values in the order of its run, and says if the eager call gave another.
    ///
    /// An export folds constants and drops dead code, so the two do not keep step. A value differs
    /// only if the eager call never got it at the same place.
    pub(crate) fn contradicts(&mut self, node: &Node, value: &Value) -> Option<Mismatch> {
        value.as_tensor().ok()?;
        let Entries { values, reached } = self.places.get_mut(&(node.origin?, node.op()?))?;
        let (past, ahead) = values.split_at(*reached);
        let next = ahead.first()?;
        let agrees = |eager: &Value| compare_values(value, eager, None).is_none();
        if let Some(skipped) = ahead.iter().position(agrees) {
            *reached += skipped + 1;
            return None;
        }
        if past.iter().any(agrees) { None } else { compare_values(value, next, None) }
    }
}

/// The values that a script can see. The others are steps within one operation, such as an index,
/// which takes other steps where the sizes are known.
pub(crate) fn visible_values(graph: &Graph) -> FxHashSet<&Name> {
    let mut makers = FxHashMap::<&Name, &Node>::default();
    let mut visible = FxHashSet::default();
    graph.walk(&mut |graph| {
        visible.extend(graph.outputs.iter().map(|output| &output.name));
        for node in &graph.nodes {
            // A host loop repeats an operator at one place.
            let is_other_operation =
                |maker: &&Node| maker.origin != node.origin || maker.op_type == node.op_type;
            let inputs = node.inputs.iter();
            visible.extend(inputs.filter(|name| makers.get(name).is_some_and(is_other_operation)));
            makers.extend(node.outputs.iter().map(|name| (name, node)));
        }
    });
    visible
}

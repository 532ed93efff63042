//! Keeps a run within its memory limit.

use onnxdsl_core::{Array, DataType, Result, Value, ensure};
use rustc_hash::FxHashSet;

use crate::weights::Weights;

/// Adds up what is allocated, and counts what is still alive only when that sum passes the limit.
pub(super) struct Meter {
    limit: usize,
    /// Never less than what is alive.
    bound: usize,
    /// The rows that the running loops have collected.
    pub(super) collected: usize,
    /// The addresses of the weights' storage.
    weights: FxHashSet<usize>,
}

impl Meter {
    pub(super) fn new(limit: usize, weights: &Weights) -> Self {
        let weights = weights.addresses().collect();
        Self { limit, bound: 0, collected: 0, weights }
    }

    /// Fails unless `bytes` more fit beside the `live` values.
    pub(super) fn reserve(&mut self, bytes: usize, live: &[Option<Value>]) -> Result<()> {
        if self.bound.saturating_add(bytes) > self.limit {
            let mut seen = self.weights.clone();
            let values = live.iter().flatten();
            self.bound =
                self.collected + values.map(|value| unseen_bytes(value, &mut seen)).sum::<usize>();
        }
        let (needed, limit) = (self.bound.saturating_add(bytes), self.limit);
        ensure!(
            needed <= limit,
            LimitExceeded,
            "the run needs {needed} bytes, but its memory limit is {limit}"
        );
        Ok(())
    }

    /// Notes an allocation, which the next [`reserve`](Self::reserve) checks.
    pub(super) fn add(&mut self, bytes: usize) {
        self.bound = self.bound.saturating_add(bytes);
    }

    /// Notes the output of a node. The tensors in a sequence are not new, unless `is_whole`.
    pub(super) fn add_value(&mut self, value: &Value, is_whole: bool) {
        self.add(match value {
            Value::Sequence { items, .. } if !is_whole => size_of_val(&items[..]),
            _ => unseen_bytes(value, &mut FxHashSet::default()),
        });
    }
}

/// Views of one storage count once.
fn unseen_bytes(value: &Value, seen: &mut FxHashSet<usize>) -> usize {
    match value {
        Value::Tensor(array) if seen.insert(array.storage_address()) => {
            array.storage_bytes() + text_bytes(array)
        }
        Value::Sequence { items, .. } if seen.insert(items.as_ptr().addr()) => {
            size_of_val(&items[..])
                + items.iter().map(|item| unseen_bytes(item, seen)).sum::<usize>()
        }
        Value::Optional { item: Some(item), .. } => unseen_bytes(item, seen),
        Value::Map(map) => {
            [&map.0, &map.1].map(|part| unseen_bytes(&part.clone().into(), seen)).iter().sum()
        }
        _ => 0,
    }
}

/// What a tensor's strings hold outside its storage.
pub(super) fn text_bytes(array: &Array) -> usize {
    match array.dtype() {
        DataType::String => {
            array.buffer::<String>().unwrap_or_default().iter().map(String::len).sum()
        }
        _ => 0,
    }
}

//! Tells the user what stayed wide.

use rustc_hash::{FxHashMap, FxHashSet};

use super::layout::{Choice, Layout};
use super::{KeptNode, Precision, Reason};
use crate::graph::{NodeId, ROOT};
use crate::{DataType, Op};

impl Layout {
    pub(super) fn kept(&self, choice: &Choice) -> Vec<KeptNode> {
        let graph = self.graph();
        let stored = self.weights.iter().zip(&choice.storages);
        let stored: FxHashMap<_, _> =
            stored.map(|(it, &storage)| (it.value, it.dtype(storage))).collect();
        let mut widest = FxHashMap::<NodeId, DataType>::default();
        for tensor in &self.source.tensors {
            let dtype = stored.get(&tensor.value).copied().unwrap_or(tensor.array.dtype());
            for known in &tensor.uses {
                let known = widest.entry(known.node).or_insert(dtype);
                *known = if dtype.bits() > known.bits() { dtype } else { *known };
            }
        }
        let kept = |node: NodeId| {
            let head = &graph[node];
            let results = head.results().iter().map(|&result| graph[result].name());
            let name = [&head.name].into_iter().chain(results).find(|name| !name.is_empty());
            Some(KeptNode {
                reason: *choice.reasons.get(&node)?,
                name: name.map_or_else(String::new, ToString::to_string),
                op_type: head.op_type.to_string(),
                weight_type: widest.get(&node).copied(),
            })
        };
        graph.nodes_within(ROOT).into_iter().filter_map(kept).collect()
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        let mut warnings = self.source.warnings.clone();
        if self.sites.is_empty() {
            warnings.push(format!("the model has nothing that {} makes narrower", self.precision));
        }
        if self.reasons.values().any(|&reason| reason == Reason::Overridable) {
            warnings.push(
                "weights that are also inputs stay as they are; freeze the defaults to quantise them".into(),
            );
        }
        if self.precision == Precision::Int8Static && self.has_separate_normalization() {
            warnings.push(
                "a BatchNormalization stands between quantised nodes; fuse the model first to fold it into its Conv".into(),
            );
        }
        let unreached = self.sites.iter().filter(|site| !self.is_reached(site));
        let count = FxHashSet::from_iter(unreached.flat_map(|site| self.users(site))).len();
        if count > 0 {
            warnings.push(format!(
                "no sample reaches {count} of the changed nodes, so their error was not measured"
            ));
        }
        warnings
    }

    fn has_separate_normalization(&self) -> bool {
        let graph = self.graph();
        let convolutions =
            self.sites.iter().flat_map(|site| &site.nodes).filter(|&&it| graph[it].is(Op::Conv));
        let mut readers =
            convolutions.filter_map(|&node| graph.only_reader(graph[node].results()[0]));
        readers.any(|reader| graph[reader].is(Op::BatchNormalization))
    }
}

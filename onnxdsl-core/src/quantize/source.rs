//! The model as quantisation starts from it: one graph in one opset, with its types and weights.

use std::mem::take;

use rustc_hash::{FxHashMap, FxHashSet};

use super::keep::Keeper;
use super::uses::{WeightUse, weight_uses};
use super::{Precision, Settings, constant, float_type, products};
use crate::convert::{Belief, Goal, OLDEST_OPSET, Survey, Target, check_source, convert_work};
use crate::graph::{Evaluate, Folder, NodeId, ROOT, ValueId, WorkGraph, WorkModel};
use crate::ir::Model;
use crate::schema::DEFAULT_OPSET;
use crate::{Array, Context, Op, Result, passes};

/// The nodes that widen a smaller constant would take the room that it saves.
const LEAST_ELEMENTS: usize = 256;

pub(super) struct Source {
    pub(super) model: WorkModel,
    /// The nodes that the user has asked to keep.
    pub(super) requested: FxHashSet<NodeId>,
    /// The large float matrices, whether or not any node uses them as weights.
    pub(super) tensors: Vec<Tensor>,
    pub(super) warnings: Vec<String>,
}

pub(super) struct Tensor {
    pub(super) value: ValueId,
    pub(super) array: Array,
    pub(super) uses: Vec<WeightUse>,
}

impl Source {
    pub(super) fn open(original: &Model, settings: &Settings, evaluate: Evaluate) -> Result<Self> {
        check_source(original.opsets.get(""))?;
        let mut model = WorkModel::import(original.clone())?;
        model.freeze_listed_weights();
        let WorkModel { graph, rest } = &mut model;
        graph.freeze_defaults(|&block| block != ROOT || settings.freezes_defaults);

        let mut keeper = Keeper::new(&settings.kept_names, &settings.kept_operators);
        keeper.visit(graph, ROOT, None);
        let functions = take(&mut rest.functions);
        let mut watcher = |graph: &WorkGraph, call, body| keeper.visit(graph, body, Some(call));
        passes::inline_watched(graph, &functions, &mut rest.opsets, &mut watcher)?;
        if !functions.is_empty() {
            // A report gives the names that inlining has made.
            keeper.visit(graph, ROOT, None);
            merge_copies(graph);
        }
        keeper.check()?;

        let (requested, tensors, warnings) = Default::default();
        let mut source = Self { model, requested, tensors, warnings };
        source.survey(&keeper, settings.precision, evaluate)?;
        let opsets = source.opsets();
        let newest = opsets.iter().copied().max();
        if let Some(opset) = newest.max(source.needed_opset(settings.precision))
            && opsets.iter().any(|&own| own != opset)
        {
            source.warnings = convert_work(&mut source.model, Goal::at(opset), Some(evaluate))
                .context(|| format!("{} needs opset {opset}", settings.precision))?;
            source.survey(&keeper, settings.precision, evaluate)?;
        }
        Ok(source)
    }

    pub(super) fn opset(&self) -> i64 {
        self.model.rest.opsets.get("").unwrap_or(DEFAULT_OPSET)
    }

    pub(super) fn target(&self) -> Target {
        Target::at(self.opset())
    }

    fn survey(&mut self, keeper: &Keeper<'_>, to: Precision, evaluate: Evaluate) -> Result<()> {
        let graph = &mut self.model.graph;
        Survey::new(Belief::Unknowable).folding(Some(Folder(evaluate))).infer(graph)?;
        self.requested = keeper.nodes(graph);
        let tensor = |value: ValueId| {
            let array = constant(graph, value).or_else(|| graph[value].weight()?.as_dense())?;
            float_type(graph, value).filter(|_| array.rank() >= 2 && !array.is_empty())?;
            let uses = weight_uses(graph, value);
            // An accelerator wants even the smallest layer quantised.
            let is_wanted = to == Precision::Int8Static && !uses.is_empty();
            (array.len() >= LEAST_ELEMENTS || is_wanted).then(|| Tensor {
                value,
                array: array.clone(),
                uses,
            })
        };
        self.tensors = graph.values_within(ROOT).into_iter().filter_map(tensor).collect();
        Ok(())
    }

    /// Those of the model and of its nodes, which differ if a function had its own.
    fn opsets(&self) -> Vec<i64> {
        let graph = &self.model.graph;
        let nodes = graph.nodes_within(ROOT).into_iter().filter(|&it| graph[it].domain.is_empty());
        nodes.filter_map(|it| graph[it].opset).chain(self.model.rest.opsets.get("")).collect()
    }

    /// The first opset that has the nodes which may be written.
    fn needed_opset(&self, precision: Precision) -> Option<i64> {
        let graph = &self.model.graph;
        let is_free = |tensor: &&Tensor| {
            constant(graph, tensor.value).is_some()
                && !tensor.uses.is_empty()
                && tensor.uses.iter().all(|it| !self.requested.contains(&it.node))
        };
        let mut weights = self.tensors.iter().filter(is_free);
        let has_product =
            |it: &Tensor| it.uses.iter().any(|&at| products::gains(graph, &it.array, at));
        let is_matmul = |node: &NodeId| graph[*node].is(Op::MatMul);
        match precision {
            Precision::F16 => Some(OLDEST_OPSET),
            Precision::Int8 if weights.clone().any(has_product) => Some(11),
            Precision::Int8 => weights.next().map(|_| OLDEST_OPSET),
            Precision::Int4 => weights.next().map(|_| 21),
            Precision::Int8Static => {
                let has_work =
                    weights.next().is_some() || graph.nodes_within(ROOT).iter().any(is_matmul);
                has_work.then_some(13)
            }
        }
    }
}

/// Inlining gives each call its own copy of a function's constants, and a file would hold them all.
fn merge_copies(graph: &mut WorkGraph) {
    let mut firsts = FxHashMap::<usize, (Array, Option<ValueId>, ValueId)>::default();
    for node in graph.nodes_within(ROOT) {
        let is_meant = graph[node].is(Op::Constant) && !graph.is_opaque(graph[node].parent());
        let array =
            graph.operation(node).filter(|_| is_meant).and_then(|it| it.optional_tensor("value"));
        let Some(array) = array.filter(|array| array.len() >= LEAST_ELEMENTS).cloned() else {
            continue;
        };
        let &[value] = graph[node].results() else { continue };
        let (first_array, shared, first) =
            firsts.entry(array.storage_address()).or_insert((array.clone(), None, value));
        if *first != value && first_array.is_same_view(&array) {
            let name = graph[*first].name().clone();
            let shared = *shared.get_or_insert_with(|| graph.add_constant(array, Some(name)));
            [*first, value].into_iter().for_each(|copy| graph.replace_uses(copy, shared));
            graph.release(vec![*first, value]);
        }
    }
}

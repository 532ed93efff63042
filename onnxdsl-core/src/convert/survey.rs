//! Inference for a file's graph: its nodes are in any opset, and its declarations may be stale.

use std::mem::replace;

use rustc_hash::FxHashMap;

use super::node::{check_version, convert_node};
use super::{Goal, ml, opsets_of, quirks, steps, tied_types};
use crate::graph::{
    Budget, Call, Folder, Inputs, Maker, Mistake, NodeId, ROOT, Reading, Results, ValueId,
    WorkGraph,
};
use crate::infer::{Fact, Facts, dispute};
use crate::ir::{Function, FunctionIndex, MAX_CALL_DEPTH};
use crate::schema::NEWEST_OPSET;
use crate::{Error, Op, Result, Type, Value, ensure, error};

/// A few functions that call each other twice stand for more nodes than there is time for.
const MAX_NODES_IN_CALLS: usize = 1 << 22;

/// The first opset whose Scan has no batch axis.
const OPSET_WITH_PLAIN_SCAN: i64 = 9;

/// Which declared shapes count. Element types always do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Belief {
    /// The ranks and fixed sizes of the model's inputs, which runtimes check.
    Checked,
    /// Also the ranks of what unknown operators give, since nothing else tells them.
    Unknowable,
    /// Also every other rank that inference does not find.
    Ranks,
    /// Also the names of the inputs' sizes, and all sizes of what unknown operators give. This is
    /// for declaring other values, not for rewriting.
    Named,
    /// All, so that inference reports those that it contradicts.
    Declared,
    /// All, and no more is inferred than by ONNX's checker. That follows neither the elements of
    /// computed values nor the shapes that a Loop carries.
    Superficial,
}

pub struct Survey<'a> {
    belief: Belief,
    folder: Option<Folder>,
    pub(crate) functions: FunctionIndex<'a>,
    /// What a function has if it imports none.
    model_opset: Option<i64>,
    bodies: FxHashMap<usize, WorkGraph>,
    /// The call whose body is being inferred, if it is not the main graph.
    call: Option<Call>,
    depth: usize,
    nodes_left: usize,
    /// Inference goes on past errors, so a limit that is passed waits here.
    passed_limit: Option<Error>,
}

/// A graph of its own that does what a node does, in the form that rules read.
pub(crate) struct NewestForm {
    pub(crate) view: WorkGraph,
    /// The view's copies of the node's inputs.
    pub(crate) inputs: Inputs,
    pub(crate) results: Results,
}

impl<'a> Survey<'a> {
    pub fn new(belief: Belief) -> Self {
        Self {
            belief,
            folder: None,
            functions: FunctionIndex::new(&[]),
            model_opset: None,
            bodies: FxHashMap::default(),
            call: None,
            depth: 0,
            nodes_left: MAX_NODES_IN_CALLS,
            passed_limit: None,
        }
    }

    /// Makes it compute small constants from others.
    #[must_use]
    pub fn folding(self, folder: Option<Folder>) -> Self {
        Self { folder, ..self }
    }

    /// Makes it follow the calls of these functions.
    #[must_use]
    pub(crate) fn through(self, functions: &'a [Function], model_opset: Option<i64>) -> Self {
        Self { functions: FunctionIndex::new(functions), model_opset, ..self }
    }

    pub(super) fn has_functions(&self) -> bool {
        !self.functions.all.is_empty()
    }

    /// Works out the fact of every value anew.
    pub fn infer(&mut self, graph: &mut WorkGraph) -> Result<Vec<Mistake>> {
        let mistakes = survey_with(graph, self);
        self.check_limits().map(|()| mistakes)
    }

    pub(crate) fn check_limits(&self) -> Result<()> {
        self.passed_limit.clone().map_or(Ok(()), Err)
    }

    /// How many calls lie round the graph that it is reading.
    pub(crate) fn depth(&self) -> usize {
        self.depth
    }

    pub(super) fn believing<R>(&mut self, belief: Belief, work: impl FnOnce(&mut Self) -> R) -> R {
        let outer = replace(&mut self.belief, belief);
        let result = work(self);
        self.belief = outer;
        result
    }

    /// Lets `work` have a copy of a function's body, which this survey reads as `call` gets it.
    pub(crate) fn in_body<R>(
        &mut self,
        position: usize,
        call: Call,
        work: impl FnOnce(&mut Self, WorkGraph) -> Result<R>,
    ) -> Result<R> {
        self.enter(position).inspect_err(|limit| self.passed_limit = Some(limit.clone()))?;
        let mut body = self.body(position)?;
        call.omit_arguments(&mut body);
        let outer = self.call.replace(call);
        self.depth += 1;
        let result = work(self, body);
        self.depth -= 1;
        self.call = outer;
        result
    }

    fn enter(&mut self, position: usize) -> Result<()> {
        self.check_limits()?;
        ensure!(
            self.depth < MAX_CALL_DEPTH,
            LimitExceeded,
            "calls nest more than {MAX_CALL_DEPTH} deep"
        );
        let mut count = 1;
        self.functions.all[position].body.walk(&mut |graph| count += graph.nodes.len());
        self.nodes_left = self.nodes_left_after(count)?;
        Ok(())
    }

    pub(super) fn nodes_left_after(&self, count: usize) -> Result<usize> {
        let too_many = || {
            error!(LimitExceeded, "following the calls takes more than {MAX_NODES_IN_CALLS} nodes")
        };
        self.nodes_left.checked_sub(count).ok_or_else(too_many)
    }

    /// A function's body as it is written.
    pub(super) fn body(&mut self, position: usize) -> Result<WorkGraph> {
        if !self.bodies.contains_key(&position) {
            let function = &self.functions.all[position];
            let body = WorkGraph::import(&function.body, &opsets_of(function, self.model_opset))?;
            self.bodies.insert(position, body);
        }
        Ok(self.bodies[&position].clone())
    }

    /// The function that `node` calls, and what it gives to that.
    pub(crate) fn call_at(&self, graph: &WorkGraph, node: NodeId) -> Option<(usize, Call)> {
        let position = self.functions.position(graph[node].callee())?;
        let (function, unknown) = (&self.functions.all[position], Call::default());
        Some((position, self.call.as_ref().unwrap_or(&unknown).inner(graph, node, function)))
    }

    /// What holds of the results of a known operator that runs no subgraphs. They are constants if
    /// they can be computed within `budget`.
    pub fn results(&self, graph: &mut WorkGraph, node: NodeId, budget: Budget) -> Result<Facts> {
        let opset = graph[node].opset.unwrap_or_default();
        check_version(&graph[node])?;
        if self.has_newest_form(graph, node) {
            return self.newest_results(graph, node, opset, budget);
        }
        let NewestForm { mut view, results, .. } = self.newest_form(graph, node)?;
        for step in view.node_list(ROOT) {
            let facts = self.newest_results(&mut view, step, opset, budget)?;
            view.results_of(step)
                .into_iter()
                .zip(facts)
                .for_each(|(it, fact)| view[it].fact = fact);
        }
        Ok(results.into_iter().map(|result| view[result].fact.clone()).collect())
    }

    /// Whether rules can read the node as it is.
    pub(crate) fn has_newest_form(&self, graph: &WorkGraph, node: NodeId) -> bool {
        let (head, opset) = (&graph[node], graph[node].opset.unwrap_or_default());
        let is_old = |op| !steps::between(op, opset, NEWEST_OPSET).is_empty();
        let is_bound = self.call.is_some() && head.attributes.has_references();
        !(head.op.is_some_and(is_old)
            || is_bound
            || quirks::are_in(graph, node)
            || ml::is_first_encoder(head))
    }

    pub(crate) fn newest_form(&self, graph: &WorkGraph, node: NodeId) -> Result<NewestForm> {
        let (mut view, copy) = graph.isolate(node);
        let (inputs, results) = (view[copy].inputs().into(), view.results_of(copy));
        results.iter().for_each(|&result| view[result].fact = Fact::default());
        self.call.iter().for_each(|call| call.bind(&mut view[copy].attributes));
        quirks::remove(&mut view, copy);
        if ml::is_first_encoder(&view[copy]) {
            ml::upgrade_encoder(&mut view, copy)?;
        }
        convert_node(&mut view, copy, Goal::at(NEWEST_OPSET))?;
        Ok(NewestForm { view, inputs, results })
    }

    /// `opset` is the one in which the file has the node.
    fn newest_results(
        &self,
        graph: &mut WorkGraph,
        node: NodeId,
        opset: i64,
        budget: Budget,
    ) -> Result<Facts> {
        let facts = graph.conclude(node)?;
        let Some(operation) = graph.operation(node).filter(|it| !it.attributes.has_references())
        else {
            return Ok(facts);
        };
        let inputs = || graph[node].inputs().iter().map(|it| it.map(|input| &graph[input].fact));
        if let Some(dispute) = dispute(operation, &Vec::from_iter(inputs()), opset) {
            return Ok(facts.iter().map(|fact| dispute.agreed(fact)).collect());
        }
        let data = || {
            let data = inputs()
                .map(|it| it.map_or(Some(None), |it| Some(Some(it.constant()?.clone().into()))));
            Some((data.collect::<Option<_>>().filter(|_| graph[node].blocks().is_empty())?, budget))
        };
        // An operation that fails stays: it may lie in a branch that is never taken.
        let values = self.folder.and_then(|folder| folder.fold(operation, &facts, data).ok()?);
        let as_fact = |value: Value| value.into_tensor().ok().map(Fact::from);
        Ok(values.and_then(|values| values.into_iter().map(as_fact).collect()).unwrap_or(facts))
    }
}

/// What [`Survey::infer`] does, for a reading that builds on a survey.
pub(crate) fn survey_with(graph: &mut WorkGraph, reading: &mut dyn Reading) -> Vec<Mistake> {
    // The rule of a broken node does not reach its blocks.
    graph.blocks_within(ROOT).into_iter().skip(1).for_each(|block| graph.assume(block, reading));
    let mistakes = graph.infer_as(ROOT, reading);
    tied_types::spread(graph);
    mistakes
}

impl Reading for Survey<'_> {
    fn believed(&mut self, graph: &WorkGraph, value: ValueId, declared: &Type) -> Fact {
        let is_unknown = |node: NodeId| {
            graph[node].op.is_none() && self.functions.position(graph[node].callee()).is_none()
        };
        let ty = match (graph[value].maker(), self.belief) {
            (Maker::Parameter(ROOT), _) if let Some(call) = &self.call => {
                let position = graph[ROOT].parameters().iter().position(|&it| it == value);
                match position.and_then(|position| call.arguments.get(position)?.as_ref()) {
                    Some(argument) if argument.ty != Type::Unknown => return argument.clone(),
                    _ => declared.without_shapes(),
                }
            }
            (_, Belief::Declared | Belief::Superficial) => declared.without_placeholders(),
            (Maker::Parameter(ROOT), Belief::Named) => declared.without_placeholders(),
            (Maker::Node(node, _), Belief::Named) if is_unknown(node) => {
                declared.without_placeholders()
            }
            // Nothing makes a runtime check that two sizes with one name are equal.
            (Maker::Parameter(ROOT), _) => declared.without_names(),
            (_, Belief::Ranks | Belief::Named) => declared.without_sizes(),
            (Maker::Node(node, _), Belief::Unknowable) if is_unknown(node) => {
                declared.without_sizes()
            }
            _ => declared.without_shapes(),
        };
        ty.without_item_shapes().into()
    }

    fn conclude(&mut self, graph: &mut WorkGraph, node: NodeId) -> Option<Result<Facts>> {
        let is_batched =
            graph[node].is(Op::Scan) && graph[node].opset < Some(OPSET_WITH_PLAIN_SCAN);
        let is_superficial = self.belief == Belief::Superficial;
        let is_opaque = is_batched || is_superficial && graph[node].is(Op::Loop);
        if graph[node].is_control() && !is_opaque {
            return None;
        }
        for block in graph.blocks_of(node) {
            graph.infer_as(block, self);
        }
        if let Some((position, call)) = self.call_at(graph, node) {
            return Some(self.in_body(position, call, |survey, mut body| {
                survey.infer(&mut body)?;
                Ok(body[ROOT].output_values().map(|result| body[result].fact.clone()).collect())
            }));
        }
        if is_opaque || graph[node].schema().is_none() {
            return Some(Ok(Facts::new()));
        }
        let mut results = self.results(graph, node, Budget::replacing([].into_iter()));
        if is_superficial && !graph[node].is(Op::Constant) {
            results.iter_mut().flatten().for_each(Fact::forget_elements);
        }
        Some(results)
    }
}

//! Work on constants that grows on the way but ends small, such as quantising a weight.
//!
//! An operation whose result would enlarge the file stays a node, and so does all that follows
//! from it. Only the finished graph shows whether that work ends smaller than it began.

use onnxdsl_core::graph::{ALLOWED_GROWTH, Budget, bytes, must_stay};
use onnxdsl_core::ir::{Attributes, Graph, Initializer, Node};
use onnxdsl_core::schema::Operation;
use onnxdsl_core::{Name, Op, Type, Value, passes};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Handle, Trace};

/// A step may give this many times the bytes that the work begins with, or else [`ROOM`] bytes.
/// Larger work is left to the runtime, so that an export's memory stays in proportion to its weights.
const MAX_WIDENING: usize = 16;
const ROOM: usize = 64 << 20;

impl Trace {
    pub(super) fn note_constant_work(
        &mut self,
        op: Op,
        inputs: &[Option<Handle>],
        results: &[Handle],
    ) {
        let is_constant = |input: &Handle| match input {
            Handle::Data(data) => data.as_tensor().is_ok(),
            Handle::Graph(value) => self.constant_work.contains(&value.name),
        };
        // A runtime looks for the quantisation of activations, but takes a weight as it is stored.
        let quantises_a_weight = || {
            matches!(op, Op::QuantizeLinear | Op::DynamicQuantizeLinear)
                && bytes(&results[0].ty()) > ALLOWED_GROWTH
        };
        if inputs.iter().flatten().all(is_constant) && (!must_stay(op) || quantises_a_weight()) {
            let tensors = results.iter().filter(|result| result.dtype().is_ok());
            self.constant_work.extend(tensors.filter_map(Handle::name).cloned());
        }
    }

    /// Stores the results of each piece of work that takes no more room than what it replaces.
    /// The graph must have no dead code.
    pub(super) fn finish_constant_work(&mut self, graph: &mut Graph) {
        if self.constant_work.is_empty() {
            return;
        }
        let survey = ConstantWork::of(graph, &self.constant_work);
        let stored: Vec<_> =
            survey.pieces().iter().filter_map(|piece| survey.fold(piece)).flatten().collect();
        if !stored.is_empty() {
            self.store(graph, stored);
        }
    }

    /// Puts each constant in the place of the value that has its name.
    fn store(&mut self, graph: &mut Graph, mut stored: Vec<Initializer>) {
        let mut numbers = FxHashMap::default();
        for constant in &mut stored {
            let value = std::mem::replace(&mut constant.name, self.fresh_name());
            let wanted = self.weight_names.remove(&value);
            self.weight_names.extend(wanted.map(|name| (constant.name.clone(), name)));
            numbers.insert(value, constant.name.clone());
        }
        graph.initializers.extend(stored);
        graph.walk_mut(&mut |graph| {
            let Graph { nodes, outputs, .. } = graph;
            for input in nodes.iter_mut().flat_map(|node| &mut node.inputs) {
                *input = numbers.get(input).unwrap_or(input).clone();
            }
            // An output needs a node of its own.
            for output in outputs {
                let Some(constant) = numbers.get(&output.name) else { continue };
                output.name = self.fresh_name();
                let (from, to) = ([constant.clone()], [output.name.clone()]);
                nodes.push(Node::new(Op::Identity, from, to, Attributes::NONE));
            }
        });
        passes::remove_dead_code(graph);
    }
}

/// The constant work of a graph and of its subgraphs.
#[derive(Default)]
struct ConstantWork<'a> {
    /// In an order in which they can run.
    steps: Vec<&'a Node>,
    constants: FxHashMap<&'a Name, &'a Initializer>,
    types: FxHashMap<&'a Name, &'a Type>,
    /// What the rest of the graph reads.
    needed: FxHashSet<&'a Name>,
}

impl<'a> ConstantWork<'a> {
    fn of(graph: &'a Graph, work: &FxHashSet<Name>) -> Self {
        let mut survey = Self::default();
        survey.constants.extend(graph.initializers.iter().map(|stored| (&stored.name, stored)));
        graph.walk(&mut |graph| {
            survey.types.extend(graph.value_info.iter().map(|info| (&info.name, &info.ty)));
            survey.needed.extend(graph.outputs.iter().map(|output| &output.name));
            for node in &graph.nodes {
                match node.outputs.first().is_some_and(|first| work.contains(first)) {
                    true => survey.steps.push(node),
                    false => survey.needed.extend(&node.inputs),
                }
            }
        });
        survey
    }

    /// The steps in groups that share no value, small constants aside.
    fn pieces(&self) -> Vec<Vec<&'a Node>> {
        fn root(parents: &mut [usize], mut step: usize) -> usize {
            while parents[step] != step {
                parents[step] = parents[parents[step]];
                step = parents[step];
            }
            step
        }
        let mut parents: Vec<usize> = (0..self.steps.len()).collect();
        let mut first_users = FxHashMap::default();
        for (step, node) in self.steps.iter().enumerate() {
            for name in node.reads().chain(&node.outputs).filter(|name| !self.is_small(name)) {
                let other = root(&mut parents, *first_users.entry(name).or_insert(step));
                let own = root(&mut parents, step);
                parents[own] = other;
            }
        }
        let mut pieces = vec![Vec::new(); self.steps.len()];
        for (step, &node) in self.steps.iter().enumerate() {
            pieces[root(&mut parents, step)].push(node);
        }
        pieces.retain(|piece| !piece.is_empty());
        pieces
    }

    fn is_small(&self, name: &Name) -> bool {
        self.constants.contains_key(name) && self.bytes(name) <= Some(ALLOWED_GROWTH)
    }

    /// `None` if the size is known only once the value is computed.
    fn bytes(&self, name: &Name) -> Option<usize> {
        match self.constants.get(name) {
            Some(stored) => Some(bytes(&stored.array.ty())),
            None => self
                .types
                .get(name)
                .filter(|ty| ty.shape().to_fixed().is_some())
                .map(|ty| bytes(ty)),
        }
    }

    /// The latest values of a piece that are small enough, if storing them does not enlarge the file.
    fn fold(&self, piece: &[&'a Node]) -> Option<Vec<Initializer>> {
        let inputs = piece.iter().flat_map(|node| node.reads());
        let sources: FxHashSet<_> = inputs.filter(|it| self.constants.contains_key(it)).collect();
        let begun: usize = sources.iter().filter_map(|name| self.bytes(name)).sum();
        let is_small_enough =
            |name: &Name| self.bytes(name).is_some_and(|it| it <= begun + ALLOWED_GROWTH);

        // What the steps that stay in the graph read.
        let mut kept = FxHashSet::default();
        let mut results = Vec::new();
        for node in piece.iter().rev() {
            let is_read = |name: &&Name| self.needed.contains(name) || kept.contains(name);
            let read: Vec<&Name> = node.outputs.iter().filter(is_read).collect();
            match read.iter().all(|name| is_small_enough(name)) {
                true => results.extend(read),
                false => kept.extend(node.reads()),
            }
        }
        let freed = sources.iter().filter(|it| !self.needed.contains(*it) && !kept.contains(*it));
        let budget = Budget::replacing(freed.filter_map(|name| self.bytes(name)));
        if !budget.allows(results.iter().filter_map(|name| self.bytes(name))) {
            return None;
        }
        self.compute(piece, &results, ROOM.max(begun.saturating_mul(MAX_WIDENING)))
    }

    /// `None` if a step is too large, or fails: it may lie in a branch that is never taken.
    fn compute(
        &self,
        piece: &[&'a Node],
        results: &[&'a Name],
        most_bytes: usize,
    ) -> Option<Vec<Initializer>> {
        let mut reads: FxHashMap<&Name, usize> = results.iter().map(|&name| (name, 1)).collect();
        let mut steps = Vec::new();
        for &node in piece.iter().rev() {
            if node.outputs.iter().any(|name| reads.contains_key(name)) {
                node.reads().for_each(|name| *reads.entry(name).or_default() += 1);
                steps.push(node);
            }
        }
        let mut made = steps.iter().flat_map(|node| &node.outputs);
        made.all(|name| self.bytes(name) <= Some(most_bytes)).then_some(())?;

        let mut values = FxHashMap::<&Name, Value>::default();
        // The last reader takes a value, so that its memory is freed or used again.
        let mut take = |name: &Name, values: &mut FxHashMap<&Name, Value>| {
            let left = reads.get_mut(name)?;
            *left -= 1;
            let made = if *left == 0 { values.remove(name) } else { values.get(name).cloned() };
            made.or_else(|| Some(self.constants.get(name)?.array.clone().into()))
        };
        for node in steps.into_iter().rev() {
            let mut inputs: Vec<_> = node.inputs.iter().map(|it| take(it, &mut values)).collect();
            let (op, attributes, output_count) = (node.op()?, &node.attributes, node.outputs.len());
            let outputs =
                onnxdsl_eval::execute(Operation { op, attributes, output_count }, &mut inputs);
            values.extend(node.outputs.iter().zip(outputs.ok()?));
        }
        let stored = |&name: &&Name| {
            Some(Initializer::new(name.clone(), take(name, &mut values)?.into_tensor().ok()?))
        };
        results.iter().rev().map(stored).collect()
    }
}

//! Finds the nodes whose numbers `f16` might not hold.
//!
//! Samples show what is too large or too small on them. The graph itself shows more: a mask's huge
//! constant, an epsilon, a count. What is computed from those is suspect until a node tames it.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::graph::{BlockId, NodeId, ROOT, ValueId, WorkGraph};
use crate::ir::AttributeValue;
use crate::quantize::exact::sources;
use crate::quantize::layout::Layout;
use crate::quantize::range::Range;
use crate::quantize::uses::is_product;
use crate::quantize::{Ranges, Reason};
use crate::{Array, DataType, Op};

/// Other inputs may give values that are this many times as large as the samples' are.
const MARGIN: f64 = 4.0;

pub(super) fn find(layout: &Layout, wide: DataType) -> FxHashMap<NodeId, Reason> {
    let uses = layout.weights.iter().flat_map(|weight| &weight.uses);
    let mut hazards = Hazards {
        graph: layout.graph(),
        ranges: layout.ranges.as_ref(),
        wide,
        weights: layout.weights.iter().map(|weight| weight.value).collect(),
        with_weights: uses.map(|it| it.node).collect(),
        constants: FxHashMap::default(),
        suspects: FxHashMap::default(),
        found: FxHashMap::default(),
    };
    hazards.visit(ROOT);
    for node in divisors(layout) {
        hazards.found.entry(node).or_insert(Reason::Underflow);
    }
    hazards.found
}

/// The divisions by a value that may come near zero, with the nodes that compute it. Rounded, it
/// would be zero at times, and the quotient infinite or NaN.
fn divisors(layout: &Layout) -> impl Iterator<Item = NodeId> {
    let graph = layout.graph();
    let is_constant = |value: &ValueId| graph[*value].fact.constant().is_some();
    // An epsilon that is too small is a hazard of its own.
    let is_guard = |node: NodeId| match graph[node].op {
        Some(Op::Add | Op::Clip | Op::Max) => {
            graph[node].inputs().iter().flatten().any(is_constant)
        }
        Some(Op::Exp | Op::Sigmoid | Op::Softplus) => true,
        op => is_product(op) || op.is_some_and(Op::is_reduction),
    };
    let may_vanish = |value: &ValueId| match layout.ranges.as_ref().and_then(|it| it.of(*value)) {
        Some(range) => range.has_tiny(),
        None => !is_constant(value) && graph[*value].producer().is_some_and(|it| !is_guard(it)),
    };
    let division = |node: NodeId| {
        let position = match graph[node].op? {
            Op::Div => 1,
            Op::Log | Op::Reciprocal => 0,
            _ => return None,
        };
        Some((node, graph[node].input(position).filter(may_vanish)?))
    };
    let (divisions, divisors): (Vec<_>, _) =
        graph.nodes_within(ROOT).into_iter().filter_map(division).unzip();
    divisions.into_iter().chain(sources(graph, divisors, |node| !is_guard(node)))
}

struct Hazards<'a> {
    graph: &'a WorkGraph,
    ranges: Option<&'a Ranges>,
    wide: DataType,
    /// These are known to fit.
    weights: FxHashSet<ValueId>,
    with_weights: FxHashSet<NodeId>,
    constants: FxHashMap<ValueId, Range>,
    suspects: FxHashMap<ValueId, Reason>,
    found: FxHashMap<NodeId, Reason>,
}

impl Hazards<'_> {
    fn visit(&mut self, block: BlockId) {
        let graph = self.graph;
        for node in graph.nodes(block).filter(|&node| !graph[node].is(Op::Constant)) {
            let head = &graph[node];
            head.blocks().iter().for_each(|&inner| self.visit(inner));
            let given = head.blocks().iter().flat_map(|&inner| graph[inner].output_values());
            let mut floats = Vec::from_iter(head.inputs().iter().flatten().copied().chain(given));
            floats.retain(|&value| graph[value].fact.dtype() == Some(self.wide));

            let own = self.in_constants(node, &floats).or_else(|| self.in_operator(node));
            floats.retain(|&value| graph[value].fact.constant().is_none());
            let suspicions = || floats.iter().map(|value| self.suspects.get(value).copied());
            // A layer is trained to give ordinary numbers, and is what there is to gain.
            let inherited =
                suspicions().flatten().min().filter(|_| !self.with_weights.contains(&node));
            let is_passed_on =
                own.is_some() || adds(head.op) || suspicions().all(|it| it.is_some());
            let suspicion = own.or(inherited);
            if let Some(reason) = suspicion.filter(|_| is_passed_on && !tames(head.op)) {
                self.suspects.extend(head.results().iter().map(|&result| (result, reason)));
            }
            let reason = self.beside_quantized(node).or_else(|| self.in_samples(node, &floats));
            self.found.extend(reason.or(suspicion).map(|reason| (node, reason)));
        }
    }

    fn in_constants(&mut self, node: NodeId, floats: &[ValueId]) -> Option<Reason> {
        let head = &self.graph[node];
        let in_inputs = floats.iter().filter(|it| !self.weights.contains(it)).find_map(|&value| {
            let array = self.graph[value].fact.constant()?;
            let range = self.constants.entry(value).or_insert_with(|| Range::of(array));
            let divides = head.is(Op::Div) && head.input(1) == Some(value);
            range
                .obstacle_to_half(1.0)
                .or((divides && range.has_tiny()).then_some(Reason::Underflow))
        });
        // Kernels keep an epsilon in `f32`, and a Clip's bounds do not reach its result.
        let in_attribute = |value: &AttributeValue| match (head.op?, value) {
            (Op::ConstantOfShape, AttributeValue::Tensor(it)) if it.array.dtype() == self.wide => {
                Range::of(&it.array).obstacle_to_half(1.0)
            }
            (Op::Pad, &AttributeValue::Float(it)) => {
                Range::of(&Array::scalar(it)).obstacle_to_half(1.0)
            }
            _ => None,
        };
        in_inputs.or_else(|| head.attributes.iter().find_map(|it| in_attribute(&it.value)))
    }

    fn in_operator(&self, node: NodeId) -> Option<Reason> {
        let (graph, head) = (self.graph, &self.graph[node]);
        let is_constant = |&result: &ValueId| graph[result].fact.constant().is_some();
        let op = head.op.filter(|_| !head.results().iter().all(is_constant))?;
        let is_long = |dtype: DataType| dtype.is_integer() && dtype.bits() > Some(8);
        let is_summed = || {
            let mut readers = head.results().iter().flat_map(|&result| graph.readers(result));
            readers.any(|reader| graph[reader].op.is_some_and(Op::is_reduction))
        };
        match op {
            Op::DynamicQuantizeLinear => Some(Reason::Quantized),
            Op::Cast | Op::CastLike if graph.input_fact(node, 0).dtype().is_some_and(is_long) => {
                let maker = head.input(0).and_then(|it| graph[graph[it].producer()?].op);
                Some(if maker.is_some_and(Op::is_quantized) {
                    Reason::Quantized
                } else {
                    Reason::Exact
                })
            }
            Op::Range => Some(Reason::Exact),
            // With no samples to tell, the operators that overflow most often are taken to.
            _ if self.ranges.is_some_and(|ranges| ranges.reach(graph, node)) => None,
            Op::CumProd | Op::CumSum | Op::Exp | Op::ReduceProd | Op::ReduceSum => {
                Some(Reason::Overflow)
            }
            Op::ReduceL1 | Op::ReduceSumSquare => Some(Reason::Overflow),
            Op::Pow if is_summed() => Some(Reason::Overflow),
            Op::Mul if head.input(0) == head.input(1) && is_summed() => Some(Reason::Overflow),
            _ => None,
        }
    }

    fn in_samples(&self, node: NodeId, floats: &[ValueId]) -> Option<Reason> {
        let results = self.graph[node].results().iter();
        let results = results.filter(|&&it| self.graph[it].fact.dtype() == Some(self.wide));
        let obstacle = |&value: &ValueId| match self.graph[value].fact.constant() {
            Some(array) => Range::of(array).obstacle_to_half(1.0),
            None => self.ranges?.of(value)?.obstacle_to_half(MARGIN),
        };
        floats.iter().chain(results).find_map(obstacle)
    }

    /// Runtimes fuse a node with the pairs round it, and a Cast between would stop that.
    fn beside_quantized(&self, node: NodeId) -> Option<Reason> {
        let (graph, head) = (self.graph, &self.graph[node]);
        let mut makers = head.inputs().iter().flatten().filter_map(|&it| graph[it].producer());
        let mut readers = head.results().iter().flat_map(|&result| graph.readers(result));
        let is_quantized = head.op.is_some_and(Op::is_quantized)
            || makers.any(|it| {
                matches!(graph[it].op, Some(Op::DequantizeLinear | Op::MsDequantizeLinear))
            })
            || readers
                .any(|it| matches!(graph[it].op, Some(Op::QuantizeLinear | Op::MsQuantizeLinear)));
        is_quantized.then_some(Reason::Quantized)
    }
}

/// Whether one extreme input makes the result extreme, whatever the others are.
fn adds(op: Option<Op>) -> bool {
    use Op::*;
    op.is_some_and(|op| op.only_moves() || matches!(op, Add | If | Max | Min | Sub | Sum))
}

/// Whether the result is of an ordinary size, whatever the inputs are.
#[rustfmt::skip]
fn tames(op: Option<Op>) -> bool {
    use Op::*;
    matches!(
        op,
        Some(
            Atan | Attention | Cos | Erf | GroupNormalization | HardSigmoid | Hardmax
                | InstanceNormalization | LayerNormalization | Log | LpNormalization
                | MsMultiHeadAttention | RMSNormalization | Sigmoid | Sign | Sin | Softmax | Softsign
                | Tanh
        )
    )
}

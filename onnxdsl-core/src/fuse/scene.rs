//! Reads the nodes round a value by their meaning, and keeps track of those that it has used.

use rustc_hash::FxHashSet;

use crate::edit::{Meaning, Part};
use crate::graph::{BlockId, NodeId, Operand, Use, ValueId, WorkGraph};
use crate::{Array, Dim, Op, Shape};

/// No pattern is deeper, and a long chain must not be walked from each of its nodes.
const MAX_NODES: usize = 96;

/// How far a constant may be from the one that a formula has, as a share of that.
const ROUNDING: f64 = 2e-5;
const HALF_ROUNDING: f64 = 4e-3;

pub(super) struct Scene<'g> {
    pub(super) graph: &'g WorkGraph,
    block: BlockId,
    opset: i64,
    /// Each node that has been used, and whether it must go with the fusion.
    used: Vec<(NodeId, bool)>,
    rounding: f64,
}

/// A number times powers of values.
pub(super) struct Product {
    pub(super) coefficient: f64,
    pub(super) factors: Vec<(ValueId, f64)>,
}

/// `times * value + plus`.
#[derive(Clone, Copy)]
pub(super) struct Line {
    pub(super) value: ValueId,
    pub(super) times: f64,
    pub(super) plus: f64,
}

/// The coefficients of the powers 0 to 3.
pub(super) type Cubic = [f64; 4];

impl<'g> Scene<'g> {
    pub(super) fn new(graph: &'g WorkGraph, node: NodeId, opset: i64) -> Self {
        let is_half =
            graph[graph[node].results()[0]].fact.dtype().is_some_and(|it| it.bits() == Some(16));
        let rounding = if is_half { HALF_ROUNDING } else { ROUNDING };
        Self { graph, block: graph[node].parent(), opset, used: Vec::new(), rounding }
    }

    /// `None` if something else needs a node that must go.
    pub(super) fn into_part(self, output: ValueId) -> Option<Part> {
        let graph = self.graph;
        let mut gone = FxHashSet::from_iter(graph[output].producer());
        let goes = |node: NodeId, gone: &FxHashSet<NodeId>| {
            let mut uses = graph[node].results().iter().flat_map(|&result| graph[result].uses());
            uses.all(|site| matches!(site, Use::Input(reader, _) if gone.contains(reader)))
        };
        while let Some(&(node, _)) =
            self.used.iter().find(|(it, _)| !gone.contains(it) && goes(*it, &gone))
        {
            gone.insert(node);
        }
        let is_sealed = self.used.iter().all(|(node, must_go)| !must_go || gone.contains(node));
        is_sealed.then(|| Part {
            nodes: self.used.into_iter().map(|(node, _)| node).collect(),
            outputs: vec![output],
        })
    }

    pub(super) fn has(&self, op: Op) -> bool {
        op.at(self.opset).is_some_and(|schema| schema.is_standard)
    }

    pub(super) fn is_near(&self, found: f64, expected: f64) -> bool {
        (found - expected).abs() <= self.rounding * expected.abs()
    }

    pub(super) fn are_near(&self, found: Cubic, expected: Cubic) -> bool {
        found.into_iter().zip(expected).all(|(found, expected)| self.is_near(found, expected))
    }

    pub(super) fn shape(&self, value: ValueId) -> &'g Shape {
        self.graph[value].fact.shape()
    }

    pub(super) fn constant(&self, value: ValueId) -> Option<&'g Array> {
        self.graph[value].fact.constant()
    }

    pub(super) fn operand(&self, value: ValueId) -> Operand {
        self.graph.operand(value)
    }

    /// Forgets the nodes that `find` has used, if it finds nothing.
    pub(super) fn maybe<R>(&mut self, find: impl FnOnce(&mut Self) -> Option<R>) -> Option<R> {
        let count = self.used.len();
        let found = find(self);
        if found.is_none() {
            self.used.truncate(count);
        }
        found
    }

    /// The node that makes `value`, if it is one of `ops`. It must go with the fusion.
    pub(super) fn take(&mut self, value: ValueId, ops: &[Op]) -> Option<Meaning> {
        self.maker(value, ops, true)
    }

    /// Like [`take`](Self::take), for a cheap node that may stay for its other readers.
    pub(super) fn pass(&mut self, value: ValueId, ops: &[Op]) -> Option<Meaning> {
        self.maker(value, ops, false)
    }

    fn maker(&mut self, value: ValueId, ops: &[Op], must_go: bool) -> Option<Meaning> {
        let node =
            self.graph.producer_in(self.block, value).filter(|_| self.used.len() < MAX_NODES)?;
        self.graph[node].op.filter(|op| ops.contains(op))?;
        let meaning = Meaning::of(self.graph, node)?;
        self.used.push((node, must_go));
        Some(meaning)
    }

    /// The result of the only reader of `value`, and that node's other input.
    pub(super) fn take_reader(&mut self, value: ValueId, op: Op) -> Option<(ValueId, ValueId)> {
        let result = *self.graph[self.graph.only_reader(value)?].results().first()?;
        let [a, b] = self.take(result, &[op])?.pair()?;
        Some((result, if a == value { b } else { a }))
    }

    /// Tries both orders of the inputs of a commutative node.
    pub(super) fn either<R>(
        &mut self,
        [a, b]: [ValueId; 2],
        mut find: impl FnMut(&mut Self, ValueId, ValueId) -> Option<R>,
    ) -> Option<R> {
        self.maybe(|scene| find(scene, a, b)).or_else(|| self.maybe(|scene| find(scene, b, a)))
    }

    /// A constant of one element, unless it would add axes to `beside`.
    pub(super) fn number(&self, value: ValueId, beside: ValueId) -> Option<f64> {
        let array = self.constant(value)?;
        array.only_number().filter(|_| array.rank() <= self.shape(beside).rank().unwrap_or(0))
    }

    /// Goes up through sums and products with numbers.
    pub(super) fn line(&mut self, value: ValueId) -> Line {
        self.line_through(value, &[Op::Add, Op::Sub, Op::Mul, Op::Div])
    }

    /// Goes up through products with numbers.
    pub(super) fn scaled(&mut self, value: ValueId) -> (ValueId, f64) {
        let Line { value, times, .. } = self.line_through(value, &[Op::Mul, Op::Div]);
        (value, times)
    }

    fn line_through(&mut self, value: ValueId, ops: &[Op]) -> Line {
        let mut line = Line { value, times: 1.0, plus: 0.0 };
        while let Some(inner) = self.maybe(|scene| scene.step(line.value, ops)) {
            line = Line {
                value: inner.value,
                times: line.times * inner.times,
                plus: line.plus + line.times * inner.plus,
            };
        }
        line
    }

    fn step(&mut self, value: ValueId, ops: &[Op]) -> Option<Line> {
        let node = self.pass(value, ops)?;
        let [a, b] = node.pair()?;
        let (value, times, plus) = match (node.op, self.number(a, b), self.number(b, a)) {
            (Op::Add, _, Some(number)) => (a, 1.0, number),
            (Op::Add, Some(number), _) => (b, 1.0, number),
            (Op::Sub, _, Some(number)) => (a, 1.0, -number),
            (Op::Sub, Some(number), _) => (b, -1.0, number),
            (Op::Mul, _, Some(number)) => (a, number, 0.0),
            (Op::Mul, Some(number), _) => (b, number, 0.0),
            (Op::Div, _, Some(number)) => (a, number.recip(), 0.0),
            _ => return None,
        };
        Some(Line { value, times, plus })
    }

    /// Multiplies out the products, quotients, roots and powers that only `value` needs.
    pub(super) fn product(&mut self, value: ValueId) -> Product {
        let mut product = Product { coefficient: 1.0, factors: Vec::new() };
        if self.maybe(|scene| scene.split(value, 1.0, &mut product)).is_none() {
            product.factors.push((value, 1.0));
        }
        product
    }

    fn split(&mut self, value: ValueId, power: f64, product: &mut Product) -> Option<()> {
        let node = self.take(value, &[Op::Mul, Op::Div, Op::Reciprocal, Op::Sqrt, Op::Pow])?;
        let (a, b) = (node.value(0)?, node.value(1));
        let parts = match node.op {
            Op::Mul => vec![(a, power), (b?, power)],
            Op::Div => vec![(a, power), (b?, -power)],
            Op::Reciprocal => vec![(a, -power)],
            Op::Sqrt => vec![(a, power / 2.0)],
            _ => vec![(a, power * self.number(b?, a)?)],
        };
        for &(part, power) in &parts {
            let beside = if part == a { b.unwrap_or(a) } else { a };
            // The root of a square is not the number itself.
            let is_own = self.graph[part].uses().len() == 1 && power.fract() == 0.0;
            if let Some(number) = self.number(part, beside) {
                product.coefficient *= number.powf(power);
            } else if !is_own || self.maybe(|scene| scene.split(part, power, product)).is_none() {
                match product.factors.iter_mut().find(|(known, _)| *known == part) {
                    Some((_, known)) => *known += power,
                    None => product.factors.push((part, power)),
                }
            }
        }
        Some(())
    }

    /// `value` as a polynomial in `x`.
    pub(super) fn cubic(&mut self, value: ValueId, x: ValueId) -> Option<Cubic> {
        if value == x {
            return Some([0.0, 1.0, 0.0, 0.0]);
        }
        if let Some(number) = self.number(value, x) {
            return Some([number, 0.0, 0.0, 0.0]);
        }
        let node = self.take(value, &[Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Pow])?;
        let [a, b] = node.pair()?;
        let (a, b) = (self.cubic(a, x)?, self.cubic(b, x)?);
        let number = (b[1..] == [0.0; 3]).then_some(b[0]);
        match node.op {
            Op::Add => Some(std::array::from_fn(|power| a[power] + b[power])),
            Op::Sub => Some(std::array::from_fn(|power| a[power] - b[power])),
            Op::Mul => multiply(a, b),
            Op::Div => number.map(|divisor| a.map(|it| it / divisor)),
            _ if number == Some(2.0) => multiply(a, a),
            _ => multiply(a, multiply(a, a).filter(|_| number == Some(3.0))?),
        }
    }
}

fn multiply(a: Cubic, b: Cubic) -> Option<Cubic> {
    let mut product = [0.0; 4];
    for (i, j) in
        (0..4).flat_map(|i| (0..4).map(move |j| (i, j))).filter(|&(i, j)| a[i] * b[j] != 0.0)
    {
        *product.get_mut(i + j)? += a[i] * b[j];
    }
    Some(product)
}

/// Whether two sizes that broadcast can be taken for equal: neither is known to be 1 alone. If they
/// are not, the fused operator fails; it does not give another result.
pub(super) fn may_be_equal(a: &Dim, b: &Dim) -> bool {
    a.unify(b).is_ok() && (*a == Dim::Fixed(1)) == (*b == Dim::Fixed(1))
}

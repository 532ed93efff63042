//! A survey that also tells which of the sizes that nothing fixes are equal.

use rustc_hash::FxHashMap;
use smol_str::format_smolstr;

use crate::convert::{Survey, survey_with};
use crate::graph::{Budget, Maker, Mistake, NodeId, ROOT, Reading, ValueId, WorkGraph};
use crate::infer::{Fact, Facts};
use crate::{DataType, Dim, Op, Result, Shape, Type};

/// No file has this in the name of a size.
const MADE_UP: char = '\0';

pub(crate) struct Symbolic<'s, 'a> {
    pub(super) survey: &'s mut Survey<'a>,
    /// TensorFlow and Paddle compute with sizes as `int32`, which inference does not follow. These
    /// are the facts that such values would have as `int64`.
    wide: FxHashMap<ValueId, Fact>,
}

impl<'s, 'a> Symbolic<'s, 'a> {
    pub(super) fn new(survey: &'s mut Survey<'a>) -> Self {
        Self { survey, wide: FxHashMap::default() }
    }

    pub(super) fn infer(&mut self, graph: &mut WorkGraph) -> Result<Vec<Mistake>> {
        let mistakes = survey_with(graph, self);
        self.survey.check_limits().map(|()| mistakes)
    }

    /// A name depends only on its value and axis, so two surveys of one graph agree on it.
    fn name_unknown_sizes(&self, value: ValueId, fact: &mut Fact) {
        if let Type::Tensor(_, shape) = &mut fact.ty {
            let (depth, mut axis) = (self.survey.depth(), 0);
            *shape = shape.map(|dim| {
                axis += 1;
                match dim {
                    Dim::Unknown => Dim::named(format_smolstr!("{MADE_UP}{depth}{value:?}{axis}")),
                    known => known.clone(),
                }
            });
        }
    }

    fn follow_narrow_sizes(&mut self, graph: &mut WorkGraph, node: NodeId, result: &mut Fact) {
        let (value, is_narrow) = (graph[node].results()[0], result.dtype() == Some(DataType::I32));
        let source = graph.input_fact(node, 0);
        let wide = match graph[node].is(Op::Cast) && is_narrow {
            true => (source.dtype() == Some(DataType::I64)).then(|| source.clone()),
            false => self.wide_result(graph, node),
        };
        self.wide.remove(&value);
        match wide.filter(|_| result.constant().is_none()) {
            Some(wide) if wide.dtype() == result.dtype() => *result = wide,
            Some(wide) if is_narrow => {
                result.ty = Type::tensor(DataType::I32, wide.shape());
                self.wide.extend(wide.sizes().map(|_| (value, wide)));
            }
            _ => {}
        }
    }

    /// What the node would give if its short lists of `int32` were `int64`.
    fn wide_result(&self, graph: &mut WorkGraph, node: NodeId) -> Option<Fact> {
        graph[node].inputs().iter().flatten().find(|input| self.wide.contains_key(input))?;
        graph[node].schema().filter(|_| graph[node].blocks().is_empty())?;
        let mut narrow = Vec::new();
        for input in Vec::from_iter(graph[node].inputs().iter().flatten().copied()) {
            let fact = &graph[input].fact;
            let widened = || {
                let sizes = fact.sizes().filter(|_| fact.dtype() == Some(DataType::I32))?;
                Some(Fact::of_sizes(DataType::I64, &fact.shape().to_fixed()?, &sizes))
            };
            if let Some(wide) = self.wide.get(&input).cloned().or_else(widened) {
                narrow.push((input, std::mem::replace(&mut graph[input].fact, wide)));
            }
        }
        let results = self.survey.results(graph, node, Budget::replacing([].into_iter()));
        narrow.into_iter().rev().for_each(|(input, fact)| graph[input].fact = fact);
        results.ok()?.pop()
    }
}

impl Reading for Symbolic<'_, '_> {
    fn believed(&mut self, graph: &WorkGraph, value: ValueId, declared: &Type) -> Fact {
        let mut fact = self.survey.believed(graph, value, declared);
        if graph[value].maker() == Maker::Parameter(ROOT) {
            self.name_unknown_sizes(value, &mut fact);
        }
        fact
    }

    fn conclude(&mut self, graph: &mut WorkGraph, node: NodeId) -> Option<Result<Facts>> {
        let mut facts = match self.survey.conclude(graph, node)? {
            Ok(facts) => facts,
            broken => return Some(broken),
        };
        if let ([result], [_]) = (&mut facts[..], graph[node].results()) {
            self.follow_narrow_sizes(graph, node, result);
        }
        // In a loop, a size may be another on each trip.
        let mut owners = graph.outwards(graph[node].parent()).filter_map(|it| graph[it].owner());
        if owners.all(|owner| graph[owner].is(Op::If)) {
            let results = graph[node].results();
            facts.extend(results.iter().skip(facts.len()).map(|&it| graph[it].fact.clone()));
            results
                .iter()
                .zip(&mut facts)
                .for_each(|(&it, fact)| self.name_unknown_sizes(it, fact));
        }
        Some(Ok(facts))
    }
}

/// A shape with only the sizes that a file can declare.
pub(crate) fn declarable(shape: &Shape) -> Shape {
    let is_plain = |dim: &Dim| dim.name().is_some_and(|name| !name.starts_with(MADE_UP));
    shape.map(|dim| if dim.fixed().is_some() || is_plain(dim) { dim.clone() } else { Dim::Unknown })
}

pub(crate) fn declarable_type(ty: &Type) -> Type {
    ty.map_shapes(&mut declarable)
}

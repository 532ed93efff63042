//! What a sweep has kept of one graph so far, and can see of the graphs around it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::signature::{are_alike, digest};
use crate::infer::{Fact, Scope};
use crate::ir::{Graph, Node, Ports, ValueInfo};
use crate::types::Sizes;
use crate::{DataType, Dim, Name, Op, Type};

pub(super) struct Level<'a> {
    outer: Option<&'a Level<'a>>,
    pub(super) scope: Scope<'a>,
    pub(super) nodes: Vec<Node>,
    pub(super) outputs: FxHashSet<Name>,
    declared: FxHashMap<Name, Type>,
    /// Positions in `nodes`.
    by_digest: FxHashMap<u64, usize>,
    /// The same, for the values that a later node may look through.
    by_result: FxHashMap<Name, (Op, usize)>,
    by_elements: FxHashMap<Elements, Name>,
}

/// The rank and the elements of a scalar or vector of sizes, each of them proven.
type Elements = (usize, Sizes);

impl<'a> Level<'a> {
    pub(super) fn new(graph: &Graph, outer: Option<&'a Level<'a>>) -> Self {
        let mut level = Self {
            outer,
            scope: Scope::new(&Graph::default(), outer.map(|outer| &outer.scope)),
            nodes: Vec::with_capacity(graph.nodes.len()),
            outputs: graph.outputs.iter().map(|output| output.name.clone()).collect(),
            declared: FxHashMap::default(),
            by_digest: FxHashMap::default(),
            by_result: FxHashMap::default(),
            by_elements: FxHashMap::default(),
        };
        // The shape of an output may be no more than its author's claim.
        let outputs = graph.outputs.iter().map(|it| (it.name.clone(), it.ty.without_shapes()));
        level.declared.extend(outputs);
        level.declare(&graph.value_info);
        level
    }

    pub(super) fn declare(&mut self, infos: &[ValueInfo]) {
        self.declared.extend(infos.iter().map(|info| (info.name.clone(), info.ty.clone())));
    }

    pub(super) fn declared(&self, name: &str) -> &Type {
        self.declared.get(name).unwrap_or(&Type::Unknown)
    }

    /// Nothing is known of an omitted input.
    pub(super) fn input(&self, node: &Node, position: usize) -> &Fact {
        self.scope.fact(node.inputs.get(position).map_or("", Name::as_str))
    }

    /// The node that makes a value, if it only casts, rearranges or resizes its input.
    pub(super) fn maker(&self, name: &str) -> Option<(Op, &Node)> {
        self.outwards().find_map(|level| {
            level.by_result.get(name).map(|&(op, position)| (op, &level.nodes[position]))
        })
    }

    /// Earlier values that are equal to the outputs of `node`, of which `facts` are known.
    pub(super) fn equal_values(&self, node: &Node, facts: &[Fact]) -> Option<Ports> {
        let (digest, elements) = (digest(node), elements(facts));
        self.outwards().find_map(|level| {
            let twin = level.by_digest.get(&digest).map(|&position| &level.nodes[position]);
            match twin.filter(|twin| are_alike(twin, node)) {
                Some(twin) => Some(twin.outputs.clone()),
                None => {
                    Some(Ports::from_elem(level.by_elements.get(elements.as_ref()?)?.clone(), 1))
                }
            }
        })
    }

    /// Keeps a node that gives the same results whenever it runs, for later ones to share.
    pub(super) fn offer(&mut self, node: Node, op: Op, facts: &[Fact]) {
        let position = self.nodes.len();
        self.by_digest.insert(digest(&node), position);
        if let [result] = &node.outputs[..]
            && !result.is_empty()
        {
            use Op::{Cast, Flatten, Reshape, Resize, Squeeze, Transpose, Unsqueeze};
            if matches!(op, Cast | Flatten | Reshape | Resize | Squeeze | Transpose | Unsqueeze) {
                self.by_result.insert(result.clone(), (op, position));
            }
            self.by_elements.extend(elements(facts).map(|elements| (elements, result.clone())));
        }
        self.nodes.push(node);
    }

    fn outwards(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |level| level.outer)
    }
}

fn elements(facts: &[Fact]) -> Option<Elements> {
    let [fact] = facts else { return None };
    let rank = fact.rank().filter(|&rank| rank <= 1 && fact.dtype() == Some(DataType::I64))?;
    Some((rank, fact.sizes().filter(|sizes| !sizes.contains(&Dim::Unknown))?))
}

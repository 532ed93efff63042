//! Ways through a graph.

use std::iter::{repeat_n, successors};

use rustc_hash::FxHashSet;

use super::{BlockId, Blocks, Maker, NodeId, Place, Results, Use, ValueId, WorkGraph};
use crate::infer::Fact;
use crate::ir::Operation;
use crate::schema::MissingKernel;
use crate::{Name, Op, Type};

impl WorkGraph {
    /// In the order in which they run.
    pub fn nodes(&self, block: BlockId) -> impl Iterator<Item = NodeId> {
        successors(self[block].first, |&node| self[node].next)
    }

    /// The nodes that `block` has now, for going through them while it changes.
    pub fn node_list(&self, block: BlockId) -> Vec<NodeId> {
        self.nodes(block).collect()
    }

    /// A copy of the list, like [`node_list`](Self::node_list).
    pub fn results_of(&self, node: NodeId) -> Results {
        self[node].results.clone()
    }

    pub fn blocks_of(&self, node: NodeId) -> Blocks {
        self[node].blocks.clone()
    }

    pub fn parameters_of(&self, block: BlockId) -> Vec<ValueId> {
        self[block].parameters.clone()
    }

    /// The nodes that have been added at `place` since a [mark](Self::mark), the last first.
    pub fn nodes_before(&self, place: Place, mark: NodeId) -> impl Iterator<Item = NodeId> {
        successors(self.node_before(place), |&node| self[node].previous)
            .take_while(move |&node| node >= mark)
    }

    /// The node that follows `previous`, or else the first of `block`.
    pub fn after(&self, block: BlockId, previous: Option<NodeId>) -> Option<NodeId> {
        previous.map_or(self[block].first, |node| self[node].next)
    }

    /// Whether it has never had a subgraph, which spares the search for them.
    pub fn is_flat(&self) -> bool {
        self.blocks.len() == 1
    }

    /// `block`, then every block inside it, in the order of the file.
    pub fn blocks_within(&self, block: BlockId) -> Vec<BlockId> {
        if self.is_flat() {
            return vec![block];
        }
        let (mut found, mut pending) = (Vec::new(), vec![block]);
        while let Some(block) = pending.pop() {
            found.push(block);
            let height = pending.len();
            pending.extend(self.nodes(block).flat_map(|node| self[node].blocks()));
            pending[height..].reverse();
        }
        found
    }

    /// The nodes of [`blocks_within`](Self::blocks_within), block by block.
    pub fn nodes_within(&self, block: BlockId) -> Vec<NodeId> {
        self.blocks_within(block).into_iter().flat_map(|block| self.nodes(block)).collect()
    }

    /// `block`, then the blocks round it.
    pub fn outwards(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        successors(Some(block), |&block| self[self[block].owner?].parent)
    }

    /// Whether it lies in a node that is not [control flow](super::Head::is_control).
    pub fn is_opaque(&self, block: BlockId) -> bool {
        self.outwards(block).any(|it| self[it].owner.is_some_and(|owner| !self[owner].is_control()))
    }

    /// Each block of a node, with the name of its attribute.
    pub fn subgraphs(&self, node: NodeId) -> impl Iterator<Item = (&Name, BlockId)> {
        let attributes = self[node].attributes.iter();
        let names = attributes.flat_map(|it| repeat_n(&it.name, it.value.graphs().len()));
        names.zip(self[node].blocks.iter().copied())
    }

    pub fn subgraph(&self, node: NodeId, attribute: &str) -> Option<BlockId> {
        self.subgraphs(node).find_map(|(name, block)| (name == attribute).then_some(block))
    }

    /// The block that defines `value`.
    pub fn block_of(&self, value: ValueId) -> Option<BlockId> {
        match self[value].maker {
            Maker::Parameter(block) | Maker::Stored(block) => Some(block),
            Maker::Node(node, _) => self[node].parent,
            Maker::Nothing => None,
        }
    }

    /// The node that makes `value`, if that lies in this very block.
    pub fn producer_in(&self, block: BlockId, value: ValueId) -> Option<NodeId> {
        self[value].producer().filter(|&node| self[node].parent == Some(block))
    }

    /// The block in which a use lies.
    pub fn block_at(&self, site: Use) -> BlockId {
        match site {
            Use::Input(node, _) => self[node].parent(),
            Use::Output(block, _) => block,
        }
    }

    /// The type that its own block declares for `value` as an output.
    pub fn output_type(&self, value: ValueId) -> Option<&Type> {
        self[value].uses.iter().find_map(|&site| match site {
            Use::Output(block, at) if self.block_of(value) == Some(block) => {
                Some(&self[block].outputs[at as usize].info.ty)
            }
            _ => None,
        })
    }

    /// The nodes that have `value` as an input, once for each time, in no particular order.
    pub fn readers(&self, value: ValueId) -> impl Iterator<Item = NodeId> {
        let reader = |site: &Use| if let Use::Input(node, _) = *site { Some(node) } else { None };
        self[value].uses.iter().filter_map(reader)
    }

    /// Whether the id is one of this graph's, and not only of a copy that has grown since.
    pub fn has(&self, value: ValueId) -> bool {
        value < ValueId::next_in(self)
    }

    /// The branch that an If is known not to take.
    pub fn untaken_branch(&self, node: NodeId) -> Option<&'static str> {
        let condition = self[node].is(Op::If).then(|| self.input_fact(node, 0))?;
        Some(if condition.constant()?.item().ok()? { "else_branch" } else { "then_branch" })
    }

    /// The node that has the only use of `value`.
    pub fn only_reader(&self, value: ValueId) -> Option<NodeId> {
        if let [Use::Input(node, _)] = *self[value].uses { Some(node) } else { None }
    }

    /// The parameters that have no default.
    pub fn required_parameters(&self, block: BlockId) -> impl Iterator<Item = ValueId> {
        self[block].parameters.iter().copied().filter(|&value| self[value].weight.is_none())
    }

    /// The counter of a Loop's body, if it is declared as a vector. Runtimes then make it one.
    pub fn vector_counter(&self, node: NodeId) -> Option<ValueId> {
        let body = *self[node].blocks.first().filter(|_| self[node].is(Op::Loop))?;
        let counter = self.required_parameters(body).next()?;
        (self[counter].declared.shape().rank() == Some(1)).then_some(counter)
    }

    /// What `block` itself defines: its parameters, its constants, and the results of its nodes.
    pub fn values_of(&self, block: BlockId) -> Vec<ValueId> {
        let own = &self[block];
        let constants = own.stored.iter().flatten();
        let constants = constants.filter(|&&value| self[value].maker == Maker::Stored(block));
        let results = self.nodes(block).flat_map(|node| self[node].results());
        let all = own.parameters.iter().chain(constants).chain(results).copied();
        all.filter(|&value| !self[value].is_omitted()).collect()
    }

    /// The values of [`blocks_within`](Self::blocks_within), block by block.
    pub fn values_within(&self, block: BlockId) -> Vec<ValueId> {
        self.blocks_within(block).into_iter().flat_map(|block| self.values_of(block)).collect()
    }

    /// The values from outside that `block` uses, each once, in the order of their first use.
    pub fn captures(&self, block: BlockId) -> Vec<ValueId> {
        let mut used = Vec::new();
        self.collect_uses(block, &mut used);
        let inside = FxHashSet::from_iter(self.blocks_within(block));
        let mut seen = FxHashSet::default();
        let is_inside = |value| self.block_of(value).is_some_and(|it| inside.contains(&it));
        used.retain(|&value| !is_inside(value) && seen.insert(value));
        used
    }

    fn collect_uses(&self, block: BlockId, used: &mut Vec<ValueId>) {
        for node in self.nodes(block) {
            used.extend(self[node].inputs.iter().flatten());
            self[node].blocks.iter().for_each(|&inner| self.collect_uses(inner, used));
        }
        used.extend(self[block].output_values());
    }

    /// A node's inputs, then what each of its blocks captures.
    pub fn reads(&self, node: NodeId) -> Vec<Option<ValueId>> {
        let captured = self[node].blocks.iter().flat_map(|&block| self.captures(block));
        self[node].inputs.iter().copied().chain(captured.map(Some)).collect()
    }

    /// Nothing is known of an omitted input.
    pub fn input_fact(&self, node: NodeId, position: usize) -> &Fact {
        self[node].input(position).map_or(Fact::nothing(), |input| &self[input].fact)
    }

    /// Why onnxruntime would refuse to load a node at `opset`, by the types that are known.
    pub fn missing_kernel(&self, node: NodeId, opset: i64) -> Option<MissingKernel> {
        let node = &self[node];
        let (op, dtype) = (node.op?, |value: ValueId| self[value].fact.dtype());
        // The standard's definitions by other operators need no kernel of their own for these.
        let is_expanded = match op {
            Op::Clip => node.inputs().iter().skip(1).all(Option::is_none) && opset >= 13,
            Op::Gelu => node.attributes.get("approximate") == Some(&"tanh".into()),
            _ => false,
        };
        let (inputs, results) =
            (node.inputs.iter().map(|&it| dtype(it?)), node.results.iter().copied().map(dtype));
        op.at(opset).filter(|_| !is_expanded)?.missing_kernel(opset, inputs, results)
    }

    /// `None` for an operator that is not known.
    pub fn operation(&self, node: NodeId) -> Option<Operation<'_>> {
        let node = &self[node];
        Some(Operation {
            op: node.op?,
            attributes: &node.attributes,
            output_count: node.results.len(),
        })
    }
}

//! Makes an output depend on every check, so that no tool takes one for dead code.
//!
//! A check gives a zero, its token. The tokens of a graph are joined into one, which leaves a
//! subgraph or function as one more output. The model's last token then serves as an index that
//! picks one of its outputs, unchanged.

use onnxdsl_core::ir::{Attributes, Graph, Initializer, Node, ValueInfo};
use onnxdsl_core::{Array, DataType, Name, Op, Shape, Type, attributes};
use rustc_hash::FxHashSet;

use super::proof::proven_checks;
use super::{has_checks, token_type};
use crate::trace::Trace;

/// What a finished graph belongs to.
#[derive(Clone, Copy)]
pub(in crate::trace) enum Owner {
    Model,
    Function,
}

impl Trace {
    /// Takes a graph that has its outputs. The constants that this needs are added to it.
    pub(in crate::trace) fn tie_checks(&mut self, graph: &mut Graph, owner: Owner) {
        if !has_checks(graph) {
            return;
        }
        let proven = proven_checks(graph);
        self.keep_constant_branches(graph, &proven);
        let mut tie = Tie { proven, constants: Vec::new(), trace: self };
        let tokens = tie.tokens(graph);
        if tokens.is_empty() {
            return;
        }
        match owner {
            Owner::Model => tie.through_output(graph, tokens),
            Owner::Function => {
                let token = tie.join(graph, tokens);
                graph.outputs.push(token);
            }
        }
        graph.initializers.extend(tie.constants);
    }

    /// Adds a node to a graph that is no longer being traced, and gives its result.
    pub(super) fn append(
        &mut self,
        graph: &mut Graph,
        op: Op,
        inputs: impl IntoIterator<Item = Name>,
        ty: Type,
    ) -> Name {
        let result = self.fresh_name();
        graph.nodes.push(Node::new(op, inputs, [result.clone()], Attributes::NONE));
        graph.value_info.push(ValueInfo::new(result.clone(), ty));
        result
    }
}

struct Tie<'a> {
    trace: &'a mut Trace,
    proven: FxHashSet<Name>,
    constants: Vec<Initializer>,
}

impl Tie<'_> {
    /// The tokens of the checks in `graph`, at any depth, in the order in which the checks run.
    fn tokens(&mut self, graph: &mut Graph) -> Vec<Name> {
        let mut tokens = Vec::new();
        for position in 0..graph.nodes.len() {
            let node = &mut graph.nodes[position];
            if node.as_check().is_some() {
                tokens.extend(node.outputs.iter().filter(|it| !self.proven.contains(*it)).cloned());
            } else if let Some(mut token) = self.lead_out(node) {
                if node.op() == Some(Op::SequenceMap) {
                    let count = self.trace.append(graph, Op::SequenceLength, [token], token_type());
                    let zero = self.scalar(0);
                    token = self.trace.append(graph, Op::Min, [count, zero], token_type());
                }
                tokens.push(token);
            }
        }
        tokens
    }

    /// Gives a node whose subgraphs have checks one more output, for their token.
    fn lead_out(&mut self, node: &mut Node) -> Option<Name> {
        // Where the first value that goes round stands among the inputs, and the body's outputs.
        let carried = match node.op().filter(|_| node.subgraphs().next().is_some())? {
            Op::If | Op::SequenceMap => None,
            Op::Loop => Some((2, 1)),
            Op::Scan => Some((0, 0)),
            _ => return None,
        };
        let inside: Vec<_> = node.subgraphs_mut().map(|graph| self.tokens(graph)).collect();
        if inside.iter().all(Vec::is_empty) {
            return None;
        }
        for (graph, tokens) in node.subgraphs_mut().zip(inside) {
            let token = self.join(graph, tokens);
            graph.outputs.insert(carried.map_or(graph.outputs.len(), |(_, output)| output), token);
            if let Some((input, _)) = carried {
                graph.inputs.insert(input, ValueInfo::new(self.trace.fresh_name(), token_type()));
            }
        }
        let token = self.trace.fresh_name();
        match carried {
            Some((input, _)) => {
                node.inputs.resize(node.inputs.len().max(input), Name::default());
                node.inputs.insert(input, self.scalar(0));
                node.outputs.insert(0, token.clone());
            }
            None => node.outputs.push(token.clone()),
        }
        Some(token)
    }

    /// A failing check must get its message out before the nodes that it protects fail too. Of a
    /// node's inputs, onnxruntime first computes the one that is made last in the file. So each
    /// token passes through a node at the graph's end, with the earliest check's last. Those are
    /// products with different factors, which no optimiser merges or drops.
    fn join(&mut self, graph: &mut Graph, tokens: Vec<Name>) -> ValueInfo {
        let mut late = Vec::new();
        for (token, factor) in tokens.into_iter().rev().zip(2..) {
            let factor = self.scalar(factor);
            late.push(self.trace.append(graph, Op::Mul, [token, factor], token_type()));
        }
        let token = match late.len() {
            0 => {
                let zero = self.scalar(0);
                self.trace.append(graph, Op::Identity, [zero], token_type())
            }
            1 => late.remove(0),
            _ => self.trace.append(graph, Op::Max, late.into_iter().rev(), token_type()),
        };
        ValueInfo::new(token, token_type())
    }

    fn through_output(&mut self, graph: &mut Graph, tokens: Vec<Name>) {
        let gathered = graph.outputs.iter().position(|output| can_be_gathered(&output.ty));
        let ValueInfo { name: value, ty, .. } = graph.outputs[gathered.unwrap_or(0)].clone();
        graph.outputs[gathered.unwrap_or(0)].name = if gathered.is_some() {
            let axis = self.constant(Array::vector([0_i64]));
            let raised =
                self.trace.append(graph, Op::Unsqueeze, [value, axis], ty.without_shapes());
            let token = self.join(graph, tokens).name;
            self.trace.append(graph, Op::Gather, [raised, token], ty.without_shapes())
        } else {
            let token = self.join(graph, tokens).name;
            self.through_branch(graph, token, value, ty.without_shapes())
        };
    }

    /// An If whose two arms both give `value`, which may be of any type.
    fn through_branch(&mut self, graph: &mut Graph, token: Name, value: Name, ty: Type) -> Name {
        let [then_branch, else_branch] = ["then", "else"].map(|name| {
            let mut arm = Graph { name: name.into(), ..Graph::default() };
            let copy = self.trace.append(&mut arm, Op::Identity, [value.clone()], ty.clone());
            Graph { outputs: vec![ValueInfo::new(copy, ty.clone())], ..arm }
        });
        let truth = Type::tensor(DataType::Bool, Shape::scalar());
        let condition = self.trace.append(graph, Op::Equal, [token.clone(), token], truth);
        let result = self.trace.append(graph, Op::If, [condition], ty);
        graph.nodes.last_mut().expect("it was just added").attributes =
            attributes![then_branch = then_branch, else_branch = else_branch];
        result
    }

    fn scalar(&mut self, value: i64) -> Name {
        self.constant(Array::scalar(value))
    }

    fn constant(&mut self, array: Array) -> Name {
        let name = self.trace.fresh_name();
        self.constants.push(Initializer::new(name.clone(), array));
        name
    }
}

/// Gather takes no element of less than a byte and no 8-bit float, and onnxruntime's mangles strings.
fn can_be_gathered(ty: &Type) -> bool {
    let gather = Op::Gather.newest();
    ty.dtype().is_some_and(|dtype| dtype != DataType::String) && gather.constraints[0].allows(ty)
}

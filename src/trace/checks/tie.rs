//! Makes an output depend on every check, so that no tool takes one for dead code.
//!
//! A check gives a zero, its token. The tokens of a graph are joined into one, which leaves a
//! subgraph or function as one more output. The model's last token then serves as an index that
//! picks one of its outputs, unchanged.

use onnxdsl_core::graph::{BlockId, Builder, Head, Nested, NodeId, Output, Place, ROOT};
use onnxdsl_core::graph::{ValueId, WorkGraph};
use onnxdsl_core::passes::{FIRST_CARRIED_INPUT, FIRST_CARRIED_OUTPUT};
use onnxdsl_core::{Array, DataType, Op, Shape, Type, attributes};
use rustc_hash::FxHashSet;

use super::constant_branches::keep_constant_branches;
use super::{has_checks, token_type};
use crate::trace::naming::name_every_size;

/// What a finished graph belongs to.
#[derive(Clone, Copy)]
pub(in crate::trace) enum Owner {
    Model,
    Function,
}

/// Takes a graph that has its outputs.
pub(in crate::trace) fn tie_checks(graph: &mut WorkGraph, owner: Owner) {
    if !has_checks(graph, ROOT) {
        return;
    }
    let checks = unproven_checks(graph);
    keep_constant_branches(graph, &checks);
    let mut tie = Tie { graph, checks };
    let tokens = tie.tokens(ROOT);
    match owner {
        _ if tokens.is_empty() => {}
        Owner::Model => tie.through_output(tokens),
        Owner::Function => {
            let token = tie.join(ROOT, tokens);
            graph.add_output(ROOT, Output::new(token, token_type()));
        }
    }
}

/// The checks that may fail.
fn unproven_checks(graph: &mut WorkGraph) -> FxHashSet<NodeId> {
    name_every_size(graph);
    let may_fail = |&node: &NodeId| {
        graph[node].as_check().is_some() && graph.input_fact(node, 1).ints() != Some(vec![0])
    };
    graph.nodes_within(ROOT).into_iter().filter(may_fail).collect()
}

struct Tie<'a> {
    graph: &'a mut WorkGraph,
    /// Those that may fail.
    checks: FxHashSet<NodeId>,
}

impl Tie<'_> {
    /// The tokens of the checks in `block`, at any depth, in the order in which the checks run.
    fn tokens(&mut self, block: BlockId) -> Vec<ValueId> {
        let mut tokens = Vec::new();
        for node in self.graph.node_list(block) {
            if self.checks.contains(&node) {
                tokens.extend(self.graph[node].results());
            } else if let Some(mut token) = self.lead_out(node) {
                if self.graph[node].is(Op::SequenceMap) {
                    let count =
                        self.at_end(block).add_one(Op::SequenceLength, [token], token_type());
                    let zero = self.scalar(0);
                    token = self.at_end(block).add_one(Op::Min, [count, zero], token_type());
                }
                tokens.push(token);
            }
        }
        tokens
    }

    /// Gives a node whose subgraphs have checks one more output, for their token.
    fn lead_out(&mut self, node: NodeId) -> Option<ValueId> {
        // Where the first value that goes round stands among the inputs, and the body's outputs.
        let carried = match self.graph[node].op? {
            Op::If | Op::SequenceMap => None,
            Op::Loop => Some((FIRST_CARRIED_INPUT, FIRST_CARRIED_OUTPUT)),
            Op::Scan => Some((0, 0)),
            _ => return None,
        };
        let blocks = self.graph.blocks_of(node);
        let inside: Vec<_> = blocks.iter().map(|&block| self.tokens(block)).collect();
        if inside.iter().all(Vec::is_empty) {
            return None;
        }
        for (block, tokens) in blocks.into_iter().zip(inside) {
            let token = Output::new(self.join(block, tokens), token_type());
            match carried {
                Some((input, output)) => {
                    self.graph.edit_outputs(block, |outputs| outputs.insert(output, token));
                    let unread = self.graph.new_value(token_type());
                    self.graph.edit_parameters(block, |inputs| inputs.insert(input, unread));
                }
                None => self.graph.add_output(block, token),
            }
        }
        let token = self.graph.new_value(Type::Unknown);
        match carried {
            Some((input, _)) => {
                let zero = self.scalar(0);
                self.graph.edit_inputs(node, |inputs| {
                    inputs.resize(inputs.len().max(input), None);
                    inputs.insert(input, Some(zero));
                });
                self.graph.edit_results(node, |results| results.insert(0, token));
            }
            None => self.graph.edit_results(node, |results| results.push(token)),
        }
        Some(token)
    }

    /// A failing check must get its message out before the nodes that it protects fail too. Of a
    /// node's inputs, onnxruntime first computes the one that is made last in the file. So each
    /// token passes through a node at the graph's end, with the earliest check's last. Those are
    /// products with different factors, which no optimiser merges or drops.
    fn join(&mut self, block: BlockId, tokens: Vec<ValueId>) -> ValueId {
        let mut late = Vec::new();
        for (token, factor) in tokens.into_iter().rev().zip(2..) {
            let factor = self.scalar(factor);
            late.push(self.at_end(block).add_one(Op::Mul, [token, factor], token_type()));
        }
        match late[..] {
            [] => {
                let zero = self.scalar(0);
                self.at_end(block).add_one(Op::Identity, [zero], token_type())
            }
            [only] => only,
            _ => self.at_end(block).add_one(Op::Max, late.into_iter().rev(), token_type()),
        }
    }

    fn through_output(&mut self, tokens: Vec<ValueId>) {
        let outputs = self.graph[ROOT].outputs();
        let gathered = outputs.iter().position(|output| can_be_gathered(&output.info.ty));
        let output = &outputs[gathered.unwrap_or(0)];
        let (value, ty) = (output.value(), output.info.ty.without_shapes());
        let tied = if gathered.is_some() {
            let axis = self.graph.add_constant(Array::vector([0_i64]), None);
            let raised = self.at_end(ROOT).add_one(Op::Unsqueeze, [value, axis], ty.clone());
            let token = self.join(ROOT, tokens);
            self.at_end(ROOT).add_one(Op::Gather, [raised, token], ty)
        } else {
            let token = self.join(ROOT, tokens);
            self.through_branch(token, value, ty)
        };
        self.graph.set_output(ROOT, gathered.unwrap_or(0), tied);
    }

    /// An If whose two arms both give `value`, which may be of any type.
    fn through_branch(&mut self, token: ValueId, value: ValueId, ty: Type) -> ValueId {
        let arms = ["then", "else"].map(|name| {
            let arm = self.graph.new_block();
            self.graph[arm].name = name.into();
            self.graph.add_output(arm, Output::new(value, ty.clone()));
            self.at_end(arm).own_output(0);
            arm
        });
        let (truth, mut builder) =
            (Type::tensor(DataType::Bool, Shape::scalar()), self.at_end(ROOT));
        let condition = builder.add_one(Op::Equal, [token, token], truth);
        let head = Head::new(Op::If, attributes![then_branch = Nested, else_branch = Nested]);
        let node = builder.add(head, [Some(condition)], &arms, [ty.into()]);
        self.graph[node].results()[0]
    }

    fn at_end(&mut self, block: BlockId) -> Builder<'_> {
        Builder::new(self.graph, Place::end_of(block))
    }

    fn scalar(&mut self, value: i64) -> ValueId {
        self.graph.add_constant(Array::scalar(value), None)
    }
}

/// Gather takes no element of less than a byte and no 8-bit float, and onnxruntime's mangles strings.
fn can_be_gathered(ty: &Type) -> bool {
    let gather = Op::Gather.newest();
    ty.dtype().is_some_and(|dtype| dtype != DataType::String) && gather.constraints[0].allows(ty)
}

//! Replaces each node of an operator with what the caller makes for it.

use smol_str::format_smolstr;

use super::lookup::all_operators;
use super::reading::declarable_type;
use super::{Body, Edit, Edited, Effort, Part, Run, Trials, Verdict};
use crate::convert::Belief;
use crate::graph::{Head, NodeId, ROOT, WorkModel};
use crate::infer::Fact;
use crate::ir::Node;
use crate::{Op, Result, bail, suggest};

/// A node that is about to be replaced.
pub struct Replaced {
    /// The attributes that it leaves out have their defaults here.
    pub node: Node,
    /// `None` for an omitted one.
    pub inputs: Vec<Option<Fact>>,
}

impl<'a> Edit<'a> {
    /// `make` gives a [normalized](crate::passes::normalize) model that takes the inputs which the
    /// node does not omit, or `None` to leave the node.
    pub fn replace_nodes(
        mut self,
        operator: &str,
        run: Run<'a>,
        make: &mut dyn FnMut(&Replaced) -> Result<Option<WorkModel>>,
    ) -> Result<Edited> {
        let (mut is_found, mut differences) = (false, Vec::new());
        let mut trials = Trials::new(self.original, run);
        self.for_each_body(Belief::Unknowable, &mut trials, |body| {
            for node in body.nodes() {
                if !body.graph[node].is_erased() && is_named(&body.graph[node], operator) {
                    is_found = true;
                    let label = body.label(node);
                    let difference = replace(body, node, make).map_err(|it| it.within(&label))?;
                    differences
                        .extend(difference.map(|difference| format!("{label}: {difference}")));
                }
            }
            Ok(())
        })?;
        if !is_found {
            if !Op::all().any(|op| op.name() == operator) {
                let hint =
                    suggest::hint("operators", operator, all_operators(self.original).iter());
                bail!("the model has no operator `{operator}`{hint}");
            }
            self.warnings.push(format!("the model has no node of the operator {operator}"));
        }
        if let Some(first) = differences.first() {
            let count = differences.len();
            self.warnings.push(format!("{count} of the replacements change results; at {first}"));
        }
        self.finish()
    }
}

/// A name without a domain stands for the operator in any.
fn is_named(node: &Head, operator: &str) -> bool {
    let domain = if node.domain.is_empty() { "ai.onnx" } else { &node.domain };
    operator.ends_with(&*node.op_type)
        && (node.op_type == operator || format_smolstr!("{domain}.{}", node.op_type) == operator)
}

/// Says how the results change, if they are seen to.
fn replace(
    body: &mut Body<'_, '_>,
    node: NodeId,
    make: &mut dyn FnMut(&Replaced) -> Result<Option<WorkModel>>,
) -> Result<Option<String>> {
    let graph = &*body.graph;
    let mut outline = graph.write_node(node);
    graph[node].schema().into_iter().for_each(|schema| outline.attributes.add_defaults(schema));
    let fact = |fact: &Fact| match fact.constant() {
        Some(_) => fact.clone(),
        None => declarable_type(&fact.ty).into(),
    };
    let inputs = graph[node].inputs().iter().map(|it| it.map(|input| fact(&graph[input].fact)));
    let Some(source) = make(&Replaced { node: outline, inputs: inputs.collect() })? else {
        return Ok(None);
    };
    let arguments: Vec<_> = graph[node].inputs().iter().copied().filter(Option::is_some).collect();
    let (mut old, place) = (Part::of_node(graph, node), graph.before(node));
    // Optional results that nothing reads need not be given.
    let given = source.graph[ROOT].outputs().len();
    while old.outputs.len() > given
        && old.outputs.pop_if(|it| graph[*it].uses().is_empty()).is_some()
    {}
    let new = body.draft_copy(old, place, &source, &arguments)?;
    let verdict = body.try_out(&new, Effort::BySize);
    body.commit(new)?;
    Ok(if let Verdict::Differs(difference) = verdict { Some(difference) } else { None })
}

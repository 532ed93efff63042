//! Makes a graph smaller.
//!
//! A round is one `sweep` along the nodes, in which each meets every rewrite, and then the removal
//! of what has become unused. Nodes stay in their own opset throughout: only a copy of each is
//! converted, for inference and the evaluator to read.

mod level;
mod loaded;
mod names;
mod outputs;
mod rules;
mod signature;
mod sweep;
mod traced;
mod unused_ports;

use rustc_hash::{FxHashMap, FxHashSet};

pub use loaded::Evaluate;

use super::{inline_functions, remove_dead_code};
use crate::convert::{FreshNames, lowest_ir_version};
use crate::graph::Budget;
use crate::infer::{Facts, Inferred, Scope};
use crate::ir::{Function, Graph, Model, Node};
use crate::schema::NEWEST_OPSET;
use crate::{Context, Name, Op, Result, Type, attributes, ensure};
use loaded::Loaded;
use traced::Traced;

/// Models settle in two or three rounds. The limit keeps the time linear for any that would not.
const MAX_ROUNDS: usize = 16;

/// Before this IR version, every initializer is an input too.
const IR_WITH_CONSTANTS: i64 = 4;

/// Applies every rewrite to the main graph and the functions, until none changes anything.
/// `evaluate` folds constants. After a failure the model is of no use.
pub fn optimize(model: &mut Model, evaluate: Evaluate) -> Result<()> {
    let hides_operator = |it: &Function| Op::find(&it.domain, &it.body.name).is_some();
    if model.functions.iter().any(hides_operator) {
        inline_functions(model)?;
    }
    let names = &mut FreshNames::avoiding(model);
    let opsets = &model.opsets;
    settle(&mut model.graph, Loaded { opsets, names, evaluate, checks_inputs: true })?;
    for Function { body, opsets, .. } in &mut model.functions {
        settle(body, Loaded { opsets, names, evaluate, checks_inputs: false })
            .context(|| format!("function `{}`", body.name))?;
        store_constants_in_nodes(body);
    }
    remove_uncalled_functions(model);
    if model.ir_version < IR_WITH_CONSTANTS {
        model.ir_version = lowest_ir_version(model);
    }
    Ok(())
}

/// One round for a graph that a trace has just made, and that is bound for `opset`.
///
/// Its nodes are sorted and of the newest opset, its names unique, its constants folded, and the
/// types in its `value_info` proven.
pub fn optimize_traced(graph: &mut Graph, opset: i64, fresh_name: &mut dyn FnMut() -> Name) {
    round(graph, &mut Traced { opset, fresh_name });
}

/// For the body of a function, which cannot have initializers.
pub fn store_constants_in_nodes(body: &mut Graph) {
    let constants = std::mem::take(&mut body.initializers).into_iter().map(|stored| {
        Node::new(Op::Constant, [""; 0], [stored.name], attributes![value = stored.array])
    });
    body.nodes.splice(..0, constants);
}

/// Where a graph comes from, which decides what is believed of it and what has to be worked out.
trait Source {
    /// The version of the main domain that the graph will be saved with.
    fn opset(&self) -> i64;

    fn fresh_name(&mut self, base: &str) -> Name;

    /// What holds of an input of the outermost graph that is declared like this.
    fn believed_input(&self, declared: &Type) -> Type;

    /// What holds of a node's output that is declared like this.
    fn believed(&self, declared: &Type) -> Type;

    /// What is known of a node's outputs beyond `believed`, and inside its body. `None` if the node
    /// is not understood, or breaks its rule.
    fn conclude(
        &mut self,
        node: &Node,
        op: Op,
        believed: &[Type],
        scope: &Scope<'_>,
        budget: Budget,
    ) -> Option<(Facts, Inferred)>;
}

fn settle(graph: &mut Graph, mut source: Loaded<'_>) -> Result<()> {
    ensure!(
        source.opset() <= NEWEST_OPSET,
        "the model has opset {}, but the known ones are 1 to {NEWEST_OPSET}",
        source.opset()
    );
    graph.sort_nodes()?;
    names::make_unique(graph, source.names)?;
    for _ in 0..MAX_ROUNDS {
        let before = extent(graph);
        round(graph, &mut source);
        if extent(graph) == before {
            break;
        }
    }
    Ok(())
}

fn round(graph: &mut Graph, source: &mut dyn Source) {
    sweep::sweep(graph, source);
    unused_ports::remove(graph, source.opset());
    remove_dead_code(graph);
}

/// The numbers of nodes, ports and initializers.
fn extent(graph: &Graph) -> [usize; 3] {
    let [mut nodes, mut ports, mut stored] = [0; 3];
    graph.walk(&mut |graph| {
        nodes += graph.nodes.len();
        ports += graph.nodes.iter().map(|it| it.inputs.len() + it.outputs.len()).sum::<usize>();
        stored += graph.initializers.len();
    });
    [nodes, ports, stored]
}

/// Whether the standard says how this node runs its subgraphs. Those of other nodes are not
/// rewritten, as their operators may look for names and forms in them.
fn is_control(node: &Node) -> bool {
    matches!(node.op_type.as_str(), "If" | "Loop" | "Scan" | "SequenceMap")
        && node.domain.is_empty()
        && !node.attributes.has_references()
}

fn remove_uncalled_functions(model: &mut Model) {
    let functions = model.functions.iter().enumerate();
    let mut uncalled: FxHashMap<_, _> =
        functions.map(|(at, it)| ([&it.domain, &it.body.name, &it.overload], at)).collect();
    let mut pending = vec![&model.graph];
    while let Some(caller) = pending.pop() {
        caller.walk(&mut |graph| {
            let keys = graph.nodes.iter().map(|node| [&node.domain, &node.op_type, &node.overload]);
            let called = keys.filter_map(|key| uncalled.remove(&key));
            pending.extend(called.map(|at| &model.functions[at].body));
        });
    }
    let uncalled: FxHashSet<usize> = uncalled.into_values().collect();
    let mut positions = 0..;
    model.functions.retain(|_| positions.next().is_some_and(|at| !uncalled.contains(&at)));
}

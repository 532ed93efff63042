//! Replaces each call of a model's own function with the function's nodes.

mod instance;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::convert::{OLDEST_TARGET, to_opset};
use crate::ir::{AttributeValue, Function, Graph, MAX_GRAPH_DEPTH, Model, Node, Opsets};
use crate::{Context, Name, Result, ensure, error};
use instance::{UniqueNames, instantiate};

/// A few lines of functions that call each other twice can stand for more nodes than fit in memory.
const MAX_ADDED_NODES: usize = 1 << 20;
/// How deep the calls of functions may lie inside each other.
pub const MAX_CALL_DEPTH: usize = 100;

/// Leaves the model with no functions. If they import other opsets than the model does, it ends up
/// with the newest of them. After a failure it is of no use.
pub fn inline_functions(model: &mut Model) -> Result<()> {
    if model.functions.is_empty() {
        return Ok(());
    }
    let mut functions = std::mem::take(&mut model.functions);
    agree_on_opset(model, &mut functions)?;
    let mut by_key = FxHashMap::default();
    for function in &functions {
        let name = &function.body.name;
        let earlier = by_key.insert([&*function.domain, name, &function.overload], function);
        ensure!(earlier.is_none(), "function `{name}` is defined twice");
    }
    let mut inliner = Inliner {
        functions: by_key,
        names: UniqueNames::avoiding(&model.graph),
        opsets: &mut model.opsets,
        calls: Vec::new(),
        budget: MAX_ADDED_NODES,
    };
    inliner.graph(&mut model.graph, 0)?;

    let mut unused: FxHashSet<&Name> = functions.iter().map(|function| &function.domain).collect();
    model.graph.walk(&mut |graph| {
        for node in &graph.nodes {
            unused.remove(&node.domain);
        }
    });
    model.opsets.0.retain(|(domain, _)| domain.is_empty() || !unused.contains(domain));
    Ok(())
}

/// Raises the model's opset so that every function can be converted up to it.
fn agree_on_opset(model: &mut Model, functions: &mut [Function]) -> Result<()> {
    let own = model.opsets.get("");
    let imported = || functions.iter().filter_map(|function| function.opsets.get("")).chain(own);
    let (Some(oldest), Some(newest)) = (imported().min(), imported().max()) else { return Ok(()) };
    for function in functions.iter_mut().filter(|function| function.opsets.get("").is_none()) {
        function.opsets.set("", own.unwrap_or(newest));
    }
    if oldest == newest {
        model.opsets.set("", newest);
        return Ok(());
    }
    model.graph.sort_nodes()?;
    to_opset(model, newest.max(OLDEST_TARGET))
}

struct Inliner<'a> {
    /// By domain, name and overload.
    functions: FxHashMap<[&'a str; 3], &'a Function>,
    names: UniqueNames,
    opsets: &'a mut Opsets,
    /// The functions that are being expanded, outermost first.
    calls: Vec<&'a Function>,
    budget: usize,
}

impl<'a> Inliner<'a> {
    fn graph(&mut self, graph: &mut Graph, depth: usize) -> Result<()> {
        ensure!(depth <= MAX_GRAPH_DEPTH, "subgraphs nest more than {MAX_GRAPH_DEPTH} deep");
        let nodes = std::mem::take(&mut graph.nodes);
        self.place(nodes, &mut graph.nodes, depth)
    }

    fn place(&mut self, nodes: Vec<Node>, into: &mut Vec<Node>, depth: usize) -> Result<()> {
        for mut node in nodes {
            if let Some(function) = self.called_by(&node) {
                let expanded = self.expand(&node, function, into, depth);
                match self.calls.is_empty() {
                    true => expanded.map_err(|error| node.blame(error))?,
                    false => expanded?,
                }
            } else {
                node.subgraphs_mut().try_for_each(|graph| self.graph(graph, depth + 1))?;
                into.push(node);
            }
        }
        Ok(())
    }

    fn called_by(&self, node: &Node) -> Option<&'a Function> {
        let functions: &FxHashMap<[&str; 3], &'a Function> = &self.functions;
        functions.get(&[&*node.domain, &node.op_type, &node.overload]).copied()
    }

    fn expand(
        &mut self,
        call: &Node,
        function: &'a Function,
        into: &mut Vec<Node>,
        depth: usize,
    ) -> Result<()> {
        let name = &function.body.name;
        let is_open = self.calls.iter().any(|&open| std::ptr::eq(open, function));
        ensure!(!is_open, "function `{name}` is recursive");
        ensure!(self.calls.len() < MAX_CALL_DEPTH, "calls nest more than {MAX_CALL_DEPTH} deep");
        let body = self.instance(call, function).context(|| format!("function `{name}`"))?;
        self.calls.push(function);
        let placed = self.place(body.nodes, into, depth);
        self.calls.pop();
        placed
    }

    /// The function's nodes for one call, in the model's opsets.
    fn instance(&mut self, call: &Node, function: &Function) -> Result<Graph> {
        let mut body = instantiate(function, call, &mut self.names, &mut |node| {
            let left = self.budget.checked_sub(weight(node));
            self.budget =
                left.ok_or_else(|| error!("inlining adds more than {MAX_ADDED_NODES} nodes"))?;
            Ok(())
        })?;
        for (domain, version) in &function.opsets.0 {
            match self.opsets.get(domain) {
                None => self.opsets.set(domain, *version),
                Some(target) if target == *version => {}
                Some(target) if domain.is_empty() => {
                    ensure!(
                        call.subgraphs().next().is_none(),
                        "a graph cannot be passed between opsets"
                    );
                    body = converted(body, *version, target)?;
                }
                Some(target) => self.check_same_meaning(&body, domain, [*version, target])?,
            }
        }
        Ok(body)
    }

    /// Only the main domain has conversions.
    fn check_same_meaning(
        &self,
        body: &Graph,
        domain: &Name,
        [own, outer]: [i64; 2],
    ) -> Result<()> {
        let is_same = |node: &Node| {
            let since = |opset| Some(node.op()?.at(opset)?.since);
            node.domain != *domain
                || self.called_by(node).is_some()
                || (since(own).is_some() && since(own) == since(outer))
        };
        let mut all_same = true;
        body.walk(&mut |graph| all_same &= graph.nodes.iter().all(is_same));
        ensure!(all_same, "it imports version {own} of `{domain}`, but the model version {outer}");
        Ok(())
    }
}

fn converted(graph: Graph, from: i64, to: i64) -> Result<Graph> {
    let opsets = Opsets(vec![(Name::default(), from)]);
    let mut model = Model { graph, opsets, ..Model::default() };
    model.graph.sort_nodes()?;
    to_opset(&mut model, to)?;
    Ok(model.graph)
}

/// A node counts once more for each node's worth of memory in its lists and subgraphs.
fn weight(node: &Node) -> usize {
    let bytes = node.attributes.iter().map(|attribute| match &attribute.value {
        AttributeValue::String(text) => text.len(),
        AttributeValue::Floats(values) => size_of_val(&values[..]),
        AttributeValue::Ints(values) => size_of_val(&values[..]),
        AttributeValue::Strings(texts) => {
            texts.iter().map(|text| size_of_val(text) + text.len()).sum()
        }
        _ => 0,
    });
    let ports = (node.inputs.len() + node.outputs.len()) * size_of::<Name>();
    let inner = node.subgraphs().flat_map(|graph| &graph.nodes).map(weight);
    1 + (ports + bytes.sum::<usize>()) / size_of::<Node>() + inner.sum::<usize>()
}

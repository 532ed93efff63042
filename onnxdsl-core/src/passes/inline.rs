//! Replaces each call of a model's own function with the function's nodes.

use std::mem::take;

use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::format_smolstr;

use crate::convert::{self, OLDEST_TARGET, check_source, opsets_of};
use crate::graph::{BlockId, Blocks, Builder, NodeId, ROOT, WorkGraph, WorkModel};
use crate::graph::{Head, WorkNode, WorkValue};
use crate::ir::{
    Attribute, AttributeValue, Function, FunctionIndex, MAX_CALL_DEPTH, MAX_GRAPH_DEPTH, Model,
    Opsets,
};
use crate::{Context, Name, Result, Type, bail, ensure, error};

/// A few lines of functions that call each other twice can stand for more nodes than fit in memory.
const MAX_ADDED_NODES: usize = 1 << 20;
const NODE_BYTES: usize = size_of::<WorkNode>() + size_of::<Head>();

/// Leaves the model with no functions, and in the opset that rules and kernels speak. The values
/// that it had keep their ids.
pub fn normalize(model: &mut WorkModel) -> Result<()> {
    let functions = take(&mut model.rest.functions);
    inline(&mut model.graph, &functions, &mut model.rest.opsets)?;
    convert::to_newest(model)
}

/// The [normal](normalize) form of a model. It shares the weights.
pub fn normalized(model: &Model) -> Result<WorkModel> {
    let mut model = WorkModel::import(model.clone())?;
    normalize(&mut model)?;
    Ok(model)
}

/// Leaves the model with no functions. If they import other opsets than the model does, it ends up
/// with the newest of them. After a failure it is of no use.
pub fn inline_functions(model: &mut Model) -> Result<()> {
    let (functions, own) = (take(&mut model.functions), model.opsets.get(""));
    let mut work = WorkModel::import(take(model))?;
    inline(&mut work.graph, &functions, &mut work.rest.opsets)?;
    let imported = || functions.iter().filter_map(|function| function.opsets.get("")).chain(own);
    if let Some(newest) = imported().max().filter(|&newest| Some(newest) != imported().min()) {
        convert::unify_opsets(&mut work, newest.max(OLDEST_TARGET))?;
    }
    *model = work.export();
    Ok(())
}

/// Each new node stays in the opset of its function. `opsets` gains the domains that they need.
pub fn inline(graph: &mut WorkGraph, functions: &[Function], opsets: &mut Opsets) -> Result<()> {
    inline_watched(graph, functions, opsets, &mut |_, _, _| {})
}

/// Sees a call and the copy of the body that is about to replace it, with the function's own names.
type Watcher<'a> = &'a mut dyn FnMut(&WorkGraph, NodeId, BlockId);

pub(crate) fn inline_watched(
    graph: &mut WorkGraph,
    functions: &[Function],
    opsets: &mut Opsets,
    watcher: Watcher<'_>,
) -> Result<()> {
    if functions.is_empty() {
        return Ok(());
    }
    let index = FunctionIndex::new(functions);
    if let Some(function) = index.repeated.first() {
        bail!(InvalidModel, "function `{}` is defined twice", function.body.name);
    }
    let mut inliner = Inliner {
        graph,
        node_counts: index.node_counts(),
        index,
        bodies: FxHashMap::default(),
        opsets,
        watcher,
        open_calls: Vec::new(),
        call_count: 0,
        room: Room(MAX_ADDED_NODES * (NODE_BYTES + size_of::<WorkValue>())),
    };
    inliner.block(ROOT, 0)?;

    let mut unused: FxHashSet<&Name> = functions.iter().map(|function| &function.domain).collect();
    graph.nodes_within(ROOT).into_iter().for_each(|node| _ = unused.remove(&graph[node].domain));
    opsets.0.retain(|(domain, _)| domain.is_empty() || !unused.contains(domain));
    Ok(())
}

struct Inliner<'a> {
    graph: &'a mut WorkGraph,
    index: FunctionIndex<'a>,
    node_counts: Vec<usize>,
    /// The functions that have been called. Many are called once, so a body is kept from the second call.
    bodies: FxHashMap<usize, Option<WorkGraph>>,
    opsets: &'a mut Opsets,
    watcher: Watcher<'a>,
    /// The functions that are being expanded, outermost first.
    open_calls: Vec<usize>,
    call_count: usize,
    room: Room,
}

impl Inliner<'_> {
    fn block(&mut self, block: BlockId, depth: usize) -> Result<()> {
        ensure!(
            depth <= MAX_GRAPH_DEPTH,
            LimitExceeded,
            "subgraphs nest more than {MAX_GRAPH_DEPTH} deep"
        );
        self.graph.node_list(block).into_iter().try_for_each(|node| self.node(node, depth))
    }

    fn node(&mut self, node: NodeId, depth: usize) -> Result<()> {
        let Some(function) = self.index.position(self.graph[node].callee()) else {
            let mut blocks = self.graph.blocks_of(node).into_iter();
            return blocks.try_for_each(|block| self.block(block, depth + 1));
        };
        // The calls inside a function are none of the file's main graph.
        let blamed = self.open_calls.is_empty().then(|| self.graph.outline(node));
        let expanded = self.expand(node, function, depth);
        expanded.map_err(|error| blamed.iter().fold(error, |error, call| call.blame(error)))
    }

    fn expand(&mut self, call: NodeId, function: usize, depth: usize) -> Result<()> {
        let name = &self.index.all[function].body.name;
        ensure!(
            !self.open_calls.contains(&function),
            InvalidModel,
            "function `{name}` is recursive"
        );
        ensure!(
            self.open_calls.len() < MAX_CALL_DEPTH,
            LimitExceeded,
            "calls nest more than {MAX_CALL_DEPTH} deep"
        );
        let nodes = self.replace(call, function).context(|| format!("function `{name}`"))?;
        self.open_calls.push(function);
        nodes.into_iter().try_for_each(|node| self.node(node, depth))?;
        self.open_calls.pop();
        Ok(())
    }

    /// Puts the function's nodes in the place of `call`, and gives them.
    fn replace(&mut self, call: NodeId, position: usize) -> Result<Vec<NodeId>> {
        let function = &self.index.all[position];
        let (arguments, wanted) =
            (self.graph[call].inputs().to_vec(), self.graph[call].results().len());
        for (what, given, most) in [
            ("inputs", arguments.len(), function.body.inputs.len()),
            ("outputs", wanted, function.body.outputs.len()),
        ] {
            ensure!(given <= most, InvalidModel, "{given} {what} are too many; it has {most}");
        }
        self.room.left_after(self.node_counts[position].saturating_mul(NODE_BYTES))?;
        let earlier = self.bodies.remove(&position);
        let is_repeated = earlier.is_some();
        let source = earlier.flatten().map_or_else(|| self.import(function), Ok)?;
        let place = self.graph.before(call);
        let mut builder = Builder::new(self.graph, place);
        let graph = &mut *builder.graph;
        let body = graph.copy_in(&source);
        self.bodies.insert(position, is_repeated.then_some(source));
        self.room.take_for_block(graph, body)?;
        graph.edit_outputs(body, |outputs| outputs.truncate(wanted));
        (self.watcher)(graph, call, body);

        self.call_count += 1;
        graph.prefix_names(body, &format_smolstr!("{}_{}/", function.body.name, self.call_count));
        for node in graph.nodes_within(body) {
            graph[node].origin = graph[node].origin.or(graph[call].origin);
            if graph[node].attributes.has_references() {
                bind_attributes(graph, node, call, function, &mut self.room)?;
            }
        }
        let nodes = graph.node_list(body);
        let results = graph.dissolve(body, &arguments, place)?;
        let results: Vec<_> = results.into_iter().map(|result| graph.operand(result)).collect();
        builder.replace(call, &results)?;
        Ok(nodes)
    }

    fn import(&mut self, function: &Function) -> Result<WorkGraph> {
        ensure!(
            function.body.initializer_names().next().is_none(),
            InvalidModel,
            "a function cannot have initializers"
        );
        check_source(function.opsets.get(""))?;
        let mut body =
            WorkGraph::import(&function.body, &opsets_of(function, self.opsets.get("")))?;
        for (domain, own) in &function.opsets.0 {
            match self.opsets.get(domain) {
                None => self.opsets.set(domain, *own),
                Some(outer) if outer == *own || domain.is_empty() => {}
                // Only the main domain has conversions.
                Some(outer) => {
                    let is_same = |node: &WorkNode| {
                        let since = |opset| Some(node.op?.at(opset)?.since);
                        node.domain != *domain
                            || self.index.position(node.callee()).is_some()
                            || (since(*own).is_some() && since(*own) == since(outer))
                    };
                    ensure!(
                        body.nodes_within(ROOT).into_iter().all(|node| is_same(&body[node])),
                        "it imports version {own} of `{domain}`, but the model version {outer}"
                    );
                }
            }
        }
        // A size's name means one thing throughout a model, but another in each call.
        body.edit_declarations(|ty, _| ty.without_names());
        body.values_of(ROOT).into_iter().for_each(|value| body[value].declared = Type::Unknown);
        body.drop_declarations(ROOT);
        Ok(body)
    }
}

/// A reference to an attribute with neither a value nor a default leaves it unset.
fn bind_attributes(
    graph: &mut WorkGraph,
    node: NodeId,
    call: NodeId,
    function: &Function,
    room: &mut Room,
) -> Result<()> {
    let (mut own_blocks, mut blocks) = (graph.blocks_of(node).into_iter(), Blocks::new());
    for mut attribute in take(&mut graph[node].attributes.0) {
        if let AttributeValue::Reference(target, _) = attribute.value.clone() {
            let given = graph[call].attributes.get(&target);
            let Some(value) = given.or(function.attribute_defaults.get(&target)) else { continue };
            attribute.value = value.clone();
            room.take_for_attribute(&attribute)?;
            for (position, default) in attribute.value.graphs().iter().enumerate() {
                let passed =
                    graph.subgraphs(call).filter(|(name, _)| **name == target).nth(position);
                let copy = match passed {
                    Some((_, block)) => graph.duplicate(block),
                    None => graph.copy_in(&WorkGraph::import(default, &function.opsets)?),
                };
                room.take_for_block(graph, copy)?;
                blocks.push(copy);
            }
        } else {
            blocks.extend(own_blocks.by_ref().take(attribute.value.graphs().len()));
        }
        graph[node].attributes.0.push(attribute);
    }
    graph.edit_blocks(node, |old| *old = blocks);
    Ok(())
}

/// The bytes that inlining may still add. Long lists and many values count as more nodes.
struct Room(usize);

impl Room {
    fn left_after(&self, bytes: usize) -> Result<usize> {
        self.0
            .checked_sub(bytes)
            .ok_or_else(|| error!(LimitExceeded, "inlining adds more than {MAX_ADDED_NODES} nodes"))
    }

    fn take(&mut self, bytes: usize) -> Result<()> {
        self.left_after(bytes).map(|left| self.0 = left)
    }

    fn take_for_block(&mut self, graph: &WorkGraph, block: BlockId) -> Result<()> {
        for block in graph.blocks_within(block) {
            let own = graph[block].parameters().len() + graph.stored(block).len();
            self.take(own * size_of::<WorkValue>() + size_of_val(graph[block].outputs()))?;
            for node in graph.nodes(block).map(|node| &graph[node]) {
                let results = node.results().len() * size_of::<WorkValue>();
                self.take(NODE_BYTES + size_of_val(node.inputs()) + results)?;
                node.attributes.iter().try_for_each(|it| self.take_for_attribute(it))?;
            }
        }
        Ok(())
    }

    fn take_for_attribute(&mut self, attribute: &Attribute) -> Result<()> {
        self.take(
            size_of::<Attribute>()
                + match &attribute.value {
                    AttributeValue::String(text) => text.len(),
                    AttributeValue::Floats(values) => size_of_val(&values[..]),
                    AttributeValue::Ints(values) => size_of_val(&values[..]),
                    AttributeValue::Strings(all) => {
                        all.iter().map(|it| size_of_val(it) + it.len()).sum()
                    }
                    other => size_of_val(other.graphs()),
                },
        )
    }
}

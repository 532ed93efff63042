//! Subgraphs that are being traced.

use std::sync::atomic::{AtomicU64, Ordering};

use onnxdsl_core::ir::{Graph, MAX_GRAPH_DEPTH, Node};
use onnxdsl_core::{Dim, Name, Type, bail, error};

use super::flow::Region;
use super::watch::{self, Own};
use super::{Handle, Outputs, Trace, current_line, emit, if_active, with};
use crate::{Error, Result};

/// Names one graph of one export, across all threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ScopeId(u64);

/// A graph that has its nodes, but no outputs yet.
pub(crate) struct Scope {
    pub(super) id: ScopeId,
    pub(super) graph: Graph,
    /// Inputs to drop, each with the outer value to read instead.
    substitutes: Vec<(Name, Name)>,
    /// `None` if nothing in the graph says when this part runs.
    reached: Option<Reached>,
    pub(super) is_loop_body: bool,
    /// The first mistake in a loop's body that [has to wait](super::first_trip).
    pub(super) mistake: Option<Error>,
}

/// What holds whenever a subgraph runs. It is about a scalar of the graph, and never a constant.
#[derive(Clone)]
pub(crate) enum Reached {
    If(Handle),
    Unless(Handle),
}

/// A value that is true whenever the innermost graph runs, although no runtime can know that while
/// it loads the model. The main graph has none.
pub(crate) fn true_here() -> Result<Option<Handle>> {
    match with(|trace| Ok(trace.scope().reached.clone()))? {
        Some(Reached::If(condition)) => Ok(Some(condition)),
        Some(Reached::Unless(condition)) => emit!(Not(condition)).map(Some),
        None => Ok(None),
    }
}

impl Scope {
    pub(crate) fn new() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self {
            id: ScopeId(NEXT.fetch_add(1, Ordering::Relaxed)),
            graph: Graph::default(),
            substitutes: Vec::new(),
            reached: None,
            is_loop_body: false,
            mistake: None,
        }
    }

    /// Whether the scope must run although nothing reads what it computes.
    pub(crate) fn has_checks(&self) -> bool {
        super::checks::has_checks(&self.graph)
    }

    /// Makes the graph read `outer` wherever it reads its input `input`.
    pub(crate) fn substitute(&mut self, input: &Name, outer: &Handle) -> Result<()> {
        self.substitutes.push((input.clone(), with(|trace| trace.name_of(outer))?));
        Ok(())
    }

    /// Finishes a closed scope. Its outputs declare no shapes: a runtime infers those, and on a
    /// path that has jumped, what is known of them need not hold.
    pub(crate) fn seal(self, name: &str, outputs: &[Handle]) -> Result<Graph> {
        let Self { mut graph, substitutes, .. } = with(|trace| {
            trace.scopes.push(self);
            let outcome = trace
                .set_outputs(outputs.iter().map(|output| (output, output.ty().without_shapes())));
            let scope = trace.scopes.pop().expect("it was just pushed");
            outcome.map(|()| scope)
        })?;
        for (input, outer) in substitutes {
            graph.inputs.retain(|info| info.name != input);
            graph.rename_values(&mut |name| {
                if *name == input {
                    name.clone_from(&outer);
                }
            });
        }
        Ok(Graph { name: name.into(), ..graph })
    }
}

/// Sends the nodes that follow into a new subgraph, an arm of an If.
pub(crate) fn open_scope(reached: Reached) -> Result<()> {
    // Every path may have jumped, and then a guard's condition is a constant.
    let (Reached::If(condition) | Reached::Unless(condition)) = &reached;
    let reached = condition.constant().is_none().then_some(reached);
    open(Scope { reached, ..Scope::new() }, with_region(|region| region.own)?)
}

/// Sends the nodes that follow into the body of a loop.
pub(crate) fn open_body() -> Result<()> {
    open(Scope { is_loop_body: true, ..Scope::new() }, Own::from_now())
}

fn open(scope: Scope, own: Own) -> Result<()> {
    with(|trace| {
        trace.check_depth(trace.scopes.len())?;
        trace.scopes.push(scope);
        watch::open(current_line(), own);
        Ok(())
    })
}

/// Says that the body being traced runs only if its input `goes_on` is true.
pub(crate) fn reached_only(goes_on: &Handle) -> Result<()> {
    with(|trace| {
        trace.scope().reached = Some(Reached::If(goes_on.clone()));
        Ok(())
    })
}

impl Trace {
    /// The main graph has the depth 0.
    pub(super) fn check_depth(&self, depth: usize) -> Result<()> {
        if depth <= MAX_GRAPH_DEPTH {
            return Ok(());
        }
        let limit = format_args!(
            "branches and loops are nested more than {MAX_GRAPH_DEPTH} deep here, which runtimes cannot load"
        );
        let is_recursive = |name| self.calls.iter().filter(|(it, _)| *it == name).count() > 1;
        match self.calls.iter().rfind(|(name, _)| is_recursive(*name)) {
            Some((script, _)) => bail!("{limit}: {}", recursion(script)),
            None => bail!(
                "{limit}; each `else if` and each early exit adds a level, so use `op::where_` for some"
            ),
        }
    }
}

pub(super) fn recursion(script: &str) -> Error {
    error!(
        "`{script}` calls itself, and a graph cannot leave it to a tensor to end that; write a loop instead"
    )
}

pub(crate) fn close_scope() -> Result<Scope> {
    watch::close();
    with(|trace| Ok(trace.scopes.pop().expect("a scope is open")))
}

/// Adds a node whose results the caller has worked out, such as one with subgraphs.
pub(crate) fn add_node(
    node: Node,
    inputs: &[Option<Handle>],
    results: Vec<Type>,
) -> Result<Outputs> {
    with(|trace| trace.add_node(node, inputs, results.into_iter().map(Into::into)))
}

pub(crate) fn fresh_name() -> Result<Name> {
    with(|trace| Ok(trace.fresh_name()))
}

/// A value that can be used here and has an axis of this size, and that axis.
pub(crate) fn value_with_size(size: &Dim) -> Result<Option<(Handle, usize)>> {
    with(|trace| {
        let graphs = trace.scopes.iter().map(|scope| &scope.graph);
        let found = graphs.flat_map(|graph| graph.inputs.iter().chain(&graph.value_info)).find_map(
            |info| {
                let Type::Tensor(_, shape) = &info.ty else { return None };
                Some((info.clone(), shape.dims()?.iter().position(|other| other == size)?))
            },
        );
        Ok(found.map(|(info, axis)| (trace.handle(info.name, info.ty.into()), axis)))
    })
}

/// The handle itself, if it may be used here.
pub(crate) fn visible(handle: &Handle) -> Result<Handle> {
    match handle {
        Handle::Graph(value) if !super::is_active() => Err(super::escaped(value)),
        _ => with(|trace| trace.check_visible(handle)).map(|()| handle.clone()),
    }
}

/// How many regions and scopes were open at some point.
#[derive(Clone, Copy)]
pub(crate) struct Depth {
    regions: usize,
    scopes: usize,
}

/// `None` outside an export.
pub(crate) fn open_region() -> Option<Depth> {
    if_active(|trace| {
        trace.regions.push(Region::default());
        Depth { regions: trace.regions.len() - 1, scopes: trace.scopes.len() }
    })
}

pub(crate) fn with_region<R>(action: impl FnOnce(&mut Region) -> R) -> Result<R> {
    with(|trace| {
        trace
            .regions
            .last_mut()
            .map(action)
            .ok_or_else(|| error!("no branch or loop is being traced"))
    })
}

/// Closes the regions opened since `depth`, and says whether any scope was still open in them.
pub(crate) fn unwind_to(depth: Depth) -> bool {
    let unwound = if_active(|trace| {
        trace.regions.truncate(depth.regions);
        let kept = depth.scopes.min(trace.scopes.len());
        trace.scopes.drain(kept..).inspect(|_| watch::close()).count()
    });
    unwound.is_some_and(|scopes| scopes > 0)
}

//! Subgraphs that are being traced.

use std::sync::atomic::{AtomicU64, Ordering};

use onnxdsl_core::graph::{BlockId, Head, Output, ValueId};
use onnxdsl_core::ir::MAX_GRAPH_DEPTH;
use onnxdsl_core::{Dim, Type, bail, error};

use super::flow::Region;
use super::watch::{self, Own};
use super::{Handle, Outputs, Trace, apply, current_line, if_active, with};
use crate::{Error, Result};

/// Names one graph of one export, across all threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ScopeId(u64);

/// A graph that has its nodes, but no outputs yet.
pub(crate) struct Scope {
    pub(super) id: ScopeId,
    pub(super) block: BlockId,
    /// Inputs to drop, each with the outer value to read instead.
    substitutes: Vec<(ValueId, ValueId)>,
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
        Some(Reached::Unless(condition)) => apply!(Not(condition)).map(Some),
        None => Ok(None),
    }
}

impl Scope {
    pub(super) fn new(block: BlockId) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self {
            id: ScopeId(NEXT.fetch_add(1, Ordering::Relaxed)),
            block,
            substitutes: Vec::new(),
            reached: None,
            is_loop_body: false,
            mistake: None,
        }
    }

    /// Whether the scope must run although nothing reads what it computes.
    pub(crate) fn has_checks(&self) -> bool {
        if_active(|trace| super::checks::has_checks(&trace.graph, self.block)) == Some(true)
    }

    /// Adds an input that nothing reads.
    pub(crate) fn add_input(&mut self, ty: Type) -> Result<ValueId> {
        with(|trace| Ok(trace.graph.add_parameter(self.block, ty)))
    }

    /// Makes the graph read `outer` wherever it reads its input `input`.
    pub(crate) fn substitute(&mut self, input: ValueId, outer: &Handle) -> Result<()> {
        self.substitutes.push((input, with(|trace| trace.value_of(outer))?));
        Ok(())
    }

    /// Finishes a closed scope. Its outputs declare no shapes: a runtime infers those, and on a
    /// path that has jumped, what is known of them need not hold.
    pub(crate) fn seal(self, name: &str, outputs: &[Handle]) -> Result<BlockId> {
        self.seal_with_rows(name, outputs, &[])
    }

    /// `rows` follow the outputs with their shapes, from which a runtime learns that of a stack
    /// after no trips.
    pub(crate) fn seal_with_rows(
        self,
        name: &str,
        outputs: &[Handle],
        rows: &[Handle],
    ) -> Result<BlockId> {
        let outputs = outputs.iter().map(|output| (output, output.ty().without_shapes()));
        let mut outputs = outputs.chain(rows.iter().map(|row| (row, row.ty().into_owned())));
        with(|trace| {
            trace.scopes.push(self);
            let outcome = outputs.try_for_each(|(output, ty)| trace.add_output("", output, ty));
            let Self { block, substitutes, .. } = trace.scopes.pop().expect("it was just pushed");
            for (input, outer) in substitutes {
                trace.graph.replace_uses(input, outer);
                trace.graph.edit_parameters(block, |inputs| inputs.retain(|&it| it != input));
            }
            trace.graph[block].name = name.into();
            outcome.map(|()| block)
        })
    }
}

/// A subgraph that has no nodes, and is not open.
pub(crate) fn empty_scope() -> Result<Scope> {
    with(|trace| Ok(Scope::new(trace.graph.new_block())))
}

/// Sends the nodes that follow into a new subgraph, an arm of an If.
pub(crate) fn open_scope(reached: Reached) -> Result<()> {
    // Every path may have jumped, and then a guard's condition is a constant.
    let (Reached::If(condition) | Reached::Unless(condition)) = &reached;
    let reached = condition.constant().is_none().then_some(reached);
    open(Scope { reached, ..empty_scope()? }, with_region(|region| region.own)?)
}

/// Sends the nodes that follow into the body of a loop.
pub(crate) fn open_body() -> Result<()> {
    open(Scope { is_loop_body: true, ..empty_scope()? }, Own::from_now())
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
    /// Adds an output to the innermost graph, with a node of its own there.
    pub(super) fn add_output(&mut self, name: &str, handle: &Handle, ty: Type) -> Result<()> {
        let (mut output, block) = (Output::new(self.value_of(handle)?, ty), self.scope().block);
        output.info.name = name.into();
        self.graph.add_output(block, output);
        let position = self.graph[block].outputs().len() - 1;
        self.builder().own_output(position);
        Ok(())
    }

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
            Some((script, _)) => bail!(LimitExceeded, "{limit}: {}", recursion(script)),
            None => bail!(
                LimitExceeded,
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
    head: Head,
    inputs: &[Option<Handle>],
    blocks: &[BlockId],
    results: Vec<Type>,
) -> Result<Outputs> {
    with(|trace| trace.add_node(head, inputs, blocks, results.into_iter().map(Into::into)))
}

/// A value that can be used here and has an axis of this size, and that axis.
pub(crate) fn value_with_size(size: &Dim) -> Result<Option<(Handle, usize)>> {
    with(|trace| {
        let graph = &trace.graph;
        let results = |block| graph.nodes(block).flat_map(|node| graph[node].results());
        let mut values = trace
            .scopes
            .iter()
            .flat_map(|it| graph[it.block].parameters().iter().chain(results(it.block)));
        let found = values.find_map(|&value| {
            let ty @ Type::Tensor(_, shape) = &graph[value].declared else { return None };
            Some((value, ty.clone(), shape.dims()?.iter().position(|other| other == size)?))
        });
        drop(values);
        Ok(found.map(|(value, ty, axis)| (trace.handle(value, ty.into()), axis)))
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

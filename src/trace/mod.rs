//! The graph that an export is building on this thread.

mod apply;
mod checks;
mod constant_work;
mod context;
mod embed;
mod export;
mod failure;
mod filling;
mod finish;
mod first_trip;
mod fits;
#[allow(missing_docs, reason = "only expansions reach it")]
pub(crate) mod flow;
mod functions;
mod graph_builder;
#[allow(missing_docs, reason = "only expansions reach it")]
mod handle;
mod imports;
mod naming;
mod pushes;
mod record;
mod scan_outputs;
mod scopes;
mod tied;
#[allow(missing_docs, reason = "only expansions reach it")]
mod tracked;
pub(crate) mod watch;

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use onnxdsl_core::graph::{BlockId, Builder, ConstantPool, Folder, Head, Label, Place, ROOT};
use onnxdsl_core::graph::{NodeId, ValueId, WorkGraph};
use onnxdsl_core::infer::Fact;
use onnxdsl_core::ir::Attributes;
use onnxdsl_core::{Array, Name, Op, Scoped, Type, Value, attributes, bail, error};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use smol_str::format_smolstr;

pub(crate) use self::apply::{Inputs, Outputs, apply, apply_in_place, apply_one, is_unwatched};
pub(crate) use self::checks::{DeclaredSizes, check, check_same_size};
pub(crate) use self::context::context;
pub(crate) use self::embed::embed;
pub use self::export::Export;
pub use self::failure::attempt;
pub(crate) use self::failure::{OrRaise, at_caller, current_line, raise, reach_caller, return_to};
pub(crate) use self::filling::{Filling, filling, note_choice, note_loop};
pub(crate) use self::finish::Interface;
pub(crate) use self::first_trip::unless_first_trip;
pub(crate) use self::fits::note_fit;
use self::flow::Region;
pub(crate) use self::functions::{
    Definition, abandon_function, call_function, enter_function, function_depth, in_caller,
};
pub use self::graph_builder::GraphBuilder;
pub(crate) use self::handle::{GraphValue, Handle};
pub(crate) use self::imports::Imports;
pub(crate) use self::pushes::{Candidates, Pushes};
use self::record::record;
pub(crate) use self::scopes::{
    Depth, Reached, Scope, ScopeId, add_node, close_scope, empty_scope, open_body, open_region,
    open_scope, reached_only, true_here, unwind_to, value_with_size, visible, with_region,
};
pub(crate) use self::tracked::Serial;
pub use self::tracked::Tracked;
use crate::{Error, Result};

const FOLDER: Folder = Folder(onnxdsl_eval::execute);

/// Values get their names when the trace is finished. Until then only weights have hints.
#[derive(Default)]
pub(crate) struct Trace {
    graph: WorkGraph,
    /// The main graph, then the subgraphs that are open inside it.
    scopes: Vec<Scope>,
    constants: ConstantPool,
    /// The values that depend on constants alone, but were too large to store.
    constant_work: FxHashSet<ValueId>,
    fits: Vec<fits::Fit>,
    /// For a sequence, the outputs of its loops that have its items.
    led_out: FxHashMap<ValueId, Vec<Candidates<ValueId>>>,
    fillings: FxHashMap<ValueId, Filling>,
    /// For each script that is running, its name and the prefix of its nodes' names.
    calls: Vec<(&'static str, Name)>,
    /// Tells the calls of one script apart.
    call_counts: FxHashMap<Name, usize>,
    /// The arms and bodies that are being traced, outermost first.
    regions: Vec<Region>,
    settings: Settings,
    imports: Imports,
    /// One that was found where nothing may unwind. All that follows fails with it.
    mistake: Option<Error>,
    /// The caller's trace, if this is a function's.
    outer: Option<Box<Trace>>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Settings {
    pub(crate) opset: i64,
    pub(crate) inlines_functions: bool,
    pub(crate) optimizes: bool,
    pub(crate) checks: bool,
}

pub(crate) fn is_active() -> bool {
    context(|it| it.trace.borrow().is_some())
}

/// Makes `trace` this thread's while `code` runs, and gives it back.
fn with_trace<R>(trace: Option<Trace>, code: impl FnOnce() -> R) -> (R, Option<Trace>) {
    let current = Scoped::set(trace, |trace| context(|it| it.trace.replace(trace)));
    (code(), current.end())
}

/// Runs `code` with its operations recorded, and returns the graph between the values it names.
pub(crate) fn capture(
    settings: Settings,
    code: impl FnOnce() -> Interface,
) -> Result<(WorkGraph, Imports)> {
    let run = || panic::catch_unwind(AssertUnwindSafe(|| attempt(code)));
    let (outcome, trace) = with_trace(Some(Trace::new(settings)), run);
    let trace = trace.expect("traces nest");
    // Any later mistake or panic may be due to this one.
    trace.check_unbroken()?;
    let interface = outcome.unwrap_or_else(|payload| panic::resume_unwind(payload))?;
    trace.finish(interface, checks::Owner::Model)
}

/// Runs `code` so that its tensor operations compute their results at once, even during an export.
///
/// An export normally records operations as nodes, and their results have no data. Use this
/// function for a table that is made on first use and then kept. Without it, a table that an export
/// is the first to touch could become a value of that one graph, and be of no use afterwards.
///
/// ```
/// use std::sync::LazyLock;
/// use onnxdsl::prelude::*;
///
/// static ROOTS: LazyLock<Tensor<f32>> =
///     LazyLock::new(|| onnxdsl::eagerly(|| Tensor::arange(0, 1000, 1).sqrt()));
///
/// #[script]
/// fn root(#[shape()] n: &Tensor<i64>) -> Tensor<f32> {
///     ROOTS[n]
/// }
///
/// let model = root::export().build()?;
/// assert_eq!(model.run::<Tensor<f32>>(Tensor::scalar(9_i64))?.item(), 3.0);
/// assert_eq!(root(&Tensor::scalar(16)).item(), 4.0);
/// # Ok::<(), onnxdsl::Error>(())
/// ```
pub fn eagerly<R>(code: impl FnOnce() -> R) -> R {
    with_trace(None, || watch::unconditionally(code)).0
}

/// Runs `code` with constants of its own. If its nodes turn out to be needless, the graph is then
/// the same as without them, down to the order and the names of its constants.
pub(crate) fn apart<R>(code: impl FnOnce() -> Result<R>) -> Result<R> {
    let constants = with(|trace| Ok(std::mem::take(&mut trace.constants)))?;
    let outcome = code();
    with(|trace| {
        trace.constants = constants;
        outcome
    })
}

/// Gives a value this name in the file, if the export ends up storing it.
pub(crate) fn name_if_stored(value: &GraphValue, name: Name) {
    if_active(|trace| {
        if trace.can_see(value) {
            trace.graph[value.id].suggest(&name);
        }
    });
}

pub(crate) fn with_imports<R>(action: impl FnOnce(&mut Imports) -> Result<R>) -> Result<R> {
    with(|trace| action(&mut trace.imports))
}

fn with<R>(action: impl FnOnce(&mut Trace) -> Result<R>) -> Result<R> {
    if_active(|trace| trace.check_unbroken().and_then(|()| action(trace)))
        .unwrap_or_else(|| bail!("no export is running on this thread"))
}

/// Never fails, so a `Drop` can use it.
fn if_active<R>(action: impl FnOnce(&mut Trace) -> R) -> Option<R> {
    context(|it| it.trace.borrow_mut().as_mut().map(action))
}

/// Adds an input to the innermost graph.
pub(crate) fn input(fact: Fact) -> Result<Handle> {
    with(|trace| {
        let block = trace.scope().block;
        let value = trace.graph.add_parameter(block, fact.ty.clone());
        Ok(trace.handle(value, fact))
    })
}

/// Gives a graph value a more precise type than was inferred for it.
pub(crate) fn retyped(handle: &Handle, ty: Type) -> Result<Handle> {
    with(|trace| {
        let value = trace.value_of(handle)?;
        (trace.graph[value].declared, trace.graph[value].fact) = (ty.clone(), ty.clone().into());
        Ok(trace.handle(value, ty.into()))
    })
}

/// The operator outside the standard, if there is one, that leaves the rank of `value` unknown.
fn custom_without_shapes(value: &Handle) -> Option<Name> {
    if_active(|trace| {
        trace.check_visible(value).ok()?;
        let graph = &trace.graph;
        let is_rankless = |&value: &ValueId| graph[value].fact.rank().is_none();
        let earlier = |&node: &NodeId| {
            graph[graph[node].inputs().iter().flatten().copied().find(is_rankless)?].producer()
        };
        let mut causes = std::iter::successors(graph[value.id()?].producer(), earlier);
        let is_custom = |&node: &NodeId| {
            let node = &graph[node];
            !node.op.is_some_and(Op::is_standard)
                && !trace.imports.has_function(&node.domain, &node.op_type)
        };
        causes
            .find(is_custom)
            .map(|node| format_smolstr!("{}.{}", graph[node].domain, graph[node].op_type))
    })?
}

/// Groups the nodes that follow under the script's name, until [`leave_script`].
pub(crate) fn enter_script(name: &'static str) -> bool {
    let enter = |trace: &mut Trace| {
        // The outermost script is the whole graph, so it needs no group.
        let path = trace.calls.last().map(|(_, outer)| {
            let path = format_smolstr!("{outer}{name}");
            match trace.call_counts.entry(path.clone()).and_modify(|count| *count += 1).or_default()
            {
                0 => format_smolstr!("{path}/"),
                earlier => format_smolstr!("{path}_{earlier}/"),
            }
        });
        trace.calls.push((name, path.unwrap_or_default()));
    };
    if_active(enter).is_some()
}

pub(crate) fn leave_script() {
    if_active(|trace| trace.calls.pop());
}

/// Records a mistake for the next operation to report, or else the end of the export.
fn fail_later(mistake: Error) {
    if_active(|trace| _ = trace.mistake.get_or_insert(mistake));
}

pub(crate) fn escaped(value: &GraphValue) -> Error {
    error!(
        "{} is used outside the branch, loop, export or thread that made it; return it from there \
         instead, or make a table that is kept inside `onnxdsl::eagerly`",
        value.describe()
    )
}

impl Trace {
    fn new(settings: Settings) -> Self {
        Self { scopes: vec![Scope::new(ROOT)], settings, ..Self::default() }
    }

    fn check_unbroken(&self) -> Result<()> {
        self.mistake.clone().map_or(Ok(()), Err)
    }

    fn scope(&mut self) -> &mut Scope {
        self.scopes.last_mut().expect("the main graph stays open")
    }

    /// It writes at the end of the innermost graph, for the script and the line that are running.
    fn builder(&mut self) -> Builder<'_> {
        let label = Label { node: self.call_path(), values: None, origin: current_line() };
        let place = Place::end_of(self.scope().block);
        Builder::new(&mut self.graph, place).labelled(label)
    }

    fn handle(&mut self, id: ValueId, fact: Fact) -> Handle {
        let (dims, scope) = (fact.shape().to_fixed(), self.scope().id);
        Handle::Graph(Arc::new(GraphValue { id, fact, dims, scope, origin: current_line() }))
    }

    /// The prefix of the names of the nodes that are made now.
    fn call_path(&self) -> Name {
        self.calls.last().map(|(_, path)| path.clone()).unwrap_or_default()
    }

    fn can_see(&self, value: &GraphValue) -> bool {
        self.scopes.iter().any(|scope| scope.id == value.scope)
    }

    fn check_visible(&self, handle: &Handle) -> Result<()> {
        match handle {
            Handle::Graph(value) if !self.can_see(value) => Err(escaped(value)),
            _ => Ok(()),
        }
    }

    /// Adds a node to the innermost graph.
    fn add_node(
        &mut self,
        head: Head,
        inputs: &[Option<Handle>],
        blocks: &[BlockId],
        results: impl IntoIterator<Item = Fact>,
    ) -> Result<Outputs> {
        let given = inputs.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        let values =
            inputs[..given].iter().map(|it| it.as_ref().map(|it| self.value_of(it)).transpose());
        let values = values.collect::<Result<SmallVec<[_; 4]>>>()?;
        let node = self.builder().add(head, values, blocks, results);
        let results = self.graph.results_of(node).into_iter();
        Ok(results.map(|result| self.handle(result, self.graph[result].fact.clone())).collect())
    }

    fn value_of(&mut self, handle: &Handle) -> Result<ValueId> {
        self.check_visible(handle)?;
        match handle {
            Handle::Graph(value) => Ok(value.id),
            Handle::Data(Value::Tensor(array)) => Ok(self.constant(array)),
            Handle::Data(container) => self.container(container),
        }
    }

    /// A file stores only tensors, so a constant container is put together where it is used.
    fn container(&mut self, container: &Value) -> Result<ValueId> {
        let (op, items, attributes) = match container {
            Value::Sequence { items, item_type } if items.is_empty() => {
                let dtype = item_type.dtype().ok_or_else(|| error!("a sequence holds tensors"))?;
                (Op::SequenceEmpty, &[][..], attributes![dtype = dtype])
            }
            Value::Sequence { items, .. } => (Op::SequenceConstruct, &items[..], Attributes::NONE),
            Value::Optional { item: Some(item), .. } => {
                (Op::Optional, std::slice::from_ref(&**item), Attributes::NONE)
            }
            Value::Optional { item_type, .. } => {
                (Op::Optional, &[][..], attributes![type = (**item_type).clone()])
            }
            _ => bail!("a constant {} cannot be stored in a model", container.ty()),
        };
        let inputs: Vec<_> = items.iter().map(|item| Some(item.clone().into())).collect();
        let fact = Handle::from(container.clone()).fact().into_owned();
        let made = self.add_node(Head::new(op, attributes), &inputs, &[], [fact])?;
        self.value_of(&made[0])
    }

    /// Equal constants share one weight, which has the first name that they came under.
    fn constant(&mut self, array: &Array) -> ValueId {
        let value = self.constants.get(&mut self.graph, array, None);
        array.name().into_iter().for_each(|name| self.graph[value].suggest(name));
        value
    }
}

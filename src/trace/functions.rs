//! Scripts that become functions of the model: a trace of their own, and one node for each call.

use onnxdsl_core::graph::{Builder, Head, Label, Output, Place, ROOT, WorkGraph};
use onnxdsl_core::infer::{self, Fact, Facts};
use onnxdsl_core::ir::{AttributeKind, AttributeValue, Attributes, Function, Graph, Operation};
use onnxdsl_core::ir::{MAX_CALL_DEPTH, MAX_GRAPH_DEPTH, Opsets};
use onnxdsl_core::schema::NEWEST_OPSET;
use onnxdsl_core::{Context, Name, Type, convert, error, passes};
use smol_str::format_smolstr;

use super::checks::{self, Owner};
use super::{
    Handle, Imports, Interface, Outputs, Trace, add_node, if_active, is_active, unless_first_trip,
    with, with_imports,
};
use crate::Result;

/// A function whose body is being traced, and the call that led to it.
#[derive(Default)]
pub(crate) struct Definition {
    /// Everything but the nodes, inputs and outputs.
    pub(crate) function: Function,
    pub(crate) interface: Interface,
    pub(crate) arguments: Vec<Option<Handle>>,
    pub(crate) attributes: Attributes,
    /// What the body proves of its results, in the caller's sizes.
    pub(crate) results: Vec<Type>,
}

/// Starts a function's own trace, if there is an export and it keeps functions.
pub(crate) fn enter_function(name: &'static str) -> Result<bool> {
    if !is_active() {
        return Ok(false);
    }
    with(|trace| {
        if never_ends(name, trace) {
            return Err(super::scopes::recursion(name));
        }
        if trace.settings.inlines_functions {
            return Ok(false);
        }
        let (imports, calls) = (std::mem::take(&mut trace.imports), vec![(name, Name::default())]);
        let function = Trace { imports, calls, ..Trace::new(trace.settings) };
        trace.outer = Some(std::mem::replace(trace, function).into());
        Ok(true)
    })
}

/// Host arguments may end a recursion, so only its depth shows that nothing will.
fn never_ends(function: &str, innermost: &Trace) -> bool {
    let traces = || std::iter::successors(Some(innermost), |inner| inner.outer.as_deref());
    let calls = traces().filter(|it| it.outer.is_some() && it.calls[0].0 == function).count();
    let conditions: usize = traces().map(|trace| trace.scopes.len() - 1).sum();
    calls >= MAX_CALL_DEPTH || calls > 0 && conditions > MAX_GRAPH_DEPTH
}

/// Runs `code` in the trace of the caller of the function that is being traced.
pub(crate) fn in_caller<R>(code: impl FnOnce() -> Result<R>) -> Result<R> {
    let mut function = leave_function()?;
    let outcome = code();
    with(|trace| {
        function.imports = std::mem::take(&mut trace.imports);
        trace.outer = Some(std::mem::replace(trace, function).into());
        outcome
    })
}

/// How many functions are being traced, one inside another.
pub(crate) fn function_depth() -> usize {
    if_active(|trace| {
        std::iter::successors(trace.outer.as_deref(), |it| it.outer.as_deref()).count()
    })
    .unwrap_or(0)
}

/// Goes back to the caller's trace, even if it then fails, and gives the function's.
fn leave_function() -> Result<Trace> {
    let left = if_active(|trace| {
        let outer = trace.outer.take()?;
        let mut inner = std::mem::replace(trace, *outer);
        trace.imports = std::mem::take(&mut inner.imports);
        trace.mistake = inner.mistake.take();
        Some(inner)
    });
    with(|_| left.flatten().ok_or_else(|| error!("no function is being traced")))
}

pub(crate) fn abandon_function() {
    let _ = leave_function();
}

/// Ends the function's trace, and adds the node that calls it.
pub(crate) fn call_function(definition: Definition) -> Result<Outputs> {
    let Definition { mut function, interface, arguments, attributes, mut results } = definition;
    let (mut body, _) = leave_function()?.finish(interface, Owner::Function)?;
    let has_checks = body[ROOT].outputs().len() > results.len();
    results.extend(has_checks.then(checks::token_type));
    let checks_inside = format_smolstr!("the checks of `{}`", function.body.name);
    // A function has no initializers, and the names of its sizes must not meet its callers'.
    body.weights_to_nodes(ROOT, |_| true);
    body.edit_declarations(|ty, _| ty.without_names());
    function.opsets.set("", NEWEST_OPSET);
    let call = with(|trace| {
        let domain = function.domain.clone();
        trace.imports.require(&domain, 1..=i64::MAX)?;
        Ok(Head::of(
            domain,
            trace.imports.define(function, body, trace.settings.opset)?,
            attributes,
        ))
    })?;
    let types = with_imports(|imports| imports.results_of(&call, &arguments, results.clone()))
        .context(|| format!("function `{}`", call.op_type))
        .or_else(|mistake| unless_first_trip(mistake).map(|()| results))?;
    let mut results = add_node(call, &arguments, &[], types)?;
    // A check of the function's token never fails, but keeps the call alive.
    if has_checks {
        checks::fail_unless_zero(results.remove(results.len() - 1), checks_inside)?;
    }
    Ok(results)
}

/// `function` with these nodes, and with no types in its signature.
fn with_body(function: &Function, mut body: WorkGraph) -> Function {
    let (name, notes) = (function.body.name.clone(), function.body.notes.clone());
    let mut body = Graph { name, notes, ..body.export() };
    body.inputs.iter_mut().chain(&mut body.outputs).for_each(|info| info.ty = Type::Unknown);
    Function { body, ..function.clone() }
}

impl Imports {
    /// Stores equal bodies once. One that differs, in its weights say, gets a name with a suffix.
    fn define(&mut self, mut signature: Function, body: WorkGraph, opset: i64) -> Result<Name> {
        let (mut converted, stem) = (body.clone(), signature.body.name.clone());
        convert::lower_traced(&mut converted, opset).context(|| format!("function `{stem}`"))?;
        let mut function = with_body(&signature, converted);
        function.opsets.set("", opset);
        for suffix in 1.. {
            let is_namesake = |other: &&Function| {
                (&other.domain, &other.body.name) == (&function.domain, &function.body.name)
            };
            match self.functions.iter().find(is_namesake) {
                Some(same) if *same == function => return Ok(function.body.name),
                Some(_) => function.body.name = format_smolstr!("{stem}_{suffix}"),
                None => break,
            }
        }
        signature.body.name = function.body.name.clone();
        self.functions.push(function);
        self.newest_functions.push(with_body(&signature, body));
        Ok(signature.body.name)
    }

    /// The body saw only its declared shapes, so this call's are taken through it as well.
    fn results_of(
        &self,
        call: &Head,
        arguments: &[Option<Handle>],
        proven: Vec<Type>,
    ) -> Result<Vec<Type>> {
        if call.attributes.has_references() {
            return Ok(proven);
        }
        let mut graph = WorkGraph::default();
        let input = |argument: &Handle| graph.add_parameter(ROOT, argument.ty().into_owned());
        let inputs: Vec<_> = arguments.iter().flatten().map(input).map(Some).collect();
        let label = Label { node: call.op_type.clone(), ..Label::default() };
        let mut builder = Builder::new(&mut graph, Place::end_of(ROOT)).labelled(label);
        let node = builder.add(call.clone(), inputs, &[], proven.into_iter().map(Fact::from));
        for result in graph.results_of(node) {
            graph.add_output(ROOT, Output::new(result, Type::Unknown));
        }
        passes::inline(&mut graph, &self.newest_functions, &mut Opsets::default())?;
        graph.infer_or_fail()?;
        Ok(graph[ROOT].output_values().map(|result| graph[result].fact.ty.clone()).collect())
    }
}

/// What holds of a node's results whatever its function's caller gives for its attributes.
pub(super) fn infer_for_any_caller(
    operation: Operation<'_>,
    inputs: &[Option<&Fact>],
) -> Result<Facts> {
    // No shape depends on a single float, so any will do.
    let mut attributes = operation.attributes.clone();
    for attribute in attributes.iter_mut() {
        match attribute.value {
            AttributeValue::Reference(_, AttributeKind::Float) => attribute.value = 1.0_f32.into(),
            AttributeValue::Reference(..) => {
                let types = inputs.iter().map(|input| input.map(|fact| &fact.ty));
                return Ok(operation
                    .op
                    .newest()
                    .check_types(types, operation.output_count)?
                    .map(Fact::from)
                    .collect());
            }
            _ => {}
        }
    }
    let mut results = infer::infer(Operation { attributes: &attributes, ..operation }, inputs)?;
    results.iter_mut().for_each(Fact::forget_elements);
    Ok(results)
}

//! Checks: what fails in an eager call, as nodes that fail when the model runs.
//!
//! A check is recorded like any other node, and nothing reads it. When the trace is finished, the
//! checks that [the shapes prove](super::naming) stay dead, and the others are [tied](tie) to an output.

mod constant_branches;
mod tie;

use std::fmt::Display;

use onnxdsl_core::graph::{BlockId, Head, WorkGraph};
use onnxdsl_core::ir::{Attributes, CheckName};
use onnxdsl_core::types::SizeBindings;
use onnxdsl_core::{DataType, Dim, Name, Op, Shape, Type, error};
use smol_str::ToSmolStr;

pub(super) use self::tie::{Owner, tie_checks};
use super::{apart, true_here, with};
use crate::Result;
use crate::tensor::lower::cast;
use crate::tensor::lower::sizes::{self, size};
use crate::trace::{Handle, apply};

/// Makes the model fail with `message` unless `holds` gives true, as a scalar.
pub(crate) fn check(message: impl Display, holds: impl FnOnce() -> Result<Handle>) -> Result<()> {
    apart(|| {
        let holds = holds()?;
        let index = match holds.constant().map(|truth| truth.item()).transpose()? {
            Some(true) => return Ok(()),
            // A runtime would compute a constant failure while loading, and refuse the model.
            Some(false) => cast(true_here()?.ok_or_else(|| error!("{message}"))?, DataType::I64)?,
            None => apply!(Where(holds, 0, 1))?,
        };
        fail_unless_zero(index, message)
    })
}

/// Checks that two sizes are equal, unless that is proven. Each is a value and one of its axes.
pub(crate) fn check_same_size(
    message: impl Display,
    (a, axis_of_a): (&Handle, i64),
    (b, axis_of_b): (&Handle, i64),
) -> Result<()> {
    if a.size(axis_of_a).is(&b.size(axis_of_b)) {
        return Ok(());
    }
    check(message, || apply!(Equal(size(a, axis_of_a)?, size(b, axis_of_b)?)))
}

/// Tools write these for any size that they do not know, so two of them need not be equal.
const PLACEHOLDER_NAMES: [&str; 5] = ["?", "None", "-1", "*", "unk"];

/// The arguments of a model or function, whose nodes rely on the shapes that it declares.
pub(crate) struct DeclaredSizes {
    /// How messages refer to the model or function.
    callee: Name,
    bindings: SizeBindings,
    /// For each size name, the first axis that has it.
    named: Vec<(Name, Handle, i64)>,
}

impl DeclaredSizes {
    pub(crate) fn of(callee: Name) -> Self {
        Self { callee, bindings: SizeBindings::default(), named: Vec::new() }
    }

    /// Fails on a certain mismatch, and adds checks for what is neither that nor proven.
    pub(crate) fn check(&mut self, input: &str, declared: &Shape, argument: &Handle) -> Result<()> {
        let Some(dims) = declared.dims().filter(|_| argument.dtype().is_ok()) else {
            return Ok(());
        };
        if let Err(mistake) = self.bindings.bind(declared, &argument.shape()) {
            return super::unless_first_trip(mistake.within(format_args!("input `{input}`")));
        }
        let message =
            format_args!("{}: input `{input}`: expected the shape {declared}", self.callee);
        if argument.rank().is_none() {
            check(message, || {
                apply!(Equal(apply!(Size(sizes::shape(argument)?))?, dims.len() as i64))
            })?;
        }
        for (axis, wanted) in (0..).zip(dims) {
            if let Dim::Fixed(wanted) = wanted {
                check(message, || apply!(Equal(size(argument, axis)?, *wanted)))?;
            }
            let name = wanted.name().filter(|name| !PLACEHOLDER_NAMES.contains(&name.as_str()));
            match self.named.iter().find(|(earlier, ..)| name == Some(earlier)) {
                Some((_, other, its)) => check_same_size(message, (argument, axis), (other, *its))?,
                None => self.named.extend(name.map(|name| (name.clone(), argument.clone(), axis))),
            }
        }
        Ok(())
    }

    /// `shape` with each declared name replaced by the size that it stands for.
    pub(crate) fn resolve(&self, shape: &Shape) -> Shape {
        self.bindings.resolve(shape)
    }
}

/// Adds the node that fails. It gives zero, its token, for the tie to read.
pub(super) fn fail_unless_zero(index: Handle, message: impl Display) -> Result<()> {
    // Runtimes print a node's name as it is, and on one line.
    let message = &message.to_string().replace(char::is_control, " ");
    with(|trace| {
        if trace.settings.checks {
            let inputs = [Some(Handle::list(&[0])), Some(index)];
            let head = Head::new(Op::Gather, Attributes::NONE);
            trace.add_node(head, &inputs, &[], [token_type().into()])?;
            let block = trace.scope().block;
            let added = trace.graph[block].last().expect("it was just added");
            let path = &trace.call_path();
            trace.graph[added].name = CheckName { path, number: 0, message }.to_smolstr();
        }
        Ok(())
    })
}

pub(super) fn token_type() -> Type {
    Type::Tensor(DataType::I64, Shape::scalar())
}

pub(super) fn has_checks(graph: &WorkGraph, block: BlockId) -> bool {
    graph.nodes(block).any(|node| {
        graph[node].as_check().is_some()
            || graph[node].blocks().iter().any(|&it| has_checks(graph, it))
    })
}

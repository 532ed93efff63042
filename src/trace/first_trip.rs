//! Mistakes that may be due to a loop's first trip alone.
//!
//! A loop's body is first traced with the sizes that its variables start with. Under a condition
//! such as `i > 0`, code may need the sizes of a later trip. So a mistake there waits until the
//! loop knows which sizes hold on every trip, and is forgotten if the body is traced again.

use onnxdsl_core::Dim;
use onnxdsl_core::infer::{Fact, Facts, infer};
use onnxdsl_core::ir::Operation;

use super::{Scope, Trace, current_line, with};
use crate::{Error, Result};

/// Fails with a mistake about sizes, or lets the caller go on if it has to wait.
pub(crate) fn unless_first_trip(mistake: Error) -> Result<()> {
    if !super::is_active() {
        return Err(mistake);
    }
    with(|trace| {
        let around = &trace.scopes[..trace.scopes.len() - 1];
        match around.iter().any(|scope| scope.is_loop_body) {
            true => trace.postpone(mistake.at(current_line())),
            false => Err(mistake),
        }
    })
}

/// What an operation that breaks its rule would give at other sizes, if its mistake has to wait.
pub(super) fn at_other_sizes(
    mistake: Error,
    operation: Operation<'_>,
    inputs: &[Option<&Fact>],
) -> Result<Facts> {
    // Constants after the first input tend to say what to do, and so what rank the result has.
    let sizeless = |position: usize, fact: &Fact| match (position, fact.constant()) {
        (1.., Some(_)) => fact.clone(),
        _ => fact.ty.map_shapes(&mut |shape| shape.map(|_| Dim::Unknown)).into(),
    };
    let inputs = inputs.iter().enumerate().map(|(at, input)| input.map(|it| sizeless(at, it)));
    let inputs: Vec<_> = inputs.collect();
    match infer(operation, &inputs.iter().map(Option::as_ref).collect::<Vec<_>>()) {
        Ok(results) => unless_first_trip(mistake).map(|()| results),
        Err(_) => Err(mistake),
    }
}

impl Scope {
    /// For a loop's body whose assumptions have held. A loop round it may still change its own.
    pub(crate) fn confirm_mistakes(&mut self) -> Result<()> {
        self.mistake.take().map_or(Ok(()), |mistake| with(|trace| trace.postpone(mistake)))
    }
}

impl Trace {
    fn postpone(&mut self, mistake: Error) -> Result<()> {
        let Some(body) = self.scopes.iter_mut().rfind(|scope| scope.is_loop_body) else {
            return Err(mistake);
        };
        body.mistake.get_or_insert(mistake);
        Ok(())
    }
}

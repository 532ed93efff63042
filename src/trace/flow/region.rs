//! The stretches of traced code that a jump can end: an arm, a loop's body, a function's body.

use std::mem::take;
use std::panic::Location;
use std::thread::panicking;

use onnxdsl_core::{SourceLocation, error};

use super::merge::{Path, merge};
use super::state::{FlowState, Role, truth};
use crate::Result;
use crate::trace::watch::Own;
use crate::trace::{self, Depth, Handle, Reached};

pub(crate) struct Region {
    pub(crate) own: Own,
    /// The arm's value, or the jumps that ended the region.
    ending: FlowState,
    /// Outermost first. Each has a scope open.
    guards: Vec<Guard>,
}

impl Default for Region {
    fn default() -> Self {
        Self { own: Own::from_now(), ending: FlowState::default(), guards: Vec::new() }
    }
}

/// "If nothing jumped", round the rest of a region.
struct Guard {
    jumped: Handle,
    /// How things stand if something did.
    skipped: FlowState,
}

/// Adds to how the innermost region ends.
pub(super) fn end_with(ending: FlowState) -> Result<()> {
    // After two arms that panic there is nothing to add, and there may be no region.
    if ending.0.is_empty() {
        return Ok(());
    }
    trace::with_region(|region| region.ending.0.extend(ending.0))
}

/// Traces the rest of the innermost region under a guard, if `state` says that anything may jump.
pub(super) fn guard(mut skipped: FlowState) -> Result<()> {
    let Some(jumped) = skipped.any_jump()? else { return Ok(()) };
    for (role, leaves) in &mut skipped.0 {
        if matches!(role, Role::Flag(_)) && leaves[0].1.is_same(&jumped) {
            leaves[0].1 = truth(true);
        }
    }
    trace::open_scope(Reached::Unless(jumped.clone()))?;
    trace::with_region(|region| region.guards.push(Guard { jumped, skipped }))
}

/// Closes the guards of the innermost region, and gives the state at its end.
pub(super) fn settle(mut state: FlowState) -> Result<FlowState> {
    let (ending, guards) = trace::with_region(|it| (take(&mut it.ending), take(&mut it.guards)))?;
    state.0.extend(ending.0);
    for Guard { jumped, mut skipped } in guards.into_iter().rev() {
        skipped
            .0
            .retain(|role, _| !matches!(role, Role::Variable(_)) || state.0.contains_key(role));
        let rest = Path { scope: trace::close_scope()?, state };
        state = merge(&jumped, Path { scope: trace::empty_scope()?, state: skipped }, rest)?;
    }
    Ok(state)
}

/// Keeps a region open. If Rust leaves it in a way that the macro did not see, the export fails.
pub(super) struct Opened {
    depth: Depth,
    line: SourceLocation,
    /// A destructor may export while a panic unwinds.
    began_in_panic: bool,
}

impl Opened {
    #[track_caller]
    pub(super) fn new() -> Option<Self> {
        Some(Self {
            depth: trace::open_region()?,
            line: Location::caller(),
            began_in_panic: panicking(),
        })
    }
}

impl Drop for Opened {
    fn drop(&mut self) {
        let was_cut_short = trace::unwind_to(self.depth);
        if was_cut_short && (self.began_in_panic || !panicking()) {
            let error = error!(
                "`?`, or a jump in a macro or to a labelled block, leaves code that depends on a tensor \
                 condition, which a graph cannot express; move it before the condition"
            );
            trace::fail_later(error.at(self.line));
        }
    }
}

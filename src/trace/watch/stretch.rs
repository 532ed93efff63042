//! One arm, loop body, or rest of a body after a jump, and what got out of it.

use onnxdsl_core::{SourceLocation, Type, error};

use super::Own;
use crate::trace::{Handle, Serial};
use crate::{Error, Result};

pub(crate) const CAUSE: &str = "an export runs that code whatever the condition is later";
const REMEDY: &str = "keep the tensor in a `mut` variable or pass it as `&mut Tensor`, so that the \
                      graph can carry it";
pub(crate) const IF_INTENDED: &str =
    "if the script is right, mark it `#[script(allow(host_state))]`";

#[derive(Default)]
pub(super) struct Stretch {
    line: Option<SourceLocation>,
    own: Own,
    is_allowed: bool,
    pub(super) has_ended: bool,
    /// How many of the tensors that it made are alive.
    pub(super) living: usize,
    has_survivors: bool,
    /// Whether it changed or dropped a tensor that was not its own.
    has_displaced: bool,
    /// The first of its tensors that was used after its end.
    escaped: Option<Escaped>,
}

struct Escaped {
    ty: Type,
    is_constant: bool,
}

impl Stretch {
    pub(super) fn new(line: Option<SourceLocation>, own: Own, is_allowed: bool) -> Self {
        Self { line, own, is_allowed, ..Self::default() }
    }

    pub(super) fn note_use(&mut self, handle: &Handle) {
        if self.has_ended && self.escaped.as_ref().is_none_or(|first| first.is_constant) {
            let (ty, is_constant) = (handle.ty().into_owned(), handle.data().is_ok());
            self.escaped = Some(Escaped { ty, is_constant });
        }
    }

    pub(super) fn note_drop(&mut self, tensor: Serial) {
        self.has_displaced |= matches!(self.own, Own::Since(mark) if !tensor.is_since(mark));
    }

    pub(super) fn count_survivors(&mut self) {
        self.has_survivors = self.living > 0;
    }

    /// An error if the export is certainly wrong, and a warning if it may be.
    ///
    /// A constant that is new and replaces nothing may be a table that is made on first use, and a
    /// tensor that nothing reads does no harm.
    pub(super) fn verdict(self) -> Result<Option<Error>> {
        let under = "under this tensor condition, or after the jump that depends on it";
        let warning = match self.escaped {
            Some(Escaped { ty, is_constant }) if self.has_displaced || !is_constant => {
                let mistake = error!(
                    "a tensor ({ty}) is stored through a cell, lock, closure or reference {under}, and used \
                     afterwards, but {CAUSE}; {REMEDY}"
                );
                return Err(mistake.at(self.line));
            }
            Some(Escaped { ty, .. }) => error!(
                "a constant ({ty}) is made {under}, and used afterwards, but {CAUSE}; {REMEDY}, or make \
                 a table that is kept inside `onnxdsl::eagerly`; {IF_INTENDED}"
            ),
            None if self.has_survivors || self.has_displaced => error!(
                "a tensor is stored or removed through a cell, lock, closure or reference {under}, \
                 but {CAUSE}; {REMEDY}; {IF_INTENDED}"
            ),
            None => return Ok(None),
        };
        Ok((!self.is_allowed).then(|| warning.at(self.line)))
    }
}

//! Where a constant goes: into an expression, a variable, or the file of weights.

use super::literals::{self, element_type};
use super::names::weight_hint;
use super::syntax::{Binding, Expr, Id, LetKind, Statement, Usage, declared, text};
use super::translator::Translator;
use crate::file::safetensors;
use crate::{Array, Name};

/// A constant with this many elements is written out at each use.
const MAX_REPEATED: usize = 4;
/// A constant with more elements is a weight.
const MAX_LITERAL: usize = 16;

impl Translator<'_> {
    /// The value as an expression of its own Rust type.
    pub(super) fn tensor(&mut self, id: Id, usage: Usage) -> Expr {
        let value = &self.values[id];
        if let Some(constant) = value.constant.clone().filter(|_| value.lacks_variable) {
            if constant.len() <= MAX_REPEATED && usage != Usage::Referenced {
                return literals::tensor(&constant);
            }
            let (value, kind) = match self.weight(id, &constant) {
                Some(read) => (read, LetKind::Lasting),
                None => (literals::tensor(&constant), LetKind::Temporary),
            };
            // Outside every branch and closure, so that all of them see it, and `?` works.
            let binding = Some(Binding::new(declared(id), kind));
            self.blocks[0].push(Statement { binding, value });
            self.values[id].lacks_variable = false;
        }
        Expr::Variable(id, usage)
    }

    /// A small constant as host numbers, for a place that already has their element type.
    pub(super) fn host(&self, id: Id) -> Option<Expr> {
        literals::host(
            self.values[id].constant.as_ref().filter(|array| array.len() <= MAX_LITERAL)?,
        )
    }

    /// The other operand of an operator or method: a host number if it can be.
    pub(super) fn operand(&mut self, id: Id, usage: Usage) -> Expr {
        let number = self.host(id).filter(|_| self.rank(id) == Some(0));
        number.unwrap_or_else(|| self.tensor(id, usage))
    }

    /// Stores a large constant, in a wider type if the format lacks its own, and reads it back.
    fn weight(&mut self, id: Id, constant: &Array) -> Option<Expr> {
        let stored = match constant.dtype() {
            _ if constant.len() <= MAX_LITERAL => return None,
            dtype if safetensors::holds(dtype) => constant.clone(),
            _ => literals::widened(constant).filter(|wide| safetensors::holds(wide.dtype()))?,
        };
        let (name, dtype) = (self.weight_names.lend(&self.values[id].name), stored.dtype());
        let read = text(format!("weights.get::<{}>({name:?})?", element_type(dtype)));
        self.values[id].hint = weight_hint(&name);
        self.weights.insert(Name::from(name), (id, stored));
        Some(if dtype == constant.dtype() { read } else { literals::cast(read, constant.dtype()) })
    }
}

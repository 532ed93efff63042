//! Methods that are called on `a[i]` for their effect.
//!
//! On a tensor, `a[i]` is a copy. So the copy is put in a variable, and written back if the call
//! has changed it. Where that cannot be done the variable is immutable, and a change does not compile.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote_spanned};
use syn::visit_mut::VisitMut;
use syn::{Expr, ExprMethodCall, Ident, parse_quote_spanned};

use super::Flow;
use super::places::{Path, inner_mut};
use super::scopes::Access;
use crate::rewrite::{bare, is_assigning, subscript};
use crate::{generated, private};

/// Its result borrows the selection, which is written back at the end of the statement.
const LENDING: &str = "as_mut_slice";

/// Whether a tensor's method of this name takes `&mut self`.
pub(super) fn changes_tensor(method: &Ident) -> bool {
    let name = method.to_string();
    ["clone_from", "fill", "set", "set_at", "set_flat", LENDING].contains(&name.as_str())
        || name.ends_with("_assign")
}

fn is_on_selection(call: &ExprMethodCall) -> bool {
    matches!(bare(&call.receiver), Expr::Index(_)) && Path::of(&call.receiver).is_some()
}

/// The call that borrows a selection, if that is what the statement starts with.
fn lending_call(expr: &mut Expr) -> Option<&mut ExprMethodCall> {
    let is_it = matches!(expr, Expr::MethodCall(it) if it.method == LENDING && is_on_selection(it));
    match (expr, is_it) {
        (Expr::MethodCall(call), true) => Some(call),
        (Expr::Assign(assign), _) => lending_call(&mut assign.left),
        (Expr::Binary(binary), _) => {
            is_assigning(binary.op).then(|| lending_call(&mut binary.left))?
        }
        (other, _) => lending_call(inner_mut(other)?),
    }
}

/// A receiver that has been taken out of its call.
struct Selection {
    path: Path,
    place: Expr,
    span: Span,
    is_written_back: bool,
}

impl Selection {
    fn take(call: &mut ExprMethodCall, is_written_back: bool) -> Self {
        let span = generated(call.method.span());
        // rustc quotes the second name when it refuses a change.
        let variable = match is_written_back {
            true => parse_quote_spanned!(span=> (*selection)),
            false => parse_quote_spanned!(span=> (*copy_that_cannot_be_written_back)),
        };
        let place = std::mem::replace(&mut *call.receiver, variable);
        Self { path: Path::of(&place).expect("it is a selection"), place, span, is_written_back }
    }
}

impl Flow {
    /// Rewrites a call of one of the library's methods that change a selection. Says if it was one.
    pub(super) fn changing_call(&mut self, expr: &mut Expr) -> bool {
        let Expr::MethodCall(call) = expr else { return false };
        if !changes_tensor(&call.method) || !is_on_selection(call) {
            return false;
        }
        // `set` may be a cell's, and a closure must not start to capture that mutably.
        let can_write = call.method != LENDING
            && (call.method != "set" || self.own_variable(&call.receiver).is_some());
        let selection = Selection::take(call, can_write);
        self.watch_selected(&selection.path, expr);
        self.with_selection(selection, expr);
        true
    }

    /// The same for a statement. There, a method that the macro does not know may be one too.
    pub(super) fn changing_statement(&mut self, expr: &mut Expr) -> bool {
        let selection = match (
            lending_call(expr).map(|call| Selection::take(call, true)),
            &mut *expr,
        ) {
            (Some(selection), _) => selection,
            (None, Expr::MethodCall(call))
                if is_on_selection(call) && !changes_tensor(&call.method) =>
            {
                // Only of a variable itself is it known that it can be written to.
                let is_direct = matches!(bare(&call.receiver), Expr::Index(it) if matches!(*it.expr, Expr::Path(_)));
                let access = self.own_variable(&call.receiver);
                Selection::take(
                    call,
                    is_direct && matches!(access, Some(Access::Mutable | Access::Reference)),
                )
            }
            _ => return false,
        };
        self.watch_selected(&selection.path, expr);
        // The result may borrow the selection, so it ends first.
        *expr = parse_quote_spanned!(selection.span=> { #expr; });
        self.with_selection(selection, expr);
        true
    }

    /// How the variable that `place` starts with can change, unless a closure captures it.
    fn own_variable(&self, place: &Expr) -> Option<Access> {
        let binding = self.scopes.find(&Path::of(place)?.root)?;
        (binding.id >= self.function.first_own).then_some(binding.access)
    }

    /// Puts `code`, which uses the selection's variable, between its reading and its writing back.
    fn with_selection(&mut self, selection: Selection, code: &mut Expr) {
        let Selection { mut place, span, is_written_back, .. } = selection;
        let (private, mut steps) = (private(span), Vec::new());
        self.split(&mut place, span, &mut steps);
        self.visit_expr_mut(code);
        let read = read(&steps, is_written_back, span);
        let arm = match is_written_back {
            false => quote_spanned!(span=> (copy_that_cannot_be_written_back,) => #code),
            true => {
                let write = write(&steps, span);
                quote_spanned!(span=> #[allow(unused_mut)] (mut selection,) => {
                    let before = #private::Probe(&selection).__before();
                    let result = #code;
                    #[allow(unreachable_code, unused_variables)]
                    if let ::core::option::Option::Some(witness) = before.changed(&selection) {
                        let proof = witness.get();
                        ::onnxdsl::host!(#write);
                    }
                    result
                })
            }
        };
        let (names, indices) = (steps.iter().map(|it| &it.name), steps.iter().map(|it| &it.index));
        *code = parse_quote_spanned!(span=> match ::onnxdsl::host!((#(#indices,)*)) {
            (#(#names,)*) => match ::onnxdsl::host!((#read,)) { #arm }
        });
    }

    /// Takes a place apart at its indices, in the order in which they are evaluated.
    fn split(&mut self, place: &mut Expr, span: Span, steps: &mut Vec<Step>) {
        inner_mut(place).into_iter().for_each(|inner| self.split(inner, span, steps));
        let Expr::Index(index) = place else { return };
        self.visit_expr_mut(&mut index.index);
        steps.push(Step {
            base: (*index.expr).clone(),
            index: subscript((*index.index).clone()),
            name: format_ident!("index{}", steps.len(), span = span),
            brackets: index.bracket_token.span.join(),
        });
        *place = parse_quote_spanned!(span=> (*element));
    }
}

/// One index of a place.
struct Step {
    /// What is indexed. After the first step, it starts from the variable `element`.
    base: Expr,
    index: Expr,
    /// The variable that holds the index, so that it is evaluated once.
    name: Ident,
    brackets: Span,
}

/// What the last index gives: a box for a tensor, and a reference for a host value.
fn read(steps: &[Step], keeps_indices: bool, span: Span) -> TokenStream {
    let private = private(span);
    let reads = steps.iter().map(|Step { base, name, brackets, .. }| match keeps_indices {
        true => quote_spanned!(*brackets=> #base.__index(#private::Probe(&#name).operand())),
        false => quote_spanned!(*brackets=> #base.__index(#name)),
    });
    let nest = |outer, inner| quote_spanned!(span=> match #outer { element => #inner });
    reads.reduce(nest).expect("a selection has an index")
}

fn write(steps: &[Step], span: Span) -> TokenStream {
    let (element, proof) = (Ident::new("element", span), Ident::new("proof", span));
    let put = quote_spanned!(span=> proof.put(element, selection));
    steps.iter().rfold(put, |inner, Step { base, name, brackets, .. }| {
        quote_spanned!(*brackets=> #base.__write_back(#proof, #name, |#element| #inner))
    })
}

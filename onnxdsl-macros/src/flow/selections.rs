//! Methods that are called on `a[i]` for their effect.
//!
//! On a tensor, `a[i]` is a copy. If the method borrows it mutably, the copy is put in a variable
//! and written back. Where that cannot be done, the call does not compile. Any other call runs as
//! it is written. `__private::Selection` tells the two kinds apart.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote_spanned};
use syn::visit_mut::VisitMut;
use syn::{Expr, ExprMethodCall, Ident, Stmt, Token, parse_quote_spanned};

use super::Flow;
use super::places::{Path, inner_mut};
use crate::rewrite::{bare, is_assigning, subscript};
use crate::{generated, private};

/// Its result borrows the selection, which is written back at the end of the statement.
const LENDING: &str = "as_mut_slice";

/// Whether a tensor's method of this name takes `&mut self`.
pub(super) fn changes_tensor(method: &Ident) -> bool {
    let name = method.to_string();
    ["clone_from", "fill", "put_along_axis", "set", "set_at", "set_flat", LENDING]
        .contains(&name.as_str())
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

/// A selection that has been taken out of its call.
struct Receiver {
    place: Expr,
    span: Span,
    is_written_back: bool,
    is_statement: bool,
}

impl Receiver {
    fn take(call: &mut ExprMethodCall, is_written_back: bool) -> Self {
        let span = generated(call.method.span());
        let place =
            std::mem::replace(&mut *call.receiver, parse_quote_spanned!(span=> (*selection)));
        Self { place, span, is_written_back, is_statement: false }
    }
}

impl Flow {
    /// Rewrites a call of one of the library's methods that change a selection. Says if it was one.
    pub(super) fn changing_call(&mut self, expr: &mut Expr) -> bool {
        let Expr::MethodCall(call) = expr else { return false };
        if !changes_tensor(&call.method) || !is_on_selection(call) {
            return false;
        }
        // `set` may be a cell's.
        let can_write =
            call.method != LENDING && (call.method != "set" || self.is_own(&call.receiver));
        let mut call = call.clone();
        let receiver = Receiver::take(&mut call, can_write);
        self.either_way(expr, receiver, call.into());
        true
    }

    /// The same for a statement. There, a method that the macro does not know may be one too.
    pub(super) fn changing_statement(&mut self, expr: &mut Expr) -> bool {
        let mut changing = expr.clone();
        let lent = lending_call(&mut changing).map(|call| Receiver::take(call, true));
        let receiver = match (lent, &mut changing) {
            (Some(receiver), _) => {
                // Behind `*&`, the call as it is written is not taken for a selection's again.
                let (call, place) =
                    (lending_call(expr).expect("its copy has one"), &receiver.place);
                *call.receiver = parse_quote_spanned!(receiver.span=> (*&#place));
                receiver
            }
            (None, Expr::MethodCall(call))
                if is_on_selection(call) && !changes_tensor(&call.method) =>
            {
                Receiver::take(call, self.is_own(&call.receiver))
            }
            _ => return false,
        };
        // The result may borrow the selection, so it ends first.
        let changing = parse_quote_spanned!(receiver.span=> { #changing; });
        self.either_way(expr, Receiver { is_statement: true, ..receiver }, changing);
        true
    }

    /// Whether `place` starts with a variable of the innermost closure. One that the closure
    /// captures would be captured mutably, even for a write that never runs.
    fn is_own(&self, place: &Expr) -> bool {
        let binding = Path::of(place).and_then(|path| self.scopes.find(&path.root));
        binding.is_some_and(|binding| binding.id >= self.function.first_own)
    }

    /// Makes `written` choose between itself and `changing`, which calls the method on `selection`.
    fn either_way(&mut self, written: &mut Expr, receiver: Receiver, mut changing: Expr) {
        let Receiver { mut place, span, is_written_back, is_statement } = receiver;
        let (private, mut steps) = (private(span), Vec::new());
        self.split(&mut place, span, &mut steps);
        self.visit_expr_mut(&mut changing);
        self.visit_as_written(written);
        let write = match is_written_back {
            true => write(&steps, span),
            false => quote_spanned!(span=> #private::leave_unwritten(proof)),
        };
        let (names, indices) = (steps.iter().map(|it| &it.name), steps.iter().map(|it| &it.index));
        let read = read(&steps, span);
        let other = Stmt::Expr(written.clone(), is_statement.then(|| Token![;](span)));
        *written = parse_quote_spanned!(span=> match (0,) {
            (usage,) => match #private::SelectionUse::kind(usage) {
                #[allow(unreachable_code, unused_mut, unused_must_use, unused_variables)]
                ::core::result::Result::Ok(witness) => {
                    let proof = witness.get();
                    match ::onnxdsl::host!((#(#indices,)*)) {
                        (#(#names,)*) => match (#private::Selection(::onnxdsl::host!(#read), usage),) {
                            (mut selection,) => {
                                let result = #changing;
                                ::onnxdsl::host!(#write);
                                result
                            }
                        }
                    }
                }
                #[allow(unreachable_code, unused_variables)]
                ::core::result::Result::Err(witness) => {
                    witness.get();
                    #other
                }
            }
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

fn read(steps: &[Step], span: Span) -> TokenStream {
    let private = private(span);
    let reads = steps.iter().map(|Step { base, name, brackets, .. }| {
        let index = quote_spanned!(span=> #private::Repeats::repeat(proof, &#name));
        quote_spanned!(*brackets=> #base.__index(#index))
    });
    let nest = |outer, inner| quote_spanned!(span=> match #outer { element => #inner });
    reads.reduce(nest).expect("a selection has an index")
}

fn write(steps: &[Step], span: Span) -> TokenStream {
    let (put, proof) =
        (quote_spanned!(span=> selection.put(proof, element)), Ident::new("proof", span));
    steps.iter().rfold(put, |inner, Step { base, name, brackets, .. }| {
        // The borrow checker takes a closure for reachable unless it has a proof of its own.
        let change = quote_spanned!(span=> |element| { let proof = witness.get(); #inner });
        quote_spanned!(*brackets=> #base.__write_back(#proof, #name, #change))
    })
}

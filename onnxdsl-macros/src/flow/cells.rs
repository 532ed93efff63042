//! Calls that may change a cell, a lock or an atomic. The receiver's type decides whether one does.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Expr, ExprCall, ExprMethodCall, ExprReference, Ident, parse_quote_spanned};

use super::jumps::returned;
use super::places::{Path, inner_mut};
use super::scopes::Origin;
use super::selections::changes_tensor;
use super::{Flow, Form, Names};
use crate::rewrite::is_assigning;
use crate::{generated, private};

const WRITE: &[&str] = &[
    "compare_exchange",
    "compare_exchange_weak",
    "replace",
    "replace_with",
    "set",
    "store",
    "swap",
    "take",
    "update",
];

/// These allow a write, but a program that is right may call them too.
const OPEN: &[&str] =
    &["borrow_mut", "get_or_init", "lock", "try_borrow_mut", "try_lock", "try_write", "write"];

/// What one of those is followed by if it certainly writes. A cache's `insert` is not among them.
const WRITE_INSIDE: &[&str] =
    &["clear", "extend", "next", "pop", "pop_back", "pop_front", "remove", "take", "truncate"];

fn is_among(names: &[&str], method: &Ident) -> bool {
    names.iter().any(|name| method == name)
}

fn writes(method: &Ident) -> bool {
    is_among(WRITE, method) || method.to_string().starts_with("fetch_")
}

fn is_constructor(function: &Expr) -> bool {
    let Expr::Path(function) = function else { return false };
    let name = function.path.segments.last().map(|last| last.ident.to_string());
    name.is_some_and(|name| name.starts_with(char::is_uppercase))
}

/// The call that opens the cell which `place` lies in, as in `*self.total.lock().unwrap()`.
fn opening_call(place: &mut Expr) -> Option<&mut Expr> {
    match place {
        Expr::MethodCall(call) if is_among(OPEN, &call.method) => Some(place),
        Expr::MethodCall(call) if !is_among(&["unwrap", "expect"], &call.method) => None,
        _ => opening_call(inner_mut(place)?),
    }
}

impl Flow {
    /// Has the tracer told of a cell that `expr` may change.
    pub(super) fn watch_cells(&self, expr: &mut Expr) {
        let written = match expr {
            Expr::MethodCall(call)
                if writes(&call.method) && Path::of(&call.receiver).is_some() =>
            {
                return self.watch(expr, true);
            }
            Expr::MethodCall(call) if is_among(OPEN, &call.method) => {
                return self.watch(expr, false);
            }
            Expr::MethodCall(ExprMethodCall { method, receiver, .. })
                if is_among(WRITE_INSIDE, method)
                    || changes_tensor(method)
                    || method.to_string().starts_with("push") =>
            {
                receiver
            }
            Expr::Assign(assign) => &mut assign.left,
            Expr::Binary(binary) if is_assigning(binary.op) => &mut binary.left,
            _ => return,
        };
        opening_call(written).into_iter().for_each(|call| self.watch(call, true));
    }

    fn watch(&self, expr: &mut Expr, is_write: bool) {
        let Expr::MethodCall(call) = expr else { return };
        let Some(path) = Path::of(&call.receiver) else { return };
        let Some(access) = self.access(&path, is_write) else { return };
        let (span, receiver) = (call.method.span(), &call.receiver);
        let private = private(span);
        let probe = |access| quote_spanned!(span=> #private::Probe(&#receiver).__accessed(#access));
        if path.index_count == 0 {
            return *expr = after_probe(call, &probe(access));
        }
        // An index is evaluated once, and gives a shared reference in any case.
        let probed = probe(quote!(::onnxdsl::host!(#access)));
        *call.receiver = parse_quote_spanned!(generated(span)=> (*#probed));
    }

    /// Has the tracer told of each cell that a call borrows, as in `count(&self.hits)`.
    pub(super) fn watch_arguments(&self, expr: &mut Expr) {
        let arguments = match expr {
            Expr::MethodCall(call) => &mut call.args,
            // `Some(&a[0])` only holds the borrow, and extends the life of what it borrows.
            Expr::Call(call) if !is_constructor(&call.func) => &mut call.args,
            _ => return,
        };
        for argument in arguments {
            if let Expr::Reference(ExprReference { mutability: None, expr: place, .. }) = argument
                && let Some(path) = Path::of(place)
                && let Some(access) = self.access(&path, false)
                && (self.function.innermost_traceable().is_some()
                    || self.function.can_return_early())
            {
                let (span, private) = (path.root.span(), private(path.root.span()));
                *argument = parse_quote_spanned!(span=> #private::lent(#argument, ::onnxdsl::host!(#access)));
            }
        }
    }

    /// The `CellAccess` for a place, unless that cannot be from outside a tensor condition.
    fn access(&self, path: &Path, is_write: bool) -> Option<TokenStream> {
        let (binding, function) = (self.scopes.find(&path.root)?, &self.function);
        let private = private(generated(path.root.span()));
        let is_captured = binding.id < function.first_own;
        let around = function.constructs.iter().filter(|construct| {
            binding.id < construct.first_inner
                && (construct.is_traceable() || matches!(construct.kind, Form::Condition(_)))
        });
        let objects: Vec<Ident> = around.map(|construct| Names::new(construct.id).object).collect();
        let mut age = match binding.origin {
            Origin::Built if !is_captured && objects.is_empty() => return None,
            Origin::Built if !is_captured => quote!(#private::Age::Younger),
            _ => quote!(#private::Age::Unknown),
        };
        if function.can_return_early() && binding.id < function.first_local {
            let older = match is_captured || binding.origin == Origin::Borrowed {
                true => quote!(Older),
                false => quote!(OlderIfShared),
            };
            let returned = returned();
            age = quote!(if #returned.is_traced() { #private::Age::#older } else { #age });
        }
        if !objects.is_empty() {
            age = quote!(if #(#objects.is_traced())||* { #private::Age::Older } else { #age });
        }
        let text = &path.text;
        Some(quote!(#private::CellAccess { path: #text, is_write: #is_write, age: #age }))
    }
}

/// The call stays as it is, since its receiver may be moved or borrowed mutably.
fn after_probe(call: &ExprMethodCall, probe: &TokenStream) -> Expr {
    let (span, private) = (call.method.span(), private(call.method.span()));
    parse_quote_spanned!(span=> #private::after_probe(::onnxdsl::host!(#private::probed(#probe)), #call))
}

/// The call inside an [`after_probe`], which must not get a second one.
pub(super) fn watched_call(expr: &mut Expr) -> Option<&mut Expr> {
    let Expr::Call(ExprCall { func, args, .. }) = expr else { return None };
    let Expr::Path(function) = &**func else { return None };
    let names = function.path.segments.iter().map(|segment| &segment.ident);
    names.eq(["onnxdsl", "__private", "after_probe"]).then(|| args.last_mut())?
}

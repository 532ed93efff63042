//! Methods that are called on `v[i]`, where `v` may be a host container.
//!
//! A script reads an element through a shared borrow. So that a method can change it, the call is
//! written a second time with Rust's own indexing. `__private::Native` chooses between the two.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote_spanned};
use syn::visit_mut::VisitMut;
use syn::{Expr, ExprMethodCall, Ident, parse_quote_spanned};

use super::Flow;
use super::places::{Path, inner_mut};
use super::scopes::{Access, Origin};
use super::selections::changes_tensor;
use crate::rewrite::{bare, macro_name, native_mark, subscript};
use crate::{generated, private};

/// On a tensor, their result borrows the selection, which would end with the second call.
const BORROW_SELECTION: &[&str] = &[
    "as_mut_slice",
    "as_ref",
    "as_slice",
    "borrow",
    "deref",
    "dims",
    "get",
    "get_flat",
    "iter",
    "strides",
    "view",
];

/// How the names of the standard methods start whose result keeps nothing of their arguments.
const KEEP_NOTHING: &str = "append clone_from copy_ dedup extend fill get_or_insert insert next \
    pop push remove replace resize retain rotate sort swap take truncate";

/// What lies round a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Context {
    /// A `;`, which drops its result.
    Statement,
    /// Nothing that its temporaries would have outlived.
    Whole,
    Operand,
}

impl Flow {
    /// Writes a call both ways, if it may change an element. `rewritten` makes the usual one.
    pub(super) fn element_call(
        &mut self,
        expr: &mut Expr,
        context: Context,
        rewritten: impl FnOnce(&mut Self, &mut Expr),
    ) {
        let mut native = match expr {
            Expr::MethodCall(call) if self.may_change_element(call, context) => call.clone(),
            _ => return rewritten(self, expr),
        };
        rewritten(self, expr);
        let (span, written) = (generated(native.method.span()), native.method.span());
        let private = private(span);
        let (mut asked, mut steps) = ((*native.receiver).clone(), Vec::new());
        self.visit_place(&mut asked);
        *native.receiver = asked.clone();
        index_natively(&mut native.receiver, span, &mut steps);
        native.args.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
        let mut native = Expr::MethodCall(native);
        self.watch_arguments(&mut native);

        let (names, questions): (Vec<_>, Vec<_>) = steps.into_iter().unzip();
        let end = (context == Context::Statement).then(|| quote_spanned!(span=> ;));
        let choice = quote_spanned!(span=> match ::core::option::Option::unwrap_or_default(
            match #private::never() {
                #[allow(unreachable_code)]
                ::core::option::Option::Some(never) => {
                    never.get();
                    ::core::option::Option::Some((#private::Probe(&#asked).__indexing(), #(#questions,)*))
                }
                ::core::option::Option::None => ::core::option::Option::None,
            }
        ) {
            (receiver, #(#names,)*) => match receiver #(.and(#names))*.choose() {
                #[allow(unreachable_code)]
                ::core::result::Result::Ok(witness) => {
                    witness.get();
                    #native #end
                }
                #[allow(unreachable_code)]
                ::core::result::Result::Err(witness) => {
                    witness.get();
                    #expr #end
                }
            }
        });
        *expr = parse_quote_spanned!(written=> ::core::convert::identity(#choice));
    }

    fn may_change_element(&self, call: &ExprMethodCall, context: Context) -> bool {
        let name = call.method.to_string();
        let is_standard = KEEP_NOTHING.split(' ').any(|start| name.starts_with(start));
        let may_be_writable = match Path::of(&call.receiver) {
            Some(path) => self.scopes.find(&path.root).is_some_and(|binding| {
                binding.origin != Origin::Borrowed || binding.access != Access::Plain
            }),
            // The result could borrow what the place starts from.
            None => context != Context::Operand || is_standard && !name.starts_with("get"),
        };
        let keeps_nothing =
            context == Context::Statement || changes_tensor(&call.method) || is_standard;
        // Each copy of a closure has a type of its own, which the result could have in it.
        let is_harmless = |argument: &Expr| match context {
            Context::Operand => borrows_no_temporary(argument),
            _ => !matches!(bare(argument), Expr::Closure(_)),
        };
        may_be_writable
            && has_host_index(&call.receiver)
            && !BORROW_SELECTION.contains(&name.as_str())
            && (keeps_nothing || call.args.iter().all(is_harmless))
    }

    /// Visits the indices of a place, and the value that it may start from.
    fn visit_place(&mut self, place: &mut Expr) {
        if let Expr::Index(index) = place {
            self.visit_expr_mut(&mut index.index);
        }
        match step_inward(place) {
            Some(inner) => self.visit_place(inner),
            None => self.visit_expr_mut(place),
        }
    }
}

/// The place or value that this place is a part of.
fn step_inward(place: &mut Expr) -> Option<&mut Expr> {
    (!matches!(place, Expr::MethodCall(_) | Expr::Try(_))).then(|| inner_mut(place))?
}

/// Whether the place has an index, and none in NumPy's syntax, which only a tensor takes.
fn has_host_index(place: &Expr) -> bool {
    let (mut copy, mut has_index) = (place.clone(), false);
    let mut part = Some(&mut copy);
    while let Some(place) = part {
        if let Expr::Index(index) = place {
            if matches!(bare(&index.index), Expr::Macro(it) if macro_name(&it.mac) == "ix") {
                return false;
            }
            has_index = true;
        }
        part = step_inward(place);
    }
    has_index
}

fn borrows_no_temporary(argument: &Expr) -> bool {
    let is_place = |expr: &Expr| Path::of(expr).is_some_and(|path| path.index_count == 0);
    match bare(argument) {
        Expr::Reference(reference) => {
            is_place(&reference.expr) || matches!(*reference.expr, Expr::Lit(_))
        }
        Expr::Call(call) => call.args.iter().all(borrows_no_temporary),
        Expr::MethodCall(call) => {
            is_place(&call.receiver) && call.args.iter().all(borrows_no_temporary)
        }
        Expr::Tuple(tuple) => tuple.elems.iter().all(borrows_no_temporary),
        Expr::Array(array) => array.elems.iter().all(borrows_no_temporary),
        Expr::Macro(call) => ["format", "vec"].contains(&macro_name(&call.mac).as_str()),
        Expr::Binary(_) | Expr::Cast(_) | Expr::Lit(_) | Expr::Range(_) | Expr::Unary(_) => true,
        other => Path::of(other).is_some() || matches!(other, Expr::Path(_)),
    }
}

/// Leaves the indices of a place to Rust. `steps` gets the name of each one's kind, and the code that
/// finds that kind.
fn index_natively(place: &mut Expr, span: Span, steps: &mut Vec<(Ident, TokenStream)>) {
    let Expr::Index(index) = place else {
        return step_inward(place).into_iter().for_each(|inner| index_natively(inner, span, steps));
    };
    let (base, position) = (index.expr.clone(), subscript((*index.index).clone()));
    index_natively(&mut index.expr, span, steps);
    let (kind, private) = (format_ident!("step{}", steps.len(), span = span), private(span));
    let read =
        quote_spanned!(index.bracket_token.span.join()=> .__index(::onnxdsl::host!(#position)));
    steps.push((
        kind.clone(),
        quote_spanned!(span=> #private::Selection((#base)#read, ()).indexing()),
    ));
    *index.index = parse_quote_spanned!(span=> #kind.index(::onnxdsl::host!(#position)));
    index.attrs.push(native_mark());
}

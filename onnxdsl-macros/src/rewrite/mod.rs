//! Rewrites the expressions of a script into calls whose types decide between host and tensor.
//!
//! Calls get the user's own spans, since `#[track_caller]` reports those alone. So do the locals,
//! which must not move the span of an expression that starts or ends with one; their names are
//! reserved instead.

mod calls;
mod indexing;
mod macros;
mod operators;
mod order;
mod syntax;

use quote::quote;
use syn::visit_mut::{self, VisitMut};
use syn::{BinOp, Block, Expr, parse_quote};

pub(crate) use self::calls::is_operator_call;
pub(crate) use self::indexing::{mixed_range, places};
pub(crate) use self::macros::{
    as_written, for_macro_arguments, macro_name, panic_message, takes_expressions,
};
pub(crate) use self::operators::{is_assigning, widened_if_large};
pub(crate) use self::syntax::{bare, borrow, into_bare, is_untyped_number};
use self::syntax::{enclose, parenthesise};

/// Rewrites a function's body.
pub(crate) fn body(block: &mut Block) {
    Rewriter.visit_block_mut(block);
    let private = crate::private(proc_macro2::Span::call_site());
    let import = quote!(#[allow(unused_imports)] use #private::probes::*;);
    block.stmts.insert(0, parse_quote!(#import));
}

/// Rewrites one expression and borrows its value.
pub(crate) fn borrowed_expression(mut expr: Expr) -> Expr {
    Rewriter.visit_expr_mut(&mut expr);
    borrow(expr)
}

/// Rewrites what stands between the brackets of an index.
pub(crate) fn subscript(expr: Expr) -> Expr {
    Rewriter.subscript(expr)
}

struct Rewriter;

impl Rewriter {
    fn rewritten(&mut self, mut expr: Expr) -> Expr {
        self.visit_expr_mut(&mut expr);
        expr
    }

    fn rewrite(&mut self, expr: Expr) -> Expr {
        match expr {
            // rustc ignores invisible groups in a macro's output; syn prints parentheses as needed.
            Expr::Group(group) => self.rewritten(*group.expr),
            Expr::Binary(binary) => self.binary(binary),
            Expr::Unary(unary) => self.unary(unary),
            Expr::Index(index) => self.read(index),
            Expr::Assign(assign) => self.assign(assign),
            Expr::Call(call) if is_operator_call(&call) => self
                .operator_call(call)
                .unwrap_or_else(|error| Expr::Verbatim(error.into_compile_error())),
            mut other => {
                self.descend(&mut other);
                other
            }
        }
    }

    fn descend(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Const(_) => {}
            Expr::Repeat(repeat) => self.visit_expr_mut(&mut repeat.expr),
            Expr::Reference(reference) if reference.mutability.is_some() => {
                self.place(&mut reference.expr)
            }
            Expr::RawAddr(address) => self.place(&mut address.expr),
            _ => visit_mut::visit_expr_mut(self, expr),
        }
        match expr {
            Expr::MethodCall(call) => {
                parenthesise(&mut call.receiver);
                call.args.iter_mut().for_each(locate_function);
            }
            Expr::Field(field) => parenthesise(&mut field.base),
            Expr::Call(call) => parenthesise(&mut call.func),
            Expr::Cast(cast) => parenthesise(&mut cast.expr),
            Expr::Try(attempt) => parenthesise(&mut attempt.expr),
            // syn takes a label before a leading `::` for the start of a loop.
            Expr::Break(syn::ExprBreak { label: Some(label), expr: Some(value), .. }) => {
                enclose(value, crate::generated(label.span()))
            }
            _ => {}
        }
    }

    /// A place that is written to keeps Rust's own indexing; only the indices are rewritten.
    fn place(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Index(index) => {
                self.place(&mut index.expr);
                self.visit_expr_mut(&mut index.index);
            }
            Expr::Field(field) => self.place(&mut field.base),
            Expr::Paren(inner) => self.place(&mut inner.expr),
            Expr::Group(inner) => self.place(&mut inner.expr),
            Expr::Unary(unary) if matches!(unary.op, syn::UnOp::Deref(_)) => {
                self.place(&mut unary.expr)
            }
            _ => self.visit_expr_mut(expr),
        }
    }
}

/// In `reduce(Add::add)`, no call is the user's. This gives the function the line that passes it.
fn locate_function(argument: &mut Expr) {
    let Expr::Path(function) = argument else { return };
    let (Some(last), None) = (function.path.segments.last(), function.path.get_ident()) else {
        return;
    };
    if last.ident.to_string().starts_with(char::is_lowercase) {
        let (span, private) = (last.ident.span(), crate::private(last.ident.span()));
        *argument = syn::parse_quote_spanned!(span=> #private::here(#function));
    }
}

/// Whether this is a `let`, or a chain of `&&` with one in it. Rust alone can evaluate those.
pub(crate) fn binds(condition: &Expr) -> bool {
    match condition {
        Expr::Let(_) => true,
        Expr::Binary(chain) => {
            matches!(chain.op, BinOp::And(_)) && (binds(&chain.left) || binds(&chain.right))
        }
        _ => false,
    }
}

/// Expressions in these are constants, or belong to another function.
macro_rules! skip_constants {
    () => {
        fn visit_attribute_mut(&mut self, _: &mut syn::Attribute) {}
        fn visit_generic_argument_mut(&mut self, _: &mut syn::GenericArgument) {}
        fn visit_item_mut(&mut self, _: &mut syn::Item) {}
        fn visit_pat_mut(&mut self, _: &mut syn::Pat) {}
        fn visit_type_mut(&mut self, _: &mut syn::Type) {}
    };
}

pub(crate) use skip_constants;

impl VisitMut for Rewriter {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        *expr = self.rewrite(std::mem::replace(expr, Expr::PLACEHOLDER));
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        for_macro_arguments(call, &mut |argument| self.visit_expr_mut(argument));
    }

    skip_constants!();
}

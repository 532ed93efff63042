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
use syn::visit::Visit;
use syn::visit_mut::{self, VisitMut};
use syn::{BinOp, Block, Expr, Pat, PatIdent, parse_quote};

pub(crate) use self::calls::is_operator_call;
pub(crate) use self::indexing::{mixed_range, native_mark, places, subscript};
pub(crate) use self::macros::{
    as_written, for_macro_arguments, macro_name, panic_message, takes_expressions,
};
pub(crate) use self::operators::{is_assigning, widened_if_large};
pub(crate) use self::syntax::{bare, borrow, duplicate, into_bare, is_untyped_number};
use self::syntax::{enclose, parenthesise};

/// The adapters that a range with a tensor at one end has.
const ADAPTERS: &[&str] = &["enumerate", "rev", "skip", "step_by", "take", "zip"];

/// Rewrites a function's body.
pub(crate) fn body(block: &mut Block) {
    Rewriter.visit_block_mut(block);
    let private = crate::private(proc_macro2::Span::call_site());
    let import = quote!(#[allow(unused_imports)] use #private::probes::*;);
    block.stmts.insert(0, parse_quote!(#import));
}

fn rewrite(expr: &mut Expr) {
    *expr = rewritten(std::mem::replace(expr, Expr::PLACEHOLDER));
}

pub(crate) fn rewritten(expr: Expr) -> Expr {
    match expr {
        // rustc ignores invisible groups in a macro's output; syn prints parentheses as needed.
        Expr::Group(group) => rewritten(*group.expr),
        Expr::Binary(binary) => operators::binary(binary),
        Expr::Unary(unary) => operators::unary(unary),
        Expr::Index(index) => indexing::read(index),
        Expr::Assign(assign) => indexing::assign(assign),
        Expr::Call(call) if is_operator_call(&call) => calls::operator_call(call)
            .unwrap_or_else(|error| Expr::Verbatim(error.into_compile_error())),
        mut other => {
            descend(&mut other);
            other
        }
    }
}

fn descend(expr: &mut Expr) {
    match expr {
        Expr::Const(_) => {}
        Expr::Repeat(repeat) => rewrite(&mut repeat.expr),
        Expr::Reference(reference) if reference.mutability.is_some() => place(&mut reference.expr),
        Expr::RawAddr(address) => place(&mut address.expr),
        // No tensor can be called, or taken apart by a pattern.
        Expr::Call(call) => {
            place(&mut call.func);
            call.args.iter_mut().for_each(rewrite);
        }
        Expr::Let(condition) if borrows_a_part(&condition.pat) => place(&mut condition.expr),
        Expr::Match(choice) if choice.arms.iter().any(|arm| borrows_a_part(&arm.pat)) => {
            place(&mut choice.expr);
            choice.arms.iter_mut().for_each(|arm| Rewriter.visit_arm_mut(arm));
        }
        _ => visit_mut::visit_expr_mut(&mut Rewriter, expr),
    }
    match expr {
        Expr::MethodCall(call) => {
            if ADAPTERS.iter().any(|name| call.method == name) {
                indexing::adapted_range(&mut call.receiver);
            }
            if call.method == "zip" {
                call.args.iter_mut().for_each(indexing::adapted_range);
            }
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
fn place(expr: &mut Expr) {
    match expr {
        Expr::Index(index) => {
            indexing::take_native_mark(index);
            place(&mut index.expr);
            rewrite(&mut index.index);
        }
        Expr::Field(field) => place(&mut field.base),
        Expr::Paren(inner) => place(&mut inner.expr),
        Expr::Group(inner) => place(&mut inner.expr),
        Expr::Unary(unary) if matches!(unary.op, syn::UnOp::Deref(_)) => place(&mut unary.expr),
        _ => rewrite(expr),
    }
}

/// Whether the pattern has a `ref mut` inside it.
fn borrows_a_part(pattern: &Pat) -> bool {
    struct Finder(bool);
    impl Visit<'_> for Finder {
        fn visit_pat_ident(&mut self, binding: &PatIdent) {
            self.0 |= binding.by_ref.is_some() && binding.mutability.is_some();
        }
    }
    let mut finder = Finder(false);
    finder.visit_pat(pattern);
    finder.0 && !matches!(pattern, Pat::Ident(_))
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

/// Finds the expressions inside other syntax.
struct Rewriter;

impl VisitMut for Rewriter {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        rewrite(expr);
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        // No tensor can be written to.
        let mut is_writer = macro_name(call).starts_with("write");
        for_macro_arguments(call, &mut |argument| {
            if std::mem::take(&mut is_writer) { place(argument) } else { rewrite(argument) }
        });
    }

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        match &mut local.init {
            Some(init) if borrows_a_part(&local.pat) => {
                place(&mut init.expr);
                init.diverge.iter_mut().for_each(|(_, otherwise)| rewrite(otherwise));
            }
            _ => visit_mut::visit_local_mut(self, local),
        }
    }

    skip_constants!();
}

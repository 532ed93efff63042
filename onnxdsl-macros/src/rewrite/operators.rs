//! Arithmetic, comparisons and lazy logic.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, ExprBinary, ExprUnary, Ident, UnOp, parse_quote_spanned};

use super::indexing::compound_assign;
use super::macros::panic_message;
use super::syntax::{Literal, anchored, as_call, bare, borrow, duplicate, into_bare, literal};
use super::{binds, rewrite};
use crate::{generated, private};

enum OperatorKind {
    Arithmetic,
    Assigning,
    Comparison(&'static str),
    Lazy(&'static str),
}

fn kind(op: BinOp) -> OperatorKind {
    use BinOp::{Add, BitAnd, BitOr, BitXor, Div, Mul, Rem, Shl, Shr, Sub};
    match op {
        Add(_) | Sub(_) | Mul(_) | Div(_) | Rem(_) => OperatorKind::Arithmetic,
        BitAnd(_) | BitOr(_) | BitXor(_) | Shl(_) | Shr(_) => OperatorKind::Arithmetic,
        BinOp::Eq(_) => OperatorKind::Comparison("equal"),
        BinOp::Ne(_) => OperatorKind::Comparison("not_equal"),
        BinOp::Lt(_) => OperatorKind::Comparison("less"),
        BinOp::Le(_) => OperatorKind::Comparison("less_or_equal"),
        BinOp::Gt(_) => OperatorKind::Comparison("greater"),
        BinOp::Ge(_) => OperatorKind::Comparison("greater_or_equal"),
        BinOp::And(_) => OperatorKind::Lazy("and"),
        BinOp::Or(_) => OperatorKind::Lazy("or"),
        _ => OperatorKind::Assigning,
    }
}

pub(super) fn is_arithmetic(op: BinOp) -> bool {
    matches!(kind(op), OperatorKind::Arithmetic)
}

pub(crate) fn is_assigning(op: BinOp) -> bool {
    matches!(kind(op), OperatorKind::Assigning)
}

pub(super) fn unary(mut unary: ExprUnary) -> Expr {
    rewrite(&mut unary.expr);
    if !matches!(unary.op, UnOp::Deref(_)) {
        *unary.expr = duplicate(*unary.expr);
    }
    unary.into()
}

pub(super) fn binary(mut binary: ExprBinary) -> Expr {
    let (op, span) = (binary.op, binary.op.span());
    if let OperatorKind::Assigning = kind(op) {
        return compound_assign(binary);
    }
    let on_literals = literal(&binary.left).is_some() && literal(&binary.right).is_some();
    if on_literals {
        return binary.into();
    }
    let stays_native = binds(&binary.left) || binds(&binary.right) || diverges(&binary.right);
    rewrite(&mut binary.left);
    rewrite(&mut binary.right);
    if stays_native {
        return binary.into();
    }
    let (left, right) = (*binary.left, *binary.right);
    match kind(op) {
        OperatorKind::Lazy(name) => lazy(Ident::new(name, span), left, right),
        OperatorKind::Comparison(name) => comparison(Ident::new(name, span), left, right),
        _ => arithmetic(op, duplicate(left), duplicate(right)),
    }
}

fn diverges(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Return(_) | Expr::Break(_) | Expr::Continue(_) => true,
        Expr::Block(inner) if inner.label.is_none() => {
            matches!(inner.block.stmts.last(), Some(syn::Stmt::Expr(last, _)) if diverges(last))
        }
        Expr::Macro(call) => panic_message(&call.mac).is_some(),
        _ => false,
    }
}

/// Keeps Rust's own operator, so that host code infers its types as it always does.
fn arithmetic(op: BinOp, left: Expr, right: Expr) -> Expr {
    let span = op.span();
    let other = Ident::new("__onnxdsl_other", span);
    // rustc cannot tell the result's type while a literal on the left has none.
    let (bound, operation) = match (literal(&left), literal(&right)) {
        (Some(kind), _) => {
            let left = widened(kind, left, &other);
            (right, quote!(#left #op #other))
        }
        (_, Some(kind @ Literal::LargeInteger)) => {
            let wide = Ident::new("__onnxdsl_wide", span);
            let right = Expr::Verbatim(widened(kind, right, &other));
            (left, bind(span, &wide, right, quote!(#other #op #wide)).into_token_stream())
        }
        _ => {
            let [left, right] = [left, right].map(|operand| Box::new(anchored(operand, span)));
            return ExprBinary { attrs: Vec::new(), left, op, right }.into();
        }
    };
    bind(span, &other, bound, operation)
}

fn bind(span: Span, name: &Ident, value: Expr, body: TokenStream) -> Expr {
    let value = into_bare(value);
    as_call(span, quote_spanned!(generated(span)=> match (#value,) { (#name,) => #body }))
}

/// The literal as the widest type of its kind if `beside` is a tensor, or else as it is.
pub(super) fn widened(kind: Literal, literal: Expr, beside: &impl ToTokens) -> TokenStream {
    let span = literal.span();
    let (private, literal) = (private(span), into_bare(literal));
    let method = Ident::new(if kind == Literal::Float { "float" } else { "integer" }, span);
    let beside = quote_spanned!(generated(span)=> &#beside);
    quote_spanned!(span=> #private::Probe(#beside).__kind().#method(#literal))
}

/// An integer literal that is too large for `i32` is [widened]. Anything else stays as it is.
pub(crate) fn widened_if_large(value: Expr, beside: &impl ToTokens) -> Expr {
    match literal(&value) {
        Some(kind @ Literal::LargeInteger) => Expr::Verbatim(widened(kind, value, beside)),
        _ => value,
    }
}

fn comparison(method: Ident, left: Expr, right: Expr) -> Expr {
    let span = method.span();
    let compare = |left: Expr, right: Expr| -> Expr {
        let pair = pair(span, left, right);
        parse_quote_spanned!(span=> #pair.#method())
    };
    let other = Ident::new("__onnxdsl_other", span);
    let place = || parse_quote_spanned!(span=> *#other);
    let wide = |literal| Expr::Verbatim(widened(Literal::LargeInteger, literal, &other));
    let (bound, compared) = match (literal(&left), literal(&right)) {
        (Some(Literal::LargeInteger), _) => (right, compare(wide(left), place())),
        (_, Some(Literal::LargeInteger)) => (left, compare(place(), wide(right))),
        _ => return compare(left, right),
    };
    bind(span, &other, borrow(bound), quote!(#compared))
}

/// Borrows two operands, as a type that says which of them, if either, is a tensor.
pub(super) fn pair(span: Span, left: Expr, right: Expr) -> TokenStream {
    let (private, left, right) = (private(generated(span)), borrow(left), borrow(right));
    let pair = quote_spanned!(generated(span)=> &&#private::Pair(#left, #right));
    quote_spanned!(span=> (#pair).__operands())
}

fn lazy(method: Ident, left: Expr, right: Expr) -> Expr {
    let span = method.span();
    let (private, left, right) = (private(span), borrow(left), borrow(right));
    let gate = Ident::new("__onnxdsl_gate", span);
    let open = quote_spanned!(span=> #private::Gate::#method(#left));
    let finish = quote_spanned!(span=> #gate.finish(#right));
    // Each side's temporaries end with it, as they do with Rust's own operators.
    let block = quote_spanned!(generated(span)=> {
        let #gate = #open;
        if #gate.needs_right() { #finish } else { #gate.short_circuit() }
    });
    as_call(span, block)
}

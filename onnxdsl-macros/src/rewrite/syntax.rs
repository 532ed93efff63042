//! Questions about expressions, and small ways to build them.

use proc_macro2::Span;
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{Expr, ExprParen, ExprReference, Lit, Token, UnOp, parse_quote_spanned, token};

use crate::{generated, private};

/// The expression inside any parentheses.
pub(crate) fn bare(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(inner) => bare(&inner.expr),
        Expr::Group(inner) => bare(&inner.expr),
        _ => expr,
    }
}

pub(crate) fn into_bare(expr: Expr) -> Expr {
    match expr {
        Expr::Paren(inner) => into_bare(*inner.expr),
        Expr::Group(inner) => into_bare(*inner.expr),
        _ => expr,
    }
}

/// Whether using the expression by value could move out of a variable.
pub(super) fn is_place(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Path(_) | Expr::Field(_) | Expr::Index(_) => true,
        Expr::Unary(unary) => matches!(unary.op, UnOp::Deref(_)),
        _ => false,
    }
}

/// Numbers written out, with no suffix to give them a type.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Literal {
    Integer,
    /// Too large for `i32`, which rustc would choose.
    LargeInteger,
    Float,
}

pub(super) fn literal(expr: &Expr) -> Option<Literal> {
    match bare(expr) {
        Expr::Lit(literal) => match &literal.lit {
            Lit::Float(float) if float.suffix().is_empty() => Some(Literal::Float),
            Lit::Int(integer) if integer.suffix().is_empty() => Some(
                integer.base10_parse::<i32>().map_or(Literal::LargeInteger, |_| Literal::Integer),
            ),
            _ => None,
        },
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => literal(&unary.expr),
        Expr::Binary(binary) if super::operators::is_arithmetic(binary.op) => {
            // `1 << 40` is large although its parts are small.
            let parts = literal(&binary.left)?.max(literal(&binary.right)?);
            Some(parts.max(Literal::LargeInteger))
        }
        _ => None,
    }
}

pub(crate) fn is_untyped_number(expr: &Expr) -> bool {
    literal(expr).is_some()
}

pub(crate) fn borrow(expr: Expr) -> Expr {
    let and_token = Token![&](generated(expr.span()));
    let mut expr = into_bare(expr);
    // The parentheses that syn would add have the macro's span, which the operation would inherit.
    if let Expr::Binary(binary) = &expr {
        let span = binary.op.span();
        enclose(&mut expr, span);
    }
    let expr = Box::new(expr);
    Expr::Reference(ExprReference { attrs: Vec::new(), and_token, mutability: None, expr })
}

/// The span of the first token that is the user's. A rewritten index starts with a generated `*`.
fn users_span(expr: &Expr) -> Span {
    match expr {
        Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => users_span(&unary.expr),
        _ => expr.span(),
    }
}

/// A copy of a place, so that an operator leaves the variable usable. Other values pass through.
pub(crate) fn duplicate(expr: Expr) -> Expr {
    if !is_place(&expr) {
        return expr;
    }
    let span = users_span(&expr);
    let (private, place) = (private(span), borrow(expr));
    parse_quote_spanned!(span=> #private::Probe(#place).operand())
}

/// Wraps a block or `match` in a call, which can stand anywhere with no parentheses.
pub(super) fn as_call(span: Span, value: proc_macro2::TokenStream) -> Expr {
    parse_quote_spanned!(span=> ::core::convert::identity(#value))
}

/// Generated code at either end of an operation would give it the line of `#[script]`. This puts
/// the span of the user's operator there.
pub(super) fn anchored(operand: Expr, operator: Span) -> Expr {
    // That is what an `if` has become.
    let is_branch = matches!(&operand, Expr::Match(it) if matches!(&*it.expr, Expr::Tuple(unit) if unit.elems.is_empty()));
    if is_branch { as_call(operator, operand.into_token_stream()) } else { operand }
}

/// Gives a rewritten index the parentheses that it needs before a `.`, with the user's span.
pub(super) fn parenthesise(expr: &mut Expr) {
    if let Expr::Unary(_) = expr {
        let span = users_span(expr);
        enclose(expr, span);
    }
}

pub(super) fn enclose(expr: &mut Expr, span: Span) {
    let inner = Box::new(std::mem::replace(expr, Expr::PLACEHOLDER));
    *expr = ExprParen { attrs: Vec::new(), paren_token: token::Paren(span), expr: inner }.into();
}

//! Expressions that lead from a variable through its fields and indices.

use quote::ToTokens;
use syn::{Expr, Ident, UnOp};

pub(super) struct Path {
    pub(super) root: Ident,
    pub(super) index_count: usize,
    /// For messages, with `..` for each index.
    pub(super) text: String,
}

impl Path {
    pub(super) fn of(expr: &Expr) -> Option<Self> {
        match expr {
            Expr::Path(path) => {
                let root = path.path.get_ident()?.clone();
                Some(Self { text: root.to_string(), root, index_count: 0 })
            }
            Expr::Field(field) => {
                let base = Self::of(&field.base)?;
                Some(Self {
                    text: format!("{}.{}", base.text, field.member.to_token_stream()),
                    ..base
                })
            }
            Expr::Index(index) => {
                let base = Self::of(&index.expr)?;
                Some(Self { text: base.text + "[..]", index_count: base.index_count + 1, ..base })
            }
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => Self::of(&unary.expr),
            Expr::Paren(inner) => Self::of(&inner.expr),
            Expr::Group(inner) => Self::of(&inner.expr),
            _ => None,
        }
    }
}

/// The expression that this one starts with and goes on from: a receiver, or the base of a place.
pub(super) fn inner_mut(expr: &mut Expr) -> Option<&mut Expr> {
    match expr {
        Expr::MethodCall(call) => Some(&mut call.receiver),
        Expr::Field(field) => Some(&mut field.base),
        Expr::Index(index) => Some(&mut index.expr),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => Some(&mut unary.expr),
        Expr::Try(attempt) => Some(&mut attempt.expr),
        Expr::Paren(inner) => Some(&mut inner.expr),
        Expr::Group(inner) => Some(&mut inner.expr),
        _ => None,
    }
}

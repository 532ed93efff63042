//! The outer variables that some code may change.

use proc_macro2::{TokenStream, TokenTree};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Ident, Member, UnOp};

use super::scopes::{Lexical, Scopes, lexical_visits};
use crate::rewrite::{is_assigning, is_operator_call};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Usage {
    /// A method call, say: its types decide.
    Unclear,
    /// `x = ..`, which may also be a late initialisation.
    Set,
    /// Any other assignment to it or a part of it.
    Assigned,
}

pub(super) struct Mention {
    pub(super) name: Ident,
    /// The field that the mention goes through, if any.
    pub(super) field: Option<Member>,
    pub(super) usage: Usage,
}

/// The free names in `code`, except where they can only be read.
pub(super) fn mentions(code: &Expr) -> Vec<Mention> {
    let mut finder = Finder::default();
    finder.visit_expr_mut(&mut code.clone());
    finder.found
}

#[derive(Default)]
struct Finder {
    scopes: Scopes,
    found: Vec<Mention>,
}

impl Lexical for Finder {
    fn scopes(&mut self) -> &mut Scopes {
        &mut self.scopes
    }
}

impl Finder {
    fn note(&mut self, name: &Ident, field: Option<Member>, usage: Usage) {
        if self.scopes.find(name).is_none() {
            self.found.push(Mention { name: name.clone(), field, usage });
        }
    }

    /// Walks to the variable at the root of a place. With no `usage`, the place is only read.
    fn place(&mut self, expr: &mut Expr, field: Option<Member>, usage: Option<Usage>) {
        let of_part = usage.map(|usage| if usage == Usage::Set { Usage::Assigned } else { usage });
        match expr {
            Expr::Path(path) => {
                if let (Some(name), Some(usage)) = (path.path.get_ident(), usage) {
                    self.note(name, field, usage);
                }
            }
            Expr::Field(access) => {
                self.place(&mut access.base, Some(access.member.clone()), of_part)
            }
            Expr::Index(index) => {
                self.place(&mut index.expr, None, of_part);
                self.read(&mut index.index);
            }
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => {
                self.place(&mut unary.expr, None, of_part)
            }
            Expr::Paren(inner) => self.place(&mut inner.expr, field, usage),
            Expr::Group(inner) => self.place(&mut inner.expr, field, usage),
            _ => self.visit_expr_mut(expr),
        }
    }

    fn read(&mut self, expr: &mut Expr) {
        self.place(expr, None, None);
    }

    fn tokens(&mut self, tokens: TokenStream) {
        let mut follows_dot = false;
        for token in tokens {
            match &token {
                TokenTree::Ident(name) if !follows_dot => self.note(name, None, Usage::Unclear),
                TokenTree::Group(group) => self.tokens(group.stream()),
                _ => {}
            }
            follows_dot =
                !follows_dot && matches!(token, TokenTree::Punct(punct) if punct.as_char() == '.');
        }
    }
}

impl VisitMut for Finder {
    lexical_visits!();

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Path(_) | Expr::Field(_) | Expr::Index(_) => {
                self.place(expr, None, Some(Usage::Unclear))
            }
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => {
                self.place(expr, None, Some(Usage::Unclear))
            }
            Expr::Unary(unary) => self.read(&mut unary.expr),
            Expr::Reference(reference) if reference.mutability.is_none() => {
                self.read(&mut reference.expr)
            }
            Expr::Cast(cast)
                if !matches!(*cast.ty, syn::Type::Ptr(_) | syn::Type::Reference(_)) =>
            {
                self.read(&mut cast.expr)
            }
            Expr::Binary(binary) => {
                let usage = is_assigning(binary.op).then_some(Usage::Assigned);
                self.place(&mut binary.left, None, usage);
                self.read(&mut binary.right);
            }
            Expr::Assign(assign) => {
                self.visit_expr_mut(&mut assign.right);
                for target in crate::rewrite::places(&mut assign.left) {
                    self.place(target, None, Some(Usage::Set));
                }
            }
            Expr::Call(call) if is_operator_call(call) => {
                for argument in &mut call.args {
                    match argument {
                        Expr::Assign(named) => self.read(&mut named.right),
                        positional => self.read(positional),
                    }
                }
            }
            Expr::Closure(closure) => {
                self.closure(closure, |this, closure| this.visit_expr_mut(&mut closure.body))
            }
            Expr::While(repeat) => self.conditional(&mut repeat.cond, &mut repeat.body),
            Expr::ForLoop(each) => {
                self.visit_expr_mut(&mut each.expr);
                self.scoped(|this| {
                    this.scopes.bind_pattern(&each.pat);
                    this.block(&mut each.body);
                });
            }
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        self.tokens(call.tokens.clone());
    }
}

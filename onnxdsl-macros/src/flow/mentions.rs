//! The outer variables that some code may change.

use proc_macro2::{TokenStream, TokenTree};
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprArray, ExprTuple, Ident, Member, Token, UnOp};

use super::is_ok_call;
use super::scopes::{Lexical, Scopes, lexical_visits};
use super::selections::changes_tensor;
use crate::lists::{list_function, takes_lists};
use crate::rewrite::{bare, is_assigning, is_operator_call};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Usage {
    /// The name alone, which need not be a variable's.
    Named,
    /// An argument of a call, which is moved unless it is `Copy` or a reference.
    Passed,
    /// A method call, say: its types decide.
    Unclear,
    /// `&mut x`, or a method that changes a tensor.
    Borrowed,
    /// `x = ..`, which may also be a late initialisation.
    Set,
    /// Any other assignment to it or a part of it.
    Assigned,
}

pub(super) struct Mention {
    pub(super) name: Ident,
    /// The fields that the mention goes through, outermost first.
    pub(super) fields: Vec<Member>,
    pub(super) usage: Usage,
}

/// The free names in `code`, except where they can only be read.
pub(super) fn mentions(code: &Expr, outer: &Scopes) -> Vec<Mention> {
    let mut finder = Finder { macros: outer.macros.clone(), ..Finder::default() };
    finder.visit_expr_mut(&mut code.clone());
    finder.found
}

/// The names in a macro's tokens that could be variables.
pub(super) fn names_in(tokens: TokenStream) -> Vec<Ident> {
    let (mut names, mut is_part) = (Vec::new(), false);
    for token in tokens {
        match &token {
            TokenTree::Ident(name) if !is_part => names.push(name.clone()),
            TokenTree::Group(group) => names.extend(names_in(group.stream())),
            _ => {}
        }
        // The second dot of a range starts no field.
        is_part = matches!(token, TokenTree::Punct(punct) if punct.as_char() == '$' || punct.as_char() == '.' && !is_part);
    }
    names
}

#[derive(Default)]
struct Finder {
    scopes: Scopes,
    /// The macros that the script defines round the code, and that it has not yet been seen to use.
    macros: Vec<(Ident, TokenStream)>,
    found: Vec<Mention>,
}

impl Lexical for Finder {
    fn scopes(&mut self) -> &mut Scopes {
        &mut self.scopes
    }

    fn define_macro(&mut self, _: &Ident, rules: &syn::Macro) {
        self.visit_macro_mut(&mut rules.clone());
    }
}

impl Finder {
    fn note(&mut self, name: &Ident, fields: Vec<Member>, usage: Usage) {
        if self.scopes.find(name).is_none() {
            self.found.push(Mention { name: name.clone(), fields, usage });
        }
    }

    /// Walks to the variable at the root of a place. With no `usage`, the place is only read.
    fn place(&mut self, expr: &mut Expr, mut fields: Vec<Member>, usage: Option<Usage>) {
        let of_part = usage.map(|usage| match usage {
            Usage::Named | Usage::Passed => Usage::Unclear,
            Usage::Set => Usage::Assigned,
            other => other,
        });
        match expr {
            Expr::Path(path) => {
                if let (Some(name), Some(usage)) = (path.path.get_ident(), usage) {
                    self.note(name, fields, usage);
                }
            }
            Expr::Field(access) => {
                fields.insert(0, access.member.clone());
                self.place(
                    &mut access.base,
                    fields,
                    usage.filter(|it| *it == Usage::Passed).or(of_part),
                )
            }
            Expr::Index(index) => {
                self.place(&mut index.expr, Vec::new(), of_part);
                self.read(&mut index.index);
            }
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => {
                // `*list[0] = ..` writes through a part of `list`, which need not be writable itself.
                let is_direct = matches!(bare(&unary.expr), Expr::Path(_));
                let usage = if is_direct { of_part } else { usage.map(|_| Usage::Unclear) };
                self.place(&mut unary.expr, Vec::new(), usage)
            }
            Expr::Paren(inner) => self.place(&mut inner.expr, fields, usage),
            Expr::Group(inner) => self.place(&mut inner.expr, fields, usage),
            _ => self.visit_expr_mut(expr),
        }
    }

    fn read(&mut self, expr: &mut Expr) {
        self.place(expr, Vec::new(), None);
    }

    fn pass_all(&mut self, arguments: &mut Punctuated<Expr, Token![,]>, may_lend_lists: bool) {
        for argument in arguments {
            match argument {
                Expr::Tuple(_) | Expr::Array(_) if may_lend_lists => self.visit_expr_mut(argument),
                _ => self.pass(argument),
            }
        }
    }

    fn pass(&mut self, argument: &mut Expr) {
        match argument {
            Expr::Tuple(ExprTuple { elems, .. }) | Expr::Array(ExprArray { elems, .. }) => {
                elems.iter_mut().for_each(|item| self.pass(item))
            }
            _ => self.place(argument, Vec::new(), Some(Usage::Passed)),
        }
    }

    /// A macro of the script's own reaches variables that its call does not name.
    fn follow_macro(&mut self, name: &Ident) {
        let used: Vec<_> = self.macros.extract_if(.., |(defined, _)| defined == name).collect();
        for name in used.into_iter().flat_map(|(_, rules)| names_in(rules)) {
            self.follow_macro(&name);
            self.found.push(Mention { name, fields: Vec::new(), usage: Usage::Named });
        }
    }
}

impl VisitMut for Finder {
    lexical_visits!();

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Path(_) | Expr::Field(_) | Expr::Index(_) => {
                self.place(expr, Vec::new(), Some(Usage::Named))
            }
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => {
                self.place(expr, Vec::new(), Some(Usage::Unclear))
            }
            Expr::Unary(unary) => self.read(&mut unary.expr),
            Expr::Reference(reference) if reference.mutability.is_none() => {
                self.read(&mut reference.expr)
            }
            Expr::Reference(reference) => {
                self.place(&mut reference.expr, Vec::new(), Some(Usage::Borrowed))
            }
            Expr::MethodCall(call) => {
                let changes = changes_tensor(&call.method) || call.method == "push";
                let usage = if changes { Usage::Borrowed } else { Usage::Unclear };
                self.place(&mut call.receiver, Vec::new(), Some(usage));
                self.pass_all(&mut call.args, takes_lists(&call.method));
            }
            Expr::Cast(cast)
                if !matches!(*cast.ty, syn::Type::Ptr(_) | syn::Type::Reference(_)) =>
            {
                self.read(&mut cast.expr)
            }
            Expr::Binary(binary) => {
                let usage = is_assigning(binary.op).then_some(Usage::Assigned);
                self.place(&mut binary.left, Vec::new(), usage);
                self.read(&mut binary.right);
            }
            Expr::Assign(assign) => {
                self.visit_expr_mut(&mut assign.right);
                for target in crate::rewrite::places(&mut assign.left) {
                    self.place(target, Vec::new(), Some(Usage::Set));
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
            // A traced construct clones what it puts in an `Ok`.
            Expr::Call(call) if !is_ok_call(call) => {
                self.visit_expr_mut(&mut call.func);
                self.pass_all(&mut call.args, list_function(&call.func).is_some());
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
        call.path.get_ident().into_iter().for_each(|name| self.follow_macro(name));
        for name in names_in(call.tokens.clone()) {
            self.follow_macro(&name);
            self.note(&name, Vec::new(), Usage::Named);
        }
    }
}

//! Which local variable a name refers to.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{
    Arm, Block, Expr, ExprClosure, ExprLet, Ident, Item, ItemMacro, Local, Macro, Pat, PatIdent,
    Stmt, Type,
};

/// How a variable's value can change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    /// Only through a reference that it may hold.
    Plain,
    /// The same, after the one assignment that initialises it.
    Late,
    Mutable,
    /// It is known to be a `&mut`.
    Reference,
    /// A macro was given this name, and may have declared it.
    Unseen,
    /// A pattern that may fail has this name, which is spelt like a variant such as `None`.
    PerhapsVariant,
}

/// Whose a cell inside a variable's value is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    /// The value was built where the variable is declared.
    Built,
    /// It is a parameter, and its type is written as a reference.
    Borrowed,
    Unknown,
}

pub(super) struct Binding {
    pub(super) name: Ident,
    /// The name as text, without `r#`.
    key: String,
    pub(super) access: Access,
    pub(super) origin: Origin,
    /// Unique in the script, and rising in source order.
    pub(super) id: u32,
}

#[derive(Default)]
pub(super) struct Scopes {
    bindings: Vec<Binding>,
    /// The `id` of the next binding.
    pub(super) next_id: u32,
    /// The parameters that may give a way to the caller's variables.
    lent: Vec<u32>,
    /// Whether the pattern that is being bound may fail, and so may name constants.
    is_refutable: bool,
    /// The rules of each `macro_rules!` so far.
    pub(super) macros: Vec<(Ident, TokenStream)>,
}

impl Scopes {
    pub(super) fn find(&self, name: &Ident) -> Option<&Binding> {
        let key = name.unraw().to_string();
        self.bindings.iter().rfind(|binding| key == binding.key)
    }

    /// Marks the bindings from `first` on as lent.
    pub(super) fn lend_from(&mut self, first: u32) {
        self.lent.extend(first..self.next_id);
    }

    pub(super) fn is_lent(&self, binding: u32) -> bool {
        self.lent.contains(&binding)
    }

    pub(super) fn bind(&mut self, name: &Ident, access: Access) {
        let (name, key, origin) = (name.clone(), name.unraw().to_string(), Origin::Unknown);
        self.bindings.push(Binding { name, key, access, origin, id: self.next_id });
        self.next_id += 1;
    }

    /// The bindings from `first` on.
    pub(super) fn since(&mut self, first: u32) -> impl Iterator<Item = &mut Binding> {
        self.bindings.iter_mut().rev().take_while(move |binding| binding.id >= first)
    }

    fn bind_refutable(&mut self, pattern: &Pat) {
        self.is_refutable = true;
        self.bind_pattern(pattern);
        self.is_refutable = false;
    }

    pub(super) fn bind_pattern(&mut self, pattern: &Pat) {
        match pattern {
            Pat::Type(typed) => self.bind_typed(&typed.pat, is_mutable_reference(&typed.ty)),
            _ => self.visit_pat(pattern),
        }
    }

    pub(super) fn bind_typed(&mut self, pattern: &Pat, is_mutable_reference: bool) {
        match pattern {
            Pat::Ident(PatIdent { ident, mutability: None, .. }) if is_mutable_reference => {
                self.bind(ident, Access::Reference);
            }
            _ => self.bind_pattern(pattern),
        }
    }
}

pub(super) fn is_mutable_reference(ty: &Type) -> bool {
    matches!(ty, Type::Reference(reference) if reference.mutability.is_some())
}

/// Whether the expression makes a value, with no sign that it points into another.
fn builds_value(expr: &Expr) -> bool {
    let text = expr.to_token_stream().to_string();
    let is_made = matches!(
        expr,
        Expr::Call(_) | Expr::Struct(_) | Expr::Macro(_) | Expr::Array(_) | Expr::Tuple(_)
    );
    is_made && !text.contains('&') && !text.contains("clone")
}

/// Whether the type, as it is written, may hold a `&mut` or refer to a `Cell`.
pub(super) fn may_borrow(ty: &Type) -> bool {
    let text = ty.to_token_stream().to_string();
    let is_sign = |word: &str| matches!(word, "mut" | "FnMut") || word.starts_with('\'');
    matches!(ty, Type::Reference(_)) || text.split([' ', '(', '[', '&']).any(is_sign)
}

impl Visit<'_> for Scopes {
    fn visit_pat_ident(&mut self, pattern: &PatIdent) {
        let name = pattern.ident.to_string();
        let is_camel_case =
            name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase);
        let access = match (pattern.by_ref, pattern.mutability) {
            (Some(_), Some(_)) => Access::Reference,
            (None, Some(_)) => Access::Mutable,
            (None, None) if self.is_refutable && is_camel_case => Access::PerhapsVariant,
            (_, None) => Access::Plain,
        };
        self.bind(&pattern.ident, access);
        visit::visit_pat_ident(self, pattern);
    }
}

/// A visitor that keeps its [`Scopes`] as Rust does.
pub(super) trait Lexical: VisitMut + Sized {
    fn scopes(&mut self) -> &mut Scopes;

    fn define_macro(&mut self, name: &Ident, rules: &Macro);

    /// Follows a macro that stands as a statement.
    fn after_macro(&mut self, _: &Macro) {}

    fn inside_statement(&mut self, statement: &mut Stmt) {
        visit_mut::visit_stmt_mut(self, statement);
    }

    fn statement(&mut self, statement: &mut Stmt) {
        self.inside_statement(statement);
        match statement {
            Stmt::Item(Item::Macro(ItemMacro { ident: Some(name), mac, .. })) => {
                self.define_macro(name, mac)
            }
            Stmt::Macro(call) => self.after_macro(&call.mac),
            _ => {}
        }
    }

    /// Forgets the names that `visit` binds.
    fn scoped<R>(&mut self, visit: impl FnOnce(&mut Self) -> R) -> R {
        let outer = self.scopes().bindings.len();
        let result = visit(self);
        self.scopes().bindings.truncate(outer);
        result
    }

    fn block(&mut self, block: &mut Block) {
        self.scoped(|this| visit_mut::visit_block_mut(this, block));
    }

    fn local(&mut self, local: &mut Local) {
        let init = local.init.as_ref().map(|init| &*init.expr);
        let is_reference =
            matches!(init, Some(Expr::Reference(reference)) if reference.mutability.is_some());
        let origin = if init.is_some_and(builds_value) { Origin::Built } else { Origin::Unknown };
        if let Some(init) = &mut local.init {
            self.visit_local_init_mut(init);
        }
        let scopes = self.scopes();
        let first = scopes.next_id;
        match &local.init {
            Some(init) if init.diverge.is_some() => scopes.bind_refutable(&local.pat),
            _ => scopes.bind_typed(&local.pat, is_reference),
        }
        for binding in scopes.since(first) {
            binding.origin = origin;
            if local.init.is_none() && binding.access == Access::Plain {
                binding.access = Access::Late;
            }
        }
    }

    fn let_condition(&mut self, condition: &mut ExprLet) {
        self.visit_expr_mut(&mut condition.expr);
        self.scopes().bind_refutable(&condition.pat);
    }

    fn arm(&mut self, arm: &mut Arm) {
        self.scoped(|this| {
            this.scopes().bind_refutable(&arm.pat);
            if let Some((_, guard)) = &mut arm.guard {
                this.visit_expr_mut(guard);
            }
            this.visit_expr_mut(&mut arm.body);
        });
    }

    fn closure(
        &mut self,
        closure: &mut ExprClosure,
        visit_body: impl FnOnce(&mut Self, &mut ExprClosure),
    ) {
        self.scoped(|this| {
            for input in &closure.inputs {
                let first = this.scopes().next_id;
                this.scopes().bind_pattern(input);
                if !matches!(input, Pat::Type(typed) if !may_borrow(&typed.ty)) {
                    this.scopes().lend_from(first);
                }
            }
            visit_body(this, closure);
        });
    }

    /// What a condition binds lasts to the end of its block.
    fn conditional(&mut self, condition: &mut Expr, block: &mut Block) {
        self.scoped(|this| {
            this.visit_expr_mut(condition);
            this.block(block);
        });
    }
}

/// The methods of `VisitMut` that every [`Lexical`] visitor has.
macro_rules! lexical_visits {
    () => {
        fn visit_block_mut(&mut self, block: &mut syn::Block) {
            self.block(block);
        }

        fn visit_stmt_mut(&mut self, statement: &mut syn::Stmt) {
            self.statement(statement);
        }

        fn visit_local_mut(&mut self, local: &mut syn::Local) {
            self.local(local);
        }

        fn visit_expr_let_mut(&mut self, condition: &mut syn::ExprLet) {
            self.let_condition(condition);
        }

        fn visit_arm_mut(&mut self, arm: &mut syn::Arm) {
            self.arm(arm);
        }

        fn visit_expr_if_mut(&mut self, branch: &mut syn::ExprIf) {
            self.conditional(&mut branch.cond, &mut branch.then_branch);
            if let Some((_, otherwise)) = &mut branch.else_branch {
                self.visit_expr_mut(otherwise);
            }
        }

        crate::rewrite::skip_constants!();
    };
}

pub(super) use lexical_visits;

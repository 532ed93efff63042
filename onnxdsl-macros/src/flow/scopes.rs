//! Which local variable a name refers to.

use syn::visit::{self, Visit};
use syn::visit_mut::VisitMut;
use syn::{Arm, Block, Expr, ExprClosure, ExprLet, Ident, Local, Pat, PatIdent, Type};

/// How a variable's value can change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    /// Only through a reference that it may hold.
    Plain,
    Mutable,
    /// It is known to be a `&mut`.
    Reference,
}

pub(super) struct Binding {
    name: String,
    pub(super) access: Access,
    /// Unique in the script, and rising in source order.
    pub(super) id: u32,
}

#[derive(Default)]
pub(super) struct Scopes {
    bindings: Vec<Binding>,
    /// The `id` of the next binding.
    pub(super) next_id: u32,
}

impl Scopes {
    pub(super) fn find(&self, name: &Ident) -> Option<&Binding> {
        self.bindings.iter().rfind(|binding| *name == binding.name)
    }

    pub(super) fn bind(&mut self, name: &Ident, access: Access) {
        self.bindings.push(Binding { name: name.to_string(), access, id: self.next_id });
        self.next_id += 1;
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

impl Visit<'_> for Scopes {
    fn visit_pat_ident(&mut self, pattern: &PatIdent) {
        // `None` and other constants look like bindings.
        let is_constant = pattern.mutability.is_none()
            && pattern.ident.to_string().starts_with(char::is_uppercase);
        if !is_constant {
            let access = match (pattern.by_ref, pattern.mutability) {
                (Some(_), Some(_)) => Access::Reference,
                (None, Some(_)) => Access::Mutable,
                (_, None) => Access::Plain,
            };
            self.bind(&pattern.ident, access);
        }
        visit::visit_pat_ident(self, pattern);
    }
}

/// A visitor that keeps its [`Scopes`] as Rust does.
pub(super) trait Lexical: VisitMut + Sized {
    fn scopes(&mut self) -> &mut Scopes;

    /// Forgets the names that `visit` binds.
    fn scoped<R>(&mut self, visit: impl FnOnce(&mut Self) -> R) -> R {
        let outer = self.scopes().bindings.len();
        let result = visit(self);
        self.scopes().bindings.truncate(outer);
        result
    }

    fn block(&mut self, block: &mut Block) {
        self.scoped(|this| {
            block.stmts.iter_mut().for_each(|statement| this.visit_stmt_mut(statement))
        });
    }

    fn local(&mut self, local: &mut Local) {
        let init = local.init.as_ref().map(|init| &*init.expr);
        let is_reference =
            matches!(init, Some(Expr::Reference(reference)) if reference.mutability.is_some());
        if let Some(init) = &mut local.init {
            self.visit_local_init_mut(init);
        }
        self.scopes().bind_typed(&local.pat, is_reference);
    }

    fn let_condition(&mut self, condition: &mut ExprLet) {
        self.visit_expr_mut(&mut condition.expr);
        self.scopes().bind_pattern(&condition.pat);
    }

    fn arm(&mut self, arm: &mut Arm) {
        self.scoped(|this| {
            this.scopes().bind_pattern(&arm.pat);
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
            closure.inputs.iter().for_each(|input| this.scopes().bind_pattern(input));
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

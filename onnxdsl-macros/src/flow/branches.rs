//! `if`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Block, Expr, ExprIf, Ident, Stmt, parse_quote, parse_quote_spanned};

use super::assertions::ends_in_panic;
use super::scopes::Lexical;
use super::{Construct, Flow, Form, Names, label};
use crate::rewrite::{bare, binds, borrow};
use crate::{generated, private};

/// A reference is no value for a graph, and only Rust's own `if` keeps its temporary alive.
pub(super) fn can_be_traced(branch: &ExprIf) -> bool {
    let gives_reference = |block: &Block| matches!(block.stmts.last(), Some(Stmt::Expr(tail, None)) if matches!(bare(tail), Expr::Reference(_)));
    let otherwise = branch.else_branch.as_ref().map(|(_, otherwise)| &**otherwise);
    !binds(&branch.cond)
        && !gives_reference(&branch.then_branch)
        && !matches!(otherwise, Some(Expr::Block(otherwise)) if gives_reference(&otherwise.block))
}

/// Borrows a condition. One whose type is not inferred yet becomes a `bool`.
pub(super) fn typed_condition(condition: Expr) -> TokenStream {
    let span = condition.span();
    let (private, condition) = (private(span), borrow(condition));
    quote_spanned!(span=> #private::Probe(#condition).__condition())
}

impl Flow {
    pub(super) fn branch(&mut self, branch: ExprIf) -> Expr {
        let ExprIf { attrs, if_token, mut cond, mut then_branch, else_branch } = branch;
        let span = if_token.span;
        let only_panics = else_branch.is_none() && ends_in_panic(&then_branch);
        let constructor = Ident::new(if only_panics { "to_panic" } else { "new" }, span);
        let mut otherwise: Block = match else_branch.map(|(_, otherwise)| *otherwise) {
            Some(Expr::Block(otherwise)) => otherwise.block,
            chained => parse_quote_spanned!(generated(span)=> { #chained }),
        };
        self.visit_expr_mut(&mut cond);
        let id = self.next_id();
        let construct =
            self.inside(id, Form::Branch, &parse_quote!((#then_branch, #otherwise)), |this| {
                this.arm_of_branch(&mut then_branch);
                this.arm_of_branch(&mut otherwise);
            });
        let code = self.expand_branch(&construct, &constructor, *cond, [then_branch, otherwise]);
        // Like an `if`, and unlike a bare block, a `match` finds a type that suits both arms.
        parse_quote_spanned!(generated(span)=> #(#attrs)* match () { () => #code })
    }

    fn arm_of_branch(&mut self, arm: &mut Block) {
        self.scoped(|this| {
            arm.stmts.iter_mut().for_each(|statement| this.visit_stmt_mut(statement));
            if let Some(Stmt::Expr(tail, None)) = arm.stmts.last_mut() {
                this.share(tail, true);
            }
        });
    }

    fn expand_branch(
        &mut self,
        construct: &Construct,
        constructor: &Ident,
        condition: Expr,
        arms: [Block; 2],
    ) -> TokenStream {
        let span = constructor.span();
        let (names, whole, private) =
            (Names::new(construct.id), label("branch", construct.id), private(span));
        let Names { object, region, proof } = &names;
        let [kept, held, jumps] =
            ["kept", "held", "jumps"].map(|name| Ident::new(name, generated(span)));
        let (slots, holds) =
            (construct.variables.slots(proof), construct.variables.holds(proof, condition.span()));

        // These calls report the line of the `if`.
        let condition = typed_condition(condition);
        let new = quote_spanned!(span=> #private::Branch::#constructor(#condition));
        let moves = construct.variables.moved(proof).map(|views| quote!(#object.moves(#views);));
        let begin = quote_spanned!(span=> #object.begin(#slots); #moves);
        let switch = quote_spanned!(span=> #object.switch(#slots););
        let finish = quote_spanned!(span=> #object.finish(#proof.value_of(&mut #kept), #slots));

        let begin =
            names.if_traced(span, quote!(#begin #held = ::core::option::Option::Some(#holds);));
        let [then, otherwise] = arms.map(|arm| {
            // With the arm's own span, a host value is reported on the arm.
            let value = Ident::new("__onnxdsl_value", arm.span());
            let keep = quote_spanned!(arm.span()=> #object.proof().value(#value));
            quote_spanned!(generated(span)=> #region: {
                #[allow(clippy::diverging_sub_expression, unused_variables)]
                let #value = #arm;
                #[allow(unreachable_code)]
                match #object.traced() {
                    ::core::option::Option::None => break #whole #value,
                    ::core::option::Option::Some(_) => #kept = ::core::option::Option::Some(#keep),
                }
            })
        });
        let (guard, all_jumped) = (
            self.guard_after(construct, span, &jumps),
            self.after_all_paths_jumped(construct, span),
        );
        let aliases = construct.variables.aliases(&self.aliased);
        quote_spanned!(generated(span)=> #whole: {
            #aliases
            let mut #object = #new;
            let (mut #kept, mut #held) = (::core::option::Option::None, ::core::option::Option::None);
            #begin
            if #object.takes_then() {
                #then
                #[allow(unreachable_code, unused_variables)]
                {
                    let #proof = #object.proof();
                    #switch
                }
            }
            #otherwise
            #[allow(unreachable_code)]
            {
                let #proof = #object.proof();
                #private::holds(&#held);
                let #jumps = #finish;
                #guard
                match #proof.result(#kept) {
                    ::core::option::Option::Some(value) => value,
                    ::core::option::Option::None => { #all_jumped }
                }
            }
        })
    }
}

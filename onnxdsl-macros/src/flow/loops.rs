//! `while`, `for` and `loop`.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Expr, ExprForLoop, ExprWhile, Ident, Label, Lifetime, parse_quote, parse_quote_spanned};

use super::branches::typed_condition;
use super::scopes::Lexical;
use super::{Construct, Flow, Form, Names, label};
use crate::rewrite::{into_bare, mixed_range};
use crate::{generated, private};

/// The parts of a loop's expansion that `while` and `for` fill differently.
struct Parts {
    span: Span,
    /// The condition or the iterable.
    reason: Span,
    /// What comes before the tracer's step at the start of each trip, and what comes after.
    test: TokenStream,
    trip: TokenStream,
}

/// Every loop has a label, as a jump inside a labelled block must name one.
fn label_of(own: Option<&Label>, id: u32) -> Lifetime {
    own.map_or_else(|| label("repeat", id), |own| own.name.clone())
}

impl Flow {
    pub(super) fn host_loop(&mut self, expr: &mut Expr) {
        let id = self.next_id();
        let (own, condition, body) = match expr {
            Expr::Loop(repeat) => (&mut repeat.label, None, &mut repeat.body),
            Expr::While(repeat) => (&mut repeat.label, Some(&mut *repeat.cond), &mut repeat.body),
            _ => unreachable!("only `loop` and `while let` get here"),
        };
        let name = label_of(own.as_ref(), id);
        self.inside(id, Form::HostLoop(name.clone()), &Expr::PLACEHOLDER, |this| {
            condition.into_iter().for_each(|condition| this.visit_expr_mut(condition));
            this.block(body);
        });
        own.get_or_insert_with(|| parse_quote!(#name:));
    }

    pub(super) fn while_loop(&mut self, repeat: ExprWhile) -> Expr {
        let code = Expr::While(repeat.clone());
        let ExprWhile { attrs, label, while_token, mut cond, mut body } = repeat;
        let (id, span, reason) = (self.next_id(), while_token.span, cond.span());
        let name = label_of(label.as_ref(), id);
        // The loop's kind is inferred from the condition, so nothing in there can ask for it.
        self.inside(id, Form::Condition(name.clone()), &code, |this| {
            this.visit_expr_mut(&mut cond)
        });
        let construct =
            self.inside(id, Form::Loop(name.clone()), &code, |this| this.block(&mut body));

        let (object, private, condition) =
            (Names::new(id).object, private(span), typed_condition(*cond));
        let test = quote_spanned!(span=> #object.test(#condition));
        let test = quote_spanned!(generated(span)=> if #test {} else { break #name; });
        let trips =
            self.expand_loop(&construct, &name, Parts { span, reason, test, trip: quote!(#body) });
        parse_quote_spanned!(generated(span)=> #(#attrs)* {
            let mut #object = #private::Looping::for_while(#id);
            #trips
        })
    }

    pub(super) fn for_loop(&mut self, each: ExprForLoop) -> Expr {
        let ExprForLoop { attrs, label, for_token, pat, mut expr, mut body, .. } = each;
        let (id, span, reason) = (self.next_id(), for_token.span, expr.span());
        let name = label_of(label.as_ref(), id);
        self.visit_expr_mut(&mut expr);
        let announce = self.announce_items(id, &pat, &body);
        let construct =
            self.inside(id, Form::Loop(name.clone()), &parse_quote!(|#pat| #body), |this| {
                this.scopes.bind_pattern(&pat);
                this.block(&mut body);
            });

        let (object, private) = (Names::new(id).object, private(span));
        let (iterable, items) =
            (mixed_range(into_bare(*expr)), Ident::new("items", generated(reason)));
        let start =
            quote_spanned!(span=> #private::Probe(&#items).__iteration().start(#id, #items));
        let next = quote_spanned!(span=> #object.next_item());
        // As in Rust's own `for`, what the pattern does not bind lives to the end of the trip.
        let trip = quote_spanned!(generated(span)=> match #next {
            ::core::option::Option::Some(#pat) => #body
            ::core::option::Option::None => break #name,
        });
        let trips =
            self.expand_loop(&construct, &name, Parts { span, reason, test: quote!(), trip });
        parse_quote_spanned!(generated(span)=> #(#attrs)* {
            match (#iterable,) {
                (#items,) => {
                    let mut #object = #start;
                    #announce
                    #trips
                }
            };
        })
    }

    fn expand_loop(&mut self, construct: &Construct, name: &Lifetime, parts: Parts) -> TokenStream {
        let Parts { span, reason, test, trip } = parts;
        let (names, private) = (Names::new(construct.id), private(span));
        let Names { object, region, proof } = &names;
        let [held, jumps] = ["held", "jumps"].map(|name| Ident::new(name, generated(span)));
        let (slots, holds) =
            (construct.variables.slots(proof), construct.variables.holds(proof, reason));
        let advance = quote_spanned!(span=> #object.advance(#slots));
        let guard = self.guard_after(construct, span, &jumps);
        let advance = names.if_traced(
            span,
            quote_spanned!(generated(span)=>
                #private::holds(&#held);
                if let ::core::option::Option::Some(#jumps) = #advance {
                    #guard
                    break #name;
                }
                #held = ::core::option::Option::Some(#holds);
            ),
        );
        let end_body = names.if_traced(span, quote_spanned!(span=> #object.end_body(#slots);));
        let aliases = construct.variables.aliases(&self.aliased);
        quote_spanned!(generated(span)=>
            #aliases
            let mut #held = ::core::option::Option::None;
            #name: loop {
                #test
                #advance
                #region: {
                    #trip
                }
                #end_body
            }
        )
    }
}

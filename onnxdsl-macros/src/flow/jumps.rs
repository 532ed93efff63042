//! `break`, `continue` and `return`, and the bodies that `return` leaves.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::visit_mut::VisitMut;
use syn::{
    Block, Expr, ExprClosure, Ident, Lifetime, Pat, ReturnType, Type, parse_quote,
    parse_quote_spanned,
};

use super::mentions::names_in;
use super::parameters::{ByValue, announce};
use super::scopes::Lexical;
use super::variables::Variables;
use super::{Construct, Flow, Form, Names, label};
use crate::{generated, private};

/// The function or closure that is being rewritten.
#[derive(Default)]
pub(super) struct Function {
    /// Outermost first.
    pub(super) constructs: Vec<Construct>,
    /// Bindings below this one belong to the function round a closure.
    pub(super) first_own: u32,
    /// Bindings from this one on are no parameters. It is set along with `exit`.
    pub(super) first_local: u32,
    /// What its caller can see it change.
    pub(super) variables: Variables,
    /// Set if a `return` could be traced.
    exit: Option<Exit>,
}

struct Exit {
    body: Lifetime,
    /// `: Type`, where the result's type can be written.
    annotation: TokenStream,
}

impl Function {
    pub(super) fn can_return_early(&self) -> bool {
        self.exit.is_some()
    }

    pub(super) fn innermost_traceable(&self) -> Option<&Construct> {
        self.constructs.iter().rfind(|construct| construct.is_traceable())
    }

    /// The traceable constructs round `inner` that its jumps can end, innermost first.
    pub(super) fn ended_with(
        &self,
        inner: &Construct,
    ) -> impl DoubleEndedIterator<Item = &Construct> {
        let ended = inner.left_to.map_or(&[][..], |depth| &self.constructs[depth..]);
        ended.iter().rev().filter(|outer| outer.is_traceable())
    }
}

pub(super) fn returned() -> Ident {
    Ident::new("returned", Span::mixed_site())
}

/// The borrows that keep the caller's host state as it is, from a traced `return` on.
pub(super) fn held_to_end(span: Span) -> Ident {
    Ident::new("held_to_end", generated(span))
}

impl Flow {
    pub(super) fn closure_body(&mut self, first_own: u32, closure: &mut ExprClosure) {
        let (body, span) = (&closure.body, closure.or1_token.span);
        if closure.asyncness.is_some() {
            return;
        }
        if !returns_conditionally(body) {
            let outer = std::mem::replace(
                &mut self.function,
                Function { first_own, ..Function::default() },
            );
            self.visit_expr_mut(&mut closure.body);
            self.function = outer;
            return;
        }
        let returns = match &closure.output {
            ReturnType::Type(_, ty) => Some(&**ty),
            ReturnType::Default => None,
        };
        let mut block = match &**body {
            Expr::Block(block) if block.label.is_none() => block.block.clone(),
            _ => parse_quote_spanned!(generated(span)=> { #body }),
        };
        // A type that is left to inference cannot be asked about yet.
        let is_written_out =
            |input: &Pat| !names_in(input.to_token_stream()).iter().any(|it| it == "_");
        let can_ask = closure.inputs.iter().all(is_written_out);
        let names: Vec<_> =
            self.scopes.since(first_own).map(|it| (it.id, it.name.clone())).collect();
        let by_value = names.into_iter().filter(|(id, _)| can_ask && !self.scopes.is_lent(*id));
        let by_value: Vec<_> =
            by_value.map(|(_, name)| ByValue { name, is_pure_closure: false }).collect();
        self.function(span, first_own, &by_value, returns, &mut block);
        *closure.body = parse_quote!(#block);
    }

    pub(super) fn function(
        &mut self,
        span: Span,
        first_own: u32,
        by_value: &[ByValue],
        returns: Option<&Type>,
        body: &mut Block,
    ) {
        let mut function = Function { first_own, ..Function::default() };
        let [object, result, proof] =
            ["body", "result", "proof"].map(|name| Ident::new(name, Span::mixed_site()));
        let (code, mut takes): (Expr, _) = (parse_quote!(#body), quote!());
        if returns_conditionally(&code) {
            function.first_local = self.scopes.next_id;
            takes = announce(by_value, body, &self.scopes, (&object, &proof));
            let text = returns.map(|ty| ty.to_token_stream().to_string()).unwrap_or_default();
            let can_be_written = !text.split(' ').any(|word| matches!(word, "impl" | "!" | ""));
            // A result that borrows from the variables could not be traced, and would clash.
            let can_carry = can_be_written && !text.contains(['&', '\'']);
            function.variables = Variables::of(&code, &self.scopes, first_own).seen_by_caller(
                &self.scopes,
                first_own,
                can_carry,
            );
            let annotation = if can_be_written { quote!(: #returns) } else { quote!() };
            function.exit = Some(Exit { body: label("body", self.next_id()), annotation });
        }
        let outer = std::mem::replace(&mut self.function, function);
        self.block(body);
        let Function { exit, variables, .. } = std::mem::replace(&mut self.function, outer);
        let Some(Exit { body: name, annotation }) = exit else { return };

        let (private, returned) = (private(span), returned());
        let views = variables.views(&proof);
        let (slots, aliases, held) =
            (variables.slots(&proof), variables.aliases(&self.aliased), held_to_end(span));
        let enter = quote_spanned!(span=> #private::FunctionBody::enter());
        let finish = quote_spanned!(span=> #object.finish(&mut #result, #returned, #slots));
        *body = parse_quote_spanned!(generated(span)=> {
            #[allow(unused_mut, unused_variables)]
            let (mut #object, mut #returned, #proof) = (#enter, #private::Returned::none(), #private::Traced);
            #[allow(unused_mut)]
            let mut #held = #private::Held::default();
            if #object.is_exported() {
                #object.carries(#views);
                #takes
            }
            #aliases
            let mut #result #annotation = #name: #body;
            #private::holds(&#held);
            #finish;
            #result
        });
    }

    pub(super) fn jump(&mut self, expr: &mut Expr) {
        syn::visit_mut::visit_expr_mut(self, expr);
        let (span, private) = (expr.span(), private(Span::call_site()));
        let (written, variant) = match expr {
            Expr::Break(jump) => (&mut jump.label, quote!(Break)),
            Expr::Continue(jump) => (&mut jump.label, quote!(Continue)),
            _ => return self.early_return(expr),
        };
        let is_target = |construct: &Construct| match (&construct.kind, &*written) {
            (Form::Loop(_) | Form::HostLoop(_) | Form::Condition(_), None) => true,
            (
                Form::Loop(name) | Form::HostLoop(name) | Form::Condition(name) | Form::Block(name),
                Some(label),
            ) => name == label,
            _ => false,
        };
        let Some(depth) = self.function.constructs.iter().rposition(is_target) else { return };
        let Construct { id, kind, .. } = &self.function.constructs[depth];
        let (Form::Loop(name) | Form::HostLoop(name) | Form::Condition(name)) = kind else {
            return;
        };
        let id = *id;
        written.get_or_insert_with(|| name.clone());
        for left in &mut self.function.constructs[depth + 1..] {
            left.left_to = Some(left.left_to.map_or(depth, |earlier| earlier.min(depth)));
        }
        let traced =
            self.traced_jump(depth, span, &quote!(#private::Jump::#variant(#id)), &quote!());
        *expr = parse_quote_spanned!(generated(span)=> { #traced #expr });
    }

    fn early_return(&mut self, expr: &mut Expr) {
        let (Expr::Return(jump), true) = (&mut *expr, self.function.exit.is_some()) else { return };
        let (span, private, returned) =
            (jump.return_token.span, private(Span::call_site()), returned());
        let mut given = jump.expr.take().map_or_else(|| parse_quote!(()), |given| *given);
        self.share(&mut given, false);
        for left in &mut self.function.constructs {
            (left.left_to, left.is_left_by_return) = (Some(0), true);
        }

        let (value, proof) = (Ident::new("value", generated(span)), Names::new(0).proof);
        let keep = quote_spanned!(span=> #proof.returns(&mut #returned, #value););
        let traced = self.traced_jump(0, span, &quote!(#private::Jump::Return), &keep);
        let Exit { body, annotation } = self.function.exit.as_ref().expect("it was checked above");
        *expr = parse_quote_spanned!(generated(span)=> {
            let #value #annotation = #given;
            #traced
            break #body #value
        });
    }

    /// Ends the innermost traced region from `depth` on, if there is one, with the jump's flag set.
    fn traced_jump(
        &self,
        depth: usize,
        span: Span,
        jump: &TokenStream,
        keep: &TokenStream,
    ) -> TokenStream {
        let left = &self.function.constructs[depth..];
        let traceable =
            left.iter().enumerate().rev().filter(|(_, construct)| construct.is_traceable());
        let exits = traceable.map(|(position, construct)| {
            let proof = Names::new(construct.id).proof;
            let loops = left[..position].iter().filter_map(|outer| {
                let object = Names::new(outer.id).object;
                match outer.kind {
                    Form::Branch | Form::Block(_) => None,
                    Form::Loop(_) => Some(quote!(#object.is_traced())),
                    Form::HostLoop(_) | Form::Condition(_) => Some(quote!(false)),
                }
            });
            let flag = quote_spanned!(span=> #proof.jump(#jump, &[#(#loops),*]););
            construct.leave(span, &quote!(#flag #keep))
        });
        exits.collect()
    }

    /// Runs `code` and ends the innermost traced region, if there is one: a construct, or the rest
    /// of the body after a traced `return`.
    pub(super) fn leave_any_region(&self, span: Span, code: &TokenStream) -> TokenStream {
        let traceable = self.function.constructs.iter().rev().filter(|it| it.is_traceable());
        let exits = traceable.map(|construct| construct.leave(span, code));
        let (private, returned, proof) = (private(span), returned(), Names::new(0).proof);
        let last = self.function.exit.as_ref().map(|Exit { body, .. }| {
            quote_spanned!(generated(span)=> if #returned.is_traced() {
                #[allow(unused_variables)]
                let #proof = #private::Traced;
                #code
                break #body #returned.take();
            })
        });
        quote!(#(#exits)* #last)
    }

    /// An `if` whose arms both jumped has no value, and ends the traced region round it too.
    pub(super) fn after_all_paths_jumped(&self, branch: &Construct, span: Span) -> TokenStream {
        if branch.is_left_by_panic {
            let (exits, private) = (self.leave_any_region(span, &quote!()), private(span));
            return quote_spanned!(span=> #exits #private::every_path_panics());
        }
        let ended = self.function.ended_with(branch);
        let exits = ended.map(|outer| outer.leave(Span::call_site(), &quote!()));
        let last = match (&self.function.exit, returned()) {
            (Some(Exit { body, .. }), returned) if branch.is_left_by_return => {
                quote!(break #body #returned.take())
            }
            _ => quote!(::core::unreachable!()),
        };
        quote!(#(#exits)* #last)
    }
}

/// Whether a `return` of this body lies in a branch or loop.
pub(super) fn returns_conditionally(body: &Expr) -> bool {
    #[derive(Default)]
    struct Finder {
        depth: usize,
        found: bool,
    }

    impl Visit<'_> for Finder {
        fn visit_expr(&mut self, expr: &Expr) {
            let nests =
                usize::from(matches!(expr, Expr::If(_) | Expr::While(_) | Expr::ForLoop(_)));
            self.found |= self.depth > 0 && matches!(expr, Expr::Return(_));
            self.depth += nests;
            if !matches!(expr, Expr::Closure(_) | Expr::Async(_)) {
                visit::visit_expr(self, expr);
            }
            self.depth -= nests;
        }

        fn visit_item(&mut self, _: &syn::Item) {}
    }

    let mut finder = Finder::default();
    finder.visit_expr(body);
    finder.found
}

//! The parameters that a body takes by value, which may still be a way to the caller's state.
//!
//! An alias, a generic type or a `self` hides what it holds. So the tracer is told of each, and of
//! what the body does with it after a `return`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Block, Expr, Generics, Ident, Stmt, Type, WherePredicate, parse_quote};

use super::jumps::returns_conditionally;
use super::mentions::{Mention, Usage, mentions, names_in};
use super::scopes::Scopes;
use super::variables::view_of;
use crate::private;

pub(super) struct ByValue {
    pub(super) name: Ident,
    /// Whether it is bound by `Fn`, and so cannot change what it captures.
    pub(super) is_pure_closure: bool,
}

/// Whether the type, or the generic parameter that it names, has a bound on this trait.
pub(super) fn is_bound_by(bound: &str, ty: &Type, generics: &Generics) -> bool {
    let has_it = |tokens: TokenStream| names_in(tokens).iter().any(|name| name == bound);
    let written = ty.to_token_stream().to_string();
    let declared = generics.type_params().filter(|param| param.ident == written);
    let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let required = predicates.filter(|predicate| {
        matches!(predicate, WherePredicate::Type(it) if it.bounded_ty.to_token_stream().to_string() == written)
    });
    has_it(quote!(#ty #(#declared)* #(#required)*))
}

/// The calls that tell `object`, the tracer's `FunctionBody`, of the parameters `body` may use up.
pub(super) fn announce(
    parameters: &[ByValue],
    body: &Block,
    scopes: &Scopes,
    (object, proof): (&Ident, &Ident),
) -> TokenStream {
    let returns = |statement: &Stmt| returns_conditionally(&parse_quote!({ #statement }));
    let first = body.stmts.iter().position(returns).unwrap_or(0);
    let past_last = body.stmts.iter().rposition(returns).map_or(0, |last| last + 1);
    let uses_in = |statements: &[Stmt]| mentions(&parse_quote!({ #(#statements)* }), scopes);
    let (anywhere, at_end) = (uses_in(&body.stmts), uses_in(&body.stmts[past_last..]));
    let later = with_sources(uses_in(&body.stmts[first..]), &body.stmts[..first], scopes);
    let rebound: Vec<Ident> = body.stmts[..past_last].iter().flat_map(declared_by).collect();

    let calls = parameters.iter().filter(|it| has(&anywhere, &it.name)).map(|parameter| {
        let ByValue { name, is_pure_closure } = parameter;
        let is_passed =
            |it: &Mention| it.name == *name && it.usage == Usage::Passed && it.fields.is_empty();
        let (is_used, is_moved) =
            (has(&later, name), at_end.iter().any(is_passed) && !rebound.contains(name));
        let (text, tensors, private) =
            (name.unraw().to_string(), view_of(name, proof), private(name.span()));
        let described = quote!(#private::Parameter {
            name: #text,
            tensors: #tensors,
            is_harmless: #proof.probe(&#name).__is_clone() | #is_pure_closure,
            is_used_after_return: #is_used,
            is_moved_after_return: #is_moved,
        });
        quote_spanned!(name.span()=> #object.takes(&#name, ::onnxdsl::host!(#described));)
    });
    calls.collect()
}

fn has(mentions: &[Mention], name: &Ident) -> bool {
    mentions.iter().any(|mention| mention.name == *name)
}

fn declared_by(statement: &Stmt) -> Vec<Ident> {
    let Stmt::Local(local) = statement else { return Vec::new() };
    names_in(local.pat.to_token_stream())
}

/// Adds what the variables among `uses` were made from, as in `let mut items = list.into_iter();`.
fn with_sources(mut uses: Vec<Mention>, earlier: &[Stmt], scopes: &Scopes) -> Vec<Mention> {
    for statement in earlier.iter().rev() {
        if declared_by(statement).iter().any(|name| has(&uses, name)) {
            let code: Expr = parse_quote!({ #statement });
            uses.extend(mentions(&code, scopes));
        }
    }
    uses
}

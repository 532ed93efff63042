//! The outer variables of one branch, loop or body, and the code that hands them to the tracer.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Expr, Ident, Member};

use super::mentions::{Mention, Usage, mentions};
use super::scopes::{Access, Scopes};
use crate::{generated, private};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Treatment {
    /// It is assigned, so it must be made of tensors.
    Carry,
    /// Its type decides.
    CarryOrHold,
    /// It cannot be borrowed mutably, but may hold a `&mut`.
    HoldIfHost,
    /// It belongs to the function round a closure, which must not start to capture it mutably.
    Hold,
}

#[derive(Clone)]
struct Place {
    name: Ident,
    binding: u32,
    /// `x`, `*x` or `x.field`.
    tokens: TokenStream,
    text: String,
    treatment: Treatment,
}

#[derive(Clone, Default)]
pub(super) struct Variables(Vec<Place>);

impl Variables {
    /// Bindings below `first_own` were made outside the innermost closure.
    pub(super) fn of(code: &Expr, scopes: &Scopes, first_own: u32) -> Self {
        let all = mentions(code);
        let mut places = Vec::<Place>::new();
        for mention in &all {
            let Some(binding) = scopes.find(&mention.name) else { continue };
            let same_name: Vec<&Mention> =
                all.iter().filter(|other| other.name == mention.name).collect();
            let is_assigned = same_name.iter().any(|other| other.usage == Usage::Assigned);
            let access = match binding.access {
                Access::Plain if is_assigned => Access::Reference,
                Access::Plain if same_name.iter().any(|other| other.usage == Usage::Set) => {
                    continue;
                }
                access => access,
            };
            // Behind a reference, fields go one by one: `self` seldom consists of tensors alone.
            let by_field =
                access == Access::Reference && same_name.iter().all(|other| other.field.is_some());
            let field = mention.field.as_ref().filter(|_| by_field);
            let mut uses =
                same_name.iter().filter(|other| field.is_none() || other.field.as_ref() == field);
            let treatment = match access {
                Access::Plain => Treatment::HoldIfHost,
                _ if uses.any(|other| other.usage > Usage::Unclear) => Treatment::Carry,
                _ if binding.id < first_own => Treatment::Hold,
                _ => Treatment::CarryOrHold,
            };
            let place = Place::new(&mention.name, binding.id, access, field, treatment);
            if places.iter().all(|known| known.text != place.text) {
                places.push(place);
            }
        }
        Self(places)
    }

    /// What a function's caller can see it change.
    pub(super) fn behind_references(mut self, scopes: &Scopes) -> Self {
        self.0.retain(|place| {
            scopes.find(&place.name).is_some_and(|binding| binding.access == Access::Reference)
        });
        self.0.iter_mut().for_each(|place| place.treatment = Treatment::CarryOrHold);
        self
    }

    /// Those of `all` that can be named here, each once.
    pub(super) fn in_scope<'a>(all: impl Iterator<Item = &'a Self>, scopes: &Scopes) -> Self {
        let mut places = Vec::<Place>::new();
        for place in all.flat_map(|variables| &variables.0) {
            let is_visible =
                scopes.find(&place.name).is_some_and(|binding| binding.id == place.binding);
            if is_visible && places.iter().all(|known| known.text != place.text) {
                places.push(place.clone());
            }
        }
        Self(places)
    }

    fn changing(&self) -> impl Iterator<Item = &Place> {
        self.0
            .iter()
            .filter(|place| matches!(place.treatment, Treatment::Carry | Treatment::CarryOrHold))
    }

    /// A slice of slots, through which the tracer reads and replaces the variables.
    pub(super) fn slots(&self, proof: &Ident) -> TokenStream {
        let slots = self.changing().map(|place| {
            let (variable, tokens, span) =
                (place.variable(), &place.tokens, generated(place.name.span()));
            let borrowed = quote_spanned!(place.name.span()=> &mut #tokens);
            match place.treatment {
                Treatment::Carry => quote_spanned!(span=> #proof.assigned(#variable, #borrowed)),
                _ => place.if_carried(proof, quote!(assigned(#variable, #borrowed))),
            }
        });
        quote!(&mut [#(#slots),*])
    }

    /// An array of views, through which the tracer reads the variables.
    pub(super) fn views(&self, proof: &Ident) -> TokenStream {
        let views = self.changing().map(|place| {
            let (variable, tokens) = (place.variable(), &place.tokens);
            place.if_carried(proof, quote!(view(#variable, &#tokens)))
        });
        quote!([#(#views),*])
    }

    /// A tuple that keeps host variables borrowed. rustc points at `condition` as the reason.
    pub(super) fn holds(&self, proof: &Ident, condition: Span) -> TokenStream {
        let span = generated(condition);
        let holds = self.0.iter().filter_map(|Place { tokens, treatment, .. }| match treatment {
            Treatment::Carry => None,
            Treatment::Hold => Some(quote_spanned!(span=> &#tokens)),
            _ => Some(quote_spanned!(span=> #proof.probe(&#tokens).__hold())),
        });
        quote_spanned!(span=> (#(#holds,)*))
    }
}

impl Place {
    fn new(
        name: &Ident,
        binding: u32,
        access: Access,
        field: Option<&Member>,
        treatment: Treatment,
    ) -> Self {
        let (tokens, text) = match (access, field) {
            (_, Some(field)) => {
                (quote!(#name.#field), format!("{name}.{}", field.to_token_stream()))
            }
            (Access::Reference, None) => {
                (quote_spanned!(generated(name.span())=> *#name), name.to_string())
            }
            _ => (quote!(#name), name.to_string()),
        };
        Self { name: name.clone(), binding, tokens, text, treatment }
    }

    fn variable(&self) -> TokenStream {
        let (private, binding, text) = (private(Span::call_site()), self.binding, &self.text);
        quote!(#private::Variable(#binding, #text))
    }

    /// For a host value the call is unreachable, so its borrow does not clash with the hold.
    fn if_carried(&self, proof: &Ident, call: TokenStream) -> TokenStream {
        let tokens = &self.tokens;
        quote_spanned!(generated(self.name.span())=> match #proof.probe(&#tokens).__carried() {
            #[allow(unreachable_code)]
            ::core::option::Option::Some(carried) => carried.get().#call,
            ::core::option::Option::None => ::core::option::Option::None,
        })
    }
}

//! The outer variables of one branch, loop or body, and the code that hands them to the tracer.

use std::collections::BTreeSet;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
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
    /// It must not change, whatever its type.
    Hold,
}

/// `x`, `*x` or `x.field`.
#[derive(Clone)]
struct Place {
    name: Ident,
    binding: u32,
    access: Access,
    fields: Vec<Member>,
    treatment: Treatment,
    /// Whether the code passes it to a function by value.
    is_passed: bool,
    /// Whether another variable has taken the name, so that only its alias reaches it.
    is_shadowed: bool,
}

#[derive(Clone, Default)]
pub(super) struct Variables(Vec<Place>);

impl Variables {
    /// Bindings below `first_own` were made outside the innermost closure.
    pub(super) fn of(code: &Expr, scopes: &Scopes, first_own: u32) -> Self {
        let (all, mut variables) = (mentions(code, scopes), Self::default());
        for group in grouped(all.iter(), |mention| mention.name.unraw()) {
            let name = &group[0].name;
            let Some(binding) = scopes.find(name) else { continue };
            let Some(access) = access_in(&group, binding.access) else { continue };
            let treatment = match access {
                Access::Plain => Treatment::HoldIfHost,
                // A closure must not start to capture it mutably.
                _ if binding.id < first_own => Treatment::Hold,
                _ => Treatment::CarryOrHold,
            };
            variables.add(Place::whole(name, binding.id, access, treatment), &group);
        }
        variables
    }

    /// A struct seldom consists of tensors alone, so its fields go one by one where they can. That
    /// takes a sign that they are writable, since one might lie behind a `&` or an `Rc`.
    fn add(&mut self, mut place: Place, uses: &[&Mention]) {
        let depth = place.fields.len();
        let is_assigned = uses.iter().any(|mention| mention.usage >= Usage::Set);
        let may_split = is_assigned || depth == 0 && place.access != Access::Mutable;
        if !may_split || uses.iter().any(|mention| mention.fields.len() == depth) {
            if is_assigned {
                place.treatment = Treatment::Carry;
            }
            place.is_passed =
                uses.iter().any(|it| it.usage == Usage::Passed && it.fields.len() == depth);
            return self.0.push(place);
        }
        for group in grouped(uses.iter().copied(), |mention| &mention.fields[depth]) {
            self.add(Place { fields: group[0].fields[..=depth].to_vec(), ..place.clone() }, &group);
        }
    }

    /// What a function's caller can see it change. After a traced `return`, whatever of this is
    /// not carried must stay as it is.
    pub(super) fn seen_by_caller(
        mut self,
        scopes: &Scopes,
        first_own: u32,
        can_carry: bool,
    ) -> Self {
        self.0.retain_mut(|place| {
            let is_captured = place.binding < first_own;
            place.treatment = match place.access {
                Access::Reference if can_carry && !is_captured => Treatment::CarryOrHold,
                Access::Reference => Treatment::Hold,
                Access::Mutable if is_captured => Treatment::Hold,
                _ if is_captured || scopes.is_lent(place.binding) => Treatment::HoldIfHost,
                _ => return false,
            };
            true
        });
        self
    }

    /// The same variables for use further in. Those that are shadowed there join `aliased`.
    pub(super) fn seen_from(&self, scopes: &Scopes, aliased: &mut BTreeSet<u32>) -> Self {
        let mut seen = self.clone();
        for place in &mut seen.0 {
            if scopes.find(&place.name).is_none_or(|binding| binding.id != place.binding) {
                place.is_shadowed = true;
                aliased.insert(place.binding);
            }
        }
        seen
    }

    /// A macro resolves a name where the macro is defined, so it reaches a shadowed variable.
    pub(super) fn aliases(&self, aliased: &BTreeSet<u32>) -> TokenStream {
        let needed = self.0.iter().filter(|place| aliased.contains(&place.binding));
        let definitions = needed.map(|place| {
            let (alias, name) = (place.alias(), &place.name);
            quote!(#[allow(unused_macros)] macro_rules! #alias { () => { #name }; })
        });
        definitions.collect()
    }

    /// A slice of slots, through which the tracer reads and replaces the variables.
    pub(super) fn slots(&self, proof: &Ident) -> TokenStream {
        let slots = self.0.iter().filter_map(|place| {
            let (variable, span) = (place.variable(), place.name.span());
            let borrowed = quote_spanned!(span=> &mut #place);
            place
                .if_carried(proof, quote_spanned!(generated(span)=> assigned(#variable, #borrowed)))
        });
        quote!(&mut [#(#slots),*])
    }

    /// A slice of views, through which the tracer reads the variables.
    pub(super) fn views(&self, proof: &Ident) -> TokenStream {
        let views = self.0.iter().filter_map(|place| place.view(proof));
        quote!(&[#(#views),*])
    }

    /// Views of the variables that the code takes by value, if there are any.
    pub(super) fn moved(&self, proof: &Ident) -> Option<TokenStream> {
        let moved =
            self.0.iter().filter(|it| it.is_passed && it.treatment == Treatment::HoldIfHost);
        let places = moved.map(|it| Place { treatment: Treatment::CarryOrHold, ..it.clone() });
        Some(Self(places.collect())).filter(|moved| !moved.0.is_empty()).map(|it| it.views(proof))
    }

    /// A tuple that keeps host variables borrowed. rustc points at `condition` as the reason.
    pub(super) fn holds(&self, proof: &Ident, condition: Span) -> TokenStream {
        let span = generated(condition);
        let holds = self.0.iter().filter_map(|place| match place.treatment {
            Treatment::Carry => None,
            Treatment::Hold => Some(quote_spanned!(span=> &#place)),
            _ => {
                let hold = Ident::new("__hold", generated(place.name.span()));
                Some(quote_spanned!(span=> #proof.probe(&#place).#hold()))
            }
        });
        quote_spanned!(span=> (#(#holds,)*))
    }
}

/// A view of a whole variable, which is `None` unless that is made of tensors.
pub(super) fn view_of(name: &Ident, proof: &Ident) -> TokenStream {
    Place::whole(name, 0, Access::Plain, Treatment::CarryOrHold).view(proof).unwrap_or_default()
}

/// How some code can change a variable, going by its `uses` where the declaration says too little.
/// `None` if the tracer cannot be handed it.
fn access_in(uses: &[&Mention], declared: Access) -> Option<Access> {
    let has = |usage| uses.iter().any(|mention| mention.usage == usage);
    let is_changed = uses.iter().any(|mention| mention.usage >= Usage::Borrowed);
    // A function or a variant can only be named. Anything with parts is a value.
    let is_value = uses.iter().any(|it| it.usage >= Usage::Unclear || !it.fields.is_empty());
    let may_be_static = uses[0].name.to_string().starts_with(char::is_uppercase);
    match declared {
        Access::Mutable | Access::Reference => Some(declared),
        Access::Unseen if is_changed => Some(Access::Mutable),
        Access::Unseen => (is_value && !may_be_static).then_some(Access::Plain),
        _ if has(Usage::Assigned) => Some(Access::Reference),
        Access::Late if has(Usage::Set) => None,
        // Only a macro that declared the name again can have made that legal.
        _ if has(Usage::Set) => Some(Access::Mutable),
        Access::PerhapsVariant => is_value.then_some(Access::Plain),
        Access::Plain | Access::Late => Some(Access::Plain),
    }
}

/// The items with equal keys, in the order in which each key first occurs.
fn grouped<T: Copy, K: PartialEq>(
    items: impl Iterator<Item = T>,
    key: impl Fn(T) -> K,
) -> Vec<Vec<T>> {
    let mut groups = Vec::<Vec<T>>::new();
    for item in items {
        match groups.iter_mut().find(|group| key(group[0]) == key(item)) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}

impl Place {
    fn whole(name: &Ident, binding: u32, access: Access, treatment: Treatment) -> Self {
        let (name, fields) = (name.clone(), Vec::new());
        Self { name, binding, access, fields, treatment, is_passed: false, is_shadowed: false }
    }

    fn alias(&self) -> Ident {
        format_ident!("shadowed{}", self.binding, span = Span::mixed_site())
    }

    fn variable(&self) -> TokenStream {
        let fields = self.fields.iter().map(|field| format!(".{}", field.to_token_stream()));
        let text = format!("{}{}", self.name.unraw(), fields.collect::<String>());
        let (private, binding) = (private(Span::call_site()), self.binding);
        quote!(#private::Variable(#binding, #text))
    }

    fn view(&self, proof: &Ident) -> Option<TokenStream> {
        let variable = self.variable();
        self.if_carried(
            proof,
            quote_spanned!(generated(self.name.span())=> view(#variable, &#self)),
        )
    }

    /// For a host value the call is unreachable, so its borrow does not clash with the hold.
    fn if_carried(&self, proof: &Ident, call: TokenStream) -> Option<TokenStream> {
        let span = generated(self.name.span());
        match self.treatment {
            Treatment::Carry => Some(quote_spanned!(span=> #proof.#call)),
            Treatment::CarryOrHold => {
                Some(quote_spanned!(span=> match #proof.probe(&#self).__carried() {
                    #[allow(unreachable_code)]
                    ::core::option::Option::Some(carried) => carried.get().#call,
                    ::core::option::Option::None => ::core::option::Option::None,
                }))
            }
            Treatment::HoldIfHost | Treatment::Hold => None,
        }
    }
}

impl ToTokens for Place {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { name, fields, .. } = self;
        if self.access == Access::Reference && fields.is_empty() {
            tokens.extend(quote_spanned!(generated(name.span())=> *));
        }
        let alias = self.alias();
        let root = if self.is_shadowed { quote!(#alias!()) } else { quote!(#name) };
        tokens.extend(quote_spanned!(name.span()=> #root #(.#fields)*));
    }
}

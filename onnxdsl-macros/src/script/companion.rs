//! The type beside a script, with its `export` and `verify`.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::visit_mut::VisitMut;
use syn::{
    GenericParam, Generics, Ident, ItemFn, Lifetime, Meta, ReturnType, Type, TypeParamBound,
    parse_quote,
};

use super::lifetimes::{Borrowing, impl_traits};
use super::options::Options;
use super::parameters::{Parameter, Role};
use crate::private;
use crate::shape::Shape;

pub(super) fn generate(
    function: &ItemFn,
    parameters: &[Parameter],
    options: &Options,
) -> TokenStream {
    if hides_its_result(function) {
        return TokenStream::new();
    }
    let (visibility, name) = (&function.vis, &function.sig.ident);
    let doc = format!("Exports and verifies the script `{}`.", name.unraw());
    let (export, verify) = (export(function, parameters, options), verify(function, parameters));
    quote! {
        #[doc = #doc]
        #[allow(non_camel_case_types, dead_code)]
        #visibility enum #name {}

        #[allow(dead_code, deprecated, mismatched_lifetime_syntaxes, clippy::all, clippy::pedantic)]
        impl #name {
            /// Prepares the script's export, with these host arguments.
            #[track_caller]
            #visibility #export

            /// Runs the script eagerly and as an exported graph, and panics if the results differ.
            #[track_caller]
            #visibility #verify
        }
    }
}

/// The `outputs(..)` option as an array of names with shapes.
pub(super) fn declared_outputs(options: &Options) -> TokenStream {
    let outputs = options.outputs.iter().map(|output| {
        let name = &output.name;
        let shape = output.shape.as_ref().unwrap_or(&Shape::UnknownRank);
        quote!((#name, #shape))
    });
    quote!([#(#outputs),*])
}

/// The lines of the doc comment, as a slice.
pub(super) fn doc_comment(function: &ItemFn) -> TokenStream {
    let lines = function.attrs.iter().filter_map(|attribute| match &attribute.meta {
        Meta::NameValue(pair) if pair.path.is_ident("doc") => Some(&pair.value),
        _ => None,
    });
    quote!(&[#(#lines),*])
}

fn export(function: &ItemFn, parameters: &[Parameter], options: &Options) -> TokenStream {
    let private = private(Span::call_site());
    let (name, span) = (&function.sig.ident, function.sig.ident.span());
    let lifetime = Lifetime::new("'export", Span::mixed_site());
    let (graph, outputs) =
        (Ident::new("graph", Span::mixed_site()), Ident::new("outputs", Span::mixed_site()));

    let mut generics = with_graph_result(function);
    let outlives: Vec<TokenStream> =
        (generics.lifetimes().map(|param| param.lifetime.to_token_stream()))
            .chain(generics.type_params().map(|param| param.ident.to_token_stream()))
            .collect();
    generics.make_where_clause().predicates.extend(
        outlives.iter().map(|param| -> syn::WherePredicate { parse_quote!(#param: #lifetime) }),
    );
    generics.params.insert(0, parse_quote!(#lifetime));
    let where_clause = &generics.where_clause;

    let host = parameters.iter().filter(|parameter| !parameter.is_input()).map(|parameter| {
        let (name, mut ty) = (&parameter.name, parameter.ty.clone());
        Borrowing { lifetime: &lifetime, enters_references: false }.visit_type_mut(&mut ty);
        quote!(#name: #ty)
    });
    let inputs = parameters.iter().filter_map(|parameter| {
        let Role::Input { shape, length } = &parameter.role else { return None };
        let (name, text, ty) = (&parameter.name, parameter.input_name(), parameter.owned_type());
        let shape = shape.as_ref().unwrap_or(&Shape::UnknownRank);
        let length = length.as_ref().map_or(quote!(None), |length| quote!(Some(#length)));
        let input = quote_spanned!(name.span()=> ::onnxdsl::__private::declare_input::<#ty>(#graph, #text, #shape, ::core::option::Option::#length));
        Some(quote!(#[allow(unused_mut)] let mut #name = #input;))
    });
    let arguments = parameters.iter().map(|parameter| {
        let name = &parameter.name;
        match parameter.reference().filter(|_| parameter.is_input()) {
            Some(syn::TypeReference { mutability, .. }) => quote!(&#mutability #name),
            None => quote!(#name),
        }
    });
    let docs = doc_comment(function);
    let separator = options.separator.as_ref().map(|text| quote!(.separator(#text)));
    let (text, declared, types) =
        (name.unraw().to_string(), declared_outputs(options), turbofish(function));
    let finish = quote_spanned!(span=> ::onnxdsl::__private::declare_outputs(#graph, #outputs, &#name #types(#(#arguments),*)));
    quote! {
        fn export #generics(#(#host),*) -> ::onnxdsl::Export<#lifetime> #where_clause {
            #private::export(#text, #docs, move |#graph| {
                #(#inputs)*
                let #outputs = &#declared;
                #finish;
            })
            #separator
        }
    }
}

fn verify(function: &ItemFn, parameters: &[Parameter]) -> TokenStream {
    let private = private(Span::call_site());
    let (name, returns, types) = (&function.sig.ident, &function.sig.output, turbofish(function));
    let (eager, inputs) =
        (Ident::new("eager", Span::mixed_site()), Ident::new("inputs", Span::mixed_site()));
    let mut generics = with_graph_result(function);

    // The script runs twice, so what it takes by value is cloned.
    let (mut declarations, mut copies) = (Vec::new(), Vec::new());
    for parameter in parameters {
        let (name, mut ty) = (&parameter.name, parameter.ty.clone());
        copies.push(match parameter.reference() {
            Some(syn::TypeReference { mutability, .. }) => quote!(&#mutability *#name),
            None => {
                require_clone(&mut ty, &mut generics);
                quote!(::core::clone::Clone::clone(&#name))
            }
        });
        declarations.push(quote!(#name: #ty));
    }
    let (graph, host): (Vec<_>, Vec<_>) =
        parameters.iter().partition(|parameter| parameter.is_input());
    let (graph, host) = (graph.iter().map(|input| &input.name), host.iter().map(|host| &host.name));
    let where_clause = &generics.where_clause;
    quote! {
        fn verify #generics(#(#declarations),*) #returns #where_clause {
            let #inputs = #private::Snapshot::of(&[#(&#graph),*]);
            let (#eager, #inputs) = #inputs.call(|| #name #types(#(#copies),*));
            #private::verify(Self::export #types(#(#host),*), #inputs, &#eager);
            #eager
        }
    }
}

/// The script's generics, with the condition that a graph can return its result.
///
/// A bound under `for<..>` is checked where the function is called. So a helper script that
/// returns something else compiles, and just cannot be exported.
fn with_graph_result(function: &ItemFn) -> Generics {
    let mut generics = function.sig.generics.clone();
    if let ReturnType::Type(_, result) = &function.sig.output
        && !mentions_impl_trait(result)
    {
        require(result, quote!(::onnxdsl::Values), &mut generics);
    }
    generics
}

fn require(ty: &Type, bound: TokenStream, generics: &mut Generics) {
    let mut ty = ty.clone();
    Borrowing { lifetime: &parse_quote!('any), enters_references: true }.visit_type_mut(&mut ty);
    generics.make_where_clause().predicates.push(parse_quote!(for<'any> #ty: #bound));
}

fn require_clone(ty: &mut Type, generics: &mut Generics) {
    struct Cloneable;
    impl VisitMut for Cloneable {
        fn visit_type_impl_trait_mut(&mut self, bounds: &mut syn::TypeImplTrait) {
            bounds.bounds.insert(0, parse_quote!(::core::clone::Clone));
        }
    }
    if mentions_impl_trait(ty) {
        return Cloneable.visit_type_mut(ty);
    }
    require(ty, quote!(::core::clone::Clone), generics);
}

/// Whether the result has an `impl Trait` that no graph can return, and that no bound can name.
fn hides_its_result(function: &ItemFn) -> bool {
    let ReturnType::Type(_, result) = &function.sig.output else { return false };
    let is_values = |bound: &TypeParamBound| {
        matches!(bound, TypeParamBound::Trait(bound)
            if bound.path.segments.last().is_some_and(|last| last.ident == "Values"))
    };
    impl_traits(result).iter().any(|opaque| !opaque.bounds.iter().any(is_values))
}

fn mentions_impl_trait(ty: &Type) -> bool {
    !impl_traits(ty).is_empty()
}

fn turbofish(function: &ItemFn) -> TokenStream {
    let arguments = function.sig.generics.params.iter().filter_map(|param| match param {
        GenericParam::Type(param) => Some(&param.ident),
        GenericParam::Const(param) => Some(&param.ident),
        GenericParam::Lifetime(_) => None,
    });
    quote!(::<#(#arguments),*>)
}

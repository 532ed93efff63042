//! The procedural macros of `onnxdsl`, which re-exports and documents them.

/// Returns an error that points at these tokens.
macro_rules! bail {
    ($tokens:expr, $($format:tt)+) => {
        return Err(syn::Error::new_spanned($tokens, format!($($format)+)))
    };
}

mod derive;
mod flow;
mod index;
mod lists;
mod literal;
mod rewrite;
mod script;
mod shape;

use proc_macro::TokenStream;
use proc_macro2::Span;
use quote::{ToTokens, quote_spanned};
use syn::parse_macro_input;

#[proc_macro_attribute]
pub fn script(options: TokenStream, item: TokenStream) -> TokenStream {
    script::expand(options.into(), parse_macro_input!(item)).into()
}

#[proc_macro_derive(Values, attributes(shape))]
pub fn values(item: TokenStream) -> TokenStream {
    derive::expand(parse_macro_input!(item)).unwrap_or_else(syn::Error::into_compile_error).into()
}

#[proc_macro]
pub fn ix(items: TokenStream) -> TokenStream {
    index::expand(items.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

#[proc_macro]
pub fn shape(sizes: TokenStream) -> TokenStream {
    parse_macro_input!(sizes as shape::Shape).into_token_stream().into()
}

#[doc(hidden)]
#[proc_macro]
pub fn row(elements: TokenStream) -> TokenStream {
    literal::row(elements.into()).into()
}

/// The one module that expansions reach into.
fn private(span: Span) -> proc_macro2::TokenStream {
    quote_spanned!(span=> ::onnxdsl::__private)
}

/// Points at the user's code, but counts as generated: lints pass over it and names are hygienic.
fn generated(span: Span) -> Span {
    Span::mixed_site().located_at(span)
}

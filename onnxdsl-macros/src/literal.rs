//! The innermost rows of `tensor![..]`.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::{quote, quote_spanned};

/// The elements as an array, with each string literal as a `String`. Each must be one group, as
/// `macro_rules!` makes of an expression.
pub(crate) fn row(elements: TokenStream) -> TokenStream {
    let elements = elements.into_iter().map(|element| match string(&element) {
        Some(span) => quote_spanned!(span=> ::std::string::String::from(#element)),
        None => element.into(),
    });
    quote!([#(#elements)*])
}

fn string(element: &TokenTree) -> Option<proc_macro2::Span> {
    match element {
        TokenTree::Literal(literal) => {
            matches!(syn::Lit::new(literal.clone()), syn::Lit::Str(_)).then(|| literal.span())
        }
        TokenTree::Group(group) if group.delimiter() == Delimiter::None => {
            let [only] = &Vec::from_iter(group.stream())[..] else { return None };
            string(only)
        }
        _ => None,
    }
}

//! `ix![..]`: NumPy's index syntax.

use proc_macro2::{Delimiter, Spacing, Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, Expr, ExprLit, Lit, Result};

use crate::private;
use crate::rewrite::{borrow, rewritten};

pub(crate) fn expand(tokens: TokenStream) -> Result<TokenStream> {
    let private = private(Span::call_site());
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let (mut items, mut ellipses) = (Vec::new(), Vec::new());
    for item in tokens.split_inclusive(|token| is_punct(token, ',')) {
        let item = match item {
            [comma] if is_punct(comma, ',') => {
                bail!(comma, "an item is missing before this comma; `:` keeps a whole axis")
            }
            [item @ .., comma] if is_punct(comma, ',') => item,
            item => item,
        };
        items.push(match item {
            [first, _, _] if item.iter().all(|token| is_punct(token, '.')) => {
                ellipses.push(first);
                quote!(#private::IndexItem::Ellipsis)
            }
            [only] if is_none(only) => quote!(#private::IndexItem::NewAxis),
            _ => value_or_slice(item)?,
        });
    }
    if let Some(second) = ellipses.get(1) {
        bail!(second, "an index has at most one ellipsis; write `:` for each axis to skip");
    }
    Ok(quote!({
        #[allow(unused_imports)]
        use #private::probes::*;
        #private::index([#(#items),*])
    }))
}

fn value_or_slice(tokens: &[TokenTree]) -> Result<TokenStream> {
    if let Some(third) = tokens.iter().filter(|token| is_punct(token, ':')).nth(2) {
        bail!(
            third,
            "a slice is `start:stop:step`, with at most two colons; put a path in parentheses"
        );
    }
    let mut parts = tokens.split(|token| is_punct(token, ':')).map(parse_part);
    let first = parts.next().transpose()?.flatten();
    let (start, stop) = match (first, parts.next().transpose()?) {
        // An integer, or a tensor of integers or booleans: its type decides.
        (Some(value), None) => return Ok(convert("index_item", value)),
        (start, stop) => (start, stop.flatten()),
    };
    let step = parts.next().transpose()?.flatten();
    if let Some(Expr::Lit(ExprLit { lit: Lit::Int(step), .. })) = &step
        && step.base10_digits() == "0"
    {
        bail!(step, "a slice's step cannot be zero");
    }
    let parts = [start, stop, step].map(|part| match part {
        Some(expr) => convert("slice_bound", expr),
        None => quote!(::core::option::Option::None),
    });
    let private = private(Span::call_site());
    Ok(quote!(#private::slice(#(#parts),*)))
}

fn parse_part(tokens: &[TokenTree]) -> Result<Option<Expr>> {
    let is_range = |pair: &&[TokenTree]| {
        matches!(&pair[0], TokenTree::Punct(dot) if dot.as_char() == '.' && dot.spacing() == Spacing::Joint)
            && is_punct(&pair[1], '.')
    };
    if let Some(dots) = tokens.windows(2).find(is_range) {
        let message = "`ix!` takes NumPy's syntax: write `start:stop` for a slice, or `...` for the axes between";
        return Err(Error::new(dots[0].span(), message));
    }
    match tokens {
        [] => Ok(None),
        [only] if is_none(only) => Ok(None),
        _ => syn::parse2(tokens.iter().cloned().collect()).map(Some).map_err(|cause| {
            let message = format!(
                "{cause}; an index item is an expression, `start:stop:step`, `...` or `None`"
            );
            Error::new(cause.span(), message)
        }),
    }
}

fn convert(function: &str, expr: Expr) -> TokenStream {
    let span = expr.span();
    let (private, function) = (private(span), syn::Ident::new(function, span));
    let argument = borrow(rewritten(expr));
    quote_spanned!(span=> #private::#function(#argument))
}

fn is_punct(token: &TokenTree, wanted: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == wanted)
}

fn is_none(token: &TokenTree) -> bool {
    match token {
        TokenTree::Ident(name) => name == "None",
        TokenTree::Group(group) => {
            group.delimiter() == Delimiter::None && group.stream().to_string() == "None"
        }
        _ => false,
    }
}

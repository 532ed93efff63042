//! `ix![..]`: NumPy's index syntax.

use proc_macro2::{Delimiter, Spacing, Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, Expr, ExprLit, Lit, Result};

use crate::{private, rewrite};

enum Subscript {
    Ellipsis(Span),
    NewAxis,
    /// An integer, or a tensor of integers or booleans: its type decides.
    Value(Expr),
    Slice(Box<[Option<Expr>; 3]>),
}

pub(crate) fn expand(tokens: TokenStream) -> Result<TokenStream> {
    let items = parse(tokens)?;
    let mut ellipses = items.iter().filter_map(|item| match item {
        Subscript::Ellipsis(span) => Some(*span),
        _ => None,
    });
    if let Some(second) = ellipses.nth(1) {
        return Err(Error::new(
            second,
            "an index has at most one ellipsis; write `:` for each axis to skip",
        ));
    }
    let private = private(Span::call_site());
    let items = items.into_iter().map(emit);
    Ok(quote!({
        #[allow(unused_imports)]
        use #private::probes::*;
        #private::index([#(#items),*])
    }))
}

fn parse(tokens: TokenStream) -> Result<Vec<Subscript>> {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let items = tokens.split_inclusive(|token| is_punct(token, ','));
    items
        .map(|item| match item {
            [comma] if is_punct(comma, ',') => Err(Error::new(
                comma.span(),
                "an item is missing before this comma; `:` keeps a whole axis",
            )),
            [item @ .., comma] if is_punct(comma, ',') => parse_item(item),
            item => parse_item(item),
        })
        .collect()
}

fn parse_item(tokens: &[TokenTree]) -> Result<Subscript> {
    match tokens {
        [first, _, _] if tokens.iter().all(|token| is_punct(token, '.')) => {
            return Ok(Subscript::Ellipsis(first.span()));
        }
        [only] if is_none(only) => return Ok(Subscript::NewAxis),
        _ => {}
    }
    if let Some(third) = tokens.iter().filter(|token| is_punct(token, ':')).nth(2) {
        let message =
            "a slice is `start:stop:step`, with at most two colons; put a path in parentheses";
        return Err(Error::new(third.span(), message));
    }
    let mut parts = tokens.split(|token| is_punct(token, ':')).map(parse_part);
    let first = parts.next().transpose()?.flatten();
    Ok(match (first, parts.next().transpose()?) {
        (Some(value), None) => Subscript::Value(value),
        (start, stop) => {
            let step = parts.next().transpose()?.flatten();
            if let Some(Expr::Lit(ExprLit { lit: Lit::Int(step), .. })) = &step
                && step.base10_digits() == "0"
            {
                return Err(Error::new(step.span(), "a slice's step cannot be zero"));
            }
            Subscript::Slice(Box::new([start, stop.flatten(), step]))
        }
    })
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

fn emit(item: Subscript) -> TokenStream {
    let private = private(Span::call_site());
    let convert = |function: &str, expr: Expr| {
        let span = expr.span();
        let (private, function) = (crate::private(span), syn::Ident::new(function, span));
        let argument = rewrite::borrowed_expression(expr);
        quote_spanned!(span=> #private::#function(#argument))
    };
    match item {
        Subscript::Ellipsis(_) => quote!(#private::IndexItem::Ellipsis),
        Subscript::NewAxis => quote!(#private::IndexItem::NewAxis),
        Subscript::Value(expr) => convert("index_item", expr),
        Subscript::Slice(parts) => {
            let parts = parts.map(|part| match part {
                Some(expr) => convert("slice_bound", expr),
                None => quote!(::core::option::Option::None),
            });
            quote!(#private::slice(#(#parts),*))
        }
    }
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

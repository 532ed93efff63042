//! The size lists of `#[shape(..)]`, `shape![..]` and `outputs(name = [..])`.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::spanned::Spanned;
use syn::{Block, Ident, LitInt, Result, Token, token};

use crate::{generated, private};

const SIZE_FORMS: &str =
    "a size is a name (`batch`), a number (`3`), `_`, or host code in braces (`{2 * n}`)";

pub(crate) enum Shape {
    UnknownRank,
    /// An expression for each.
    Sizes(Vec<TokenStream>),
}

impl Parse for Shape {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        if input.parse::<Option<Token![..]>>()?.is_some() {
            if !input.is_empty() {
                return Err(input.error(
                    "`..` stands alone, for an unknown rank; write `_` for each unknown size",
                ));
            }
            return Ok(Self::UnknownRank);
        }
        let mut sizes = Vec::new();
        while !input.is_empty() {
            sizes.push(parse_size(input)?);
            if !input.is_empty() && input.parse::<Option<Token![,]>>()?.is_none() {
                return Err(input.error(format!("expected `,`: {SIZE_FORMS}")));
            }
        }
        Ok(Self::Sizes(sizes))
    }
}

fn parse_size(input: ParseStream<'_>) -> Result<TokenStream> {
    let private = private(Span::call_site());
    if input.parse::<Option<Token![_]>>()?.is_some() {
        Ok(quote!(#private::Size::anonymous()))
    } else if input.peek(Token![-]) {
        Err(input.error("a size cannot be negative; write `_` for one that is unknown"))
    } else if input.peek(LitInt) {
        let size: i64 = input.parse::<LitInt>()?.base10_parse()?;
        Ok(quote!(#private::Size::fixed(#size)))
    } else if input.peek(token::Brace) {
        let block: Block = input.parse()?;
        let private = crate::private(block.span());
        let size = quote_spanned!(generated(block.span())=> *&#block);
        Ok(quote_spanned!(block.span()=> #private::Size::fixed(#size)))
    } else if input.peek(Ident) {
        let name = input.parse::<Ident>()?.unraw().to_string();
        Ok(quote!(#private::Size::named(#name)))
    } else {
        Err(input.error(SIZE_FORMS))
    }
}

impl ToTokens for Shape {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let private = private(Span::call_site());
        tokens.extend(match self {
            Self::UnknownRank => quote!(#private::unknown_rank()),
            Self::Sizes(sizes) => quote!(#private::shape([#(#sizes),*])),
        });
    }
}

impl Shape {
    /// The `#[shape(..)]` among these attributes, if there is one.
    pub(crate) fn among(attributes: &[syn::Attribute]) -> Result<Option<Self>> {
        let mut shapes = attributes.iter().filter(|attribute| attribute.path().is_ident("shape"));
        let Some(first) = shapes.next() else { return Ok(None) };
        if let Some(second) = shapes.next() {
            bail!(second, "a value has one `#[shape]`; remove this one");
        }
        match &first.meta {
            syn::Meta::List(sizes) => sizes.parse_args().map(Some),
            other => bail!(other, "write `#[shape(batch, 3)]`, or `#[shape()]` for a scalar"),
        }
    }
}

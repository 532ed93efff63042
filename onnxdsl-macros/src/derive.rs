//! `#[derive(Values)]`.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Member, Result, parse_quote};

use crate::private;
use crate::shape::Shape;

pub(crate) fn expand(mut item: DeriveInput) -> Result<TokenStream> {
    let Data::Struct(data) = &item.data else {
        bail!(
            item.ident,
            "`Values` is derived for a struct; a graph cannot choose between variants"
        );
    };
    let private = private(Span::call_site());
    let (mut flatten, mut assemble, mut visit) = (Vec::new(), Vec::new(), Vec::new());
    let is_generic = !item.generics.params.is_empty();
    for (field, member) in data.fields.iter().zip(data.fields.members()) {
        let name = match &member {
            Member::Named(name) => name.unraw().to_string(),
            Member::Unnamed(position) => position.index.to_string(),
        };
        let (ty, span) = (&field.ty, field.ty.span());
        let (method, shape) = match Shape::among(&field.attrs)? {
            Some(shape) => (quote_spanned!(span=> shaped_part), quote!(#shape,)),
            None => (quote_spanned!(span=> part), quote!()),
        };
        let (into, source, visitor, this) =
            (quote!(into), quote!(source), quote!(visitor), quote!(self));
        flatten.push(quote_spanned!(span=> #into.#method(#name, #shape &#this.#member)?;));
        assemble.push(quote_spanned!(span=> #member: #source.#method(#name, #shape)?));
        visit.push(quote_spanned!(span=> #private::Carried::visit(&mut #this.#member, #visitor);));
        if is_generic {
            let bound = parse_quote!(#ty: ::onnxdsl::FromValues);
            item.generics.make_where_clause().predicates.push(bound);
        }
    }
    let (name, (generics, arguments, bounds)) = (&item.ident, item.generics.split_for_impl());
    Ok(quote! {
        #[automatically_derived]
        impl #generics ::onnxdsl::Values for #name #arguments #bounds {
            fn __flatten(&self, into: &mut #private::Flattened) -> ::onnxdsl::Result<()> {
                #(#flatten)*
                ::core::result::Result::Ok(())
            }
        }

        #[automatically_derived]
        impl #generics ::onnxdsl::FromValues for #name #arguments #bounds {
            fn assemble(source: &mut dyn #private::Source) -> ::onnxdsl::Result<Self> {
                ::core::result::Result::Ok(Self { #(#assemble),* })
            }
        }

        #[automatically_derived]
        impl #generics #private::Carried for #name #arguments #bounds {
            fn visit(&mut self, visitor: &mut dyn ::core::ops::FnMut(&mut #private::Tracked)) {
                #(#visit)*
            }
        }
    })
}

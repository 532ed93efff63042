//! `#[script(function)]`.

use proc_macro2::Span;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Error, FnArg, Ident, ItemFn, Pat, Result, Signature, Token, parse_quote};

use super::companion::{declared_outputs, doc_comment};
use super::options::Options;
use super::parameters::{Parameter, Role};
use crate::private;
use crate::shape::Shape;

/// Makes the body see the function's own inputs and attributes, if the script is a function.
pub(super) fn wrap(item: &mut ItemFn, parameters: &[Parameter], options: &Options) -> Result<()> {
    let Some(domain) = &options.function_domain else {
        let defaults = parameters.iter().filter_map(|parameter| match &parameter.role {
            Role::Attribute { default } => default.as_ref(),
            _ => None,
        });
        let message = "only a function has defaults; write `#[script(function, domain = \"..\")]`";
        return defaults.take(1).try_for_each(|default| Err(Error::new_spanned(default, message)));
    };
    let private = private(Span::call_site());
    let [function, result] =
        ["function", "result"].map(|name| Ident::new(name, Span::mixed_site()));
    let mut arguments = Vec::new();
    for parameter in parameters {
        let (name, text, span) = (&parameter.name, parameter.input_name(), parameter.name.span());
        let value = match (&parameter.role, parameter.reference()) {
            (Role::Host, _) => continue,
            (Role::Attribute { default }, _) => {
                let default = default.as_ref().map_or(
                    quote!(::onnxdsl::Attr::default()),
                    |default| quote!(::onnxdsl::Attr::from(#default)),
                );
                quote_spanned!(span=> #function.attribute(#text, #default, #name))
            }
            (_, Some(reference)) if reference.mutability.is_some() => {
                bail!(reference, "a function cannot change its caller's value; return the new one");
            }
            (Role::Input { shape, .. }, reference) => {
                let shape = shape.as_ref().unwrap_or(&Shape::UnknownRank);
                match reference {
                    Some(_) => {
                        quote_spanned!(span=> &#function.input(#text, #shape, ::core::clone::Clone::clone(#name)))
                    }
                    None => quote_spanned!(span=> #function.input(#text, #shape, #name)),
                }
            }
        };
        let mutability = take_mutability(&mut item.sig, name);
        arguments.push(quote!(let #mutability #name = #value;));
    }
    let (name, docs, outputs) =
        (item.sig.ident.unraw().to_string(), doc_comment(item), declared_outputs(options));
    let finish = quote_spanned!(item.sig.ident.span()=> #function.finish(&#outputs, #result));
    let enter = quote_spanned!(item.sig.ident.span()=> ::onnxdsl::__private::FunctionCall::enter(#name, #domain, #docs));
    let (returns, body) = (&item.sig.output, &item.block);
    *item.block = parse_quote!({
        #[allow(unused_mut)]
        let mut #function = #enter;
        #(#arguments)*
        let #result = #private::run(|| #returns #body);
        #finish
    });
    Ok(())
}

fn take_mutability(signature: &mut Signature, name: &Ident) -> Option<Token![mut]> {
    signature.inputs.iter_mut().find_map(|input| match input {
        FnArg::Typed(typed) => match &mut *typed.pat {
            Pat::Ident(binding) if binding.ident == *name => binding.mutability.take(),
            _ => None,
        },
        FnArg::Receiver(_) => None,
    })
}

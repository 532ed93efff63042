//! `#[script]` on a function or an `impl` block.

mod companion;
mod function;
mod lifetimes;
mod options;
mod parameters;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Block, Error, Ident, ImplItem, Item, ItemFn, ItemImpl, Result, Signature, parse_quote};

use self::options::Options;
use self::parameters::{Parameter, Role};
use crate::{flow, lists, private, rewrite};

/// Emits the rewritten item even when it reports a mistake, so that its callers stay quiet.
pub(crate) fn expand(options: TokenStream, mut item: Item) -> TokenStream {
    let beside = match &mut item {
        Item::Fn(function) => expand_function(options, function),
        Item::Impl(block) => Ok(expand_impl(&options, block)),
        _ => Err(Error::new(
            Span::call_site(),
            "`#[script]` goes on a function or on an `impl` block",
        )),
    };
    let beside = beside.unwrap_or_else(Error::into_compile_error);
    quote!(#item #beside)
}

fn expand_function(options: TokenStream, function: &mut ItemFn) -> Result<TokenStream> {
    let parameters = prepare(&mut function.sig, &mut function.block)?;
    let options: Options = syn::parse2(options)?;
    self::function::wrap(function, &parameters, &options)?;
    add_checks("", &function.sig, &parameters, &options, &mut function.block);
    if function.sig.receiver().is_some() {
        return Ok(TokenStream::new());
    }
    Ok(companion::generate(function, &parameters, &options))
}

/// Gives the errors of all its methods.
fn expand_impl(options: &TokenStream, block: &mut ItemImpl) -> TokenStream {
    let mut errors = Vec::new();
    let given = syn::parse2::<Options>(options.clone());
    let given = given.ok().filter(|it| {
        it.outputs.is_empty() && it.function_domain.is_none() && it.separator.is_none()
    });
    if given.is_none() {
        errors.push(Error::new_spanned(
            options,
            "an `impl` block takes only `allow(host_state)`; other options belong on a function",
        ));
    }
    let options = given.unwrap_or_default();
    let owner = match &*block.self_ty {
        syn::Type::Path(ty) => {
            ty.path.segments.last().map(|last| format!("{}.", last.ident.unraw()))
        }
        _ => None,
    };
    let owner = owner.unwrap_or_default();
    for item in &mut block.items {
        // Constant functions cannot hold a tensor, and keep their plain Rust.
        if let ImplItem::Fn(method) = item
            && method.sig.constness.is_none()
        {
            match prepare(&mut method.sig, &mut method.block) {
                Ok(parameters) => {
                    add_checks(&owner, &method.sig, &parameters, &options, &mut method.block)
                }
                Err(error) => errors.push(error),
            }
        }
    }
    errors.into_iter().map(Error::into_compile_error).collect()
}

fn prepare(signature: &mut Signature, body: &mut Block) -> Result<Vec<Parameter>> {
    flow::body(signature, body);
    lists::body(body);
    rewrite::body(body);
    let parameters = parameters::take(signature)?;
    let qualifiers = [
        signature.constness.to_token_stream(),
        signature.asyncness.to_token_stream(),
        signature.unsafety.to_token_stream(),
    ];
    match qualifiers.into_iter().find(|keyword| !keyword.is_empty()) {
        Some(keyword) => bail!(&keyword, "a script cannot be `{keyword}`; remove it"),
        None => Ok(parameters),
    }
}

/// Makes the body announce its call and check the declared shapes, eagerly and in an export.
fn add_checks(
    owner: &str,
    signature: &Signature,
    parameters: &[Parameter],
    options: &Options,
    body: &mut Block,
) {
    let private = private(Span::call_site());
    let call = Ident::new("call", Span::mixed_site());
    let script = format!("{owner}{}", signature.ident.unraw());
    let inputs = parameters.iter().filter_map(|parameter| {
        let Role::Input { shape: Some(shape), .. } = &parameter.role else { return None };
        let (name, text) = (&parameter.name, parameter.input_name());
        let value = quote!(&#name);
        Some(quote_spanned!(name.span()=> #call.check_input(#text, #value, #shape);))
    });
    let allowance = options.allows_host_state.then(|| {
        let name = Ident::new("_allowance", Span::mixed_site());
        quote!(let #name = #private::Allowance::begin();)
    });
    let begin = quote_spanned!(signature.ident.span()=> ::onnxdsl::__private::Call::enter(#script));
    let enter = quote! {
        #allowance
        #[allow(unused_mut)]
        let mut #call = #begin;
        #(#inputs)*
    };
    let statements = &body.stmts;
    if options.outputs.iter().all(|output| output.shape.is_none()) {
        let brace_token = body.brace_token;
        *body = Block { brace_token, ..parse_quote!({ #enter #(#statements)* }) };
        return;
    }
    let (outputs, result) =
        (Ident::new("outputs", Span::mixed_site()), Ident::new("result", Span::mixed_site()));
    let (declared, returns) = (companion::declared_outputs(options), &signature.output);
    let check = quote_spanned!(signature.ident.span()=> #call.check_outputs(&#result, &#outputs););
    *body = parse_quote!({
        #enter
        let #outputs = #declared;
        let #result = #private::run(|| #returns #body);
        #check
        #result
    });
}

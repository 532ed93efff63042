//! `op::` calls, with their arguments by name.

use quote::{format_ident, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Error, Expr, ExprCall, ExprLit, Ident, Lit, Path, Result, parse_quote_spanned};

use super::rewritten;
use super::syntax::{duplicate, into_bare};
use crate::generated;

/// As many items as the traits for lists of operands take in a tuple.
const MAX_TUPLE: usize = 12;

pub(crate) fn is_operator_call(call: &ExprCall) -> bool {
    let Expr::Path(function) = &*call.func else { return false };
    function.path.segments.iter().nth_back(1).is_some_and(|module| module.ident == "op")
}

pub(super) fn operator_call(mut call: ExprCall) -> Result<Expr> {
    let (mut positional, mut named) = (Vec::new(), Vec::<(Ident, Expr)>::new());
    for argument in std::mem::take(&mut call.args) {
        let Expr::Assign(pair) = argument else {
            if !named.is_empty() {
                bail!(argument, "put the inputs before the arguments that go by name");
            }
            positional.push(input(argument));
            continue;
        };
        let name: Ident =
            syn::parse2(quote::ToTokens::to_token_stream(&pair.left)).map_err(|cause| {
                Error::new(cause.span(), "expected the name of an attribute or optional input")
            })?;
        if named.iter().any(|(earlier, _)| *earlier == name) {
            bail!(&name, "`{name}` is given twice");
        }
        named.push((name, duplicate(into_bare(rewritten(*pair.right)))));
    }
    call.args = positional.into_iter().collect();
    match (&*call.func, named.is_empty()) {
        (Expr::Path(function), false) => through_builder(function.path.clone(), &call, named),
        _ => Ok(call.into()),
    }
}

/// An array becomes a tuple, so that its items may be tensors, references and numbers at once.
fn input(expr: Expr) -> Expr {
    let items = match into_bare(expr) {
        Expr::Array(array) if (1..=MAX_TUPLE).contains(&array.elems.len()) => array.elems,
        Expr::Tuple(tuple) => tuple.elems,
        other => return duplicate(rewritten(other)),
    };
    let span = generated(items.span());
    let items = items.into_iter().map(input);
    parse_quote_spanned!(span=> (#(#items,)*))
}

/// `op::top_k(x, k, axis = 0)` becomes `op::TopK::new(x, k).axis(0).call()`.
fn through_builder(mut builder: Path, call: &ExprCall, named: Vec<(Ident, Expr)>) -> Result<Expr> {
    let last = builder.segments.last_mut().expect("the path names a function");
    let span = last.ident.span();
    let words = last.ident.unraw().to_string();
    let capitalised = words.split('_').flat_map(|word| {
        word.chars()
            .enumerate()
            .map(|(at, letter)| if at == 0 { letter.to_ascii_uppercase() } else { letter })
    });
    last.ident = format_ident!("{}", capitalised.collect::<String>(), span = span);

    let (mut finish, mut steps) = (Ident::new("call", span), Vec::new());
    for (name, value) in named {
        match value {
            Expr::Lit(ExprLit { lit: Lit::Int(count), .. }) if name == "outputs" => {
                finish = format_ident!("call{}", count.base10_digits(), span = count.span());
            }
            other if name == "outputs" => {
                bail!(other, "write the number of outputs out: `outputs = 2`");
            }
            value => steps.push(quote_spanned!(name.span()=> .#name(#value))),
        }
    }
    let inputs = &call.args;
    Ok(parse_quote_spanned!(span=> #builder::new(#inputs) #(#steps)* .#finish()))
}

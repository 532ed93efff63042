//! `assert!`, `assert_eq!`, `panic!` and their kin, which an export turns into checks.
//!
//! The user's own macro stays, so an eager call panics just as it would outside a script.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{
    Block, Expr, ExprLit, ExprMacro, Lit, Macro, Stmt, StmtMacro, Token, parse_quote_spanned,
};

use super::mentions::names_in;
use super::{Flow, Names};
use crate::rewrite::{
    as_written, bare, binds, borrow, is_untyped_number, macro_name, panic_message, widened_if_large,
};
use crate::{generated, private};

pub(super) fn ends_in_panic(block: &Block) -> bool {
    let (Some(Stmt::Macro(StmtMacro { mac, .. }))
    | Some(Stmt::Expr(Expr::Macro(ExprMacro { mac, .. }), _))) = block.stmts.last()
    else {
        return false;
    };
    panic_message(mac).is_some()
}

impl Flow {
    /// What stands for the macro, if it is one of these. `written` is the call before its arguments
    /// were rewritten.
    pub(super) fn assertion(&mut self, call: &Macro, written: &Macro) -> Option<Expr> {
        let arguments = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated);
        let arguments: Vec<Expr> = arguments.ok()?.into_iter().collect();
        let (name, span) = (macro_name(call), call.path.span());
        let code = match (name.trim_start_matches("debug_"), &arguments[..]) {
            ("assert", [condition, message @ ..]) if !binds(condition) => {
                truth(call, condition, message)
            }
            (kind @ ("assert_eq" | "assert_ne"), [left, right, message @ ..]) => {
                let default = format!("assertion failed: {name}!({})", as_written(written));
                comparison(call, [left, right], kind == "assert_eq", message, &default)
            }
            (_, message) => return self.panic(call, message, panic_message(call)?),
        };
        Some(match name.starts_with("debug_") {
            true => {
                parse_quote_spanned!(generated(span)=> if ::core::cfg!(debug_assertions) { #code })
            }
            false => parse_quote_spanned!(generated(span)=> { #code }),
        })
    }

    /// Ends the innermost traced region, as a jump does. The path needs no flag, as it goes no further.
    fn panic(&mut self, call: &Macro, message: &[Expr], default: &str) -> Option<Expr> {
        if self.function.innermost_traceable().is_none() && !self.function.can_return_early() {
            return None;
        }
        self.function.constructs.iter_mut().for_each(|left| left.is_left_by_panic = true);
        let (span, proof, message) =
            (call.path.span(), Names::new(0).proof, text(message, default));
        let exits = self.leave_any_region(span, &quote_spanned!(span=> #proof.panic(#message);));
        Some(parse_quote_spanned!(generated(span)=> { #exits #call }))
    }
}

fn truth(call: &Macro, condition: &Expr, message: &[Expr]) -> TokenStream {
    let (path, span) = (&call.path, call.path.span());
    let (private, condition, assertion) =
        (private(span), borrow(condition.clone()), variable(span));
    let new = quote_spanned!(span=> #private::Assertion::new(#condition));
    let own = quote_spanned!(span=> #path!(#assertion.holds(), #(#message),*););
    let check = check(span, message, "assertion failed");
    quote!(let #assertion = #new; #check #own)
}

fn comparison(
    call: &Macro,
    sides: [&Expr; 2],
    wants_equal: bool,
    message: &[Expr],
    default: &str,
) -> TokenStream {
    let (path, span) = (&call.path, call.path.span());
    let [left, right] = ["left", "right"].map(|name| syn::Ident::new(name, generated(span)));
    // Only one side's type is asked about, since the other's may follow from the comparison.
    let mut sides = [(&left, sides[0].clone()), (&right, sides[1].clone())];
    if is_untyped_number(&sides[0].1) {
        sides.reverse();
    }
    let [(asked, first), (other, second)] = sides;
    let (first, second) = (borrow(first), borrow(widened_if_large(second, asked)));
    let (private, assertion) = (private(span), variable(span));
    let new =
        quote_spanned!(span=> #private::Probe(#asked).__kind().compared(#other, #wants_equal));
    let own = quote_spanned!(span=> #path!(*#left, *#right, #(#message),*););
    let check = check(span, message, default);
    quote_spanned!(generated(span)=> match (#first,) {
        (#asked,) => match (#second,) {
            (#other,) => {
                let #assertion = #new;
                #check
                let (#left, #right) = #assertion.sides(#left, #right, #wants_equal);
                #own
            }
        }
    })
}

fn variable(span: Span) -> syn::Ident {
    syn::Ident::new("assertion", generated(span))
}

fn check(span: Span, message: &[Expr], default: &str) -> TokenStream {
    let names = Names { object: variable(span), ..Names::new(0) };
    let (Names { object, proof, .. }, message) = (&names, text(message, default));
    names.if_traced(span, quote_spanned!(span=> #proof.assert(&#object, #message);))
}

/// The message as it is written, and a closure that formats it.
fn text(message: &[Expr], default: &str) -> TokenStream {
    let (written, is_format) = match message.first().map(bare) {
        Some(Expr::Lit(ExprLit { lit: Lit::Str(text), .. })) => (text.value(), true),
        Some(other) => (other.to_token_stream().to_string(), matches!(other, Expr::Macro(_))),
        None => (default.to_owned(), false),
    };
    let arguments = quote!(#(#message),*);
    let jumps = ["await", "break", "continue", "return"];
    let leaves =
        names_in(arguments.clone()).iter().any(|name| jumps.iter().any(|jump| name == jump))
            || message.iter().skip(1).any(|it| it.to_token_stream().to_string().contains('?'));
    match is_format && !leaves {
        true => quote!(#written, || ::std::format!(#arguments)),
        false => quote!(#written, || ::std::string::String::from(#written)),
    }
}

//! The arguments of the standard macros that are known to take expressions.

use quote::quote;
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Expr, Macro, Token};

use super::Rewriter;

const TAKE_EXPRESSIONS: &[&str] = &[
    "assert",
    "assert_eq",
    "assert_ne",
    "dbg",
    "debug_assert",
    "debug_assert_eq",
    "debug_assert_ne",
    "eprint",
    "eprintln",
    "format",
    "format_args",
    "panic",
    "print",
    "println",
    "unreachable",
    "vec",
    "write",
    "writeln",
];

impl Rewriter {
    /// Arguments that do not parse are left for the macro itself to report.
    pub(super) fn macro_arguments(&mut self, call: &mut Macro) {
        let name = call.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
        if !TAKE_EXPRESSIONS.contains(&name.as_str()) {
            return;
        }
        if let Ok(arguments) = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)
        {
            // A failed assertion quotes the user's condition, not its expansion.
            let quoted = (name.ends_with("assert") && arguments.len() == 1).then(|| {
                let condition = &arguments[0];
                quote!(, "assertion failed: {}", ::core::stringify!(#condition))
            });
            let arguments = arguments.into_iter().map(|argument| self.rewritten(argument));
            call.tokens = quote!(#(#arguments),* #quoted);
        } else if let Ok((element, count)) = call.parse_body_with(repetition) {
            let (element, count) = (self.rewritten(element), self.rewritten(count));
            call.tokens = quote!(#element; #count);
        }
    }
}

fn repetition(input: ParseStream<'_>) -> syn::Result<(Expr, Expr)> {
    let element = input.parse()?;
    input.parse::<Token![;]>()?;
    Ok((element, input.parse()?))
}

//! The arguments of the standard macros that are known to take expressions.

use quote::quote;
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Expr, Macro, Token};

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
    "print",
    "println",
    "vec",
    "write",
    "writeln",
];

pub(crate) fn macro_name(call: &Macro) -> String {
    call.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default()
}

pub(crate) fn takes_expressions(call: &Macro) -> bool {
    TAKE_EXPRESSIONS.contains(&macro_name(call).as_str()) || panic_message(call).is_some()
}

/// For a macro that always panics, what it says if it is given no message.
pub(crate) fn panic_message(call: &Macro) -> Option<&'static str> {
    match macro_name(call).as_str() {
        "panic" => Some("explicit panic"),
        "todo" => Some("not yet implemented"),
        "unimplemented" => Some("not implemented"),
        "unreachable" => Some("entered unreachable code"),
        _ => None,
    }
}

/// Arguments that do not parse are left for the macro itself to report.
pub(crate) fn for_macro_arguments(call: &mut Macro, rewrite: &mut dyn FnMut(&mut Expr)) {
    if !takes_expressions(call) {
        return;
    }
    if let Ok(mut arguments) = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)
    {
        // A failed assertion quotes the user's condition, not its expansion.
        let quoted = (macro_name(call).ends_with("assert") && arguments.len() == 1).then(|| {
            let condition = as_written(call);
            quote!(, "assertion failed: {}", #condition)
        });
        arguments.iter_mut().for_each(rewrite);
        let arguments = arguments.iter();
        call.tokens = quote!(#(#arguments),* #quoted);
    } else if let Ok((mut element, mut count)) = call.parse_body_with(repetition) {
        rewrite(&mut element);
        rewrite(&mut count);
        call.tokens = quote!(#element; #count);
    }
}

/// The macro's arguments on one line. Tokens alone would lose their spacing.
pub(crate) fn as_written(call: &Macro) -> String {
    let source = call.delimiter.span().join().source_text().unwrap_or_default();
    let inside = source.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let text = inside.map_or_else(|| call.tokens.to_string(), str::to_owned);
    text.lines().map(str::trim).collect::<Vec<_>>().join(" ").trim().to_owned()
}

fn repetition(input: ParseStream<'_>) -> syn::Result<(Expr, Expr)> {
    let element = input.parse()?;
    input.parse::<Token![;]>()?;
    Ok((element, input.parse()?))
}

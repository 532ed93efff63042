//! Reading and writing through `[..]`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{
    Attribute, Expr, ExprAssign, ExprBinary, ExprIndex, ExprRange, Ident, RangeLimits, UnOp,
    parse_quote, parse_quote_spanned,
};

use super::operators::{pair, widened_if_large};
use super::order::{order_shows, update_in_order};
use super::syntax::{
    anchored, as_call, bare, borrow, duplicate, into_bare, is_untyped_number, parenthesise,
};
use super::{place, rewritten};
use crate::{generated, private};

/// Marks an index that is left to Rust. The rewrite takes the mark off.
pub(crate) fn native_mark() -> Attribute {
    parse_quote!(#[native])
}

pub(super) fn take_native_mark(index: &mut ExprIndex) -> bool {
    index.attrs.pop_if(|mark| mark.path().is_ident("native")).is_some()
}

pub(super) fn read(mut index: ExprIndex) -> Expr {
    if take_native_mark(&mut index) {
        let mut native = index.into();
        place(&mut native);
        return native;
    }
    let span = index.bracket_token.span.join();
    let mut base = rewritten(*index.expr);
    parenthesise(&mut base);
    let subscript = subscript(*index.index);
    let element = quote_spanned!(span=> #base.__index(#subscript));
    parse_quote_spanned!(generated(span)=> *#element)
}

/// Rewrites what stands between the brackets of an index.
pub(crate) fn subscript(expr: Expr) -> Expr {
    match into_bare(rewritten(expr)) {
        Expr::Range(mut range) if range.start.is_none() || range.end.is_none() => {
            for end in [&mut range.start, &mut range.end] {
                *end = end.take().map(|end| duplicate(*end).into());
            }
            range.into()
        }
        range @ Expr::Range(_) => mixed_range(range),
        other => duplicate(other),
    }
}

pub(super) fn assign(mut assign: ExprAssign) -> Expr {
    if let Expr::Index(target) = bare(&assign.left) {
        let value = rewritten(*assign.right);
        return write(
            target.clone(),
            shared_or_moved(into_bare(value)),
            "__assign",
            |value| quote!(#value),
        );
    }
    if places(&mut assign.left).iter().any(|place| matches!(bare(place), Expr::Index(_))) {
        return destructure(assign);
    }
    places(&mut assign.left).into_iter().for_each(place);
    *assign.right = rewritten(*assign.right);
    assign.into()
}

/// `(a[0], b) = pair` goes through temporaries, as it does inside rustc.
fn destructure(mut assign: ExprAssign) -> Expr {
    let span = assign.eq_token.span;
    let (mut names, mut writes) = (Vec::new(), Vec::new());
    for (position, place) in places(&mut assign.left).into_iter().enumerate() {
        let name = format_ident!("part{position}", span = generated(span));
        let place = std::mem::replace(place, parse_quote!(#name));
        writes.push(rewritten(parse_quote_spanned!(span=> #place = #name)));
        names.push(name);
    }
    *assign.right = rewritten(*assign.right);
    parse_quote_spanned!(generated(span)=> { #(let #names;)* #assign; #(#writes;)* })
}

pub(super) fn compound_assign(mut binary: ExprBinary) -> Expr {
    let (op, span) = (binary.op, binary.op.span());
    let shows_order = order_shows(&binary);
    let value = duplicate(rewritten(*binary.right));
    if let Expr::Index(target) = bare(&binary.left) {
        if shows_order {
            return update_in_order(target.clone(), op, into_bare(value));
        }
        let element = Ident::new("__onnxdsl_element", span);
        let update = |value: &Ident| quote_spanned!(span=> |#element| *#element #op #value);
        return write(target.clone(), into_bare(value), "__update", update);
    }
    place(&mut binary.left);
    *binary.right = widened_for(&binary.left, anchored(value, span));
    binary.into()
}

/// Evaluates the value first, since it may read what is written to.
pub(super) fn write(
    mut target: ExprIndex,
    value: Expr,
    method: &str,
    argument: impl FnOnce(&Ident) -> TokenStream,
) -> Expr {
    let span = target.bracket_token.span.join();
    place(&mut target.expr);
    let value = widened_for(&target.expr, value);
    let (base, subscript) = (target.expr, subscript(*target.index));
    let (name, method) = (Ident::new("__onnxdsl_value", span), Ident::new(method, span));
    let argument = argument(&name);
    let call = quote_spanned!(span=> #base.#method(#subscript, #argument));
    parse_quote_spanned!(generated(span)=> match (#value,) { (#name,) => #call })
}

/// A range's ends may differ in type if one is a tensor, which Rust's own ranges forbid.
pub(crate) fn mixed_range(expr: Expr) -> Expr {
    let Expr::Range(ExprRange { start: Some(start), limits, end: Some(end), .. }) = expr else {
        return expr;
    };
    let (span, method) = (limits.span(), range_method(&limits));
    let ends = pair(span, *start, *end);
    parse_quote_spanned!(span=> #ends.#method())
}

/// The same for a range that an iterator's adapter takes. Its ends have been rewritten.
pub(super) fn adapted_range(expr: &mut Expr) {
    let Expr::Range(ExprRange { start: Some(start), limits, end: Some(end), .. }) = bare(expr)
    else {
        return;
    };
    if !(is_untyped_number(start) && is_untyped_number(end)) {
        let (span, method) = (limits.span(), range_method(limits));
        let (private, start, end) = (private(span), borrow(*start.clone()), borrow(*end.clone()));
        let ends = quote_spanned!(generated(span)=> &&#private::Pair(#start, #end).__ends());
        *expr = parse_quote_spanned!(span=> (#ends).__operands().#method());
    }
}

fn range_method(limits: &RangeLimits) -> Ident {
    match limits {
        RangeLimits::HalfOpen(_) => Ident::new("range", limits.span()),
        RangeLimits::Closed(_) => Ident::new("inclusive_range", limits.span()),
    }
}

/// The places that the left side of an assignment writes to.
pub(crate) fn places(target: &mut Expr) -> Vec<&mut Expr> {
    match target {
        Expr::Tuple(tuple) => tuple.elems.iter_mut().flat_map(places).collect(),
        Expr::Array(array) => array.elems.iter_mut().flat_map(places).collect(),
        Expr::Call(variant) => variant.args.iter_mut().flat_map(places).collect(),
        Expr::Struct(fields) => {
            fields.fields.iter_mut().flat_map(|field| places(&mut field.expr)).collect()
        }
        Expr::Infer(_) | Expr::Range(_) => Vec::new(),
        place => vec![place],
    }
}

/// Widens a large literal that is written to a tensor. Finding that out names the target twice.
fn widened_for(target: &Expr, value: Expr) -> Expr {
    fn has_no_effect(place: &Expr) -> bool {
        match bare(place) {
            Expr::Field(field) => has_no_effect(&field.base),
            Expr::Unary(unary) => matches!(unary.op, UnOp::Deref(_)) && has_no_effect(&unary.expr),
            other => is_variable(other),
        }
    }
    if has_no_effect(target) { widened_if_large(value, target) } else { value }
}

/// A tensor in a variable is shared with the target; a host value moves there as usual.
fn shared_or_moved(value: Expr) -> Expr {
    if !is_variable(&value) {
        return value;
    }
    let span = value.span();
    let (private, place) = (private(span), borrow(value.clone()));
    // For a tensor, `get` cannot return, so the borrow checker sees no move.
    let choice = quote_spanned!(generated(span)=> match #private::Probe(#place).__kind().share() {
        ::core::result::Result::Ok(shared) => shared,
        #[allow(unreachable_code)]
        ::core::result::Result::Err(host) => {
            host.get();
            #value
        }
    });
    as_call(span, choice)
}

/// A local or one of its fields: something that can be named twice with no effect, and has a type.
fn is_variable(expr: &Expr) -> bool {
    match expr {
        Expr::Path(path) => path
            .path
            .get_ident()
            .is_some_and(|name| !name.to_string().starts_with(char::is_uppercase)),
        Expr::Field(field) => is_variable(&field.base),
        _ => false,
    }
}

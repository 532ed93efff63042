//! Lists and tuples in the arguments of the library's own methods, which only borrow their items.
//!
//! A host method of the same name moves them as ever. `__private::Lending` tells the two apart.

use proc_macro2::Span;
use quote::{format_ident, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, ExprArray, ExprTuple, Ident, Stmt, Token, UnOp, parse_quote_spanned};

use crate::rewrite::{bare, duplicate, for_macro_arguments, macro_name, skip_constants};
use crate::{generated, private};

/// The methods and functions that have a list of sizes, operands or values among their arguments.
const TAKE_LISTS: &str = "atan2 bincount_weighted broadcast_to call clip concat copysign cross \
    equal expand floor_div fmod full greater greater_or_equal hypot interp isin less less_or_equal \
    logaddexp matmul maximum meshgrid meshgrid_ij minimum nan_to_num_with nextafter not_equal of \
    ones outer output output_shaped pad pad_with pow push put_along_axis quantile remainder repeat \
    reshape roll run searchsorted searchsorted_right select set_at split_sizes stack take \
    take_along_axis tensordot tile vecdot with_item_shape zeros";

/// Those of them whose first argument may be an array with items of several types.
const TAKE_MIXED_ARRAYS: &str =
    "broadcast_to concat expand full ones reshape split_sizes stack tile with_item_shape zeros";

/// The longest tuple that serves as sizes.
const MOST_MIXED_ITEMS: usize = 8;

pub(crate) fn takes_lists(name: &Ident) -> bool {
    TAKE_LISTS.split(' ').any(|known| name == known)
}

/// The name in a path such as `Tensor::concat`, if that function takes lists.
pub(crate) fn list_function(function: &Expr) -> Option<&Ident> {
    let Expr::Path(function) = function else { return None };
    let mut names = function.path.segments.iter().rev().map(|segment| &segment.ident);
    let name = names.next().filter(|name| takes_lists(name))?;
    (function.qself.is_some() || names.next().is_some_and(is_type)).then_some(name)
}

/// Or a variant.
fn is_type(name: &Ident) -> bool {
    name.to_string().starts_with(char::is_uppercase)
}

pub(crate) fn body(block: &mut Block) {
    Lists::default().visit_block_mut(block);
}

#[derive(Default)]
struct Lists {
    count: usize,
    /// The `Lending`s that the innermost block has yet to declare. A block of the call's own would
    /// end its temporaries too soon.
    undeclared: Vec<Ident>,
}

impl Lists {
    /// Has the lists among `arguments` ask a new `Lending`, if there are variables in them.
    fn lend(&mut self, name: &Ident, arguments: &mut Punctuated<Expr, Token![,]>) -> Option<Ident> {
        let lending = format_ident!("lending{}", self.count, span = Span::mixed_site());
        let mut lender = Lender { lending: &lending, is_asked: false, is_borrowed: false };
        arguments.iter_mut().for_each(|argument| lender.list(argument));
        if let Some(first) = arguments.first_mut()
            && TAKE_MIXED_ARRAYS.split(' ').any(|known| name == known)
        {
            lender.mix(first);
        }
        lender.is_asked.then(|| {
            self.count += 1;
            self.undeclared.push(lending.clone());
            lending
        })
    }

    fn declarations(&mut self, visit: impl FnOnce(&mut Self)) -> Vec<Stmt> {
        let outer = std::mem::take(&mut self.undeclared);
        visit(self);
        let (span, own) = (Span::mixed_site(), std::mem::replace(&mut self.undeclared, outer));
        let private = private(span);
        let declare = |name| parse_quote_spanned!(span=> let #name = #private::Lending(0););
        own.into_iter().map(declare).collect()
    }
}

impl VisitMut for Lists {
    fn visit_block_mut(&mut self, block: &mut Block) {
        let declarations = self.declarations(|this| visit_mut::visit_block_mut(this, block));
        block.stmts.splice(..0, declarations);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Const(_) => {}
            Expr::Repeat(repeat) => self.visit_expr_mut(&mut repeat.expr),
            Expr::Closure(closure) => {
                let body = &mut closure.body;
                let declarations = self.declarations(|this| this.visit_expr_mut(body));
                if !declarations.is_empty() {
                    **body =
                        parse_quote_spanned!(generated(body.span())=> { #(#declarations)* #body });
                }
            }
            _ => visit_mut::visit_expr_mut(self, expr),
        }
        match expr {
            Expr::MethodCall(call) if takes_lists(&call.method) => {
                let Some(lending) = self.lend(&call.method, &mut call.args) else { return };
                tell_receiver(&lending, call);
            }
            Expr::Call(call) => {
                let Some(name) = list_function(&call.func) else { return };
                let Some(lending) = self.lend(name, &mut call.args) else { return };
                let (function, span) = (&call.func, call.func.span());
                let private = private(span);
                *call.func = parse_quote_spanned!(span=> #private::Callee::new(#function).__function(#lending));
            }
            _ => {}
        }
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        for_macro_arguments(call, &mut |argument| self.visit_expr_mut(argument));
    }

    skip_constants!();
}

/// A value passes through on its way to the call. A place must stay as it is written, so a copy of
/// it is asked in code that never runs.
fn tell_receiver(lending: &Ident, call: &mut syn::ExprMethodCall) {
    let (span, receiver) = (call.method.span(), bare(&call.receiver).clone());
    let (private, hidden) = (private(span), generated(span));
    let tell = |callee| quote_spanned!(span=> #private::Callee::new(#callee).__receiver(#lending));
    let borrowed = tell(quote_spanned!(hidden=> &#receiver));
    match &receiver {
        // A script reads an element through a shared borrow in any case.
        Expr::Index(_) if !is_rooted(&receiver) => {
            *call.receiver = parse_quote_spanned!(span=> (*#borrowed));
        }
        Expr::Path(_) | Expr::Field(_) | Expr::Index(_) | Expr::Macro(_) | Expr::Unary(_) => {
            let first = &call.args[0];
            let probe = quote_spanned!(hidden=> #private::probed(&{
                #[allow(unreachable_code)]
                if let ::core::option::Option::Some(never) = #private::never() {
                    never.get();
                    #borrowed;
                }
            }));
            call.args[0] = parse_quote_spanned!(span=> #private::after_probe(#probe, #first));
        }
        _ => *call.receiver = syn::parse2(tell(quote!(#receiver))).expect("it is a call"),
    }
}

/// Whether this is a place that starts at a variable.
fn is_rooted(place: &Expr) -> bool {
    match bare(place) {
        Expr::Field(field) => is_rooted(&field.base),
        Expr::Index(index) => is_rooted(&index.expr),
        Expr::Unary(unary) => matches!(unary.op, UnOp::Deref(_)) && is_rooted(&unary.expr),
        other => matches!(other, Expr::Path(_)),
    }
}

struct Lender<'a> {
    lending: &'a Ident,
    is_asked: bool,
    /// Whether the list is behind a `&`, which makes a list of constants last for good.
    is_borrowed: bool,
}

impl Lender<'_> {
    fn list(&mut self, list: &mut Expr) {
        match list {
            Expr::Tuple(ExprTuple { elems, .. }) | Expr::Array(ExprArray { elems, .. }) => {
                elems.iter_mut().for_each(|item| self.item(item))
            }
            Expr::Macro(call) if macro_name(&call.mac) == "vec" => {
                for_macro_arguments(&mut call.mac, &mut |item| self.item(item))
            }
            Expr::Reference(reference) if reference.mutability.is_none() => {
                self.is_borrowed = true;
                self.list(&mut reference.expr);
            }
            Expr::Paren(inner) => self.list(&mut inner.expr),
            Expr::Group(inner) => self.list(&mut inner.expr),
            _ => {}
        }
    }

    fn item(&mut self, item: &mut Expr) {
        if is_element(item) {
            // Nothing moves out of an index, so for a host method this is a copy as well.
            *item = duplicate(item.clone());
        } else if self.is_variable(item) {
            let (lending, span, place) = (self.lending, item.span(), bare(item));
            let choice = quote_spanned!(generated(span)=> match #lending.item(&#place).__lend() {
                ::core::result::Result::Ok(lent) => lent,
                #[allow(unreachable_code)]
                ::core::result::Result::Err(host) => {
                    host.get();
                    #place
                }
            });
            *item = Expr::Verbatim(choice);
            self.is_asked = true;
        } else {
            self.list(item);
        }
    }

    /// Lets the items of an array have several types; see `__private::Items`.
    fn mix(&mut self, list: &mut Expr) {
        match list {
            Expr::Reference(reference) if reference.mutability.is_none() => {
                self.mix(&mut reference.expr)
            }
            Expr::Array(ExprArray { elems, bracket_token, .. }) if may_be_mixed(elems) => {
                let (lending, span) = (self.lending, generated(bracket_token.span.join()));
                let name = |at| format_ident!("item{at}", span = span);
                let names = Vec::from_iter((0..elems.len()).map(name));
                *list = parse_quote_spanned! {span=>
                    ::core::convert::identity(match #lending.items((#elems)).__form() {
                        (form, (#(#names),*)) => form.list([#(#names),*]),
                    })
                };
                self.is_asked = true;
            }
            _ => {}
        }
    }

    /// Something that can be named twice with no effect, and that is no variant such as `None`.
    fn is_variable(&self, expr: &Expr) -> bool {
        match bare(expr) {
            Expr::Path(path) => path.path.get_ident().is_some_and(|name| {
                let name = name.to_string();
                let is_in_capitals = !name.contains(char::is_lowercase);
                !name.starts_with(char::is_uppercase) || is_in_capitals && !self.is_borrowed
            }),
            Expr::Field(field) => self.is_variable(&field.base),
            Expr::Unary(unary) => {
                matches!(unary.op, UnOp::Deref(_)) && self.is_variable(&unary.expr)
            }
            _ => false,
        }
    }
}

/// Whether this is `list[i]`, or a field of that.
fn is_element(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Field(field) => is_element(&field.base),
        other => matches!(other, Expr::Index(_)),
    }
}

/// An item that takes its type from the array, as a closure or `Some(&text)` may, has to stay in it.
fn may_be_mixed(items: &Punctuated<Expr, Token![,]>) -> bool {
    let stands_alone = |item: &Expr| match bare(item) {
        Expr::Closure(_) | Expr::Tuple(_) | Expr::Array(_) | Expr::Struct(_) => false,
        Expr::Call(call) => !matches!(&*call.func, Expr::Path(path)
            if path.path.segments.last().is_some_and(|last| is_type(&last.ident))),
        _ => true,
    };
    let is_number = |item: &Expr| match bare(item) {
        Expr::Unary(negated) => matches!(*negated.expr, Expr::Lit(_)),
        other => matches!(other, Expr::Lit(_)),
    };
    (2..=MOST_MIXED_ITEMS).contains(&items.len())
        && items.iter().all(stands_alone)
        && !items.iter().all(is_number)
}

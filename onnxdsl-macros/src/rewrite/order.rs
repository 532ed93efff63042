//! `a[f()] += g()`, where Rust's order of evaluation depends on the types.

use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{BinOp, Expr, ExprBinary, ExprIndex, Ident, parse_quote, parse_quote_spanned};

use super::indexing::{subscript, write};
use super::macros::macro_name;
use super::rewritten;
use super::syntax::{bare, is_untyped_number};
use crate::{generated, private};

/// Whether one side may have an effect that the other can see.
pub(super) fn order_shows(update: &ExprBinary) -> bool {
    let (mut target, value) = (update.left.clone(), &*update.right);
    let indices = indices(&mut target);
    // Only a tensor takes `ix!`, and it has one order.
    let is_numpy =
        |index: &Expr| matches!(bare(index), Expr::Macro(it) if macro_name(&it.mac) == "ix");
    let can_see = |other: &Expr| !is_untyped_number(other);
    !indices.iter().any(|index| is_numpy(index))
        && indices
            .iter()
            .any(|it| has_effect(it) && can_see(value) || has_effect(value) && can_see(it))
}

fn has_effect(expr: &Expr) -> bool {
    struct Finder(bool);
    impl Visit<'_> for Finder {
        fn visit_expr(&mut self, expr: &Expr) {
            use Expr::{Assign, Block, Call, Macro, MethodCall, Try};
            self.0 |=
                matches!(expr, Assign(_) | Block(_) | Call(_) | Macro(_) | MethodCall(_) | Try(_));
            visit::visit_expr(self, expr);
        }
    }
    let mut finder = Finder(false);
    finder.visit_expr(expr);
    finder.0
}

/// The indices of a place, in the order in which Rust evaluates them.
fn indices(place: &mut Expr) -> Vec<&mut Expr> {
    match place {
        Expr::Index(index) => {
            let mut all = indices(&mut index.expr);
            all.push(&mut index.index);
            all
        }
        Expr::Field(field) => indices(&mut field.base),
        Expr::Unary(unary) => indices(&mut unary.expr),
        Expr::Paren(inner) => indices(&mut inner.expr),
        Expr::Group(inner) => indices(&mut inner.expr),
        _ => Vec::new(),
    }
}

/// Writes the update twice, once in each order. `value` has been rewritten.
pub(super) fn update_in_order(target: ExprIndex, op: BinOp, value: Expr) -> Expr {
    let (span, private) = (op.span(), private(op.span()));
    let element = Ident::new("__onnxdsl_element", span);
    let order = Ident::new("order", generated(span));
    let update = |value: &Ident| {
        let change = quote_spanned!(span=> *#element #op #value);
        quote_spanned!(generated(span)=> |#element| {
            let #order = #private::Pair(&*#element, &#value).__order();
            #change;
            #order
        })
    };
    let value_first = write(target.clone(), value.clone(), "__update_in_order", update);

    let mut named = Expr::Index(target);
    let (mut names, mut evaluated) = (Vec::new(), Vec::new());
    let mut all = indices(&mut named).into_iter().peekable();
    while let Some(index) = all.next() {
        let name = format_ident!("index{}", names.len(), span = generated(span));
        let index = std::mem::replace(index, parse_quote!(::onnxdsl::host!(#name)));
        evaluated.push(if all.peek().is_some() { rewritten(index) } else { subscript(index) });
        names.push(name);
    }
    let Expr::Index(named) = named else { unreachable!("only its indices were replaced") };
    let rest = write(named, value, "__update_in_order", update);
    let index_first = quote!(match (#(#evaluated,)*) { (#(#names,)*) => #rest });
    parse_quote_spanned!(generated(span)=> match #private::Order {
        #[allow(unused_assignments)]
        #order if #order.is_index_first() => #order.is_that_of(#index_first),
        #[allow(unused_assignments)]
        #order => #order.is_that_of(#value_first),
    })
}

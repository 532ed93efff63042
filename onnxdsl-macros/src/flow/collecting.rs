//! `for row in x { .. kept.push(&row) .. }`.
//!
//! An eager call that pushes nothing never sees an item. If what it would have pushed is the loop's
//! own item, the shape is known all the same.

use proc_macro2::TokenStream;
use quote::quote_spanned;
use syn::visit::{self, Visit};
use syn::{Block, Expr, ExprMethodCall, Ident, Pat, PatIdent};

use super::scopes::Access;
use super::{Flow, Names};
use crate::generated;
use crate::rewrite::bare;

impl Flow {
    /// Tells each sequence that `body` pushes the loop's item to. Its type decides if it is one.
    pub(super) fn announce_items(&self, id: u32, pattern: &Pat, body: &Block) -> TokenStream {
        self.announce_part(id, pattern, "", body)
    }

    /// `path` has a 0 or a 1 for each pair on the way to this part of the item.
    fn announce_part(&self, id: u32, pattern: &Pat, path: &str, body: &Block) -> TokenStream {
        let item = match pattern {
            Pat::Ident(PatIdent { ident, mutability: None, .. }) => ident,
            Pat::Tuple(pair) if pair.elems.len() == 2 => {
                let side = |(at, part)| self.announce_part(id, part, &format!("{path}{at}"), body);
                return pair.elems.iter().enumerate().map(side).collect();
            }
            _ => return TokenStream::new(),
        };
        let mut finder = Pushes { item, targets: Vec::new(), declared: Vec::new() };
        finder.visit_block(body);
        let Pushes { targets, declared, .. } = finder;
        let object = Names::new(id).object;
        let announce = |target: &Ident| {
            let binding = self.scopes.find(target).filter(|it| it.id >= self.function.first_own)?;
            let span = generated(target.span());
            let place = match binding.access {
                Access::Mutable => quote_spanned!(span=> #target),
                Access::Reference => quote_spanned!(span=> *#target),
                _ => return None,
            };
            Some(quote_spanned!(span=>
                #[allow(unreachable_code)]
                if let ::core::option::Option::Some(witness) = #object.probe(&#place).__sequence() {
                    witness.get().collects(&#object, #path, &mut #place);
                }
            ))
        };
        let is_unshadowed =
            |target: &&Ident| !declared.contains(target) && !declared.contains(&item);
        targets.into_iter().filter(is_unshadowed).filter_map(announce).collect()
    }
}

struct Pushes<'a> {
    item: &'a Ident,
    targets: Vec<&'a Ident>,
    declared: Vec<&'a Ident>,
}

/// The variable that an expression is, borrows or clones.
fn variable(expr: &Expr) -> Option<&Ident> {
    match bare(expr) {
        Expr::Path(path) => path.path.get_ident(),
        Expr::Reference(reference) => variable(&reference.expr),
        Expr::MethodCall(call) if call.method == "clone" => variable(&call.receiver),
        _ => None,
    }
}

impl<'a> Visit<'a> for Pushes<'a> {
    fn visit_expr_method_call(&mut self, call: &'a ExprMethodCall) {
        if call.method == "push"
            && call.args.first().and_then(variable) == Some(self.item)
            && let Expr::Path(target) = &*call.receiver
        {
            self.targets.extend(target.path.get_ident());
        }
        visit::visit_expr_method_call(self, call);
    }

    fn visit_pat_ident(&mut self, pattern: &'a PatIdent) {
        self.declared.push(&pattern.ident);
        visit::visit_pat_ident(self, pattern);
    }

    fn visit_item(&mut self, _: &'a syn::Item) {}
}

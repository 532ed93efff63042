//! Rewrites `if`, `while`, `for` and the jumps out of them, so that a tensor condition can trace
//! them. Arms and bodies stay in place, and with a host condition they run as they always would.

mod assertions;
mod branches;
mod cells;
mod collecting;
mod elements;
mod jumps;
mod loops;
mod mentions;
mod parameters;
mod places;
mod scopes;
mod selections;
mod variables;

use std::collections::BTreeSet;

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::visit_mut::{self, VisitMut};
use syn::{
    Block, Expr, ExprArray, ExprCall, ExprMacro, ExprTuple, FnArg, Ident, Lifetime, Signature,
    Stmt, Type,
};

use self::cells::watched_call;
use self::elements::Context;
use self::jumps::Function;
use self::parameters::{ByValue, is_bound_by};
use self::scopes::{
    Access, Lexical, Origin, Scopes, is_mutable_reference, lexical_visits, may_borrow,
};
use self::variables::Variables;
use crate::generated;
use crate::rewrite::{bare, binds, for_macro_arguments, places, takes_expressions};

/// Rewrites the control flow of a function's body.
pub(crate) fn body(signature: &Signature, body: &mut Block) {
    let (mut flow, mut by_value) = (Flow::default(), Vec::new());
    for input in &signature.inputs {
        let first = flow.scopes.next_id;
        let ty = match input {
            FnArg::Typed(typed) => {
                flow.scopes.bind_typed(&typed.pat, is_mutable_reference(&typed.ty));
                &typed.ty
            }
            FnArg::Receiver(receiver) => {
                let access = match receiver.mutability {
                    _ if is_mutable_reference(&receiver.ty) => Access::Reference,
                    Some(_) => Access::Mutable,
                    None => Access::Plain,
                };
                flow.scopes.bind(&Ident::new("self", receiver.self_token.span), access);
                &receiver.ty
            }
        };
        for binding in flow.scopes.since(first).filter(|_| matches!(**ty, Type::Reference(_))) {
            binding.origin = Origin::Borrowed;
        }
        let is_bound_by = |bound| is_bound_by(bound, ty, &signature.generics);
        if may_borrow(ty) || is_bound_by("FnMut") {
            flow.scopes.lend_from(first);
        } else {
            let is_pure_closure = is_bound_by("Fn");
            let names = flow.scopes.since(first).map(|binding| binding.name.clone());
            by_value.extend(names.map(|name| ByValue { name, is_pure_closure }));
        }
    }
    let returns = match &signature.output {
        syn::ReturnType::Type(_, ty) => (**ty).clone(),
        syn::ReturnType::Default => syn::parse_quote!(()),
    };
    flow.function(signature.ident.span(), 0, &by_value, Some(&returns), body);
}

fn is_ok_call(call: &ExprCall) -> bool {
    matches!(&*call.func, Expr::Path(name) if name.path.is_ident("Ok"))
}

#[derive(Default)]
struct Flow {
    scopes: Scopes,
    /// The innermost function or closure.
    function: Function,
    construct_count: u32,
    /// The bindings that generated code needs where they are shadowed.
    aliased: BTreeSet<u32>,
}

/// A branch or loop round the code that is being rewritten.
struct Construct {
    id: u32,
    kind: Form,
    variables: Variables,
    /// Bindings from this one on were made inside it.
    first_inner: u32,
    /// If a jump leaves it, the depth of the outermost construct that any such jump ends.
    left_to: Option<usize>,
    is_left_by_return: bool,
    is_left_by_panic: bool,
}

enum Form {
    Branch,
    Loop(Lifetime),
    /// `loop` and `while let`, which always run on the host.
    HostLoop(Lifetime),
    /// The condition of a `while`, which only the host can leave.
    Condition(Lifetime),
    /// A labelled block, which only the host can leave.
    Block(Lifetime),
}

impl Construct {
    fn is_traceable(&self) -> bool {
        matches!(self.kind, Form::Branch | Form::Loop(_))
    }

    /// Runs `code` and ends the arm or the loop's body, only while tracing.
    fn leave(&self, span: Span, code: &TokenStream) -> TokenStream {
        let names = Names::new(self.id);
        let region = &names.region;
        names.if_traced(span, quote!(#code break #region;))
    }
}

/// The names in the expansion of one construct.
struct Names {
    /// The `Branch` or `Looping`.
    object: Ident,
    /// The block that a traced jump leaves: the arm, or the loop's body.
    region: Lifetime,
    proof: Ident,
}

impl Names {
    fn new(id: u32) -> Self {
        Self {
            object: format_ident!("flow{id}", span = Span::mixed_site()),
            region: label("region", id),
            proof: Ident::new("proof", Span::mixed_site()),
        }
    }

    /// Runs `code`, with the proof bound, only while tracing.
    fn if_traced(&self, span: Span, code: TokenStream) -> TokenStream {
        let Self { object, proof, .. } = self;
        quote_spanned!(generated(span)=>
            #[allow(unreachable_code, unused_variables)]
            if let ::core::option::Option::Some(witness) = #object.traced() {
                let #proof = witness.get();
                #code
            }
        )
    }
}

fn label(role: &str, id: u32) -> Lifetime {
    Lifetime::new(&format!("'{role}{id}"), Span::mixed_site())
}

impl Flow {
    fn next_id(&mut self) -> u32 {
        self.construct_count += 1;
        self.construct_count
    }

    /// Visits the inside of a construct, whose `code` may change outer variables.
    fn inside(
        &mut self,
        id: u32,
        kind: Form,
        code: &Expr,
        visit: impl FnOnce(&mut Self),
    ) -> Construct {
        let variables = match kind {
            Form::HostLoop(_) | Form::Condition(_) | Form::Block(_) => Variables::default(),
            _ => Variables::of(code, &self.scopes, self.function.first_own),
        };
        let first_inner = self.scopes.next_id;
        self.function.constructs.push(Construct {
            id,
            kind,
            variables,
            first_inner,
            left_to: None,
            is_left_by_return: false,
            is_left_by_panic: false,
        });
        self.scoped(visit);
        self.function.constructs.pop().expect("it was pushed above")
    }

    /// Guards what follows a construct, if any of its `jumps` can go further than its end. The
    /// guard lasts to the end of the innermost traced region, and needs that one's variables.
    fn guard_after(&mut self, construct: &Construct, span: Span, jumps: &Ident) -> TokenStream {
        if construct.left_to.is_none() {
            return quote!(let _ = #jumps;);
        }
        let (proof, private) = (Names::new(construct.id).proof, crate::private(span));
        let guard = |variables: &Variables| {
            let views = variables.views(&proof);
            quote_spanned!(span=> #proof.guard(#jumps, #views);)
        };
        let (mut code, mut hold) = (quote!(), quote!());
        if construct.is_left_by_return {
            let variables = self.function.variables.seen_from(&self.scopes, &mut self.aliased);
            let (held, holds) = (jumps::held_to_end(span), variables.holds(&proof, span));
            (code, hold) = (guard(&variables), quote!(#private::hold(&mut #held, #holds);));
        }
        for outer in self.function.ended_with(construct).rev() {
            let variables = outer.variables.seen_from(&self.scopes, &mut self.aliased);
            let in_outer = Names::new(outer.id).if_traced(span, guard(&variables));
            code = quote!(#in_outer else { #code });
        }
        quote!(#code #hold)
    }

    /// Visits an expression whose indices are not left to Rust.
    fn visit_rewritten(&mut self, expr: &mut Expr) {
        if !self.changing_call(expr) {
            self.visit_as_written(expr);
        }
    }

    /// Visits an expression that is not taken for a change to a selection.
    fn visit_as_written(&mut self, expr: &mut Expr) {
        self.watch_cells(expr);
        if let Some(call) = watched_call(expr) {
            return visit_mut::visit_expr_mut(self, call);
        }
        match expr {
            Expr::Macro(ExprMacro { attrs, mac }) => {
                let written = mac.clone();
                self.visit_macro_mut(mac);
                if let Some(code) = self.assertion(mac, &written) {
                    *expr = syn::parse_quote!(#(#attrs)* #code);
                }
            }
            Expr::If(branch) if branches::can_be_traced(branch) => {
                *expr = self.branch(branch.clone())
            }
            Expr::While(repeat) if !binds(&repeat.cond) => *expr = self.while_loop(repeat.clone()),
            Expr::ForLoop(each) => *expr = self.for_loop(each.clone()),
            Expr::While(_) | Expr::Loop(_) => self.host_loop(expr),
            Expr::Break(_) | Expr::Continue(_) | Expr::Return(_) => self.jump(expr),
            Expr::Block(syn::ExprBlock { label: Some(label), block, .. }) => {
                let kind = Form::Block(label.name.clone());
                self.inside(0, kind, &Expr::PLACEHOLDER, |this| this.block(block));
            }
            Expr::Closure(closure) => {
                let first_own = self.scopes.next_id;
                self.closure(closure, |this, closure| this.closure_body(first_own, closure));
            }
            // These have control flow of their own, which no tensor can steer.
            Expr::Async(_) | Expr::Const(_) => {}
            Expr::Repeat(repeat) => self.visit_expr_mut(&mut repeat.expr),
            Expr::Assign(assign) => {
                self.visit_expr_mut(&mut assign.right);
                self.visit_expr_mut(&mut assign.left);
                let is_in_branch = matches!(
                    self.function.innermost_traceable(),
                    Some(Construct { kind: Form::Branch, .. })
                );
                if is_in_branch
                    && places(&mut assign.left)
                        .iter()
                        .all(|place| !matches!(bare(place), Expr::Index(_)))
                {
                    self.share(&mut assign.right, true);
                }
            }
            Expr::Call(call) if crate::rewrite::is_operator_call(call) => {
                call.args.iter_mut().for_each(|argument| self.argument(argument))
            }
            _ => {
                visit_mut::visit_expr_mut(self, expr);
                self.watch_arguments(expr);
            }
        }
    }

    /// In an `op::` call or a format macro, `name = value` is no assignment.
    fn argument(&mut self, argument: &mut Expr) {
        match argument {
            Expr::Assign(named) => self.visit_expr_mut(&mut named.right),
            positional => self.visit_expr_mut(positional),
        }
    }

    /// Where Rust would move a variable, a traced construct clones it: tracing goes on to the
    /// other arm, or past the jump, and needs it there.
    fn share(&self, expr: &mut Expr, only_outer: bool) {
        match expr {
            Expr::Tuple(ExprTuple { elems, .. }) | Expr::Array(ExprArray { elems, .. }) => {
                elems.iter_mut().for_each(|item| self.share(item, only_outer))
            }
            Expr::Call(call) if is_ok_call(call) => {
                call.args.iter_mut().for_each(|item| self.share(item, only_outer))
            }
            Expr::Struct(literal) => {
                for field in &mut literal.fields {
                    self.share(&mut field.expr, only_outer);
                    if !matches!(field.expr, Expr::Path(_)) {
                        field.colon_token.get_or_insert_default();
                    }
                }
            }
            _ => self.share_variable(expr, only_outer),
        }
    }

    fn share_variable(&self, expr: &mut Expr, only_outer: bool) {
        let (Expr::Path(path), Some(construct)) = (bare(expr), self.function.innermost_traceable())
        else {
            return;
        };
        let Some((name, binding)) =
            path.path.get_ident().and_then(|name| Some((name, self.scopes.find(name)?)))
        else {
            return;
        };
        let is_inner = binding.id >= construct.first_inner;
        let is_owned = matches!(binding.access, Access::Plain | Access::Late | Access::Mutable);
        if !is_owned || only_outer && is_inner {
            return;
        }
        let object = Names::new(construct.id).object;
        *expr = syn::parse_quote_spanned!(generated(name.span())=> match #object.probe(&#name).__share() {
            ::core::result::Result::Ok(shared) => shared,
            #[allow(unreachable_code)]
            ::core::result::Result::Err(host) => {
                host.get();
                #name
            }
        });
    }
}

impl Lexical for Flow {
    fn scopes(&mut self) -> &mut Scopes {
        &mut self.scopes
    }

    fn define_macro(&mut self, name: &Ident, rules: &syn::Macro) {
        self.scopes.macros.push((name.clone(), rules.tokens.clone()));
    }

    fn after_macro(&mut self, call: &syn::Macro) {
        for name in mentions::names_in(call.tokens.clone()) {
            if self.scopes.find(&name).is_none() {
                self.scopes.bind(&name, Access::Unseen);
            }
        }
    }

    fn inside_statement(&mut self, statement: &mut Stmt) {
        // These macros are expressions, and declare nothing.
        if let Stmt::Macro(call) = statement
            && takes_expressions(&call.mac)
        {
            let expr = ExprMacro { attrs: call.attrs.clone(), mac: call.mac.clone() };
            *statement = Stmt::Expr(expr.into(), call.semi_token);
        }
        match statement {
            Stmt::Expr(expr, Some(_)) => {
                self.element_call(expr, Context::Statement, |this, expr| {
                    if !this.changing_statement(expr) {
                        this.visit_rewritten(expr);
                    }
                })
            }
            Stmt::Expr(tail, None) => {
                self.element_call(tail, Context::Whole, Self::visit_rewritten)
            }
            _ => visit_mut::visit_stmt_mut(self, statement),
        }
    }
}

impl VisitMut for Flow {
    lexical_visits!();

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        self.element_call(expr, Context::Operand, Self::visit_rewritten);
    }

    fn visit_local_init_mut(&mut self, init: &mut syn::LocalInit) {
        self.element_call(&mut init.expr, Context::Whole, Self::visit_rewritten);
        init.diverge.iter_mut().for_each(|(_, otherwise)| self.visit_expr_mut(otherwise));
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        for_macro_arguments(call, &mut |argument| self.argument(argument));
    }
}

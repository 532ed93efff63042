//! Rewrites `if`, `while`, `for` and the jumps out of them, so that a tensor condition can trace
//! them. Arms and bodies stay in place, and with a host condition they run as they always would.

mod branches;
mod jumps;
mod loops;
mod mentions;
mod scopes;
mod variables;

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, FnArg, Ident, Lifetime, Signature};

use self::jumps::Function;
use self::scopes::{Access, Lexical, Scopes, is_mutable_reference, lexical_visits};
use self::variables::Variables;
use crate::generated;
use crate::rewrite::{bare, binds, for_macro_arguments, places};

/// Rewrites the control flow of a function's body.
pub(crate) fn body(signature: &Signature, body: &mut Block) {
    let mut flow = Flow::default();
    for input in &signature.inputs {
        match input {
            FnArg::Typed(typed) => {
                flow.scopes.bind_typed(&typed.pat, is_mutable_reference(&typed.ty))
            }
            FnArg::Receiver(receiver) => {
                let access = match receiver.mutability {
                    _ if is_mutable_reference(&receiver.ty) => Access::Reference,
                    Some(_) => Access::Mutable,
                    None => Access::Plain,
                };
                flow.scopes.bind(&Ident::new("self", receiver.self_token.span), access);
            }
        }
    }
    let returns = match &signature.output {
        syn::ReturnType::Type(_, ty) => (**ty).clone(),
        syn::ReturnType::Default => syn::parse_quote!(()),
    };
    flow.function(signature.ident.span(), 0, Some(&returns), body);
}

#[derive(Default)]
struct Flow {
    scopes: Scopes,
    /// The innermost function or closure.
    function: Function,
    construct_count: u32,
}

/// A branch or loop round the code that is being rewritten.
struct Construct {
    id: u32,
    kind: Kind,
    variables: Variables,
    /// Bindings from this one on were made inside it.
    first_inner: u32,
    /// Whether a jump leaves it.
    is_left: bool,
}

enum Kind {
    Branch,
    Loop(Lifetime),
    /// `loop` and `while let`, which always run on the host.
    HostLoop(Lifetime),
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
        kind: Kind,
        code: &Expr,
        visit: impl FnOnce(&mut Self),
    ) -> Construct {
        let variables = match kind {
            Kind::HostLoop(_) => Variables::default(),
            _ => Variables::of(code, &self.scopes, self.function.first_own),
        };
        let first_inner = self.scopes.next_id;
        self.function.constructs.push(Construct {
            id,
            kind,
            variables,
            first_inner,
            is_left: false,
        });
        self.scoped(visit);
        self.function.constructs.pop().expect("it was pushed above")
    }

    /// Guards what follows a construct, if any of its `jumps` can go further than its end.
    fn guard_after(&self, construct: &Construct, span: Span, jumps: &Ident) -> TokenStream {
        if !construct.is_left {
            return quote!(let _ = #jumps;);
        }
        let proof = Names::new(construct.id).proof;
        let around = self
            .function
            .constructs
            .iter()
            .map(|outer| &outer.variables)
            .chain([&self.function.variables]);
        let views = Variables::in_scope(around, &self.scopes).views(&proof);
        quote_spanned!(span=> #proof.guard(#jumps, #views);)
    }

    /// Where Rust would move a variable, a traced construct clones it: tracing goes on to the
    /// other arm, or past the jump, and needs it there.
    fn share(&self, expr: &mut Expr, only_outer: bool) {
        if let Expr::Tuple(tuple) = expr {
            return tuple.elems.iter_mut().for_each(|item| self.share(item, only_outer));
        }
        let (Expr::Path(path), Some(construct)) = (bare(expr), self.function.innermost_traceable())
        else {
            return;
        };
        let Some((name, binding)) =
            path.path.get_ident().and_then(|name| Some((name, self.scopes.find(name)?)))
        else {
            return;
        };
        if binding.access == Access::Reference || only_outer && binding.id >= construct.first_inner
        {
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
}

impl VisitMut for Flow {
    lexical_visits!();

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::If(branch) if branches::can_be_traced(branch) => {
                *expr = self.branch(expr.clone())
            }
            Expr::While(repeat) if !binds(&repeat.cond) => *expr = self.while_loop(repeat.clone()),
            Expr::ForLoop(each) => *expr = self.for_loop(each.clone()),
            Expr::While(_) | Expr::Loop(_) => self.host_loop(expr),
            Expr::Break(_) | Expr::Continue(_) | Expr::Return(_) => self.jump(expr),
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
                    Some(Construct { kind: Kind::Branch, .. })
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
                for argument in &mut call.args {
                    match argument {
                        Expr::Assign(named) => self.visit_expr_mut(&mut named.right),
                        positional => self.visit_expr_mut(positional),
                    }
                }
            }
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        for_macro_arguments(call, &mut |argument| self.visit_expr_mut(argument));
    }
}

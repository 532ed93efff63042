//! The lifetimes that a signature leaves out, which `export` and its bounds must name.

use syn::visit_mut::{self, VisitMut};
use syn::{GenericArgument, Lifetime, PathArguments, Type, TypeParamBound, TypePath, parse_quote};

/// Types that are known to have no lifetime of their own. The list only keeps signatures readable.
const PLAIN: &str = "Attr Box Model Option Optional Result Sequence String Tensor Vec Weights bf16 \
    bool char f16 f32 f64 i8 i16 i32 i64 isize str u8 u16 u32 u64 usize";

/// Names the elided lifetimes of a type.
pub(super) struct Borrowing<'a> {
    pub(super) lifetime: &'a Lifetime,
    /// What lies behind a parameter's reference outlives it anyway, and may have to live longer.
    pub(super) enters_references: bool,
}

impl VisitMut for Borrowing<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        visit_mut::visit_type_mut(self, ty);
        if matches!(&*ty, Type::Path(path) if may_hide_lifetime(path)) && impl_traits(ty).is_empty()
        {
            // In a function's result, a lifetime that is left out is that of its only parameter.
            let (lifetime, private) =
                (self.lifetime, crate::private(proc_macro2::Span::call_site()));
            *ty = parse_quote!(<fn(&#lifetime ()) -> #ty as #private::Returns>::Type);
        }
    }

    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        reference.lifetime.get_or_insert_with(|| self.lifetime.clone());
        // `&impl A + 'a` would be ambiguous.
        if let inner @ Type::ImplTrait(_) = &mut *reference.elem {
            *inner = parse_quote!((#inner));
        }
        if self.enters_references || !impl_traits(&reference.elem).is_empty() {
            visit_mut::visit_type_reference_mut(self, reference);
        }
    }

    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        if lifetime.ident == "_" {
            *lifetime = self.lifetime.clone();
        }
    }

    fn visit_type_impl_trait_mut(&mut self, bounds: &mut syn::TypeImplTrait) {
        let mut inside = Borrowing { enters_references: true, ..*self };
        visit_mut::visit_type_impl_trait_mut(&mut inside, bounds);
        bounds.bounds.insert(0, TypeParamBound::Lifetime(self.lifetime.clone()));
    }

    // A name among generic arguments may be a constant's, and a length is no type.
    fn visit_generic_argument_mut(&mut self, argument: &mut GenericArgument) {
        let is_in_capitals = |name: &syn::Ident| !name.to_string().contains(char::is_lowercase);
        match argument {
            GenericArgument::Type(Type::Path(it))
                if it.path.get_ident().is_some_and(is_in_capitals) => {}
            _ => visit_mut::visit_generic_argument_mut(self, argument),
        }
    }

    fn visit_expr_mut(&mut self, _: &mut syn::Expr) {}

    // Lifetimes that are elided in a function type belong to that type.
    fn visit_parenthesized_generic_arguments_mut(
        &mut self,
        _: &mut syn::ParenthesizedGenericArguments,
    ) {
    }
    fn visit_type_bare_fn_mut(&mut self, _: &mut syn::TypeBareFn) {}
}

/// As `Cow<str>` does.
fn may_hide_lifetime(ty: &TypePath) -> bool {
    let Some(last) = ty.path.segments.last().filter(|_| ty.qself.is_none()) else { return false };
    let shows_lifetime = matches!(&last.arguments, PathArguments::AngleBracketed(it)
        if matches!(it.args.first(), Some(GenericArgument::Lifetime(_))));
    !shows_lifetime && !PLAIN.split(' ').any(|plain| last.ident == plain)
}

pub(super) fn impl_traits(ty: &Type) -> Vec<&syn::TypeImplTrait> {
    struct Finder<'a>(Vec<&'a syn::TypeImplTrait>);
    impl<'a> syn::visit::Visit<'a> for Finder<'a> {
        fn visit_type_impl_trait(&mut self, found: &'a syn::TypeImplTrait) {
            self.0.push(found);
        }
    }
    let mut finder = Finder(Vec::new());
    syn::visit::Visit::visit_type(&mut finder, ty);
    finder.0
}

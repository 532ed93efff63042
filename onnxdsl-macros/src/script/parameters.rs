//! Sorts a script's parameters into graph inputs and host parameters.

use quote::format_ident;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Error, FnArg, Ident, Meta, Pat, PatType, Result, Signature, Type, TypeReference};

use crate::generated;
use crate::shape::Shape;

const GRAPH_TYPES: [&str; 3] = ["Tensor", "Sequence", "Optional"];

pub(super) struct Parameter {
    /// The user's name for it, or a made-up one if it is a pattern.
    pub(super) name: Ident,
    pub(super) ty: Type,
    pub(super) role: Role,
}

pub(super) enum Role {
    Input { shape: Option<Shape> },
    Host,
}

impl Parameter {
    pub(super) fn input_name(&self) -> String {
        self.name.unraw().to_string()
    }

    pub(super) fn is_input(&self) -> bool {
        matches!(self.role, Role::Input { .. })
    }

    pub(super) fn reference(&self) -> Option<&TypeReference> {
        match bare(&self.ty) {
            Type::Reference(reference) => Some(reference),
            _ => None,
        }
    }

    /// The type without a leading `&`.
    pub(super) fn owned_type(&self) -> &Type {
        self.reference().map_or(&self.ty, |reference| &reference.elem)
    }
}

/// Reads the parameters, and removes their `#[shape]` attributes even if one is wrong.
pub(super) fn take(signature: &mut Signature) -> Result<Vec<Parameter>> {
    let typed = signature.inputs.iter_mut().filter_map(|input| match input {
        FnArg::Typed(typed) => Some(typed),
        FnArg::Receiver(_) => None,
    });
    let parameters: Vec<_> =
        typed.enumerate().map(|(position, typed)| parameter(position, typed)).collect();
    parameters.into_iter().collect()
}

fn parameter(position: usize, typed: &mut PatType) -> Result<Parameter> {
    let shapes: Vec<_> =
        typed.attrs.extract_if(.., |attribute| attribute.path().is_ident("shape")).collect();
    let name = match &*typed.pat {
        Pat::Ident(binding) => binding.ident.clone(),
        _ if !shapes.is_empty() => {
            return Err(Error::new_spanned(
                &typed.pat,
                "a parameter with a `#[shape]` needs a plain name",
            ));
        }
        pattern => format_ident!("input_{position}", span = generated(pattern.span())),
    };
    let shape = match &shapes[..] {
        [] => None,
        [only] => match &only.meta {
            Meta::List(sizes) => Some(sizes.parse_args()?),
            other => {
                let message = "write `#[shape(batch, 3)]`, or `#[shape()]` for a scalar";
                return Err(Error::new_spanned(other, message));
            }
        },
        [_, second, ..] => {
            return Err(Error::new_spanned(
                second,
                "a parameter has one `#[shape]`; remove this one",
            ));
        }
    };
    let mut parameter = Parameter { name, ty: (*typed.ty).clone(), role: Role::Host };
    // An alias hides its type from a macro, so a declared shape also marks an input.
    if shape.is_some() || is_graph_type(parameter.owned_type()) {
        parameter.role = Role::Input { shape };
    }
    Ok(parameter)
}

fn bare(ty: &Type) -> &Type {
    match ty {
        Type::Group(inner) => bare(&inner.elem),
        Type::Paren(inner) => bare(&inner.elem),
        _ => ty,
    }
}

fn is_graph_type(ty: &Type) -> bool {
    let Type::Path(path) = bare(ty) else { return false };
    path.path.segments.last().is_some_and(|last| GRAPH_TYPES.iter().any(|name| last.ident == name))
}

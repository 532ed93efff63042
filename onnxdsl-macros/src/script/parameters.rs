//! Sorts a script's parameters into graph inputs and host parameters.

use quote::format_ident;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{
    Attribute, Expr, FnArg, Ident, LitStr, Meta, Pat, PatType, Result, Signature, Type,
    TypeReference, parse_quote,
};

use crate::generated;
use crate::shape::Shape;

const GRAPH_TYPES: [&str; 3] = ["Tensor", "Sequence", "Optional"];

pub(super) struct Parameter {
    /// The user's name for it, or a made-up one if it is a pattern.
    pub(super) name: Ident,
    pub(super) ty: Type,
    pub(super) role: Role,
    /// What the graph calls it, if `#[input(name = "..")]` says so.
    renamed: Option<String>,
}

pub(super) enum Role {
    /// `length` is that of each `Vec` in it.
    Input {
        shape: Option<Shape>,
        length: Option<Box<Expr>>,
    },
    /// An `Attr<T>`.
    Attribute {
        default: Option<Box<Expr>>,
    },
    Host,
}

impl Parameter {
    pub(super) fn input_name(&self) -> String {
        self.renamed.clone().unwrap_or_else(|| self.name.unraw().to_string())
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

/// Reads the parameters, and removes the attributes that are ours even if one is wrong.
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
    let is_ours = |attribute: &mut Attribute| {
        ["shape", "input", "default", "host"].iter().any(|name| attribute.path().is_ident(name))
    };
    let attributes: Vec<_> = typed.attrs.extract_if(.., is_ours).collect();
    let find = |name: &str| attributes.iter().find(|attribute| attribute.path().is_ident(name));
    let name = match &*typed.pat {
        Pat::Ident(binding) => binding.ident.clone(),
        _ if !attributes.is_empty() => {
            bail!(&typed.pat, "a parameter with an attribute needs a plain name");
        }
        pattern => format_ident!("input_{position}", span = generated(pattern.span())),
    };
    let mut shape = Shape::among(&attributes)?;
    let options = find("input").map(input_options).transpose()?;
    if options.is_some() {
        // Its fields may declare shapes, which are checked along with this one.
        shape.get_or_insert_with(|| parse_quote!(..));
    }
    let InputOptions { length, renamed } = options.unwrap_or_default();
    let mut parameter = Parameter { name, ty: (*typed.ty).clone(), role: Role::Host, renamed };
    let is_attribute = is_named(&parameter.ty, &["Attr"]);
    if let (Some(default), false) = (find("default"), is_attribute) {
        bail!(default, "only a parameter of the type `Attr<T>` has a default");
    }
    if let Some(host) = find("host") {
        host.meta.require_path_only()?;
        if shape.is_some() || is_attribute {
            bail!(host, "a `#[host]` parameter is fixed at export, so it is no input or attribute");
        }
        return Ok(parameter);
    }
    // An alias hides its type from a macro, so a declared shape also marks an input.
    if shape.is_some() || is_named(parameter.owned_type(), &GRAPH_TYPES) {
        parameter.role = Role::Input { shape, length };
    } else if is_attribute {
        parameter.role =
            Role::Attribute { default: find("default").map(Attribute::parse_args).transpose()? };
    }
    Ok(parameter)
}

#[derive(Default)]
struct InputOptions {
    length: Option<Box<Expr>>,
    renamed: Option<String>,
}

fn input_options(input: &Attribute) -> Result<InputOptions> {
    let mut options = InputOptions::default();
    if let Meta::Path(_) = input.meta {
        return Ok(options);
    }
    input.parse_nested_meta(|option| {
        if option.path.is_ident("len") {
            options.length = Some(option.value()?.parse()?);
        } else if option.path.is_ident("name") {
            options.renamed = Some(option.value()?.parse::<LitStr>()?.value());
        } else {
            return Err(option.error(
                "the options are `len = 6`, if it holds a `Vec`, and `name = \"in the graph\"`",
            ));
        }
        Ok(())
    })?;
    Ok(options)
}

fn bare(ty: &Type) -> &Type {
    match ty {
        Type::Group(inner) => bare(&inner.elem),
        Type::Paren(inner) => bare(&inner.elem),
        _ => ty,
    }
}

fn is_named(ty: &Type, names: &[&str]) -> bool {
    let Type::Path(path) = bare(ty) else { return false };
    path.path.segments.last().is_some_and(|last| names.iter().any(|name| last.ident == name))
}

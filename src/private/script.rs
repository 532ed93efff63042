//! What `#[script]` puts round a function's body, and what `f::export` calls.

use std::fmt::Display;

use onnxdsl_core::types::SizeBindings;
use onnxdsl_core::{Context, Dim, Name, bail, error};

use crate::trace::{Handle, OrRaise, at_caller, reach_caller};
use crate::values::Flattened;
use crate::{Export, FromValues, GraphBuilder, Result, Shape, Values, trace};

/// One size in a declared shape.
pub struct Size(Dim);

impl Size {
    pub fn named(name: &'static str) -> Self {
        Self(Dim::named(Name::new_static(name)))
    }

    pub fn anonymous() -> Self {
        Self(Dim::Unknown)
    }

    #[track_caller]
    pub fn fixed(size: impl TryInto<i64> + Display + Copy) -> Self {
        let valid = size.try_into().ok().filter(|size| *size >= 0);
        Self(Dim::Fixed(valid.ok_or_else(|| error!("{size} cannot be a size")).or_raise()))
    }
}

pub fn shape<const N: usize>(sizes: [Size; N]) -> Shape {
    Shape(sizes.map(|size| size.0).into())
}

pub fn unknown_rank() -> Shape {
    Shape(onnxdsl_core::Shape::UNKNOWN)
}

/// One running call of a script. Its size names mean one size each until it ends.
pub struct Call {
    script: &'static str,
    sizes: SizeBindings,
    is_traced: bool,
}

impl Call {
    #[track_caller]
    pub fn enter(script: &'static str) -> Self {
        reach_caller();
        Self { script, sizes: SizeBindings::default(), is_traced: trace::enter_script(script) }
    }

    #[track_caller]
    pub fn check_input(&mut self, name: &str, value: &dyn Values, declared: Shape) {
        let flattened = Flattened::of(value).or_raise();
        for (position, (path, handle)) in flattened.leaves.iter().enumerate() {
            let declared = flattened.declared_shape(position).unwrap_or(&declared);
            at_caller(|| self.check(format_args!("input `{name}{path}`"), handle, declared));
        }
    }

    #[track_caller]
    pub fn check_outputs(&mut self, result: &dyn Values, declared: &[(&str, Shape)]) {
        // A script that returns an error has no outputs to check.
        let Ok(result) = Flattened::of(result) else { return };
        for (name, handle, shape) in named_outputs(result, declared).or_raise() {
            at_caller(|| self.check(format_args!("output `{name}`"), &handle, &shape));
        }
    }

    fn check(&mut self, what: impl Display, handle: &Handle, declared: &Shape) -> Result<()> {
        self.sizes
            .bind(&declared.0, &handle.shape())
            .context(|| format!("{what} of `{}`", self.script))
            .or_else(trace::unless_first_trip)
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        if self.is_traced {
            trace::leave_script();
        }
    }
}

/// Passes a function on. Rust's library will call it, and a mistake in it belongs to this line.
#[track_caller]
pub fn here<F>(function: F) -> F {
    reach_caller();
    function
}

/// Lets `<fn(&'a ()) -> Cow<str>>::Type` name the lifetime that `Cow<str>` leaves out.
pub trait Returns {
    type Type: ?Sized;
}

impl<A, R: ?Sized> Returns for fn(A) -> R {
    type Type = R;
}

/// Runs a body whose every `return` must pass through a check.
pub fn run<R>(body: impl FnOnce() -> R) -> R {
    body()
}

#[track_caller]
pub fn export<'a>(
    name: &str,
    doc_comment: &[&str],
    define: impl FnOnce(&mut GraphBuilder) + 'a,
) -> Export<'a> {
    Export::new(name, define).doc(doc_string(doc_comment))
}

pub(super) fn doc_string(doc_comment: &[&str]) -> String {
    let lines: Vec<_> =
        doc_comment.iter().map(|line| line.strip_prefix(' ').unwrap_or(line)).collect();
    lines.join("\n").trim().to_owned()
}

#[track_caller]
pub fn declare_outputs(graph: &mut GraphBuilder, declared: &[(&str, Shape)], result: &dyn Values) {
    at_caller(|| {
        let outputs = named_outputs(graph.flattened(result)?, declared)?;
        outputs
            .into_iter()
            .try_for_each(|(name, handle, shape)| graph.add_output(&name, handle, &shape.0))
    });
}

/// The declared names go to the result's tensors, or else to its outermost parts, or to all of it.
pub(super) fn named_outputs(
    result: Flattened,
    declared: &[(&str, Shape)],
) -> Result<Vec<(String, Handle, Shape)>> {
    let (named, returned) = (declared.len(), result.leaves.len());
    let suffixed =
        |(name, shape): &(&str, Shape), suffix: &str| (format!("{name}{suffix}"), shape.clone());
    // With a separator of the user's, a part's name does not depend on how many tensors it holds.
    let (separator, keeps_paths) = (result.separator().to_owned(), result.separator.is_some());
    let mut outputs = Vec::new();
    for (position, (path, handle)) in result.leaves.into_iter().enumerate() {
        let part = result.parts.iter().position(|(_, leaves)| leaves.contains(&position));
        let field = path.strip_prefix(&separator).filter(|it| !it.starts_with(char::is_numeric));
        let is_whole = path.is_empty() || field.is_some() || result.is_list;
        let (name, shape) = match (declared, part) {
            ([], _) => {
                (field.map_or_else(|| format!("output{path}"), str::to_owned), unknown_rank())
            }
            ([only], _) if keeps_paths && is_whole => suffixed(only, &path),
            _ if named == returned && !(keeps_paths && named == result.parts.len()) => {
                suffixed(&declared[position], "")
            }
            (_, Some(part)) if named == result.parts.len() => {
                suffixed(&declared[part], &path[result.parts[part].0..])
            }
            ([only], _) if is_whole => suffixed(only, &path),
            _ => bail!("`outputs(..)` names {named} outputs, but the script returns {returned}"),
        };
        outputs.push((name, handle, shape));
    }
    Ok(outputs)
}

#[track_caller]
pub fn declare_input<V: FromValues>(
    graph: &mut GraphBuilder,
    name: &str,
    shape: Shape,
    length: Option<usize>,
) -> V {
    graph.inputs(name, shape, length)
}
